//! Plans that the app gives away, and tells Hookbook of in the plain format.

use serde_json::{Value, json};

use super::Life;
use crate::history::Price;
use crate::truth::Holding;
use crate::{DAY, Event};

impl Life<'_> {
    /// Gives the user a plan, and may then change its terms or take it back.
    pub(super) fn be_granted(&mut self) {
        let mut holding = self.grant(self.now);
        if self.chance(40) {
            holding = self.grant(self.now + 1);
        }
        if self.chance(25) {
            self.tell_of_grant("hookbook.revoke", self.now + 1, json!({}));
        } else {
            let grants = &mut self.world.truth.access.grants;
            grants.push((self.customer.user_id(), holding));
        }
    }

    fn grant(&mut self, at: i64) -> Holding {
        let end = self.plan.end + self.random.i64(-30 * DAY..90 * DAY);
        let holding = Holding {
            kind: "grant",
            plan: self.either_price(),
            quantity: self.random.i64(1..=3),
            until: self.chance(70).then_some(end),
        };
        let data = json!({
            "reference": self.customer.user_id(),
            "plan": holding.plan.name(),
            "quantity": holding.quantity,
            "until": holding.until,
        });
        self.tell_of_grant("hookbook.grant", at, data);
        holding
    }

    pub(super) fn either_price(&mut self) -> Price {
        if self.chance(50) {
            Price::Basic
        } else {
            Price::Pro
        }
    }

    fn tell_of_grant(&mut self, event_type: &str, created: i64, mut data: Value) {
        let id = format!("evt_{}", self.serial());
        data["grant"] = json!(format!("grant_{}", self.customer.serial));
        let body = json!({"id": id, "type": event_type, "created": created, "data": data});
        self.world.grants.push(Event { id, created, body });
    }
}
