//! The notices that carry a record's whole state: `subscription.changed` and `ledger.changed`.

use hookbook_books::{MoneyView, Status, SubscriptionView, View};
use hookbook_config::NoticeType;
use hookbook_store::Payload;
use jiff::Timestamp;
use serde_json::json;

use super::{Change, Draft, LedgerChanged, SubscriptionChanged};
use crate::query::Subscription;

impl Change<'_> {
    /// Drafts the notice of the new state. Returns `None` if the app has never seen anything of the record.
    pub(crate) fn state(
        &self,
        previous: Option<Subscription>,
        happened: Timestamp,
    ) -> Option<Draft> {
        let endpoint = self.old.endpoint.clone();
        let version = self.version;
        let subject = json!([endpoint, self.new.key(), version]);

        let current = self.new.view();
        let removed = current.is_none();
        let view = current.or_else(|| self.withdrawal())?;
        let (kind, data) = match view {
            View::Subscription(view) => {
                let subscription = Subscription {
                    view,
                    endpoint,
                    version,
                };
                let data = SubscriptionChanged {
                    subscription,
                    previous,
                    removed,
                };
                (NoticeType::SubscriptionChanged, json!(data))
            }
            View::Money(money) => {
                let data = LedgerChanged {
                    money,
                    endpoint,
                    version,
                };
                (NoticeType::LedgerChanged, json!(data))
            }
        };
        Some(Draft {
            kind,
            endpoint: self.old.endpoint.clone(),
            happened,
            subject,
            payload: Payload::Data(data),
        })
    }

    /// Returns the view that takes back what the app may have seen of the record.
    fn withdrawal(&self) -> Option<View> {
        if let Some(view) = self.old.record.view() {
            return Some(withdrawn(view));
        }
        // A backfill may have emptied a money object in silence, and a replay must then say so.
        let was_ever_visible = self.old.version > 0;
        self.new
            .money_object()
            .filter(|_| was_ever_visible)
            .map(View::Money)
    }
}

/// Returns the view that tells the app that something which it knew of never happened.
fn withdrawn(view: View) -> View {
    match view {
        View::Subscription(view) => View::Subscription(SubscriptionView {
            status: Status::Canceled,
            entitled: false,
            paid_through: None,
            ..view
        }),
        View::Money(view) => View::Money(MoneyView {
            entries: Vec::new(),
            ..view
        }),
    }
}
