//! Paddle's routes.

use serde_json::{Value, json};

use super::{Api, ApiError, Collection, DEFAULT_PAGE_SIZE, Page, Query};

pub(super) const COLLECTIONS: &[&str] =
    &["customers", "subscriptions", "transactions", "adjustments"];

pub(super) fn get(api: &Api, path: &str, query: Query) -> Result<Value, ApiError> {
    let path = path.trim_start_matches('/');
    match api.collections.get(path) {
        Some(collection) => list(collection, query),
        None => Ok(json!({"data": api.object_at(path)?})),
    }
}

fn list(collection: &Collection, query: Query) -> Result<Value, ApiError> {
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
