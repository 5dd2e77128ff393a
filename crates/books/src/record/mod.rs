//! A record: all that is known of one object, and what the app sees of it.

mod access;
mod family;
mod owner;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::heritage::Inheritance;
use crate::state::ObjectState;
use crate::{
    Checkout, EventId, Fact, Merge, MoneyKind, MoneyView, ObjectKey, Paid, SubscriptionView,
    Verdict,
};

/// The merged facts about one object.
///
/// A record may have *parents*, as a subscription has its customer. The *child* keeps a copy of
/// what each hands down, so that one stored item decides what the app sees.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    #[serde(skip)]
    key: ObjectKey,
    #[serde(rename = "record")]
    own: ObjectState,
    #[serde(skip_serializing_if = "Inheritance::is_empty")]
    inheritance: Inheritance,
}

/// What the app sees of a record.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum View {
    /// A subscription whose status is known.
    Subscription(SubscriptionView),
    /// A payment, refund or dispute that has moved money.
    Money(MoneyView),
}

/// The record as it would be if this were the only fact.
impl From<Fact> for Record {
    fn from(fact: Fact) -> Self {
        Self {
            key: fact.key(),
            own: fact.state,
            inheritance: Inheritance::default(),
        }
    }
}

impl Record {
    /// Returns the record of an object that no event has told of.
    pub fn empty(key: ObjectKey) -> Self {
        Self {
            own: ObjectState::empty(key.kind),
            inheritance: Inheritance::default(),
            key,
        }
    }

    /// Reads back a serialised record. Returns `None` if `json` is not a record of the key's kind.
    pub fn from_json(key: ObjectKey, json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Stored {
            #[serde(rename = "record")]
            own: ObjectState,
            #[serde(default)]
            inheritance: Inheritance,
            /// Format version 1 gave a record one parent, and kept the whole of its state.
            #[serde(rename = "inherited")]
            sole_parent: Option<ObjectState>,
        }
        let stored: Stored = serde_json::from_str(json).ok()?;
        if stored.own.kind() != key.kind {
            return None;
        }
        let record = Self {
            key,
            own: stored.own,
            inheritance: stored.inheritance,
        };
        Some(match (stored.sole_parent, record.parents().first()) {
            (Some(state), Some(parent)) => {
                record.inheriting_from(&Fact::new(parent.id.as_str(), state).into())
            }
            _ => record,
        })
    }

    /// Names the object.
    pub fn key(&self) -> &ObjectKey {
        &self.key
    }

    pub(crate) fn state(&self) -> &ObjectState {
        &self.own
    }

    /// Tells whether nothing is known of the object itself.
    pub fn is_empty(&self) -> bool {
        self.own.is_empty()
    }

    /// Merges in a fact about this object. It forgets any parent that it no longer has.
    #[must_use]
    pub fn with_fact(mut self, fact: Fact) -> Self {
        self.own = self.own.merge(fact.state);
        self.without_former_parents()
    }

    /// Tells whether all that this record holds is in `first` or in `second`.
    pub fn is_explained_by(&self, first: &Self, second: &Self) -> bool {
        let own = first.own.clone().merge(second.own.clone());
        let is_copy_explained = |parent: &ObjectKey| {
            let copy = self.inheritance.of(parent);
            [
                None,
                first.inheritance.of(parent),
                second.inheritance.of(parent),
            ]
            .contains(&copy)
        };
        own.clone().merge(self.own.clone()) == own && self.parents().iter().all(is_copy_explained)
    }

