//! Holds template.yaml against the code, and checks what no emulator enforces.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_dynamodb::types::KeySchemaElement;
use hookbook_functions::{
    Context, LogEvent, NoticeOutcome, api, courier, receiver, scheduler, worker,
};
use hookbook_model::{Plan, Provider, World};
use hookbook_store::{List, ReceiptState};
use serde_json::{Value, json};

use crate::support::{App, Fault, Mood, ProviderApi, Rig, T0, array, batch, read_text, stripe};

/// Returns the template as JSON, in which `!Ref X` is `{"!Ref": "X"}`.
pub(crate) fn template() -> Value {
    let text = include_str!("../../template.yaml");
    let yaml: serde_norway::Value = serde_norway::from_str(text).unwrap();
    json!(yaml)
}

fn properties(name: &str) -> Value {
    template()["Resources"][name]["Properties"].take()
}

/// Returns the properties of each resource of this type.
fn of_type(kind: &str) -> Vec<Value> {
    template()["Resources"]
        .as_object()
        .unwrap()
        .values()
        .filter(|resource| resource["Type"] == kind)
        .map(|resource| resource["Properties"].clone())
        .collect()
}

/// Returns the strings of a list, without their `!Sub`. Anything but a list has none.
fn texts(list: &Value) -> Vec<&str> {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|item| item.get("!Sub").unwrap_or(item).as_str().unwrap())
        .collect()
}

/// Returns the statements of a function's own policy, and of the shared one if its role has that.
fn statements(function: &str) -> Vec<Value> {
    let of = |policy: &Value| array(&policy["PolicyDocument"]["Statement"]).to_vec();
    let role = properties(&format!("{function}Role"));
    let mut statements = of(&role["Policies"][0]);
    if role["ManagedPolicyArns"].is_array() {
        statements.extend(of(&properties("BookkeepingPolicy")));
    }
    statements
}

/// Returns the key prefixes, parameter folders or queue that a statement is limited to, or `-`.
fn limits(statement: &Value) -> Vec<&str> {
    let keys = &statement["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"];
    let mut limits = texts(keys);
    let folders = texts(&statement["Resource"])
        .into_iter()
        .filter_map(|arn| arn.rsplit('/').next())
        .filter(|folder| *folder != "*");
    limits.extend(folders);
    if let Some(resource) = statement["Resource"]["!GetAtt"].as_str() {
        limits.push(resource);
    }
    if limits.is_empty() { vec!["-"] } else { limits }
}

/// Returns what a function may do apart from logging, as in `dynamodb:PutItem R#*`.
fn rights(function: &str) -> BTreeSet<String> {
    let mut rights = BTreeSet::new();
    for statement in statements(function) {
        for action in texts(&statement["Action"]) {
            for limit in limits(&statement) {
                rights.insert(format!("{action} {limit}"));
            }
        }
    }
    rights.retain(|right| !right.starts_with("logs:"));
    rights
}

/// Returns the attributes of a receipt that the API may read, as a projection expression.
pub(crate) fn api_attributes() -> String {
    let attributes = |statement: &Value| {
        let condition = &statement["Condition"]["ForAllValues:StringEquals"];
        texts(&condition["dynamodb:Attributes"]).join(", ")
    };
    statements("Api").iter().map(attributes).collect()
}

/// Writes a key schema as the template does.
fn key_schema(keys: &[KeySchemaElement]) -> Value {
    keys.iter()
        .map(|key| json!({"AttributeName": key.attribute_name, "KeyType": key.key_type.as_str()}))
        .collect()
}

