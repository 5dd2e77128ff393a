//! When a subscription gives access.

use super::source::Term;
use super::user_books::UserBooks;
use super::{RevokeOn, Source, SourceKind};
use crate::subscription::Subscription;
use crate::{ObjectKey, Record, Status, SubscriptionView};

impl UserBooks<'_> {
    /// Returns a source for each plan among the subscription's items, or one with no plan.
    pub(super) fn subscription_sources(
        &self,
        record: &Record,
        subscription: &Subscription,
    ) -> Vec<Source> {
        let Some(view) = record.subscription() else {
            return Vec::new();
        };
        let term = self.term_of_subscription(subscription, &view);
        let source = |plan, quantity| {
            self.source(
                SourceKind::Subscription,
                record,
                plan,
                quantity,
                term.clone(),
            )
        };

        let quantities = self.policy.quantities(&view.items);
        if quantities.is_empty() {
            return vec![source(None, 1)];
        }
        quantities
            .into_iter()
            .map(|(plan, quantity)| source(Some(plan), quantity))
            .collect()
    }

    fn term_of_subscription(&self, subscription: &Subscription, view: &SubscriptionView) -> Term {
        let status = format!("it is {}", view.status).replace('_', " ");
        if !view.entitled {
            return Term::Over(status);
        }
        if let Some(why) = self.revocation(subscription, view) {
            return Term::Over(format!("{status}, but {why}"));
        }
        match self.policy.grace {
            Some(grace) if view.status == Status::PastDue => {
                let end = unpaid_since(subscription, view).saturating_add(grace.as_secs());
                Term::Until(end, format!("{status}, with a grace period"))
            }
            _ => Term::Open(status),
        }
    }

    /// Says which of the reasons in `revoke_on` applies, if any does.
    fn revocation(
        &self,
        subscription: &Subscription,
        view: &SubscriptionView,
    ) -> Option<&'static str> {
        let taken_back = subscription
            .latest_payment()
            .map(|payment| self.taken_back(&[ObjectKey::from(&payment.id)], payment.amount));
        self.policy
            .revoke_on
            .iter()
            .find_map(|reason| match reason {
                RevokeOn::Refund if taken_back.as_ref()?.is_wholly_refunded => {
                    Some("its latest payment is wholly refunded")
                }
                RevokeOn::Dispute if taken_back.as_ref()?.is_withdrawn_in_dispute => {
                    Some("its latest payment is withdrawn in a dispute")
                }
                RevokeOn::Pause if view.collection_paused => Some("its collection is paused"),
                _ => None,
            })
    }
}

/// Returns the Unix second from which the subscription has been neither paid for nor on trial.
pub(super) fn unpaid_since(subscription: &Subscription, view: &SubscriptionView) -> i64 {
    let covered_until = view.paid_through.max(view.trial_end);
    covered_until.unwrap_or(subscription.decided_at().as_second())
}
