//! Stripe's routes.

use serde_json::{Value, json};

use super::{Api, ApiError, Collection, DEFAULT_PAGE_SIZE, Page, Query};

pub(super) const COLLECTIONS: &[&str] = &[
    "customers",
    "checkout/sessions",
    "subscriptions",
    "invoices",
    "invoice_payments",
    "charges",
    "refunds",
    "disputes",
];
const MAX_PAGE_SIZE: usize = 100;

pub(super) fn get(api: &Api, path: &str, query: Query) -> Result<Value, ApiError> {
    let path = path.strip_prefix("/v1/").ok_or(ApiError::NotFound)?;
    if path == "account" {
        return Ok(json!({"id": "acct_platform", "object": "account"}));
    }
    if let Some(collection) = api.collections.get(path) {
        return list(collection, path, query);
    }
    match path.strip_suffix("/line_items") {
        Some(session) => api.object_at(&session.replace("checkout/sessions", "line_items")),
        None => api.object_at(path),
    }
    .cloned()
}

fn list(collection: &Collection, name: &str, query: Query) -> Result<Value, ApiError> {
    let size = query.number("limit").unwrap_or(DEFAULT_PAGE_SIZE);
    if size > MAX_PAGE_SIZE {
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