#[tokio::test]
async fn the_local_table_is_the_templates() {
    let rig = Rig::new("").await;
    let table = rig
        .dynamodb()
        .describe_table()
        .table_name(&rig.table_name)
        .send()
        .await
        .unwrap()
        .table
        .unwrap();
    let declared = properties("Table");
    assert_eq!(key_schema(table.key_schema()), declared["KeySchema"]);

    let mut attributes = BTreeSet::new();
    for attribute in table.attribute_definitions() {
        let name = attribute.attribute_name();
        let kind = attribute.attribute_type().as_str();
        attributes.insert(json!({"AttributeName": name, "AttributeType": kind}).to_string());
    }
    let declared_attributes = array(&declared["AttributeDefinitions"])
        .iter()
        .map(Value::to_string)
        .collect();
    assert_eq!(attributes, declared_attributes);

    let indexes = table.global_secondary_indexes();
    let declared_indexes = array(&declared["GlobalSecondaryIndexes"]);
    assert_eq!(indexes.len(), declared_indexes.len());
    for wanted in declared_indexes {
        let name = wanted["IndexName"].as_str();
        let index = indexes
            .iter()
            .find(|index| index.index_name() == name)
            .unwrap();
        assert_eq!(key_schema(index.key_schema()), wanted["KeySchema"]);
        let projected = json!(index.projection().unwrap().non_key_attributes);
        assert_eq!(projected, wanted["Projection"]["NonKeyAttributes"]);
    }

    assert_eq!(template()["Resources"]["Table"]["DeletionPolicy"], "Retain");
    assert_eq!(
        declared["PointInTimeRecoverySpecification"],
        json!({"PointInTimeRecoveryEnabled": true})
    );
}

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
    let text = String::new;
    let delivery = |duplicate| LogEvent::Delivery {
        endpoint: text(),
        id: text(),
        kind: None,
        duplicate,
        reply_ms: 1,
    };
    let refused = |status| LogEvent::Refused {
        endpoint: None,
        status,
        error: "",
        detail: text(),
        reply_ms: 1,
    };
    let outcome = |state| LogEvent::Outcome {
        endpoint: text(),
        id: text(),
        state,
        attempts: 1,
        reason: None,
        had_effect: true,
        waited_ms: 1,
    };
    let notice = |outcome| LogEvent::Notice {
        destination: text(),
        id: text(),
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
            key: text(),
            error: text(),
        },
        LogEvent::Sweep {
            rescued: 0,
            oldest_waiting_seconds: 0,
        },
        LogEvent::Watch {
            silent_endpoints: Vec::new(),
            unfinished_reconciliations: Vec::new(),
        },
        LogEvent::Reconciled {
            endpoint: text(),
            missing: 0,
            surplus: 0,
            drift: 0,
        },
    ]
}

