//! Everything that the functions report, and the metrics that each report feeds.
//! No variant has a place for a body or a secret.

use std::sync::Arc;

use hookbook_store::{Metric, Receipt, ReceiptState, embed_metrics};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

pub type Telemetry = Arc<dyn Fn(&LogEvent) + Send + Sync>;

/// A delivery and its outcome are joined by `endpoint` and `id`.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "log", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum LogEvent {
    Delivery {
        endpoint: String,
        id: String,
        #[serde(rename = "type")]
        kind: Option<String>,
        duplicate: bool,
        #[serde(skip)]
        reply_ms: i64,
    },
    Handshake {
        endpoint: String,
    },
    Refused {
        endpoint: Option<String>,
        status: u16,
        error: &'static str,
        /// What the sender is not told.
        detail: String,
        #[serde(skip)]
        reply_ms: i64,
    },
    NotEnqueued {
        key: String,
        error: String,
    },
    Outcome {
        endpoint: String,
        id: String,
        state: ReceiptState,
        attempts: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        #[serde(skip)]
        had_effect: bool,
        #[serde(skip)]
        waited_ms: i64,
    },
    Notice {
        destination: String,
        id: String,
        outcome: NoticeOutcome,
        attempts: u32,
        status: Option<u16>,
    },
    Sweep {
        #[serde(skip)]
        rescued: i64,
        #[serde(skip)]
        oldest_waiting_seconds: i64,
    },
    Watch {
        silent_endpoints: Vec<String>,
        unfinished_reconciliations: Vec<String>,
    },
    Reconciled {
        endpoint: String,
        missing: i64,
        surplus: i64,
        drift: i64,
    },
    Trouble {
        during: &'static str,
        error: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum NoticeOutcome {
    Delivered,
    Retrying,
    Failed,
}

impl LogEvent {
    pub fn trouble(during: &'static str, error: impl ToString) -> Self {
        Self::Trouble {
            during,
            error: error.to_string(),
        }
    }

    pub fn outcome(receipt: &Receipt, had_effect: bool, waited_ms: i64) -> Self {
        let Receipt {
            key,
            state,
            attempts,
            reason,
            ..
        } = receipt;
        let (endpoint, id) = (key.endpoint.clone(), key.id.clone());
        Self::Outcome {
            endpoint,
            id,
            state: *state,
            attempts: *attempts,
            reason: reason.clone(),
            had_effect,
            waited_ms,
        }
    }

    pub fn metrics(&self) -> Vec<(Metric, i64)> {
        use Metric::*;
        let count = |names: &Vec<String>| names.len().try_into().unwrap_or(i64::MAX);
        match self {
            Self::Delivery {
                duplicate: false,
                reply_ms,
                ..
            } => vec![(Accepted, 1), (ReplyTime, *reply_ms)],
            Self::Delivery { reply_ms, .. } => vec![(Duplicates, 1), (ReplyTime, *reply_ms)],
            Self::Refused { status: 401, .. } => vec![(SignatureFailures, 1)],
            Self::Refused {
                status: 503,
                reply_ms,
                ..
            } => vec![(Refusals, 1), (ReplyTime, *reply_ms)],
            Self::Refused { .. } => vec![(Refusals, 1)],
            Self::NotEnqueued { .. } => vec![(EnqueueFailures, 1)],
            Self::Outcome {
                state: ReceiptState::Processed,
                waited_ms,
                ..
            } => vec![(TimeToApply, *waited_ms)],
            Self::Outcome {
                state: ReceiptState::Failed,
                ..
            } => vec![(FailedReceipts, 1)],
            Self::Notice {
                outcome: NoticeOutcome::Delivered,
                ..
            } => vec![(NoticesDelivered, 1)],
            Self::Notice {
                outcome: NoticeOutcome::Failed,
                ..
            } => vec![(FailedNotices, 1)],
            Self::Sweep {
                rescued,
                oldest_waiting_seconds,
            } => {
                vec![
                    (Rescued, *rescued),
                    (OldestWaiting, *oldest_waiting_seconds),
                ]
            }
            Self::Watch {
                silent_endpoints,
                unfinished_reconciliations,
            } => {
                vec![
                    (SilentEndpoints, count(silent_endpoints)),
                    (UnfinishedReconciliations, count(unfinished_reconciliations)),
                ]
            }
            Self::Reconciled {
                missing,
                surplus,
                drift,
                ..
            } => {
                vec![
                    (MissingEvents, *missing),
                    (SurplusEvents, *surplus),
                    (RevenueDrift, *drift),
                ]
            }
            Self::Handshake { .. }
            | Self::Outcome { .. }
            | Self::Notice { .. }
            | Self::Trouble { .. } => Vec::new(),
        }
    }

    /// One line of JSON for CloudWatch.
    pub fn log_line(&self, stack: &str, now: Timestamp) -> String {
        let Ok(Value::Object(mut line)) = serde_json::to_value(self) else {
            unreachable!("a tagged enum is an object")
        };
        embed_metrics(
            &mut line,
            stack,
            now,
            &Vec::from_iter(
                self.metrics()
                    .into_iter()
                    .map(|(metric, value)| metric.of(value)),
            ),
        );
        Value::from(line).to_string()
    }
}
