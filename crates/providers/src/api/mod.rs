//! What a provider with an API must supply, for fetching, reconciliation and backfill.

mod account;
mod clock;
mod event_types;
mod http;
mod reply;
mod webhook;

use std::time::Duration;

use async_trait::async_trait;
use hookbook_books::{ObjectId, ObjectKind, Rules, Stamp, ThinEvent};
use hookbook_verify::Secret;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub use account::Account;
pub use event_types::EventTypes;
pub use http::http_client;
pub(crate) use http::{Http, Route};
pub(crate) use reply::{FieldNames, Reply};
pub use webhook::OwnUrl;
pub(crate) use webhook::Webhook;

use crate::Unreadable;
use crate::document::Reader;
use crate::json::Object;

pub(crate) type Result<T, E = ProviderError> = std::result::Result<T, E>;

/// A provider's HTTP API. Callers reach it through an [`Account`].
#[async_trait]
pub trait Api: Sync {
    /// Describes its keys, so that a wrong kind of key is caught when it is added.
    fn key_form(&self) -> KeyForm;

    /// Tells whether a key is for live mode or for tests, where the key says.
    fn key_is_live(&self, key: &Secret) -> Option<bool>;

    /// Returns where the API is, unless the settings give an `api_url`.
    fn default_url(&self, key: &Secret, rules: &Rules) -> &'static str;

    /// Names the header, if there is one, that says `true` or `false` to trying a request again.
    fn retry_advice_header(&self) -> Option<&'static str> {
        None
    }

    /// Names the header, if there is one, that picks the account which a request is about.
    fn context_header(&self) -> Option<&'static str> {
        None
    }

    /// Says how far back events can be listed.
    fn event_retention(&self) -> SignedDuration;

    /// Says which objects are payments, so that reconciliation can compare them with the ledger.
    fn payment_kind(&self, rules: &Rules) -> ObjectKind;

    /// Lists what a backfill loads, in order. Whatever carries the app's user id comes first, so
    /// that a subscription has its reference when it appears.
    fn backfill_plan(&self, rules: &Rules) -> Vec<BackfillStep>;

    /// Gives `reader` the facts in an object that was fetched or listed. `thin` is the event whose
    /// object it stands in for.
    fn read_object(
        &self,
        reader: &mut Reader,
        kind: ObjectKind,
        stamp: Stamp,
        thin: Option<&ThinEvent>,
        object: Object,
    ) -> Result<(), Unreadable>;

    /// Returns the type under which an event is listed, which a thin event's differs from.
    fn listed_type<'a>(&self, event_type: &'a str) -> &'a str {
        event_type
    }

    /// Tells whether a delivered event is of a sort that the provider's list of events holds.
    fn lists_event(&self, _event: Object, _rules: &Rules) -> Result<bool, Unreadable> {
        Ok(true)
    }

    /// Returns one page, newest first.
    async fn list(&self, http: &Http, listing: Listing<'_>) -> Result<Page>;

    /// Returns one object, whole.
    async fn fetch(&self, http: &Http, kind: ObjectKind, id: &ObjectId) -> Result<Fetched>;

    /// Tells whether the account that a thin event names is a connected one, and not the key's own.
    async fn is_connected(&self, _http: &Http, _context: &str) -> Result<bool> {
        Ok(false)
    }

    /// Returns the URLs that the provider sends events to.
    async fn webhooks(&self, http: &Http) -> Result<Vec<Webhook>>;
}

/// Why a call to a provider gave no answer that can be used.
#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    /// The call is worth making again later.
    #[error("the provider is unavailable: {cause}")]
    Unavailable {
        /// What went wrong.
        cause: String,
        /// How long the provider asked to be left alone.
        retry_after: Option<Duration>,
    },
    /// The key has no permission for the call.
    #[error("the provider refused: {0}")]
    Forbidden(String),
    /// The account has no such object or route.
    #[error("the provider refused: {0}")]
    NotFound(String),
    /// For any other reason, the same call would get the same answer.
    #[error("the provider refused: {0}")]
    Refused(String),
}

/// Turns any refusal into `None`, for a question that the work can do without.
pub(crate) fn unless_refused<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(trouble @ ProviderError::Unavailable { .. }) => Err(trouble),
        answer => Ok(answer.ok()),
    }
}

/// What a provider's API keys look like.
pub struct KeyForm {
    /// Ends the sentence "expected …".
    pub(crate) description: &'static str,
    /// How the provider's signing secrets and public keys begin.
    pub(crate) prefixes_of_other_keys: &'static [&'static str],
}

/// One kind of object that a backfill loads.
#[derive(Clone, Copy)]
pub struct BackfillStep {
    /// What is loaded.
    pub kind: ObjectKind,
    /// Whether an account may not have this kind at all.
    pub is_optional: bool,
}

impl BackfillStep {
    pub(crate) fn required(kind: ObjectKind) -> Self {
        Self {
            kind,
            is_optional: false,
        }
    }

    pub(crate) fn optional(kind: ObjectKind) -> Self {
        Self {
            kind,
            is_optional: true,
        }
    }
}

/// Something that can be listed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Collection {
    /// The events that the provider still remembers.
    Events,
    /// The objects of one kind.
    Objects(ObjectKind),
}

/// Which page of which collection is wanted.
#[derive(Clone, Copy)]
pub struct Listing<'a> {
    pub(crate) collection: Collection,
    /// What was created earlier may be left out.
    pub(crate) since: Timestamp,
    pub(crate) after: Option<&'a Cursor>,
    /// Whose events are wanted, where a provider keeps a list for each of its webhooks.
    pub(crate) own_url: &'a OwnUrl,
}

/// Where a listing goes on. It can be stored, and only its provider knows what it means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor(pub(crate) String);

/// Part of a listing.
#[derive(Default)]
pub struct Page {
    /// The events or objects, newest first. One may come again, here or on a later page.
    pub items: Vec<Fetched>,
    /// Where the next page starts, if there is one.
    pub next: Option<Cursor>,
}

impl Page {
    /// Makes a page of an API whose cursor is the last item's id.
    pub(crate) fn with_last_id_as_cursor(items: Vec<Fetched>, has_more: bool) -> Self {
        let next = match items.last() {
            Some(last) if has_more => Some(Cursor(last.id.to_string())),
            _ => None,
        };
        Self { items, next }
    }

    /// Ends a listing by time of creation at a page that has nothing new. It does not end at the
    /// first old item, since some providers sort only roughly by time.
    pub(crate) fn ending_before(mut self, since: Timestamp) -> Self {
        if self.items.iter().all(|item| item.created < since) {
            self.next = None;
        }
        self
    }
}

/// An event or an object from a provider's API.
pub struct Fetched {
    /// The provider's id for it.
    pub id: ObjectId,
    /// An event's type. It means nothing for an object.
    pub event_type: String,
    /// The id of an event's object.
    pub object: Option<ObjectId>,
    /// When it was created.
    pub created: Timestamp,
    /// The object was in this state no earlier than this, by the provider's clock.
    pub seen: Timestamp,
    /// The text to record.
    pub json: String,
}
