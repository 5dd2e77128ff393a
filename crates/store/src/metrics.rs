//! CloudWatch's embedded metric format, in which metrics ride on a log line.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

/// What Hookbook measures. Every metric has the one dimension `Stack`, so that no sender can add
/// to the bill.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::EnumIter)]
pub enum Metric {
    /// How long a provider waited for its answer.
    ReplyTime,
    /// Events that were recorded for the first time.
    Accepted,
    /// Events that had been recorded before.
    Duplicates,
    /// Deliveries whose signature did not hold.
    SignatureFailures,
    /// Deliveries that were turned away for any other reason.
    Refusals,
    /// Queue messages that could not be sent.
    EnqueueFailures,
    /// How long an event took from its arrival to the books.
    TimeToApply,
    /// Events that could not be applied.
    FailedReceipts,
    /// The age of the oldest event that waits.
    OldestWaiting,
    /// Overdue events that the sweeper enqueued again.
    Rescued,
    /// Endpoints that expect deliveries and get none.
    SilentEndpoints,
    /// Endpoints that refuse signed deliveries, and accept none.
    RefusingEndpoints,
    /// Destinations that have taken nothing for 15 minutes, while notices wait.
    StalledDestinations,
    /// Notices that the app took.
    NoticesDelivered,
    /// Notices that were given up.
    FailedNotices,
    /// Events that the provider lists, and that never arrived.
    MissingEvents,
    /// Events that arrived, and that the provider does not list.
    SurplusEvents,
    /// Payments and refunds whose amount differs from the provider's.
    RevenueDrift,
    /// Daily reconciliations that are stuck.
    UnfinishedReconciliations,
}

/// One value of a metric.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    /// What was measured.
    pub metric: Metric,
    /// The value, in the metric's unit.
    pub value: i64,
}

impl Metric {
    /// Pairs the metric with a value.
    pub fn of(self, value: i64) -> Measurement {
        Measurement {
            metric: self,
            value,
        }
    }

    /// Returns its name in CloudWatch.
    pub fn name(self) -> &'static str {
        self.into()
    }

    fn definition(self) -> Value {
        let name = self.name();
        match self {
            Self::ReplyTime | Self::TimeToApply => json!({"Name": name, "Unit": "Milliseconds"}),
            Self::OldestWaiting => json!({"Name": name, "Unit": "Seconds"}),
            _ => json!({"Name": name}),
        }
    }
}

/// Adds to a log line the fields from which CloudWatch takes these measurements.
pub fn embed_metrics(
    line: &mut Map<String, Value>,
    stack: &str,
    now: Timestamp,
    measurements: &[Measurement],
) {
    if measurements.is_empty() {
        return;
    }
    let mut definitions = Vec::new();
    for Measurement { metric, value } in measurements {
        definitions.push(metric.definition());
        line.insert(metric.name().into(), json!(value));
    }
    let directive = json!({
        "Namespace": "Hookbook",
        "Dimensions": [["Stack"]],
        "Metrics": definitions,
    });
    let metadata = json!({"Timestamp": now.as_millisecond(), "CloudWatchMetrics": [directive]});
    line.insert("_aws".into(), metadata);
    line.insert("Stack".into(), stack.into());
}
