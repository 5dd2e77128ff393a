//! Works out what the read API must say about one subscription.

use serde_json::{Value, json};

use super::Precision;
use crate::history::{Status, Subscription};

/// How one subscription really ended up.
pub(crate) struct TrueSubscription {
    customer_id: String,
    /// The app's own id for the user, whichever object carried it.
    reference: Option<String>,
    pub(crate) state: Subscription,
    pub(crate) paid_through: Option<i64>,
    /// The `cancel_at` that each of the last two events shows, if they do not show their order.
    pub(crate) tied_cancel_ats: Option<[Option<i64>; 2]>,
}

/// The values that one field of an answer may have.
struct Expectation {
    pointer: &'static str,
    allowed: Vec<Value>,
}

impl Expectation {
    fn exactly(pointer: &'static str, value: impl Into<Value>) -> Self {
        Self {
            pointer,
            allowed: vec![value.into()],
        }
    }

    fn one_of(pointer: &'static str, values: &[Option<i64>]) -> Self {
        let allowed = values.iter().map(|value| json!(value)).collect();
        Self { pointer, allowed }
    }

    /// Describes how the answer falls short, if it does.
    fn fault(&self, answer: &Value) -> Option<String> {
        let found = answer.pointer(self.pointer).unwrap_or(&Value::Null);
        if self.allowed.contains(found) {
            return None;
        }
        let allowed: Vec<_> = self.allowed.iter().map(Value::to_string).collect();
        Some(format!(
            "{} is {found}, but should be {}",
            self.pointer,
            allowed.join(" or ")
        ))
    }
}

impl TrueSubscription {
    pub(crate) fn new(customer_id: String, state: &Subscription, reference: Option<&str>) -> Self {
        Self {
            customer_id,
            reference: reference.map(String::from),
            state: state.clone(),
            paid_through: None,
            tied_cancel_ats: None,
        }
    }

    /// Describes each field of the answer that is wrong.
    pub(super) fn audit(&self, answer: &Value, precision: Precision) -> Vec<String> {
        self.expectations(precision)
            .iter()
            .filter_map(|expectation| expectation.fault(answer))
            .map(|fault| format!("{}{fault}", self.state.id))
            .collect()
    }

    fn expectations(&self, precision: Precision) -> Vec<Expectation> {
        let state = &self.state;
        let status = match state.status {
            Status::IncompleteExpired => Status::Canceled,
            status => status,
        };
        let is_entitled = matches!(status, Status::Trialing | Status::Active | Status::PastDue);
        let open_tie = match precision {
            Precision::Events => self.tied_cancel_ats,
            Precision::WithFetches => None,
        };
        vec![
            Expectation::exactly("/status", status.name()),
            Expectation::exactly("/providerStatus", state.status.name()),
            Expectation::exactly("/entitled", is_entitled),
            Expectation::exactly("/customer", self.customer_id.as_str()),
            Expectation::exactly("/reference", self.reference.as_deref()),
            Expectation::exactly("/paidThrough", self.paid_through),
            Expectation::exactly("/currentPeriodEnd", state.period_end),
            Expectation::exactly("/items/0/price", state.price.id()),
            Expectation::exactly("/items/0/quantity", state.quantity),
            Expectation::exactly("/ambiguous", open_tie.is_some()),
            match open_tie {
                Some(cancel_ats) => Expectation::one_of("/cancelAt", &cancel_ats),
                None => Expectation::exactly("/cancelAt", state.cancel_at),
            },
        ]
    }
}
