//! Subscriptions, by every name that the app may know them under.

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{CheckoutState, LookupKey, ObjectKey, RecordKind, SubscriptionView};
use hookbook_store::{RecordKey, StoredRecord, Table};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::answer::{ErrorBody, Problem};

const PAGE: usize = 100;
const READS_AT_ONCE: usize = 16;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Subscription {
    #[serde(flatten)]
    pub view: SubscriptionView,
    pub endpoint: String,
    /// Grows with each visible change. Drop a notice whose version you have passed.
    pub version: i64,
}

impl Subscription {
    pub fn of(stored: &StoredRecord) -> Option<Self> {
        let view = stored.record.subscription()?;
        Some(Self {
            view,
            endpoint: stored.endpoint.clone(),
            version: stored.version,
        })
    }

    fn cursor(&self) -> String {
        hex::encode(format!("{}/{}", self.endpoint, self.view.id))
    }
}

#[derive(Serialize, ToSchema)]
pub struct Subscriptions {
    /// Whether any of them is, on this page or another.
    pub entitled: bool,
    pub subscriptions: Vec<Subscription>,
    /// Pass it as `after` for the next page.
    pub next: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Checkout {
    pub state: CheckoutState,
    /// Null until the subscription's own events have arrived, and for a one-off payment.
    pub subscription: Option<Subscription>,
    pub subscription_id: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Scope {
    /// Looks in this endpoint's books only. A name that is not in the settings is a 400.
    pub endpoint: Option<String>,
    /// The `next` of the page before, where the answer is a list.
    pub after: Option<String>,
}

impl Scope {
    fn includes(&self, target: &RecordKey) -> bool {
        self.endpoint
            .as_ref()
            .is_none_or(|endpoint| *endpoint == target.endpoint)
    }

    /// The one folio under this key that `is_known`, if there is one.
    async fn find(
        &self,
        table: &Table,
        key: ObjectKey,
        is_known: fn(&StoredRecord) -> bool,
    ) -> Result<Option<StoredRecord>, Problem> {
        let mut found = table.records_of(&key).await?;
        found.retain(|stored| self.includes(&stored.key()) && is_known(stored));
        if found.len() > 1 {
            let names = found
                .iter()
                .map(|stored| &*stored.endpoint)
                .collect::<Vec<_>>()
                .join(", ");
            let message = format!(
                "More than one endpoint has this {}: {names}. Pick one with the option `endpoint`.",
                key.kind
            );
            return Err(Problem::new(
                StatusCode::CONFLICT,
                "ambiguous_endpoint",
                message,
            ));
        }
        Ok(found.pop())
    }
}

/// One subscription.
#[utoipa::path(get, path = "/api/subscriptions/{id}", params(("id" = String, Path), Scope), responses(
    (status = 200, description = "The subscription", body = Subscription),
    (status = 404, description = "No event about it has been applied yet", body = ErrorBody),
    (status = 409, description = "Two endpoints have this id", body = ErrorBody),
))]
pub async fn subscription(table: &Table, id: &str, scope: &Scope) -> Result<Subscription, Problem> {
    let stored = scope
        .find(
            table,
            ObjectKey::new(RecordKind::Subscription, id),
            |stored| Subscription::of(stored).is_some(),
        )
        .await?;
    stored
        .as_ref()
        .and_then(Subscription::of)
        .ok_or_else(|| Problem::not_found("No such subscription is known."))
}

/// A customer's subscriptions.
#[utoipa::path(get, path = "/api/customers/{id}", params(("id" = String, Path), Scope), responses(
    (status = 200, description = "Not entitled, and empty, for a stranger", body = Subscriptions),
))]
pub async fn customer(table: &Table, id: &str, scope: &Scope) -> Result<Subscriptions, Problem> {
    behind(table, LookupKey::Customer(id.into()), scope).await
}

/// A user's subscriptions, by the app's own id for that user.
#[utoipa::path(get, path = "/api/references/{ref}", params(("ref" = String, Path), Scope), responses(
    (status = 200, description = "Not entitled, and empty, for a stranger", body = Subscriptions),
))]
pub async fn reference(table: &Table, id: &str, scope: &Scope) -> Result<Subscriptions, Problem> {
    behind(table, LookupKey::Reference(id.into()), scope).await
}

async fn behind(
    table: &Table,
    pointer: LookupKey,
    scope: &Scope,
) -> Result<Subscriptions, Problem> {
    let targets = table
        .look_up_everywhere(&pointer)
        .await?
        .into_iter()
        .filter(|target| scope.includes(target));
    let reads =
        stream::iter(targets).map(|target| async move { table.record(&target).await?.intact() });
    let stored: Vec<_> = reads.buffered(READS_AT_ONCE).try_collect().await?;
    // A subscription may have moved on between the two reads.
    let mut subscriptions: Vec<_> = stored
        .iter()
        .filter(|stored| {
            stored
                .record
                .derived()
                .lookups
                .iter()
                .any(|lookup| lookup.by == pointer)
        })
        .filter_map(Subscription::of)
        .collect();

    let entitled = subscriptions
        .iter()
        .any(|subscription| subscription.view.entitled);
    subscriptions.sort_by_cached_key(Subscription::cursor);
    subscriptions.retain(|subscription| Some(subscription.cursor()) > scope.after);
    let next = (subscriptions.len() > PAGE).then(|| subscriptions[PAGE - 1].cursor());
    subscriptions.truncate(PAGE);
    Ok(Subscriptions {
        entitled,
        subscriptions,
        next,
    })
}

/// A Stripe Checkout session or a Paddle transaction, for the page that the buyer returns to.
#[utoipa::path(get, path = "/api/checkouts/{id}", params(("id" = String, Path), Scope), responses(
    (status = 200, description = "`pending` also before any event", body = Checkout),
    (status = 409, description = "Two endpoints have this id", body = ErrorBody),
))]
pub async fn checkout(table: &Table, id: &str, scope: &Scope) -> Result<Checkout, Problem> {
    let mut answer = Checkout {
        state: CheckoutState::Pending,
        subscription: None,
        subscription_id: None,
    };
    if let Some(stored) = scope
        .find(table, ObjectKey::new(RecordKind::Checkout, id), |stored| {
            !stored.record.is_empty()
        })
        .await?
        && let Some(checkout) = stored.record.checkout()
    {
        (answer.state, answer.subscription_id) = (checkout.state, checkout.subscription.clone());
        if let Some(id) = &answer.subscription_id {
            let target = RecordKey::new(
                &stored.endpoint,
                ObjectKey::new(RecordKind::Subscription, id),
            );
            answer.subscription = Subscription::of(&table.record(&target).await?.intact()?);
        }
    }
    Ok(answer)
}
