//! CloudWatch's embedded metric format: metrics that ride on a log line.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

/// Every metric has the one dimension `Stack`, so that no sender can add to the bill.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::EnumIter)]
pub enum Metric {
    ReplyTime,
    Accepted,
    Duplicates,
    SignatureFailures,
    Refusals,
    EnqueueFailures,
    TimeToApply,
    FailedReceipts,
    OldestWaiting,
    Rescued,
    SilentEndpoints,
    NoticesDelivered,
    FailedNotices,
    MissingEvents,
    SurplusEvents,
    RevenueDrift,
    UnfinishedReconciliations,
}

impl Metric {
    fn definition(self) -> Value {
        let name: &str = self.into();
        match self {
            Self::ReplyTime | Self::TimeToApply => json!({"Name": name, "Unit": "Milliseconds"}),
            Self::OldestWaiting => json!({"Name": name, "Unit": "Seconds"}),
            _ => json!({"Name": name}),
        }
    }
}

pub fn embed_metrics(
    line: &mut Map<String, Value>,
    stack: &str,
    now: Timestamp,
    metrics: &[(Metric, i64)],
) {
    if metrics.is_empty() {
        return;
    }
    let definitions: Vec<_> = metrics
        .iter()
        .map(|(metric, _)| metric.definition())
        .collect();
    let directive =
        json!({"Namespace": "Hookbook", "Dimensions": [["Stack"]], "Metrics": definitions});
    line.insert(
        "_aws".into(),
        json!({"Timestamp": now.as_millisecond(), "CloudWatchMetrics": [directive]}),
    );
    line.insert("Stack".into(), stack.into());
    line.extend(
        metrics
            .iter()
            .map(|&(metric, value)| (<&str>::from(metric).into(), value.into())),
    );
}
