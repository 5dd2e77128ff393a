//! Which records a record inherits from, and what it hands down in turn.
//!
//! | Child | Its parents |
//! |---|---|
//! | Subscription | its customer |
//! | Checkout | its subscription, or else its customer |
//! | Payment | the same, and its attempts to collect |
//! | Refund, dispute | its attempt to collect, and its payment |

use super::Record;
use crate::heritage::{Heritage, RankedReference};
use crate::state::ObjectState;
use crate::{CustomerId, Links, ObjectKey, Reference, SubscriptionId};

impl Record {
    /// Names the records that this one inherits from. What it inherits from one may name a later
    /// one, but never an earlier one.
    pub fn parents(&self) -> Vec<ObjectKey> {
        match &self.own {
            ObjectState::Customer(_) | ObjectState::Intent(_) | ObjectState::Grant(_) => Vec::new(),
            ObjectState::Subscription(subscription) => {
                Vec::from_iter(owner(None, subscription.customer()))
            }
            ObjectState::Checkout(checkout) => Vec::from_iter(owner(
                checkout.subscription.as_ref(),
                checkout.customer.as_ref(),
            )),
            ObjectState::Payment(payment) => {
                let links = &payment.links;
                let owner = owner(links.subscription.as_ref(), links.customer.as_ref());
                let intents = payment.intents().into_iter().map(ObjectKey::from);
                intents.chain(owner).collect()
            }
            ObjectState::Refund(refunds) => self.parents_of_reversal(&refunds.links),
            ObjectState::Dispute(dispute) => self.parents_of_reversal(&dispute.links),
        }
    }

    /// The attempt's word on the payment comes first, since it names the object that the books
    /// count: a charge may name its invoice even where charges are counted.
    fn parents_of_reversal(&self, links: &Links) -> Vec<ObjectKey> {
        let intent = links.intent.as_ref().map(ObjectKey::from);
        let of_intent = intent.as_ref().and_then(|key| self.inheritance.of(key));
        let payment = of_intent
            .and_then(|heritage| heritage.payment.as_ref())
            .or(links.payment.as_ref())
            .map(ObjectKey::from);
        intent.into_iter().chain(payment).collect()
    }

    /// Copies what `parent` hands down. Any other record than a parent changes nothing.
    #[must_use]
    pub fn inheriting_from(mut self, parent: &Self) -> Self {
        self.inheritance.set(&parent.key, parent.heritage());
        self.without_former_parents()
    }

    /// Inherits from each parent, as `look_up` finds it.
    pub fn inheriting<E>(
        mut self,
        look_up: impl Fn(&ObjectKey) -> Result<Self, E>,
    ) -> Result<Self, E> {
        let mut done = 0;
        while let Some(parent) = self.parents().get(done) {
            self = self.inheriting_from(&look_up(parent)?);
            done += 1;
        }
        Ok(self)
    }

    pub(super) fn without_former_parents(mut self) -> Self {
        self.inheritance.keep_only(&self.parents());
        self
    }

    /// Tells whether the children of the two records would inherit the same.
    pub fn hands_down_same_as(&self, other: &Self) -> bool {
        self.heritage() == other.heritage()
    }

    /// Returns the app's own id for the user whom the object belongs to.
    pub fn reference(&self) -> Option<Reference> {
        self.best_reference().map(|ranked| ranked.reference)
    }

    fn best_reference(&self) -> Option<RankedReference> {
        self.own.reference().max(self.inheritance.best_reference())
    }

    fn heritage(&self) -> Heritage {
        let mut heritage = Heritage {
            reference: self.best_reference(),
            ..Heritage::default()
        };
        match &self.own {
            ObjectState::Intent(intent) => {
                heritage.payment = intent.checkout.clone().or(intent.payment.clone());
                heritage.checkout = intent.checkout.clone();
                heritage.captured = intent.captured.clone().map(|captured| captured.value);
            }
            ObjectState::Payment(payment) => {
                let money = payment.view(&self.key.id, &self.inheritance);
                heritage.paid_at = money.and_then(|money| Some(money.entries.first()?.at));
                heritage.subscription = payment.links.subscription.clone();
                heritage.customer = payment.links.customer.clone();
            }
            _ => {}
        }
        heritage
    }
}

/// Names the subscription, or else the customer. A subscription hands down its customer's word.
fn owner(
    subscription: Option<&SubscriptionId>,
    customer: Option<&CustomerId>,
) -> Option<ObjectKey> {
    match subscription {
        Some(id) => Some(id.into()),
        None => customer.map(ObjectKey::from),
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::{Fact, Stamp, Status};

    fn stamp(second: i64) -> Stamp {
        Stamp::of_event("evt".into(), Timestamp::constant(second, 0))
    }

    fn customer(id: &str, second: i64, reference: &str) -> Record {
        Fact::customer_seen(&id.into(), &stamp(second), Some(reference.into())).into()
    }

    #[test]
    fn a_child_changes_with_its_parents_values_and_not_with_their_stamps_or_a_strangers() {
        let of_cus_1 = Some("cus_1".into());
        let paid =
            Fact::subscription_paid(&"sub_1".into(), &stamp(0), Status::Active, of_cus_1, None);
        let child = Record::from(paid).inheriting_from(&customer("cus_1", 1, "ada"));
        let after = |parent| child.clone().inheriting_from(&parent);

        assert_eq!(after(customer("cus_1", 2, "ada")), child);
        assert_eq!(after(customer("cus_2", 2, "bob")), child);
        assert_eq!(
            after(customer("cus_1", 2, "bob")).reference(),
            Some("bob".into())
        );
    }
}
