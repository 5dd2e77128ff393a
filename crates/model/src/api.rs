//! The provider's documented API: lists that page newest first, and objects by id.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::life::Said;
use crate::{Event, Provider};

pub(crate) struct Api {
    provider: Provider,
    collections: HashMap<&'static str, Collection>,
}

#[derive(Default)]
struct Collection {
    /// Creation time, id and object.
    rows: Vec<(i64, String, Value)>,
    positions: HashMap<String, usize>,
}

impl Api {
    pub(crate) fn new(provider: Provider) -> Self {
        let names: &[_] = match provider {
            Provider::Stripe => &[
                "customers",
                "checkout/sessions",
                "subscriptions",
                "invoices",
                "invoice_payments",
                "charges",
                "refunds",
                "disputes",
            ],
            Provider::Paddle => &["customers", "subscriptions", "transactions", "adjustments"],
        };
        Self {
            provider,
            collections: names
                .iter()
                .map(|&name| (name, Collection::default()))
                .collect(),
        }
    }

    /// Keeps the object's latest state.
    pub(crate) fn keep(&mut self, said: &Said, now: i64) {
        let Collection { rows, positions } = self.collections.entry(said.collection).or_default();
        let id = said.object["id"].as_str().unwrap_or_default().to_owned();
        let position = *positions.entry(id.clone()).or_insert(rows.len());
        match rows.get_mut(position) {
            Some((.., object)) => *object = said.object.clone(),
            None => rows.push((now, id, said.object.clone())),
        }
    }

    pub(crate) fn finish(&mut self, events: &[Event]) {
        self.collections.entry("events").or_default().rows = events
            .iter()
            .map(|event| (event.created, event.id.clone(), event.body.clone()))
            .collect();
        for Collection { rows, positions } in self.collections.values_mut() {
            rows.sort_by_key(|(created, ..)| -created);
            *positions = rows
                .iter()
                .enumerate()
                .map(|(position, (_, id, _))| (id.clone(), position))
                .collect();
        }
    }

    pub(crate) fn answer(&self, path: &str, query: &[(String, String)]) -> (u16, Value) {
        let stripe = self.provider == Provider::Stripe;
        let path = path
            .strip_prefix(if stripe { "/v1/" } else { "/" })
            .unwrap_or_default();
        if let Some(collection) = self.collections.get(path) {
            return self.list(collection, path, query);
        }
        let object = path.rsplit_once('/').and_then(|(name, id)| {
            let collection = self.collections.get(name)?;
            Some(&collection.rows[*collection.positions.get(id)?].2)
        });
        match object {
            Some(object) if stripe => (200, object.clone()),
            Some(object) => (200, json!({"data": object})),
            None => error(404, "resource_missing"),
        }
    }

    fn list(
        &self,
        collection: &Collection,
        name: &str,
        query: &[(String, String)],
    ) -> (u16, Value) {
        let stripe = self.provider == Provider::Stripe;
        let parameter = |name| {
            query
                .iter()
                .find(|(key, _)| key == name)
                .map(|(_, value)| value.as_str())
        };
        let (limit, after) = if stripe {
            ("limit", "starting_after")
        } else {
            ("per_page", "after")
        };
        let limit = parameter(limit)
            .and_then(|text| text.parse().ok())
            .unwrap_or(10);
        let start = parameter(after).map_or(Some(0), |id| {
            collection.positions.get(id).map(|position| position + 1)
        });
        let well_formed = if stripe {
            limit <= 100
        } else {
            parameter("order_by") == Some("id[DESC]")
        };
        let Some(start) = start.filter(|_| well_formed) else {
            return error(400, "invalid_request");
        };

        let since = parameter("created[gte]")
            .filter(|_| stripe)
            .and_then(|text| text.parse().ok())
            .unwrap_or(0);
        let shown = |object: &&Value| match parameter("status") {
            Some("all") => true,
            Some(wanted) => wanted.split(',').any(|status| object["status"] == status),
            None => !(stripe && name == "subscriptions" && object["status"] == "canceled"),
        };
        let rows = collection.rows[start..]
            .iter()
            .take_while(|(created, ..)| *created >= since);
        let mut objects = rows.map(|(.., object)| object).filter(shown);
        let (data, has_more): (Vec<_>, _) = (
            objects.by_ref().take(limit).collect(),
            objects.next().is_some(),
        );
        match stripe {
            true => (
                200,
                json!({"object": "list", "data": data, "has_more": has_more}),
            ),
            false => (
                200,
                json!({"data": data, "meta": {"pagination": {"has_more": has_more}}}),
            ),
        }
    }
}

fn error(status: u16, code: &str) -> (u16, Value) {
    (
        status,
        json!({"error": {"type": "invalid_request_error", "code": code}}),
    )
}
