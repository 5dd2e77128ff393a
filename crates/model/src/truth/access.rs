//! Works out what each user may do under the model's plans.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Figures, Precision, Truth};
use crate::DAY;
use crate::history::{Price, Sale, Status};

/// The plans that the auditor goes by, as Hookbook's settings take them.
pub const PLANS: &str = r#"
[plans.free]
default = true
features = { projects = 1, sso = false }

[plans.basic]
sold_as = ["price_basic", "plink_basic"]
features = { projects = 10 }
purchase_lasts = "200d"

[plans.pro]
sold_as = ["price_pro", "plink_pro"]
features = { projects = "unlimited", sso = true, seats = "quantity" }

[access]
grace = "100d"
revoke_on = ["refund", "dispute", "pause"]
"#;
const BASIC_LASTS: i64 = 200 * DAY;
const GRACE: i64 = 100 * DAY;

/// What bears on access, apart from the subscriptions themselves.
#[derive(Default)]
pub(crate) struct TrueAccess {
    /// What came in and what was taken back, by each payment's serial.
    money: HashMap<String, Figures>,
    pub(crate) purchases: Vec<TruePurchase>,
    /// The grants that have not been revoked, each with its user.
    pub(crate) grants: Vec<(String, Holding)>,
}

pub(crate) struct TruePurchase {
    /// The serial of its payment.
    pub(crate) serial: String,
    pub(crate) paid_at: i64,
    pub(crate) sale: Sale,
}

/// A plan that a user has, unless its time is up.
#[derive(Clone)]
pub(crate) struct Holding {
    pub(crate) kind: &'static str,
    pub(crate) plan: Price,
    pub(crate) quantity: i64,
    pub(crate) until: Option<i64>,
}

impl TrueAccess {
    pub(crate) fn post(&mut self, serial: &str, figures: Figures) {
        *self.money.entry(serial.into()).or_default() += figures;
    }

    fn is_taken_back(&self, serial: &str) -> bool {
        self.money[serial].is_taken_back()
    }
}

impl Truth {
    /// Notes that an operator has given this user so many seats of the dearer plan, for good.
    pub fn grant_seats(&mut self, user: &str, quantity: i64) {
        let holding = Holding {
            kind: "grant",
            plan: Price::Pro,
            quantity,
            until: None,
        };
        self.access.grants.push((user.into(), holding));
    }

    /// Describes what is wrong with the read API's answer on a user's access at the Unix time `now`.
    pub fn audit_access(
        &self,
        user: &str,
        now: i64,
        answer: &Value,
        precision: Precision,
    ) -> Option<String> {
        let mut holdings = self.subscriptions_of(user);
        holdings.extend(self.purchases_of(user, precision));
        let grants = self
            .access
            .grants
            .iter()
            .filter(|(holder, _)| holder == user);
        holdings.extend(grants.map(|(_, holding)| holding.clone()));
        holdings.retain(|holding| holding.until.is_none_or(|until| now < until));

        let (plan, features) = plan_and_features(&holdings);
        let sources = holdings
            .iter()
            .map(|holding| json!([holding.kind, holding.plan.name(), holding.until]));
        let expected = json!({
            "reference": user,
            "entitled": !holdings.is_empty(),
            "plan": plan,
            "features": features,
            "changesAt": holdings.iter().filter_map(|holding| holding.until).min(),
            "pastDue": self.debt_of(user),
            "sources": sorted(sources),
        });

        let mut found = answer.clone();
        let sources = answer["sources"].as_array().into_iter().flatten();
        let in_force = sources.filter(|source| source["inForce"] == true);
        found["sources"] =
            sorted(in_force.map(|source| json!([source["kind"], source["plan"], source["until"]])));
        (found != expected)
            .then(|| format!("at {now}, access is {answer}, but should be {expected}"))
    }

    fn subscriptions_of(&self, user: &str) -> Vec<Holding> {
        let mut holdings = Vec::new();
        for truth in self.subscriptions.values() {
            let state = &truth.state;
            let until = match state.status {
                Status::Trialing | Status::Active => None,
                Status::PastDue => truth.paid_through.map(|end| end + GRACE),
                _ => continue,
            };
            let mut payment = truth.latest_payment.iter();
            let is_revoked = state.is_collection_paused
                || payment.any(|serial| self.access.is_taken_back(serial));
            if truth.reference.as_deref() == Some(user) && !is_revoked {
                holdings.push(Holding {
                    kind: "subscription",
                    plan: state.price.clone(),
                    quantity: state.quantity,
                    until,
                });
            }
        }
        holdings
    }

    fn purchases_of(&self, user: &str, precision: Precision) -> Vec<Holding> {
        let mut holdings = Vec::new();
        for TruePurchase {
            serial,
            paid_at,
            sale,
        } in &self.access.purchases
        {
            let are_items_known = sale.has_items_in_events() || precision == Precision::WithFetches;
            let is_known = are_items_known || sale.names_its_plan();
            if self.owners.reference_of(serial) == Some(user)
                && is_known
                && !self.access.is_taken_back(serial)
            {
                holdings.push(Holding {
                    kind: "purchase",
                    plan: sale.price.clone(),
                    quantity: if are_items_known { sale.quantity } else { 1 },
                    until: (sale.price == Price::Basic).then_some(paid_at + BASIC_LASTS),
                });
            }
        }
        holdings
    }

    /// Returns the oldest of the user's debts.
    fn debt_of(&self, user: &str) -> Option<&Value> {
        let subscriptions = self.subscriptions.values();
        subscriptions
            .filter(|truth| {
                truth.reference.as_deref() == Some(user) && truth.state.status == Status::PastDue
            })
            .map(|truth| &truth.debt)
            .min_by_key(|debt| debt["since"].as_i64())
    }
}

fn plan_and_features(holdings: &[Holding]) -> (&'static str, Value) {
    let of_pro = holdings.iter().filter(|holding| holding.plan == Price::Pro);
    let seats: i64 = of_pro.map(|holding| holding.quantity).sum();
    if seats > 0 {
        (
            "pro",
            json!({"projects": "unlimited", "sso": true, "seats": seats}),
        )
    } else if holdings.is_empty() {
        ("free", json!({"projects": 1, "sso": false}))
    } else {
        ("basic", json!({"projects": 10, "sso": false}))
    }
}

fn sorted(values: impl Iterator<Item = Value>) -> Value {
    let mut values: Vec<_> = values.collect();
    values.sort_by_key(Value::to_string);
    values.into()
}