    /// Tells whether any stamp in the record is this event's.
    pub fn cites(&self, event: &EventId) -> bool {
        // Stamps lie at many depths, and all are stored in the same way.
        let stamp = format!(r#""event":{}"#, json!(event));
        json!(self).to_string().contains(&stamp)
    }

    /// Removes personal data, inherited or not. Ids and amounts stay.
    #[must_use]
    pub fn scrubbed(self) -> Self {
        Self {
            key: self.key,
            own: self.own.scrubbed(),
            inheritance: self.inheritance.scrubbed(),
        }
    }

    /// Returns what the app sees of this record, if anything.
    pub fn view(&self) -> Option<View> {
        match self.subscription() {
            Some(subscription) => Some(View::Subscription(subscription)),
            None => self.money().map(View::Money),
        }
    }

    /// Returns the subscription, if this is one and an event has given it a status.
    pub fn subscription(&self) -> Option<SubscriptionView> {
        let id = self.key.id.as_str().into();
        self.own.as_subscription()?.view(id, self.reference())
    }

    /// Returns the payment, refunds or dispute, if this is one of those and money has moved.
    pub fn money(&self) -> Option<MoneyView> {
        self.money_object()
            .filter(|money| !money.entries.is_empty())
    }

    /// Does as [`money`](Self::money), even if the object has turned out to move none.
    pub fn money_object(&self) -> Option<MoneyView> {
        let id = &self.key.id;
        let inherited = &self.inheritance;
        let mut money = match &self.own {
            ObjectState::Payment(payment) => payment.view(id, inherited)?,
            ObjectState::Refund(refunds) => {
                refunds.view(id, inherited.find(|from| &from.paid_at))?
            }
            ObjectState::Dispute(dispute) => dispute.view(id)?,
            _ => return None,
        };
        if money.kind != MoneyKind::Payment {
            money.payment = money.payment.or(inherited.find(|from| &from.payment));
        }
        Some(MoneyView {
            subscription: money
                .subscription
                .or(inherited.find(|from| &from.subscription)),
            customer: money.customer.or(inherited.find(|from| &from.customer)),
            reference: self.reference(),
            ..money
        })
    }

    /// Returns what a payment's own object says was paid, whatever else is known of the money.
    pub fn stated_payment(&self) -> Option<&Paid> {
        match &self.own {
            ObjectState::Payment(payment) => payment.stated(),
            _ => None,
        }
    }

    /// Returns the checkout, if this is one.
    pub fn checkout(&self) -> Option<&Checkout> {
        match &self.own {
            ObjectState::Checkout(checkout) => Some(checkout),
            _ => None,
        }
    }

    /// Says why a fact about this subscription did or did not decide its status.
    pub fn verdict_on(&self, fact: &Fact) -> Option<Verdict> {
        let subscription = self.own.as_subscription()?;
        Some(subscription.verdict_on(fact.state.as_subscription()?))
    }

    /// Tells, without reading it, whether an event may be one that decides this subscription's status.
    pub fn may_be_decided_by(&self, event: &EventId, created: Timestamp) -> bool {
        let subscription = self.own.as_subscription();
        subscription.is_some_and(|subscription| subscription.may_be_decided_by(event, created))
    }

    /// Returns the instant of a tie that the events cannot settle, if `fact` is a party to one.
    pub fn unsettled_tie_with(&self, fact: &Fact) -> Option<Timestamp> {
        let subscription = self.own.as_subscription()?;
        subscription.unsettled_tie_with(fact.state.as_subscription()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Stamp, Status};

    fn stamp(second: i64) -> Stamp {
        let event = format!("evt_{second}").into();
        Stamp::of_event(event, Timestamp::constant(second, 0))
    }

    fn customer(second: i64, reference: &str) -> Record {
        Fact::customer_seen(&"cus_1".into(), &stamp(second), Some(reference.into())).into()
    }

    fn subscription(second: i64) -> Record {
        let customer = Some("cus_1".into());
        Fact::subscription_paid(
            &"sub_1".into(),
            &stamp(second),
            Status::Active,
            customer,
            None,
        )
        .into()
    }

    #[test]
    fn a_newer_fact_is_not_explained_by_older_ones() {
        assert!(subscription(2).is_explained_by(&subscription(1), &subscription(2)));
        assert!(!subscription(3).is_explained_by(&subscription(1), &subscription(2)));

        let child = subscription(1).inheriting_from(&customer(3, "ada"));
        assert!(!child.is_explained_by(&subscription(1), &subscription(2)));
    }

    #[test]
    fn a_parents_whole_state_in_format_version_1_is_read_as_its_heritage() {
        let parent = customer(1, "ada");
        let stored = json!({"record": subscription(0).own, "inherited": parent.own});
        assert_eq!(
            Record::from_json(subscription(0).key, &stored.to_string()),
            Some(subscription(0).inheriting_from(&parent))
        );
    }

    #[test]
    fn a_record_cites_the_event_that_it_stems_from() {
        assert!(subscription(12).cites(&"evt_12".into()));
        assert!(!subscription(12).cites(&"evt_1".into()));
    }
}
