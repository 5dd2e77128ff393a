//! What a handler behind a raw destination must have been sent.

use std::collections::{BTreeMap, BTreeSet};

use hookbook_verify::{Delivery, Scheme, Secret};
use jiff::Timestamp;

use super::Simulation;
use crate::support::{Attempt, SECRET};

pub(super) fn settings(endpoint: &str) -> String {
    let types = r#"["invoice.*", "transaction.*", "order.*", "customer.subscription.updated"]"#;
    format!("raw = true\nendpoints = [\"{endpoint}\"]\nevent_types = {types}\n")
}

fn is_listed(event_type: &str) -> bool {
    let object = event_type.split('.').next();
    matches!(object, Some("invoice" | "transaction" | "order"))
        || event_type == "customer.subscription.updated"
}

impl Simulation {
    /// An erasure withdraws its customer's events, and a forgery may be voided before it is sent.
    pub(super) async fn assert_handler_got_every_listed_event(&self) {
        let seed = self.seed;
        let world = &self.world;
        let mut listed = BTreeMap::new();
        let mut owed = BTreeSet::new();
        for event in world.events.iter().chain(&world.strays).chain(&self.forged) {
            let receipt = self.rig.receipt(self.endpoint, &event.id).await;
            if is_listed(receipt.kind.as_deref().unwrap()) {
                listed.insert(event.id.clone(), event.text());
                if !receipt.is_erased() && !event.id.starts_with("forged") {
                    owed.insert(event.id.clone());
                }
            }
        }
        assert!(!owed.is_empty(), "seed {seed}");

        for attempt in self.handler.attempts() {
            let id = self.verified_id(&attempt);
            assert_eq!(listed.get(&id), Some(&attempt.body), "seed {seed}: {id}");
            if attempt.taken {
                owed.remove(&id);
            }
        }
        assert_eq!(owed, BTreeSet::new(), "seed {seed}");
    }

    fn verified_id(&self, attempt: &Attempt) -> String {
        let delivery = Delivery {
            url: &self.handler.url,
            headers: &attempt.headers,
            body: attempt.body.as_bytes(),
        };
        // The simulation's clock has jumped since.
        let scheme = Scheme::named(self.endpoint)
            .unwrap()
            .with_tolerance(u32::MAX);
        let secrets = [Secret::new(SECRET).unwrap()];
        let verified = scheme.verify(delivery, &secrets, Timestamp::now()).unwrap();
        verified.open().unwrap().events.remove(0).id
    }
}
