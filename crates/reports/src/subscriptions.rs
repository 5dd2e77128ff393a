//! Lists subscriptions.

use hookbook_books::{
    Certainty, Currency, CustomerId, EndpointName, Exponent, Item, PlanName, Reference, Status,
    SubscriptionId,
};
use serde::Serialize;

use crate::columns::{Queries, Row, json, text};
use crate::{Result, Snapshot};

const IN_ORDER: &str = "ORDER BY started, endpoint, id";

/// Which subscriptions to list. By default that is all of them.
#[derive(Default)]
pub struct SubscriptionFilter {
    /// Only those that have one of these, unless it is empty.
    pub statuses: Vec<Status>,
    /// Only those that have an item in this plan.
    pub plan: Option<PlanName>,
    /// Only those in this endpoint's books.
    pub endpoint: Option<EndpointName>,
}

/// A subscription as it is now. Times are Unix seconds.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Subscription {
    /// The provider's id for it.
    pub id: SubscriptionId,
    /// Whose books it is in.
    pub endpoint: EndpointName,
    /// Its status.
    pub status: Status,
    /// Whether that status gives access.
    pub entitled: bool,
    /// The app's own id for the user.
    pub reference: Option<Reference>,
    /// The provider's id for its customer.
    pub customer: Option<CustomerId>,
    /// That customer's e-mail address.
    pub email: Option<String>,
    /// The highest plan of its items.
    pub plan: Option<PlanName>,
    /// What is subscribed to.
    pub items: Vec<Item>,
    /// Minor units a month. It is 0 while the subscription does not count, and null if unpriced.
    pub mrr: Option<i64>,
    /// How well that is known, if it counts.
    pub certainty: Option<Certainty>,
    /// The currency that it is billed in.
    pub currency: Option<Currency>,
    /// How many digits of `mrr` are minor units.
    pub exponent: Option<Exponent>,
    /// The earliest time that the books know of it.
    pub started: Option<i64>,
    /// The greatest end of a period that was paid for.
    pub paid_through: Option<i64>,
    /// The end of the period that was billed, paid or not.
    pub current_period_end: Option<i64>,
    /// When the trial ends, or ended.
    pub trial_end: Option<i64>,
    /// When a scheduled cancellation takes effect.
    pub cancel_at: Option<i64>,
}

impl Snapshot {
    /// Lists subscriptions, from the oldest.
    pub fn subscriptions(&self, filter: &SubscriptionFilter) -> Result<Vec<Subscription>> {
        let sql = format!(
            "SELECT * FROM subscriptions
             WHERE (?1 = '[]' OR status IN (SELECT value FROM json_each(?1)))
               AND (?2 IS NULL OR ?2 IN (SELECT value FROM json_each(plans)))
               AND (?3 IS NULL OR endpoint = ?3)
             {IN_ORDER}"
        );
        let parameters = (
            json(&filter.statuses),
            text(filter.plan.as_ref()),
            text(filter.endpoint.as_ref()),
        );
        Ok(self.file.select(&sql, parameters, Subscription::read)?)
    }

    pub(crate) fn subscriptions_of(&self, person: &str) -> Result<Vec<Subscription>> {
        let sql = format!("SELECT * FROM subscriptions WHERE person = ? {IN_ORDER}");
        Ok(self.file.select(&sql, [person], Subscription::read)?)
    }
}

impl Subscription {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.id("id")?,
            endpoint: row.id("endpoint")?,
            status: row.word("status")?,
            entitled: row.get("entitled")?,
            reference: row.optional_id("reference")?,
            customer: row.optional_id("customer")?,
            email: row.get("email")?,
            plan: row.optional_id("plan")?,
            items: row.json("items")?,
            mrr: row.get("mrr")?,
            certainty: row.optional_word("certainty")?,
            currency: row.optional_id("currency")?,
            exponent: row.get::<Option<_>>("exponent")?.map(Exponent),
            started: row.get("started")?,
            paid_through: row.get("paid_through")?,
            current_period_end: row.get("current_period_end")?,
            trial_end: row.get("trial_end")?,
            cancel_at: row.get("cancel_at")?,
        })
    }
}
