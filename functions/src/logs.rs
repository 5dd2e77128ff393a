//! Writes what the engine reports to CloudWatch, as JSON lines that carry the metrics too.

use std::sync::Arc;

use hookbook_engine::{LogEvent, NoticeOutcome, Telemetry};
use hookbook_store::{Measurement, Metric, ReceiptState, embed_metrics};
use http::StatusCode;
use jiff::Timestamp;
use serde_json::Value;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::{SubscriberInitExt, TryInitError};

/// Sends `tracing`'s events to standard output, and returns the telemetry that writes there too.
/// Metrics need nested JSON, for which a `tracing` event has no place.
pub(crate) fn start(stack: String) -> Result<Telemetry, TryInitError> {
    let json = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_current_span(false)
        .with_span_list(false)
        .without_time()
        .with_level(false)
        .with_target(false);
    // A library's events can hold a request or an item. So all are silent, except for the runtime's
    // word that Lambda did not take a reply.
    let targets = Targets::new()
        .with_target("hookbook", Level::WARN)
        .with_target("lambda_runtime::layers::api_client", Level::ERROR);
    tracing_subscriber::registry()
        .with(json)
        .with(targets)
        .try_init()?;

    Ok(Arc::new(move |event| {
        println!("{}", log_line(event, &stack, Timestamp::now()))
    }))
}

/// Renders an event, with its measurements, as one line.
pub fn log_line(event: &LogEvent, stack: &str, now: Timestamp) -> String {
    let mut line = serde_json::json!(event);
    if let Value::Object(fields) = &mut line {
        embed_metrics(fields, stack, now, &measurements(event));
    }
    line.to_string()
}

/// Returns what an event adds to the metrics.
pub fn measurements(event: &LogEvent) -> Vec<Measurement> {
    let count = |metric: Metric, count: usize| metric.of(count.try_into().unwrap_or(i64::MAX));
    match event {
        LogEvent::Delivery {
            duplicate,
            reply_ms,
            ..
        } => {
            let counted = if *duplicate {
                Metric::Duplicates
            } else {
                Metric::Accepted
            };
            vec![counted.of(1), Metric::ReplyTime.of(*reply_ms)]
        }
        LogEvent::Handshake { .. } => Vec::new(),
        LogEvent::Refused {
            status, reply_ms, ..
        } => match StatusCode::from_u16(*status) {
            Ok(StatusCode::UNAUTHORIZED) => vec![Metric::SignatureFailures.of(1)],
            Ok(StatusCode::SERVICE_UNAVAILABLE) => {
                vec![Metric::Refusals.of(1), Metric::ReplyTime.of(*reply_ms)]
            }
            _ => vec![Metric::Refusals.of(1)],
        },
        LogEvent::NotEnqueued { .. } => vec![Metric::EnqueueFailures.of(1)],
        LogEvent::Outcome {
            state, waited_ms, ..
        } => match state {
            ReceiptState::Processed => vec![Metric::TimeToApply.of(*waited_ms)],
            ReceiptState::Failed => vec![Metric::FailedReceipts.of(1)],
            ReceiptState::Received | ReceiptState::Void => Vec::new(),
        },
        LogEvent::Notice { outcome, .. } => match outcome {
            NoticeOutcome::Delivered => vec![Metric::NoticesDelivered.of(1)],
            NoticeOutcome::Failed => vec![Metric::FailedNotices.of(1)],
            NoticeOutcome::Retrying => Vec::new(),
        },
        LogEvent::Sweep {
            rescued,
            oldest_waiting_seconds,
        } => vec![
            count(Metric::Rescued, *rescued),
            Metric::OldestWaiting.of(*oldest_waiting_seconds),
        ],
        LogEvent::Watch {
            silent_endpoints,
            refusing_endpoints,
            stalled_destinations,
            unfinished_reconciliations,
        } => vec![
            count(Metric::SilentEndpoints, silent_endpoints.len()),
            count(Metric::RefusingEndpoints, refusing_endpoints.len()),
            count(Metric::StalledDestinations, stalled_destinations.len()),
            count(
                Metric::UnfinishedReconciliations,
                unfinished_reconciliations.len(),
            ),
        ],
        LogEvent::Reconciled {
            missing,
            surplus,
            drift,
            ..
        } => vec![
            count(Metric::MissingEvents, *missing),
            count(Metric::SurplusEvents, *surplus),
            count(Metric::RevenueDrift, *drift),
        ],
    }
}
