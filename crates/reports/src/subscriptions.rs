//! Lists subscriptions.

use hookbook_books::{
    Certainty, Currency, CustomerId, EndpointName, Exponent, Item, PlanName, Reference, Status,
    SubscriptionId,
};
use rusqlite::Params;
use serde::Serialize;

use crate::columns::{Queries, Row, json, text};
use crate::{Owned, Page, PersonKey, Result, Snapshot, Window, Zone, or_empty, to_csv};

const IN_ORDER: &str = "ORDER BY started, endpoint, id";

const CSV_COLUMNS: [&str; 18] = [
    "id",
    "endpoint",
    "status",
    "entitled",
    "reference",
    "customer",
    "email",
    "plan",
    "items",
    "currency",
    "mrr",
    "mrr_decimal",
    "certainty",
    "started",
    "paid_through",
    "current_period_end",
    "trial_end",
    "cancel_at",
];

/// Which subscriptions to list. By default that is all of them.
#[derive(Default)]
pub struct SubscriptionFilter {
    /// Only those that have one of these, unless it is empty.
    pub statuses: Vec<Status>,
    /// Only those that have an item in this plan.
    pub plan: Option<PlanName>,
    /// Only those in this endpoint's books.
    pub endpoint: Option<EndpointName>,
    /// Only those whose MRR is known this well.
    pub certainty: Option<Certainty>,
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
    /// Whom it counts under.
    #[serde(skip)]
    pub person: PersonKey,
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

impl SubscriptionFilter {
    const CONDITION: &str = "(?1 = '[]' OR status IN (SELECT value FROM json_each(?1)))
        AND (?2 IS NULL OR ?2 IN (SELECT value FROM json_each(plans)))
        AND (?3 IS NULL OR endpoint = ?3)
        AND (?4 IS NULL OR certainty = ?4)";

    fn parameters(&self) -> impl Params {
        (
            json(&self.statuses),
            text(self.plan.as_ref()),
            text(self.endpoint.as_ref()),
            text(self.certainty),
        )
    }
}

impl Snapshot {
    /// Lists subscriptions, from the oldest.
    pub fn subscriptions(&self, filter: &SubscriptionFilter) -> Result<Vec<Subscription>> {
        let condition = SubscriptionFilter::CONDITION;
        let sql = format!("SELECT * FROM subscriptions WHERE {condition} {IN_ORDER}");
        Ok(self
            .file
            .select(&sql, filter.parameters(), Subscription::read)?)
    }

    /// Lists some subscriptions, from the newest.
    pub fn newest_subscriptions(
        &self,
        filter: &SubscriptionFilter,
        window: Window,
    ) -> Result<Page<Owned<Subscription>>> {
        let sql = format!(
            "SELECT * FROM subscriptions WHERE {} ORDER BY started DESC, endpoint, id {}",
            SubscriptionFilter::CONDITION,
            window.clause()
        );
        let rows = self
            .file
            .select(&sql, filter.parameters(), Subscription::read)?;
        self.with_owners(window.page(rows), |subscription| &subscription.person)
    }

    pub(crate) fn subscriptions_of(&self, person: &PersonKey) -> Result<Vec<Subscription>> {
        let sql = format!("SELECT * FROM subscriptions WHERE person = ? {IN_ORDER}");
        Ok(self
            .file
            .select(&sql, [person.as_str()], Subscription::read)?)
    }
}

impl Subscription {
    /// Writes subscriptions as CSV, with their times in this zone.
    pub fn to_csv(subscriptions: &[Self], zone: &Zone) -> Result<Vec<u8>> {
        to_csv(CSV_COLUMNS, subscriptions.iter().map(|one| one.cells(zone)))
    }

    fn cells(&self, zone: &Zone) -> [String; CSV_COLUMNS.len()] {
        let time = |at: Option<i64>| or_empty(at.map(|at| zone.time(at).strftime("%F %T")));
        let decimal = self
            .exponent
            .zip(self.mrr)
            .map(|(unit, mrr)| unit.format(mrr));
        [
            self.id.to_string(),
            self.endpoint.to_string(),
            self.status.to_string(),
            self.entitled.to_string(),
            or_empty(self.reference.as_ref()),
            or_empty(self.customer.as_ref()),
            or_empty(self.email.as_ref()),
            or_empty(self.plan.as_ref()),
            or_empty(Item::describe_all(&self.items)),
            or_empty(self.currency.as_ref()),
            or_empty(self.mrr),
            or_empty(decimal),
            or_empty(self.certainty),
            time(self.started),
            time(self.paid_through),
            time(self.current_period_end),
            time(self.trial_end),
            time(self.cancel_at),
        ]
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.id("id")?,
            endpoint: row.id("endpoint")?,
            status: row.word("status")?,
            entitled: row.get("entitled")?,
            person: row.id("person")?,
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
