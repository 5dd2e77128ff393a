//! The billing providers: how each one's events read, and how its API lists and fetches.
//!
//! A provider is one folder that implements [`Provider`], and one line in `registry.rs`. No other
//! crate knows a provider's fields, routes or quirks.
//!
//! This crate never stores anything, never builds a tree of a delivered event, and never calls a
//! URL that an event or a reply names.

mod api;
mod document;
mod json;
mod none;
mod paddle;
mod plain;
mod polar;
mod provider;
mod registry;
mod stripe;

pub use api::{
    Account, Api, BackfillStep, Collection, Cursor, EventTypes, Fetched, OwnUrl, Page,
    ProviderError, http_client,
};
pub use document::{Document, Link, Provenance};
pub use json::Unreadable;
pub use provider::Provider;
pub use registry::{
    FORMATS, KeyError, UnknownFormat, check_api_key, provider_of, record_only_format,
};
