//! Imitates the provider's documented API: lists that page newest first, and objects by id.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::{Value, json};

use crate::update::Update;
use crate::{Event, Provider};

const STRIPE_COLLECTIONS: &[&str] = &[
    "customers",
    "checkout/sessions",
    "subscriptions",
    "invoices",
    "invoice_payments",
    "charges",
    "refunds",
    "disputes",
];
const PADDLE_COLLECTIONS: &[&str] = &["customers", "subscriptions", "transactions", "adjustments"];

const DEFAULT_PAGE_SIZE: usize = 10;
const STRIPE_MAX_PAGE_SIZE: usize = 100;

/// The latest state of every object that the provider holds.
pub(crate) struct Api {
    provider: Provider,
    collections: HashMap<&'static str, Collection>,
}

impl Api {
    pub(crate) fn new(provider: Provider) -> Self {
        let names = match provider {
            Provider::Stripe => STRIPE_COLLECTIONS,
            Provider::Paddle => PADDLE_COLLECTIONS,
        };
        let collections = names
            .iter()
            .map(|&name| (name, Collection::default()))
            .collect();
        Self {
            provider,
            collections,
        }
    }

    /// Stores the object of an update. If it is new, `now` becomes its time of creation.
    pub(crate) fn store(&mut self, update: &Update, now: i64) {
        let id = update.object["id"]
            .as_str()
            .expect("every object has an id");
        let collection = self.collections.entry(update.collection).or_default();
        collection.store(id, &update.object, now);
    }

    /// Adds the list of events and puts every list in order. Call this once, before any `get`.
    pub(crate) fn finish(&mut self, events: &[Event]) {
        let collection = self.collections.entry("events").or_default();
        for event in events {
            collection.store(&event.id, &event.body, event.created);
        }
        for collection in self.collections.values_mut() {
            collection.sort_newest_first();
        }
    }

    /// Answers a request for a list or for one object.
    pub(crate) fn get(&self, path: &str, query: &[(String, String)]) -> Result<Value, ApiError> {
        let root = match self.provider {
            Provider::Stripe => "/v1/",
            Provider::Paddle => "/",
        };
        let path = path.strip_prefix(root).ok_or(ApiError::NotFound)?;
        if path == "account" {
            return Ok(json!({"id": "acct_platform", "object": "account"}));
        }
        if let Some(collection) = self.collections.get(path) {
            return match self.provider {
                Provider::Stripe => list_as_stripe(collection, path, Query(query)),
                Provider::Paddle => list_as_paddle(collection, Query(query)),
            };
        }
        let object = self.object(path).ok_or(ApiError::NotFound)?;
        Ok(match self.provider {
            Provider::Stripe => object.clone(),
            Provider::Paddle => json!({"data": object}),
        })
    }

    fn object(&self, path: &str) -> Option<&Value> {
        let (name, id) = match path.strip_suffix("/line_items") {
            Some(session) => ("line_items", session.strip_prefix("checkout/sessions/")?),
            None => path.rsplit_once('/')?,
        };
        self.collections.get(name)?.object(id)
    }
}

fn list_as_stripe(collection: &Collection, name: &str, query: Query) -> Result<Value, ApiError> {
    let size = query.number("limit").unwrap_or(DEFAULT_PAGE_SIZE);
    if size > STRIPE_MAX_PAGE_SIZE {
        return Err(ApiError::InvalidRequest);
    }
    let since = query.number("created[gte]").unwrap_or(0);
    // Stripe leaves out canceled subscriptions unless it is asked for them.
    let hides_canceled = name == "subscriptions" && query.get("status").is_none();
    let rows = collection
        .rows_after(query.get("starting_after"))?
        .iter()
        .take_while(|row| row.created >= since)
        .filter(|row| query.wants_status_of(&row.object))
        .filter(|row| !(hides_canceled && row.object["status"] == "canceled"));
    let page = Page::first(size, rows);
    Ok(json!({"object": "list", "data": page.objects, "has_more": page.has_more}))
}

fn list_as_paddle(collection: &Collection, query: Query) -> Result<Value, ApiError> {
    // Newest first is the only order that the model has, so a client must ask for it.
    if query.get("order_by") != Some("id[DESC]") {
        return Err(ApiError::InvalidRequest);
    }
    let size = query.number("per_page").unwrap_or(DEFAULT_PAGE_SIZE);
    let rows = collection
        .rows_after(query.get("after"))?
        .iter()
        .filter(|row| query.wants_status_of(&row.object));
    let page = Page::first(size, rows);
    Ok(json!({"data": page.objects, "meta": {"pagination": {"has_more": page.has_more}}}))
}

/// The objects of one kind.
#[derive(Default)]
struct Collection {
    rows: Vec<Row>,
    /// The index in `rows` of each id.
    positions: HashMap<String, usize>,
}

struct Row {
    id: String,
    created: i64,
    object: Value,
}

impl Collection {
    fn store(&mut self, id: &str, object: &Value, now: i64) {
        if let Some(&position) = self.positions.get(id) {
            self.rows[position].object = object.clone();
            return;
        }
        self.positions.insert(id.to_owned(), self.rows.len());
        self.rows.push(Row {
            id: id.to_owned(),
            created: now,
            object: object.clone(),
        });
    }

    fn sort_newest_first(&mut self) {
        self.rows.sort_by_key(|row| Reverse(row.created));
        for (position, row) in self.rows.iter().enumerate() {
            self.positions.insert(row.id.clone(), position);
        }
    }

    fn object(&self, id: &str) -> Option<&Value> {
        let position = *self.positions.get(id)?;
        Some(&self.rows[position].object)
    }

    /// Returns the rows after the one that a cursor names, or all of them if there is no cursor.
    fn rows_after(&self, cursor: Option<&str>) -> Result<&[Row], ApiError> {
        let Some(id) = cursor else {
            return Ok(&self.rows);
        };
        let position = self.positions.get(id).ok_or(ApiError::InvalidRequest)?;
        Ok(&self.rows[position + 1..])
    }
}

struct Page<'a> {
    objects: Vec<&'a Value>,
    has_more: bool,
}

impl<'a> Page<'a> {
    fn first(size: usize, mut rows: impl Iterator<Item = &'a Row>) -> Self {
        let objects = rows.by_ref().take(size).map(|row| &row.object).collect();
        let has_more = rows.next().is_some();
        Self { objects, has_more }
    }
}

/// The names and values of a request's query parameters.
#[derive(Clone, Copy)]
struct Query<'a>(&'a [(String, String)]);

impl<'a> Query<'a> {
    fn get(self, wanted: &str) -> Option<&'a str> {
        let (_, value) = self.0.iter().find(|(name, _)| name == wanted)?;
        Some(value)
    }

    fn number<T: std::str::FromStr>(self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    fn wants_status_of(self, object: &Value) -> bool {
        match self.get("status") {
            None | Some("all") => true,
            Some(wanted) => wanted.split(',').any(|status| object["status"] == status),
        }
    }
}

/// Why the API refuses a request.
#[derive(Clone, Copy)]
pub(crate) enum ApiError {
    InvalidRequest,
    NotFound,
}

impl ApiError {
    pub(crate) fn status(self) -> u16 {
        match self {
            Self::InvalidRequest => 400,
            Self::NotFound => 404,
        }
    }

    pub(crate) fn body(self) -> Value {
        let code = match self {
            Self::InvalidRequest => "invalid_request",
            Self::NotFound => "resource_missing",
        };
        json!({"error": {"type": "invalid_request_error", "code": code}})
    }
}
