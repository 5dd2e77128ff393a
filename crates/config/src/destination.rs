//! A destination: a place to which notices are sent.

use std::collections::BTreeSet;

use hookbook_books::{DestinationName, EndpointName};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::GRANTS_ENDPOINT;

/// The settings of one destination.
#[derive(Clone, Debug)]
pub struct Destination {
    /// Names the destination.
    pub name: DestinationName,
    /// Where its notices go.
    pub address: Address,
    /// Whether it gets each event as the provider's own request, in place of `event.received`.
    pub is_raw: bool,
    /// How long a notice is kept once it has been delivered, if at all.
    pub keep_delivered: Option<SignedDuration>,
    pub(crate) types: BTreeSet<NoticeType>,
    /// The patterns, for [`is_of_type`], of the events that it takes. It takes all if there are none.
    pub event_types: Option<Vec<String>>,
    pub(crate) endpoints: Option<BTreeSet<EndpointName>>,
    pub(crate) notify_from: Option<Timestamp>,
}

/// Where notices go.
#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    /// They are signed, and posted to this URL.
    Url(Url),
    /// They are published on the EventBridge bus of this name.
    EventBus(String),
}

/// What a notice can tell of.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
pub enum NoticeType {
    /// What the app sees of a subscription has changed.
    #[serde(rename = "subscription.changed")]
    #[strum(serialize = "subscription.changed")]
    SubscriptionChanged,
    /// What the app sees of a payment, refund or dispute has changed.
    #[serde(rename = "ledger.changed")]
    #[strum(serialize = "ledger.changed")]
    LedgerChanged,
    /// An event has been settled, whatever its effect.
    #[serde(rename = "event.received")]
    #[strum(serialize = "event.received")]
    EventReceived,
    /// What a user may do has perhaps changed.
    #[serde(rename = "access.changed")]
    #[strum(serialize = "access.changed")]
    AccessChanged,
    /// A subscription's trial ends within three days.
    #[serde(rename = "subscription.trial_ending")]
    #[strum(serialize = "subscription.trial_ending")]
    TrialEnding,
    /// An attempt to collect an invoice has failed.
    #[serde(rename = "payment.failed")]
    #[strum(serialize = "payment.failed")]
    PaymentFailed,
}

/// Tells whether an event's type fits a pattern: a name, or the start of some names followed by `*`.
pub fn is_of_type(event_type: Option<&str>, pattern: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => event_type.unwrap_or_default().starts_with(start),
        None => event_type == Some(pattern),
    }
}

impl Destination {
    /// Tells whether the destination asks for notices of this type.
    pub fn lists(&self, kind: NoticeType) -> bool {
        self.types.contains(&kind)
    }

    /// Returns the same destination, listing only those of its types that are among these.
    #[must_use]
    pub fn narrowed_to(&self, types: &[NoticeType]) -> Self {
        let mut narrowed = self.clone();
        narrowed.types.retain(|kind| types.contains(kind));
        narrowed
    }

    /// Tells whether `event_types` lets an event of this type through.
    pub fn takes_event(&self, event_type: Option<&str>) -> bool {
        let matches = |pattern: &String| is_of_type(event_type, pattern);
        let patterns = self.event_types.as_ref();
        patterns.is_none_or(|patterns| patterns.iter().any(matches))
    }

    /// Tells whether the destination is told of this endpoint's books. An operator's grants are for
    /// all to hear of.
    pub fn hears_of(&self, endpoint: &EndpointName) -> bool {
        let names = self.endpoints.as_ref();
        names.is_none_or(|names| names.contains(endpoint)) || endpoint == GRANTS_ENDPOINT
    }

    /// Tells whether the destination is told of something that happened on this endpoint at this
    /// time.
    pub fn wants(&self, kind: NoticeType, endpoint: &EndpointName, happened: Timestamp) -> bool {
        let is_recent = self.notify_from.is_none_or(|from| happened >= from);
        self.lists(kind) && self.hears_of(endpoint) && is_recent
    }
}
