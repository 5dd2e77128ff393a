//! A record: all that is known of one object, and what the app sees of it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::customer::Customer;
use crate::state::{ObjectState, ShownByChildren};
use crate::{
    Checkout, EventId, Fact, Merge, MoneyView, ObjectKey, RecordKind, SubscriptionView, Verdict,
};

/// The merged facts about one object.
///
/// A record may have a *parent*: a subscription's is its customer, and a refund's or dispute's is
/// its attempt to collect. The *child* keeps a copy of its parent's state, so that one stored item
/// decides what the app sees.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    #[serde(skip)]
    key: ObjectKey,
    #[serde(rename = "record")]
    own: ObjectState,
    #[serde(skip_serializing_if = "Option::is_none")]
    inherited: Option<ObjectState>,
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
            inherited: None,
        }
    }
}

impl Record {
    /// Returns the record of an object that no event has told of.
    pub fn empty(key: ObjectKey) -> Self {
        Self {
            own: ObjectState::empty(key.kind),
            inherited: None,
            key,
        }
    }

    /// Reads back a serialised record. Returns `None` if `json` is not a record of the key's kind.
    pub fn from_json(key: ObjectKey, json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Stored {
            record: ObjectState,
            inherited: Option<ObjectState>,
        }
        let Stored {
            record: own,
            inherited,
        } = serde_json::from_str(json).ok()?;
        (own.kind() == key.kind).then_some(Self {
            key,
            own,
            inherited,
        })
    }

    /// Names the object.
    pub fn key(&self) -> &ObjectKey {
        &self.key
    }

    /// Tells whether nothing is known of the object itself.
    pub fn is_empty(&self) -> bool {
        self.own.is_empty()
    }

    /// Merges in a fact about this object. If that gives it another parent, it forgets the old one.
    #[must_use]
    pub fn with_fact(mut self, fact: Fact) -> Self {
        let old_parent = self.parent();
        self.own = self.own.merge(fact.state);
        if self.parent() != old_parent {
            self.inherited = None;
        }
        self
    }

    /// Copies the state of `parent`, unless the copy that this record has shows the same. Any other
    /// record than its parent changes nothing.
    #[must_use]
    pub fn inheriting_from(mut self, parent: &Self) -> Self {
        let is_parent = self.parent().as_ref() == Some(&parent.key);
        if is_parent && self.shown_of_parent() != parent.own.shown_by_children() {
            self.inherited = Some(parent.own.clone());
        }
        self
    }

    /// Tells whether the children of the two records would show the same.
    pub fn shows_children_same_as(&self, other: &Self) -> bool {
        self.own.shown_by_children() == other.own.shown_by_children()
    }

    /// Tells whether two records are equal but for the stamps in what they inherit. A child is not
    /// written again for those alone.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.own == other.own && self.shown_of_parent() == other.shown_of_parent()
    }

    /// Tells whether all that this record holds is in `first` or in `second`.
    pub fn is_explained_by(&self, first: &Self, second: &Self) -> bool {
        let own = first.own.clone().merge(second.own.clone());
        let inherited = first.inherited.clone().merge(second.inherited.clone());
        own.clone().merge(self.own.clone()) == own
            && inherited.clone().merge(self.inherited.clone()) == inherited
    }

    /// Tells whether any stamp in the record is this event's.
    pub fn cites(&self, event: &EventId) -> bool {
        // Stamps lie at many depths, and all are stored in the same way.
        let stamp = format!(r#""event":{}"#, json!(event));
        json!(self).to_string().contains(&stamp)
    }

    fn shown_of_parent(&self) -> ShownByChildren<'_> {
        self.inherited
            .as_ref()
            .map(ObjectState::shown_by_children)
            .unwrap_or_default()
    }

    /// Removes personal data, inherited or not. Ids and amounts stay.
    #[must_use]
    pub fn scrubbed(self) -> Self {
        let inherited = self.inherited.map(ObjectState::scrubbed);
        Self {
            key: self.key,
            own: self.own.scrubbed(),
            inherited: inherited.filter(|state| !state.is_empty()),
        }
    }

    /// Names the record that this one inherits from, once an event has named it.
    pub fn parent(&self) -> Option<ObjectKey> {
        let (kind, id) = match &self.own {
            ObjectState::Subscription(subscription) => {
                (RecordKind::Customer, subscription.customer()?.as_str())
            }
            ObjectState::Refund(refunds) => {
                (RecordKind::Intent, refunds.links.intent.as_ref()?.as_str())
            }
            ObjectState::Dispute(dispute) => {
                (RecordKind::Intent, dispute.links.intent.as_ref()?.as_str())
            }
            _ => return None,
        };
        Some(ObjectKey::new(kind, id))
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
        let customer = match &self.inherited {
            Some(ObjectState::Customer(customer)) => customer,
            _ => &Customer::default(),
        };
        self.own
            .as_subscription()?
            .view(self.key.id.as_str().into(), customer)
    }

    /// Returns the payment, refunds or dispute, if this is one of those and money has moved.
    pub fn money(&self) -> Option<MoneyView> {
        let id = &self.key.id;
        let mut money = match &self.own {
            ObjectState::Payment(payment) => payment.view(id)?,
            ObjectState::Refund(refunds) => refunds.view(id)?,
            ObjectState::Dispute(dispute) => dispute.view(id)?,
            _ => return None,
        };
        if money.entries.is_empty() {
            return None;
        }
        if let Some(ObjectState::Intent(intent)) = &self.inherited {
            money.payment = money.payment.or_else(|| intent.payment.clone());
        }
        Some(money)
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

    /// Returns the instant of a tie that the events cannot settle, if `fact` is a party to one.
    pub fn unsettled_tie_with(&self, fact: &Fact) -> Option<Timestamp> {
        let subscription = self.own.as_subscription()?;
        subscription.unsettled_tie_with(fact.state.as_subscription()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stamp;

    fn stamp(second: i64) -> Stamp {
        let event = format!("evt_{second}").into();
        Stamp::of_event(event, Timestamp::constant(second, 0))
    }

    fn customer(second: i64, reference: &str) -> Record {
        Fact::customer_seen(&"cus_1".into(), &stamp(second), Some(reference.into())).into()
    }

    fn subscription(second: i64) -> Record {
        Fact::subscription_paid(&"sub_1".into(), &stamp(second), Some("cus_1".into()), None).into()
    }

    #[test]
    fn a_child_changes_with_its_parents_values_and_not_with_their_stamps() {
        let child = subscription(0).inheriting_from(&customer(1, "ada"));
        assert_eq!(child.clone().inheriting_from(&customer(2, "ada")), child);
        assert!(child.agrees_with(&subscription(0).inheriting_from(&customer(2, "ada"))));

        let renamed = child.clone().inheriting_from(&customer(2, "bob"));
        assert_eq!(
            renamed.subscription().unwrap().reference,
            Some("bob".into())
        );
        assert!(!child.agrees_with(&renamed));
    }

    #[test]
    fn a_newer_fact_is_not_explained_by_older_ones() {
        assert!(subscription(2).is_explained_by(&subscription(1), &subscription(2)));
        assert!(!subscription(3).is_explained_by(&subscription(1), &subscription(2)));

        let child = subscription(1).inheriting_from(&customer(3, "ada"));
        assert!(!child.is_explained_by(&subscription(1), &subscription(2)));
    }

    #[test]
    fn a_record_cites_the_event_that_it_stems_from() {
        assert!(subscription(12).cites(&"evt_12".into()));
        assert!(!subscription(12).cites(&"evt_1".into()));
    }
}
