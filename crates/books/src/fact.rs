//! Everything that an event can say. These are the words that a provider translates into.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::customer::Customer;
use crate::grant::Grant;
use crate::ledger::Intent;
use crate::merge::{Earliest, Greatest, Latest, Unanimous};
use crate::state::ObjectState;
use crate::subscription::{Claim, Subscription};
use crate::{
    Cancellation, Checkout, CheckoutId, CustomerId, Dispute, DisputeId, GrantId, GrantTerms,
    IntentId, ObjectId, ObjectKey, Paid, Payment, PaymentId, Reference, Refunds, Renewal, Snapshot,
    Stamp, Status, Step, SubscriptionId,
};

/// What one event says about one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    id: ObjectId,
    #[serde(rename = "record")]
    pub(crate) state: ObjectState,
}

impl Fact {
    /// Says that the subscription was in this state, which it reached by `step`.
    pub fn subscription_seen(
        id: &SubscriptionId,
        stamp: &Stamp,
        snapshot: Snapshot,
        step: Step,
        cancellation: Cancellation,
    ) -> Self {
        let claim = Claim::of_object(stamp, snapshot, step, cancellation);
        Self::about_subscription(id, Subscription::from(claim))
    }

    /// Says that the subscription was paid for. That stands in as `status` until its own object is
    /// seen.
    pub fn subscription_paid(
        id: &SubscriptionId,
        stamp: &Stamp,
        status: Status,
        customer: Option<CustomerId>,
        paid_through: Option<Timestamp>,
    ) -> Self {
        let subscription = Subscription {
            customer,
            paid_through: paid_through.map(Greatest),
            ..Subscription::from(Claim::stand_in(stamp, status))
        };
        Self::about_subscription(id, subscription)
    }

    /// Says that the subscription had this payment, which may be its latest.
    pub fn subscription_renewed(id: &SubscriptionId, renewal: Renewal) -> Self {
        let subscription = Subscription {
            latest_payment: Some(Greatest(renewal)),
            ..Subscription::default()
        };
        Self::about_subscription(id, subscription)
    }

    /// Says that the subscription was canceled, for an event that holds no subscription object.
    pub fn subscription_canceled(
        id: &SubscriptionId,
        stamp: &Stamp,
        customer: Option<CustomerId>,
    ) -> Self {
        let subscription = Subscription {
            customer,
            canceled_at: Some(Greatest(stamp.at)),
            ..Subscription::from(Claim::stand_in(stamp, Status::Canceled))
        };
        Self::about_subscription(id, subscription)
    }

    /// Says that a checkout started the subscription. That tells whose it is, and nothing of its
    /// status.
    pub fn subscription_checked_out(
        id: &SubscriptionId,
        stamp: &Stamp,
        customer: Option<CustomerId>,
        reference: Option<Reference>,
    ) -> Self {
        let subscription = Subscription {
            customer,
            checkout_reference: reference.map(|reference| Latest::new(stamp, reference)),
            ..Subscription::default()
        };
        Self::about_subscription(id, subscription)
    }

    /// Says that the customer's metadata held this reference, or none.
    pub fn customer_seen(id: &CustomerId, stamp: &Stamp, reference: Option<Reference>) -> Self {
        let customer = Customer {
            in_metadata: Some(Latest::new(stamp, reference)),
            ..Customer::default()
        };
        Self::new(id.as_str(), ObjectState::Customer(customer))
    }

    /// Says that an operator gave the customer this reference.
    pub fn customer_linked(id: &CustomerId, stamp: &Stamp, reference: Reference) -> Self {
        let customer = Customer {
            linked: Some(Latest::new(stamp, reference)),
            ..Customer::default()
        };
        Self::new(id.as_str(), ObjectState::Customer(customer))
    }

    /// Says that the customer completed a checkout that had this reference.
    pub fn customer_checked_out(id: &CustomerId, stamp: &Stamp, reference: Reference) -> Self {
        let customer = Customer {
            in_checkouts: Some(Unanimous::new(stamp, reference)),
            ..Customer::default()
        };
        Self::new(id.as_str(), ObjectState::Customer(customer))
    }

    /// Says that the checkout has come this far.
    pub fn checkout(id: &CheckoutId, checkout: Checkout) -> Self {
        Self::new(id.as_str(), ObjectState::Checkout(checkout))
    }

    /// Says that money came in.
    pub fn payment(id: &PaymentId, payment: Payment) -> Self {
        Self::new(id.as_str(), ObjectState::Payment(Box::new(payment)))
    }

    /// Says that this attempt to collect belongs to that payment.
    pub fn intent(id: &IntentId, payment: PaymentId) -> Self {
        Self::about_intent(id, |intent| intent.payment = Some(payment))
    }

    /// Says that a checkout counts this attempt's money as its own, so that no invoice may.
    pub fn intent_of_checkout(id: &IntentId, checkout: PaymentId) -> Self {
        Self::about_intent(id, |intent| intent.checkout = Some(checkout))
    }

    /// Says that this attempt to collect was made in a checkout that had this reference.
    pub fn intent_of_buyer(id: &IntentId, stamp: &Stamp, buyer: Reference) -> Self {
        Self::about_intent(id, |intent| intent.buyer = Some(Latest::new(stamp, buyer)))
    }

    /// Says that this attempt captured money which it had held.
    pub fn intent_captured(id: &IntentId, stamp: &Stamp, paid: Paid) -> Self {
        Self::about_intent(id, |intent| {
            intent.captured = Some(Earliest::new(stamp, paid))
        })
    }

    /// Says that money was given back. `group` is the refunds' charge, or the refund itself if it
    /// stands alone.
    pub fn refunds(group: &ObjectId, refunds: Refunds) -> Self {
        Self::new(group.as_str(), ObjectState::Refund(refunds))
    }

    /// Says that a bank took money back, or returned it.
    pub fn dispute(id: &DisputeId, dispute: Dispute) -> Self {
        Self::new(id.as_str(), ObjectState::Dispute(dispute))
    }

    /// Says that a plan was granted, in place of whatever was granted under this id before.
    pub fn granted(id: &GrantId, stamp: &Stamp, terms: GrantTerms) -> Self {
        let grant = Grant {
            terms: Some(Latest::new(stamp, terms)),
            ..Grant::default()
        };
        Self::new(id.as_str(), ObjectState::Grant(grant))
    }

    /// Says that a grant was taken back.
    pub fn revoked(id: &GrantId, stamp: &Stamp) -> Self {
        let grant = Grant {
            revoked_at: Some(Greatest(stamp.at)),
            ..Grant::default()
        };
        Self::new(id.as_str(), ObjectState::Grant(grant))
    }

    /// Names the object that this is about.
    pub fn key(&self) -> ObjectKey {
        ObjectKey {
            kind: self.state.kind(),
            id: self.id.clone(),
        }
    }

    /// Returns the same fact without personal data.
    #[must_use]
    pub fn scrubbed(self) -> Self {
        Self {
            state: self.state.scrubbed(),
            ..self
        }
    }

    pub(crate) fn new(id: &str, state: ObjectState) -> Self {
        Self {
            id: id.into(),
            state,
        }
    }

    fn about_intent(id: &IntentId, say: impl FnOnce(&mut Intent)) -> Self {
        let mut intent = Intent::default();
        say(&mut intent);
        Self::new(id.as_str(), ObjectState::Intent(intent))
    }

    fn about_subscription(id: &SubscriptionId, subscription: Subscription) -> Self {
        Self::new(id.as_str(), ObjectState::Subscription(subscription))
    }
}
