//! Links between pages. All pages lie at one depth, so a link is relative and need not know the
//! token.

use hookbook_books::{EndpointName, SubscriptionId};
use hookbook_store::ReceiptKey;
use maud::{Markup, html};

/// Returns the address of a page with a query. Empty values are left out.
pub(crate) fn href(page: &str, query: &[(&str, &str)]) -> String {
    let pairs: Vec<_> = query
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .collect();
    let query = serde_urlencoded::to_string(pairs).unwrap_or_default();
    format!("{page}?{query}")
}

/// Returns the query by which a page is told of a receipt.
pub(crate) fn receipt_query(key: &ReceiptKey) -> [(&str, &str); 3] {
    [
        ("endpoint", key.endpoint.as_str()),
        ("id", key.id.as_str()),
        ("variant", key.variant.as_deref().unwrap_or_default()),
    ]
}

pub(crate) fn to_event(key: &ReceiptKey) -> Markup {
    html! { a .id href=(href("event", &receipt_query(key))) { (key.id) } }
}

pub(crate) fn to_subscription(endpoint: &EndpointName, id: &SubscriptionId) -> Markup {
    let query = [("endpoint", endpoint.as_str()), ("id", id.as_str())];
    html! { a .id href=(href("subscription", &query)) { (id) } }
}

/// Links an id of any kind to the search for it.
pub(crate) fn to_search(id: &str) -> Markup {
    html! { a .id href=(href("search", &[("id", id)])) { (id) } }
}
