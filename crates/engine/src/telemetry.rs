//! What the engine reports. Nothing here has a place for a body or a secret.

use std::fmt::Display;
use std::sync::Arc;

use hookbook_books::{DestinationName, EndpointName, EventId, NoticeId};
use hookbook_store::ReceiptState;
use serde::Serialize;

/// Hears each [`LogEvent`]. A function writes it as a log line with metrics, and `dev` narrates it.
pub type Telemetry = Arc<dyn Fn(&LogEvent) + Send + Sync>;

/// Something that happened. Its fields are those of its log line, except for the skipped ones,
/// which only feed metrics.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "log", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum LogEvent {
    /// An event was recorded, or had been before.
    Delivery {
        /// Where it arrived.
        endpoint: EndpointName,
        /// Together with `endpoint`, this joins a delivery to its outcome.
        id: EventId,
        /// The event's type.
        #[serde(rename = "type")]
        kind: Option<String>,
        /// Whether it had been recorded before.
        duplicate: bool,
        /// How long the provider waited.
        #[serde(skip)]
        reply_ms: i64,
    },
    /// A signed request that holds no event was answered.
    Handshake {
        /// Where it arrived.
        endpoint: EndpointName,
    },
    /// A request was turned away.
    Refused {
        /// Where it arrived, if its path is an endpoint's.
        endpoint: Option<EndpointName>,
        /// The status that the receiver answered with.
        status: u16,
        /// The type of error that the sender was told.
        error: &'static str,
        /// What the sender was not told.
        detail: String,
        /// How long the sender waited.
        #[serde(skip)]
        reply_ms: i64,
    },
    /// A queue did not take a message, so its item waits for the sweeper.
    NotEnqueued {
        /// The item's key.
        key: String,
        /// Why the message was not taken.
        error: String,
    },
    /// An attempt to apply a receipt has ended.
    Outcome {
        /// Where the event arrived.
        endpoint: EndpointName,
        /// The event's id.
        id: EventId,
        /// The state that the receipt is in now.
        state: ReceiptState,
        /// How often it has been tried.
        attempts: u32,
        /// Why it failed or still waits, or what it lacks.
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        /// Whether it put any fact into the books.
        #[serde(skip)]
        had_effect: bool,
        /// How long ago it arrived.
        #[serde(skip)]
        waited_ms: i64,
    },
    /// An attempt to deliver a notice has ended.
    Notice {
        /// Where the notice goes.
        destination: DestinationName,
        /// The notice's id.
        id: NoticeId,
        /// What has become of it.
        outcome: NoticeOutcome,
        /// How often it has been tried.
        attempts: u32,
        /// What the app answered, if it did.
        status: Option<u16>,
    },
    /// The sweeper has looked for overdue items.
    Sweep {
        /// How many overdue receipts it enqueued again.
        #[serde(skip)]
        rescued: usize,
        /// The age of the oldest receipt that waits.
        #[serde(skip)]
        oldest_waiting_seconds: i64,
    },
    /// The scheduler has looked for things that should have happened.
    Watch {
        /// The endpoints that expect deliveries and get none.
        silent_endpoints: Vec<EndpointName>,
        /// The endpoints that refuse signed deliveries, and accept none.
        refusing_endpoints: Vec<EndpointName>,
        /// The destinations that have taken nothing for 15 minutes, while notices wait.
        stalled_destinations: Vec<DestinationName>,
        /// The endpoints whose daily reconciliation is stuck.
        unfinished_reconciliations: Vec<EndpointName>,
    },
    /// A reconciliation has ended.
    Reconciled {
        /// Whose books were compared.
        endpoint: EndpointName,
        /// How many events had never arrived.
        missing: usize,
        /// How many events the provider does not know.
        surplus: usize,
        /// How many payments and refunds differ.
        drift: usize,
    },
}

/// What has become of a notice after an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum NoticeOutcome {
    /// The app has taken it.
    Delivered,
    /// It will be tried again.
    Retrying,
    /// It has been given up.
    Failed,
}

/// Logs, through `tracing`, an error that no caller will be handed. `during` ends the phrase
/// "trouble while …".
pub fn log_trouble(during: &'static str, error: impl Display) {
    tracing::warn!(log = "trouble", during, error = error.to_string());
}