fn emitted_metrics() -> BTreeSet<Metric> {
    let mut emitted = BTreeSet::new();
    for event in sample_log_events() {
        let line = event.log_line("${AWS::StackName}", jiff::Timestamp::now());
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

#[test]
fn the_queues_are_as_the_code_assumes_and_their_functions_may_drain_them() {
    struct Consumer {
        name: &'static str,
        queue_name: &'static str,
        seconds_per_message: i64,
    }
    let consumers = [
        Consumer {
            name: "Worker",
            queue_name: "ReceiptQueue",
            seconds_per_message: worker::TIME_FOR_ONE_MESSAGE.as_secs(),
        },
        Consumer {
            name: "Courier",
            queue_name: "NoticeQueue",
            seconds_per_message: courier::ATTEMPT_TIMEOUT.as_secs().cast_signed(),
        },
    ];
    for Consumer {
        name,
        queue_name,
        seconds_per_message,
    } in consumers
    {
        let function = properties(&format!("{name}Function"));
        let queue = properties(queue_name);
        let mapping = &function["Events"]["Queue"]["Properties"];
        let timeout = function["Timeout"].as_i64().unwrap();
        assert_eq!(
            texts(&mapping["FunctionResponseTypes"]),
            ["ReportBatchItemFailures"]
        );
        assert_eq!(mapping["Queue"]["!GetAtt"], format!("{queue_name}.Arn"));
        assert!(timeout >= 2 * seconds_per_message);
        assert!(queue["VisibilityTimeout"].as_i64().unwrap() >= 6 * timeout);
        assert!(queue["RedrivePolicy"]["maxReceiveCount"].as_i64().unwrap() >= 5);
        assert!(mapping["ScalingConfig"]["MaximumConcurrency"].is_object());
        for action in ["ReceiveMessage", "DeleteMessage", "GetQueueAttributes"] {
            let right = format!("sqs:{action} {queue_name}.Arn");
            assert!(rights(name).contains(&right), "{name} lacks {right}");
        }
    }
}

#[test]
fn each_role_has_its_own_parameters_the_receiver_only_writes_receipts_and_the_api_only_reads() {
    let folders = [
        ("Receiver", receiver::FOLDERS),
        ("Worker", worker::FOLDERS),
        ("Scheduler", scheduler::FOLDERS),
        ("Courier", courier::FOLDERS),
        ("Api", api::FOLDERS),
    ];
    for (function, folders) in folders {
        let rights = rights(function);
        let allowed: Vec<_> = rights
            .iter()
            .filter_map(|right| right.strip_prefix("ssm:GetParametersByPath "))
            .collect();
        assert_eq!(allowed, folders, "{function}");
        for right in &rights {
            assert!(!right.contains("Scan"), "{function} may {right}");
            assert!(!right.contains(":*"), "{function} may {right}");
        }
    }
    let others = |function| {
        rights(function)
            .into_iter()
            .filter(|right| !right.starts_with("ssm:"))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        others("Receiver"),
        [
            "dynamodb:DeleteItem B#*",
            "dynamodb:PutItem B#*",
            "dynamodb:PutItem R#*",
            "sqs:SendMessage ReceiptQueue.Arn"
        ]
    );
    assert_eq!(
        others("Api").join(" ").replace("dynamodb:", ""),
        "GetItem F#* GetItem P#* GetItem R#* GetItem T#* Query F#* Query P#* Query T#*"
    );
    // These attributes hold a receipt's body and headers.
    for name in api_attributes().split(", ") {
        assert!(!["b", "h"].contains(&name), "the API may read `{name}`");
    }
    let routes = of_type("AWS::ApiGatewayV2::Route");
    let routes: Vec<_> = routes.iter().map(|route| &route["RouteKey"]).collect();
    assert_eq!(routes, ["$default", "GET /healthz", "GET /api/{proxy+}"]);
}

/// Returns the right that a DynamoDB request needs, in the form that [`rights`] gives.
fn right_for(action: &str, request: &Value) -> String {
    let places = [
        "/Item/pk/S",
        "/Key/pk/S",
        "/ExpressionAttributeValues/:pk/S",
    ];
    let key = places
        .iter()
        .find_map(|place| request.pointer(place)?.as_str())
        .unwrap_or("-");
    match key.split_once('#') {
        Some((prefix, _)) => format!("dynamodb:{action} {prefix}#*"),
        None => format!("dynamodb:{action} {key}"),
    }
}

/// Returns a context that panics at any DynamoDB call that the function's role does not allow.
fn with_role(rig: &Rig, function: &'static str) -> Context {
    let allowed = rights(function);
    let check = move |action: &str, request: &Value| {
        let right = right_for(action, request);
        assert!(allowed.contains(&right), "{function} lacks {right}");
    };
    rig.faulty(move |call| {
        let request: Value = serde_json::from_str(call.body).unwrap();
        if let Some(writes) = request["TransactItems"].as_array() {
            // IAM checks each write of a transaction as a call of its own.
            for (kind, write) in writes.iter().flat_map(|write| write.as_object().unwrap()) {
                check(&format!("{kind}Item"), write);
            }
        } else if call.operation != "SendMessage" {
            check(call.operation, &request);
        }
        Fault::None
    })
}

/// The emulator that runs the template does not apply `dynamodb:LeadingKeys`, so this test does.
#[tokio::test]
async fn every_key_that_a_function_touches_is_one_that_its_role_allows() {
    let world = Arc::new(World::new(Plan::new(2, Provider::Stripe, 3)));
    let app = App::start(|| Mood::Takes).await;
    let provider = ProviderApi::flaky(&world).await;
    let destination = app.config("app");
    let config = format!(
        r#"
        retain_bodies_days = 1
        {destination}
        types = ["event.received", "subscription.changed"]
        "#
    );
    let rig = provider.rig(&config).await;

    // Two large bodies under one id make the receiver write chunks, and delete the second's.
    let noise: String = (0..60_000).map(|_| fastrand::alphanumeric()).collect();
    let large = [&noise[1..], &noise].map(|text| stripe("evt_large", "ping", T0, json!(text)));
    for event in world.events.iter().map(|event| &event.body).chain(&large) {
        let signed = rig.signed("stripe", event.to_string()).await;
        let reply = Rig::post_to(&with_role(&rig, "Receiver"), &signed).await;
        assert_eq!(reply.status, 200);
    }

    rig.advance(120);
    let as_scheduler = with_role(&rig, "Scheduler");
    scheduler::sweep(&as_scheduler, rig.context.now(), rig.context.now())
        .await
        .unwrap();

    let waiting = rig.listed(List::Waiting).await;
    Rig::work(&with_role(&rig, "Worker"), batch(&waiting, 1)).await;
    let processed = List::Settled(ReceiptState::Processed, "stripe".into());
    assert_eq!(rig.listed(processed).await.len(), world.events.len() + 1);

    let notices = rig.listed(List::NoticesWaiting).await;
    let courier = Rig::courier(&with_role(&rig, "Courier"), 0);
    courier.deliver(batch(&notices, 1)).await;

    // After two days, the scheduler has bodies to expire and a reconciliation to run.
    rig.advance(2 * 86_400);
    scheduler::tick(&as_scheduler, Duration::from_secs(60))
        .await
        .unwrap();
    assert!(!rig.receipt("stripe", "evt_large").await.has_body());
    let is_reconciled = |event: &LogEvent| matches!(event, LogEvent::Reconciled { .. });
    assert!(rig.log_events().iter().any(is_reconciled));
}
