//! Works out what the read API must say about one subscription.

use serde_json::{Value, json};

use super::{Precision, TrueMrr};
use crate::history::{Status, Subscription};

/// How one subscription really ended up.
pub(crate) struct TrueSubscription {
    pub(super) customer_id: String,
    /// The app's own id for the user, whichever object carried it.
    pub(super) reference: Option<String>,
    pub(crate) state: Subscription,
    pub(crate) paid_through: Option<i64>,
    /// The serial of its latest payment.
    pub(crate) latest_payment: Option<String>,
    /// What the app must be told is owed, while it is past due.
    pub(crate) debt: Value,
    /// Whether any of its payments was for more than nothing.
    pub(crate) has_paid: bool,
    /// The `cancel_at` that each of the last two events shows, if they do not show their order.
    pub(crate) tied_cancel_ats: Option<[Option<i64>; 2]>,
    pub(crate) mrr: TrueMrr,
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
            latest_payment: None,
            debt: Value::Null,
            has_paid: false,
            tied_cancel_ats: None,
            mrr: TrueMrr::default(),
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
            Expectation::exactly("/collectionPaused", state.is_collection_paused),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::Price;

    const PERIOD_END: i64 = 2000;
    const NO_FAULTS: [&str; 0] = [];

    /// Returns an active subscription that is not due to be canceled.
    fn untied() -> TrueSubscription {
        let state = Subscription {
            id: "sub_1".into(),
            created: 1000,
            status: Status::Active,
            price: Price::Basic,
            quantity: 1,
            period_end: PERIOD_END,
            cancel_at: None,
            ended_at: None,
            is_collection_paused: false,
            reference: None,
        };
        TrueSubscription::new("cus_1".into(), &state, None)
    }

    /// Returns the same subscription after a cancellation that was undone in the same second.
    fn tied() -> TrueSubscription {
        TrueSubscription {
            tied_cancel_ats: Some([Some(PERIOD_END), None]),
            ..untied()
        }
    }

    /// Returns an answer that is right in every field but, perhaps, `cancelAt`.
    fn certain_answer(cancel_at: Option<i64>) -> Value {
        json!({
            "status": "active",
            "providerStatus": "active",
            "entitled": true,
            "collectionPaused": false,
            "customer": "cus_1",
            "currentPeriodEnd": PERIOD_END,
            "items": [{"price": "price_basic", "quantity": 1}],
            "ambiguous": false,
            "cancelAt": cancel_at,
        })
    }

    fn ambiguous_answer(cancel_at: Option<i64>) -> Value {
        let mut answer = certain_answer(cancel_at);
        answer["ambiguous"] = json!(true);
        answer
    }

    #[test]
    fn with_events_alone_a_tie_must_be_called_ambiguous() {
        assert_eq!(
            tied().audit(&certain_answer(None), Precision::Events),
            ["sub_1/ambiguous is false, but should be true"]
        );
    }

    #[test]
    fn with_events_alone_cancel_at_must_be_one_that_a_tied_event_shows() {
        for shown in [Some(PERIOD_END), None] {
            assert_eq!(
                tied().audit(&ambiguous_answer(shown), Precision::Events),
                NO_FAULTS
            );
        }
        assert_eq!(
            tied().audit(&ambiguous_answer(Some(1999)), Precision::Events),
            ["sub_1/cancelAt is 1999, but should be 2000 or null"]
        );
    }

    #[test]
    fn with_fetches_a_tie_must_not_be_called_ambiguous() {
        assert_eq!(
            tied().audit(&ambiguous_answer(None), Precision::WithFetches),
            ["sub_1/ambiguous is true, but should be false"]
        );
    }

    #[test]
    fn with_fetches_cancel_at_must_be_the_true_one() {
        assert_eq!(
            tied().audit(&certain_answer(None), Precision::WithFetches),
            NO_FAULTS
        );
        assert_eq!(
            tied().audit(&certain_answer(Some(PERIOD_END)), Precision::WithFetches),
            ["sub_1/cancelAt is 2000, but should be null"]
        );
    }

    #[test]
    fn without_a_tie_claiming_one_excuses_nothing() {
        for precision in [Precision::Events, Precision::WithFetches] {
            assert_eq!(
                untied().audit(&ambiguous_answer(Some(PERIOD_END)), precision),
                [
                    "sub_1/ambiguous is true, but should be false",
                    "sub_1/cancelAt is 2000, but should be null",
                ]
            );
        }
    }
}
