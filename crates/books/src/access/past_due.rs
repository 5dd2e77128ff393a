//! What a user owes on their subscriptions.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::subscription::unpaid_since;
use super::user_books::UserBooks;
use crate::subscription::Subscription;
use crate::{Debt, EndpointName, FailedPayment, Status, SubscriptionView};

/// What a user owes. All but `since` is null until an event tells of the failed payment.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct PastDue {
    /// Whose books it is in, which decides the currency's unit.
    #[serde(skip)]
    pub endpoint: EndpointName,
    /// When the time that was paid for ran out, or the payment failed if that was earlier.
    pub since: i64,
    /// What is owed on the invoice that failed last.
    #[serde(flatten)]
    pub debt: Debt,
}

impl PastDue {
    /// Returns the key that sorts first a debt that can be paid, and then the oldest.
    pub(super) fn order(&self) -> (bool, i64) {
        (self.debt.pay_url.is_none(), self.since)
    }
}

impl UserBooks<'_> {
    /// Returns what is owed on each subscription that is behind.
    pub(super) fn past_due(&self) -> Vec<PastDue> {
        let records = self.records.values();
        let mut failures: Vec<_> = records
            .filter_map(|record| record.failed_payment())
            .collect();
        failures.sort_by_key(|failure| failure.failed_at);
        let latest_failures: BTreeMap<_, _> = failures
            .iter()
            .filter_map(|failure| Some((failure.subscription.as_ref()?, failure)))
            .collect();

        let mut debts = Vec::new();
        for record in self.records.values() {
            if let Some(subscription) = record.state().as_subscription()
                && let Some(view) = record.subscription()
            {
                let failure = latest_failures.get(&view.id).copied();
                debts.extend(owed_on(self.endpoint, subscription, &view, failure));
            }
        }
        debts
    }
}

/// The events of an invoice and those of its subscription come apart, so the newer has the say.
fn owed_on(
    endpoint: &EndpointName,
    subscription: &Subscription,
    view: &SubscriptionView,
    failure: Option<&FailedPayment>,
) -> Option<PastDue> {
    let is_behind = matches!(view.status, Status::PastDue | Status::Unpaid);
    let is_running = matches!(view.status, Status::Trialing | Status::Active);
    let decided_at = subscription.decided_at();
    let payment = subscription.latest_payment();
    let since = unpaid_since(subscription, view);

    if let Some(failure) = failure {
        // Where charges are counted, only the subscription knows that its invoice was paid.
        let is_paid = payment.is_some_and(|payment| payment.id == failure.invoice);
        let is_ahead_of_status = is_running && failure.failed_at >= decided_at;
        if !is_paid && (is_behind || is_ahead_of_status) {
            return Some(PastDue {
                endpoint: endpoint.clone(),
                since: since.min(failure.failed_at.as_second()),
                debt: failure.debt.clone(),
            });
        }
    }
    let has_paid_since = payment.is_some_and(|payment| payment.at > decided_at);
    (is_behind && !has_paid_since).then(|| PastDue {
        endpoint: endpoint.clone(),
        since: since.min(decided_at.as_second()),
        debt: Debt::default(),
    })
}
