//! The alarms and the dashboard read metrics that exist, and each alarm leads to the runbook.

use std::collections::BTreeSet;

use hookbook_engine::{LogEvent, NoticeOutcome};
use hookbook_functions::logs::log_line;
use hookbook_store::ReceiptState;
use serde_json::{Value, json};

use super::{of_type, properties, template, texts};
use crate::support::{array, read_text};

/// A CloudWatch metric. Each of Hookbook's has exactly one dimension.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Metric {
    namespace: String,
    name: String,
    dimension: String,
    value: String,
}

fn string(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

/// Builds a log event for each way in which a metric can be emitted.
fn sample_log_events() -> Vec<LogEvent> {
    let delivery = |duplicate| LogEvent::Delivery {
        endpoint: "".into(),
        id: "".into(),
        kind: None,
        duplicate,
        reply_ms: 1,
    };
    let refused = |status| LogEvent::Refused {
        endpoint: None,
        status,
        error: "",
        detail: "".into(),
        reply_ms: 1,
    };
    let outcome = |state| LogEvent::Outcome {
        endpoint: "".into(),
        id: "".into(),
        state,
        attempts: 1,
        reason: None,
        had_effect: true,
        waited_ms: 1,
    };
    let notice = |outcome| LogEvent::Notice {
        destination: "".into(),
        id: "".into(),
        outcome,
        attempts: 1,
        status: None,
    };
    vec![
        delivery(false),
        delivery(true),
        refused(401),
        refused(404),
        outcome(ReceiptState::Processed),
        outcome(ReceiptState::Failed),
        notice(NoticeOutcome::Delivered),
        notice(NoticeOutcome::Failed),
        LogEvent::NotEnqueued {
            key: "".into(),
            error: "".into(),
        },
        LogEvent::Sweep {
            rescued: 0,
            oldest_waiting_seconds: 0,
        },
        LogEvent::Watch {
            silent_endpoints: Vec::new(),
            refusing_endpoints: Vec::new(),
            stalled_destinations: Vec::new(),
            unfinished_reconciliations: Vec::new(),
        },
        LogEvent::Reconciled {
            endpoint: "".into(),
            missing: 0,
            surplus: 0,
            drift: 0,
        },
    ]
}

fn emitted_metrics() -> BTreeSet<Metric> {
    let mut emitted = BTreeSet::new();
    for event in sample_log_events() {
        let line = log_line(&event, "${AWS::StackName}", jiff::Timestamp::now());
        let line: Value = serde_json::from_str(&line).unwrap();
        let directive = &line["_aws"]["CloudWatchMetrics"][0];
        for metric in array(&directive["Metrics"]) {
            let [dimension] = texts(&directive["Dimensions"][0])[..] else {
                panic!("one dimension")
            };
            let name = string(&metric["Name"]);
            assert!(line[&name].is_i64());
            emitted.insert(Metric {
                namespace: string(&directive["Namespace"]),
                name,
                dimension: dimension.into(),
                value: string(&line[dimension]),
            });
        }
    }
    emitted
}

fn dashboard_metrics() -> Vec<Metric> {
    let body = string(&properties("Dashboard")["DashboardBody"]["!Sub"]);
    let dashboard: Value = serde_json::from_str(&body).unwrap();
    array(&dashboard["widgets"])
        .iter()
        .flat_map(|widget| array(&widget["properties"]["metrics"]))
        .map(|metric| Metric {
            namespace: string(&metric[0]),
            name: string(&metric[1]),
            dimension: string(&metric[2]),
            value: string(&metric[3]),
        })
        .collect()
}

fn alarm_metric(alarm: &Value) -> Metric {
    let [dimension] = array(&alarm["Dimensions"]) else {
        panic!("one dimension")
    };
    // The dashboard writes `!Ref X` as `${X}`.
    let reference = dimension["Value"]["!Ref"].as_str().unwrap_or_default();
    Metric {
        namespace: string(&alarm["Namespace"]),
        name: string(&alarm["MetricName"]),
        dimension: string(&dimension["Name"]),
        value: format!("${{{reference}}}"),
    }
}

#[test]
fn every_metric_that_an_alarm_or_the_dashboard_reads_is_emitted_with_the_same_dimensions() {
    let mut read = BTreeSet::from_iter(dashboard_metrics());
    read.extend(of_type("AWS::CloudWatch::Alarm").iter().map(alarm_metric));
    read.retain(|metric| !metric.namespace.starts_with("AWS/"));
    assert_eq!(read, emitted_metrics());
    assert_eq!(
        template()["Globals"]["Function"]["Environment"]["Variables"]["HOOKBOOK_STACK"]["!Ref"],
        "AWS::StackName"
    );
}

#[test]
fn every_alarm_is_sent_to_the_topic_and_has_its_section_of_the_runbook() {
    let runbook = read_text("docs/runbook.md");
    let sections: Vec<_> = runbook
        .lines()
        .filter_map(|line| line.strip_prefix("## "))
        .map(|title| title.to_lowercase().replace(' ', "-"))
        .collect();
    for alarm in of_type("AWS::CloudWatch::Alarm") {
        let description = string(&alarm["AlarmDescription"]);
        let (_, anchor) = description.split_once("docs/runbook.md#").unwrap();
        assert!(sections.contains(&anchor.to_owned()), "{anchor}");
        assert_eq!(
            alarm["AlarmActions"],
            json!([{"!Ref": "AlarmTopic"}]),
            "{anchor}"
        );
    }
}
