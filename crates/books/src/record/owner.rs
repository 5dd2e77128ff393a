//! Whose a record is, and what it was for.

use super::Record;
use crate::merge::Greatest;
use crate::state::ObjectState;
use crate::{CustomerId, PaymentId, PlanName, Policy, SubscriptionId};

impl Record {
    /// Names the provider's customer that the object is, or belongs to.
    pub fn customer(&self) -> Option<CustomerId> {
        match &self.own {
            ObjectState::Customer(_) => Some(self.key.id.as_str().into()),
            ObjectState::Subscription(subscription) => subscription.customer().cloned(),
            ObjectState::Checkout(checkout) => checkout.customer.clone(),
            ObjectState::Payment(payment) => payment.links.customer.clone(),
            ObjectState::Refund(_) | ObjectState::Dispute(_) => self.money_object()?.customer,
            ObjectState::Intent(_) | ObjectState::Grant(_) => None,
        }
    }

    /// Names the subscription that the object is, or belongs to.
    pub fn subscription_id(&self) -> Option<SubscriptionId> {
        match &self.own {
            ObjectState::Subscription(_) => Some(self.key.id.as_str().into()),
            ObjectState::Checkout(checkout) => checkout.subscription.clone(),
            ObjectState::Payment(payment) => payment.links.subscription.clone(),
            _ => self.money_object()?.subscription,
        }
    }

    /// Names the payment that the object is, led to, or takes back.
    pub fn payment_id(&self) -> Option<PaymentId> {
        let own_id = || self.key.id.as_str().into();
        match &self.own {
            ObjectState::Payment(_) => Some(own_id()),
            ObjectState::Checkout(_) => {
                Some(self.purchase()?.invoice.clone().unwrap_or_else(own_id))
            }
            ObjectState::Intent(intent) => intent.checkout.clone().or(intent.payment.clone()),
            _ => self.money_object()?.payment,
        }
    }

    /// Returns the highest plan that a one-off purchase, or its invoice, was for.
    pub fn plan_bought(&self, policy: &Policy) -> Option<PlanName> {
        let (items, named) = match &self.own {
            ObjectState::Payment(payment) => (&payment.items, None),
            _ => {
                let purchase = self.purchase()?;
                (&purchase.items, purchase.named_plans(policy).last())
            }
        };
        let of_items = items
            .as_ref()
            .and_then(|Greatest(items)| policy.highest_plan_of(items));
        of_items.or(named.map(|plan| plan.name.clone()))
    }
}
