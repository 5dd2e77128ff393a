//! Keeps whose each payment, refund and dispute is, and compares a ledger with that.

use std::collections::HashMap;

use serde_json::{Value, json};

#[derive(Default)]
pub(crate) struct Owner {
    pub(crate) subscription: Option<String>,
    pub(crate) customer: Option<String>,
    pub(crate) reference: Option<String>,
}

/// The owner of all the money whose ids have one serial.
#[derive(Default)]
pub(crate) struct Owners(HashMap<String, Owner>);

impl Owners {
    pub(crate) fn insert(&mut self, serial: &str, owner: Owner) {
        self.0.insert(serial.into(), owner);
    }

    pub(super) fn reference_of(&self, serial: &str) -> Option<&str> {
        self.0.get(serial)?.reference.as_deref()
    }

    pub(super) fn set_reference(&mut self, customer: &str, reference: Option<&str>) {
        for owner in self.0.values_mut() {
            if owner.customer.as_deref() == Some(customer) {
                owner.reference = reference.map(String::from);
            }
        }
    }

    /// Describes what is wrong with the owner that the books give one object of the ledger.
    pub(super) fn audit(&self, money: &Value) -> Option<String> {
        let id = money["id"].as_str().unwrap_or_default();
        let Some(owner) = id
            .split_once('_')
            .and_then(|(_, serial)| self.0.get(serial))
        else {
            return Some(format!("{id} is in the ledger, but moved no money"));
        };
        let expected = json!([owner.subscription, owner.customer, owner.reference]);
        let found = json!([money["subscription"], money["customer"], money["reference"]]);
        (found != expected).then(|| format!("{id} belongs to {found}, but should to {expected}"))
    }
}
