//! The addresses of the pages that each show one thing, and links to them.

use hookbook_books::{
    DestinationName, EndpointName, NoticeId, ObjectKey, RecordKind, SubscriptionId,
};
use hookbook_reports::{Identity, LedgerEntry, PersonKey};
use hookbook_store::{ReceiptKey, RecordKey};
use maud::{Markup, html};

use crate::params::Params;

pub(crate) fn event(key: &ReceiptKey) -> String {
    Params::from(key).href("event")
}

pub(crate) fn person(key: &PersonKey) -> String {
    Params::default().with("key", key.as_str()).href("customer")
}

pub(crate) fn notice(destination: &DestinationName, id: &NoticeId) -> String {
    let params = Params::default().with("destination", destination);
    params.with("id", id).href("notice")
}

/// Leads to the page of whatever has this id, if only one thing does.
pub(crate) fn search(id: &str) -> String {
    Params::default().with("id", id).href("search")
}

/// Returns the address of an object's page. The other kinds are shown on their person's.
pub(crate) fn object(key: &RecordKey) -> Option<String> {
    let params = Params::default().with("endpoint", &key.endpoint);
    let params = params.with("id", &key.object.id);
    match key.object.kind {
        RecordKind::Subscription => Some(params.href("subscription")),
        kind @ (RecordKind::Payment | RecordKind::Refund | RecordKind::Dispute) => {
            Some(params.with("kind", kind).href("payment"))
        }
        RecordKind::Customer | RecordKind::Checkout | RecordKind::Intent | RecordKind::Grant => {
            None
        }
    }
}

pub(crate) fn to_event(key: &ReceiptKey) -> Markup {
    html! { a .id href=(event(key)) { (key.id) } }
}

pub(crate) fn to_search(id: &str) -> Markup {
    html! { a .id href=(search(id)) { (id) } }
}

/// Links an object by this name, or only writes the name if the object has no page.
pub(crate) fn to_object_as(name: &str, key: &RecordKey) -> Markup {
    match object(key) {
        Some(href) => html! { a .id href=(href) { (name) } },
        None => html! { span .id { (name) } },
    }
}

pub(crate) fn to_object(key: &RecordKey) -> Markup {
    to_object_as(key.object.id.as_str(), key)
}

/// Where an object has no page of its own, a search for its id leads to its person's.
pub(crate) fn to_object_or_its_person(key: &RecordKey) -> Markup {
    match object(key) {
        Some(_) => to_object(key),
        None => to_search(key.object.id.as_str()),
    }
}

pub(crate) fn to_subscription(endpoint: &EndpointName, id: &SubscriptionId) -> Markup {
    to_object(&RecordKey::new(endpoint, id.into()))
}

/// Links an entry by the number on its invoice, or else by its id.
pub(crate) fn to_entry(entry: &LedgerEntry) -> Markup {
    let object = ObjectKey::new(entry.kind.into(), entry.object.as_str());
    let name = entry.invoice_number.as_deref().unwrap_or(entry.id.as_str());
    to_object_as(name, &RecordKey::new(&entry.endpoint, object))
}

/// Links a person by their name, with their address below it.
pub(crate) fn to_person(identity: &Identity) -> Markup {
    let address = identity
        .email
        .as_deref()
        .filter(|&email| email != identity.label());
    html! {
        a href=(person(&identity.key)) { (identity.label()) }
        @if let Some(address) = address { div .note { (address) } }
    }
}
