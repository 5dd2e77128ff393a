//! What a record has to say about its user's access.

use super::Record;
use crate::state::ObjectState;
use crate::{FailedPayment, GrantView, ObjectKey, Purchase, Reference};

impl Record {
    /// Returns the user whose access the record bears on, if there is one. That reference leads to
    /// the record, and the app is told whenever the record changes.
    pub fn bears_on(&self) -> Option<Reference> {
        let matters = match &self.own {
            ObjectState::Subscription(_) => self.subscription().is_some(),
            ObjectState::Checkout(_) => self.purchase().is_some(),
            ObjectState::Grant(_) => true,
            // A renewal that is simply paid says nothing that its subscription does not.
            ObjectState::Payment(payment) => {
                let is_arrears =
                    payment.failure().is_some() && payment.links.subscription.is_some();
                let is_captured_hold = payment.captured(&self.inheritance).is_some();
                is_arrears || is_captured_hold || payment.items.is_some()
            }
            ObjectState::Refund(_) | ObjectState::Dispute(_) => self.money().is_some(),
            ObjectState::Customer(_) | ObjectState::Intent(_) => false,
        };
        self.reference().filter(|_| matters)
    }

    /// Returns the purchase, if this is a checkout that started no subscription.
    pub fn purchase(&self) -> Option<&Purchase> {
        self.checkout()?.one_off_purchase()
    }

    /// Returns the grant, if this is one.
    pub fn grant(&self) -> Option<GrantView<'_>> {
        match &self.own {
            ObjectState::Grant(grant) => grant.view(),
            _ => None,
        }
    }

    /// Returns the invoice, if this is one that could not be collected and is still unpaid.
    pub fn failed_payment(&self) -> Option<FailedPayment> {
        let ObjectState::Payment(payment) = &self.own else {
            return None;
        };
        let failure = payment.failure()?;
        Some(FailedPayment {
            invoice: self.key.id.as_str().into(),
            subscription: payment.links.subscription.clone(),
            customer: payment.links.customer.clone(),
            reference: self.reference(),
            failed_at: failure.at(),
            debt: failure.value.clone(),
        })
    }

    /// Names the payment that a refund or dispute takes back, by every key that it knows.
    pub(crate) fn reverses(&self) -> Vec<ObjectKey> {
        let links = match &self.own {
            ObjectState::Refund(refunds) => &refunds.links,
            ObjectState::Dispute(dispute) => &dispute.links,
            _ => return Vec::new(),
        };
        let mut keys = self.parents();
        keys.extend(links.payment.as_ref().map(ObjectKey::from));
        keys
    }
}
