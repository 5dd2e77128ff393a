//! Imitates the provider's documented API: lists that page newest first, and objects by id.

mod paddle;
mod polar;
mod stripe;

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::{Value, json};

use crate::update::Update;
use crate::{Event, Provider};

const DEFAULT_PAGE_SIZE: usize = 10;

/// The latest state of every object that the provider holds.
pub(crate) struct Api {
    provider: Provider,
    collections: HashMap<&'static str, Collection>,
}

impl Api {
    pub(crate) fn new(provider: Provider) -> Self {
        let names = match provider {
            Provider::Stripe => stripe::COLLECTIONS,
            Provider::Paddle => paddle::COLLECTIONS,
            Provider::Polar => polar::COLLECTIONS,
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
        let answer = match self.provider {
            Provider::Stripe => stripe::get,
            Provider::Paddle => paddle::get,
            Provider::Polar => polar::get,
        };
        answer(self, path, Query(query))
    }

    /// Returns the latest state of one object.
    pub(crate) fn object(&self, collection: &str, id: &str) -> Option<&Value> {
        self.collections.get(collection)?.object(id)
    }

    /// Returns the object at a path such as `invoices/in_1`.
    fn object_at(&self, path: &str) -> Result<&Value, ApiError> {
        let (collection, id) = path.rsplit_once('/').ok_or(ApiError::NotFound)?;
        self.object(collection, id).ok_or(ApiError::NotFound)
    }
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
