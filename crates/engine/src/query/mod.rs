//! Answers the app's questions. Every read is strongly consistent, and none uses an index or a
//! scan.
//!
//! The types here are the JSON of the read API, and their comments are its OpenAPI descriptions.

mod access;
mod events;
mod owned;
mod revenue;
mod subscriptions;
mod totals;
mod version;

use hookbook_books::{RecordKind, Reference};
use hookbook_store::StoreError;

use crate::SettingsError;

pub use access::access;
pub(crate) use access::{access_among, check_reference, records_of_user};
pub use events::{EventSummary, event};
pub use owned::{Subscriptions, subscriptions_by};
pub use revenue::{Period, Revenue, Selection, revenue};
pub use subscriptions::{Checkout, Subscription, checkout, subscription};
pub use version::{Version, version};

/// Nothing in the books has a longer id or reference, and DynamoDB would refuse the key.
pub const MAX_LOOKUP_BYTES: usize = 2 * hookbook_verify::MAX_ID_BYTES;

/// Why a question has no answer.
#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    /// The table could not be read.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The plans could not be read.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The reference is empty, or longer than any can be.
    #[error("A reference has 1 to {} bytes.", Reference::MAX_BYTES)]
    BadReference,
    /// The place to go on from is none that a page has given.
    #[error("`after` must be the `next` of the page before.")]
    BadCursor,
    /// No event about the subscription has been applied.
    #[error("No such subscription is known.")]
    NoSuchSubscription,
    /// The event has no receipt.
    #[error("No such event has arrived.")]
    NoSuchEvent,
    /// The id alone does not say whose books are meant.
    #[error(
        "More than one endpoint has this {kind}: {endpoints}. Pick one with the option `endpoint`."
    )]
    Ambiguous {
        /// What the id names.
        kind: RecordKind,
        /// The endpoints that have it.
        endpoints: String,
    },
    /// The range of days ends before it begins.
    #[error("`from` is later than `to`.")]
    BackwardRange,
}
