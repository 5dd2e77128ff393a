//! template.yaml, held against the code. It also checks what no emulator enforces.

use std::collections::BTreeSet;

use hookbook_functions::{LogEvent, NoticeOutcome, api, courier, receiver, scheduler, worker};
use hookbook_store::ReceiptState;
use serde_json::{Value, json};

use crate::support::{Rig, repository};

/// As JSON, where `!Ref X` is `{"!Ref": "X"}`.
pub(crate) fn template() -> Value {
    json!(
        serde_norway::from_str::<serde_norway::Value>(include_str!("../../template.yaml")).unwrap()
    )
}

fn properties(name: &str) -> Value {
    template()["Resources"][name]["Properties"].take()
}

fn of_type(kind: &str) -> Vec<Value> {
    template()["Resources"]
        .as_object()
        .unwrap()
        .values()
        .filter(|resource| resource["Type"] == kind)
        .map(|resource| resource["Properties"].clone())
        .collect()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|item| item.get("!Sub").unwrap_or(item).as_str().unwrap())
        .collect()
}

fn statements(function: &str) -> Vec<Value> {
    let role = properties(&format!("{function}Role"));
    let shared = role["ManagedPolicyArns"]
        .is_array()
        .then(|| properties("BookkeepingPolicy"));
    [&role["Policies"][0]]
        .into_iter()
        .chain(&shared)
        .flat_map(|policy| {
            policy["PolicyDocument"]["Statement"]
                .as_array()
                .unwrap()
                .clone()
        })
        .collect()
}

/// Each action, with the key prefix, queue or parameter folder that it is limited to.
fn rights(function: &str) -> BTreeSet<String> {
    let of = |statement: &Value| {
        let folders = texts(&statement["Resource"])
            .into_iter()
            .filter_map(|arn| arn.rsplit('/').next())
            .filter(|folder| *folder != "*");
        let keys =
            texts(&statement["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]);
        let limits: Vec<_> = keys
            .into_iter()
            .chain(folders)
            .chain(statement["Resource"]["!GetAtt"].as_str())
            .collect();
        let limits = if limits.is_empty() { vec!["-"] } else { limits };
        texts(&statement["Action"])
            .iter()
            .flat_map(|action| limits.iter().map(move |limit| format!("{action} {limit}")))
            .collect::<Vec<_>>()
    };
    statements(function)
        .iter()
        .flat_map(of)
        .filter(|right| !right.starts_with("logs:"))
        .collect()
}

pub(crate) fn api_attributes() -> String {
    let lists = statements("Api").into_iter().map(|statement| {
        texts(&statement["Condition"]["ForAllValues:StringEquals"]["dynamodb:Attributes"])
            .join(", ")
    });
    lists.collect()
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
    let keys = |keys: &[aws_sdk_dynamodb::types::KeySchemaElement]| {
        json!(
            keys.iter()
                .map(|key| json!({"AttributeName": key.attribute_name, "KeyType": key.key_type.as_str()}))
                .collect::<Vec<_>>()
        )
    };
    let declared = properties("Table");
    assert_eq!(keys(table.key_schema()), declared["KeySchema"]);
    let attributes = table.attribute_definitions().iter().map(|one| {
        json!({"AttributeName": one.attribute_name, "AttributeType": one.attribute_type.as_str()}).to_string()
    });
    assert_eq!(
        attributes.collect::<BTreeSet<_>>(),
        declared["AttributeDefinitions"]
            .as_array()
            .unwrap()
            .iter()
            .map(Value::to_string)
            .collect()
    );
    assert_eq!(
        table.global_secondary_indexes().len(),
        declared["GlobalSecondaryIndexes"].as_array().unwrap().len()
    );
    for wanted in declared["GlobalSecondaryIndexes"].as_array().unwrap() {
        let index = table
            .global_secondary_indexes()
            .iter()
            .find(|index| index.index_name() == wanted["IndexName"].as_str())
            .unwrap();
        assert_eq!(
            (
                keys(index.key_schema()),
                json!(index.projection().unwrap().non_key_attributes)
            ),
            (
                wanted["KeySchema"].clone(),
                wanted["Projection"]["NonKeyAttributes"].clone()
            )
        );
    }
    assert_eq!(
        json!([
            template()["Resources"]["Table"]["DeletionPolicy"],
            declared["PointInTimeRecoverySpecification"]
        ]),
        json!(["Retain", {"PointInTimeRecoveryEnabled": true}])
    );
}

#[test]
fn every_metric_that_an_alarm_or_the_dashboard_reads_is_emitted_with_the_same_dimensions() {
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
    let reports = [
        [delivery(false), delivery(true), refused(401), refused(404)],
        [
            outcome(ReceiptState::Processed),
            outcome(ReceiptState::Failed),
            notice(NoticeOutcome::Delivered),
            notice(NoticeOutcome::Failed),
        ],
        [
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
        ],
    ];
    let mut emitted = BTreeSet::new();
    for report in reports.as_flattened() {
        let line: Value =
            serde_json::from_str(&report.log_line("${AWS::StackName}", jiff::Timestamp::now()))
                .unwrap();
        let directive = &line["_aws"]["CloudWatchMetrics"][0];
        for metric in directive["Metrics"].as_array().unwrap() {
            let [dimension] = texts(&directive["Dimensions"][0])[..] else {
                panic!("one dimension")
            };
            assert!(line[metric["Name"].as_str().unwrap()].is_i64());
            emitted.insert(
                json!([
                    directive["Namespace"],
                    metric["Name"],
                    dimension,
                    line[dimension]
                ])
                .to_string(),
            );
        }
    }

    let dashboard: Value = serde_json::from_str(
        properties("Dashboard")["DashboardBody"]["!Sub"]
            .as_str()
            .unwrap(),
    )
    .unwrap();
    let drawn = dashboard["widgets"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|widget| widget["properties"]["metrics"].as_array().unwrap());
    let watched = of_type("AWS::CloudWatch::Alarm").into_iter().map(|alarm| {
        let [dimension] = &alarm["Dimensions"].as_array().unwrap()[..] else {
            panic!("one dimension")
        };
        json!([
            alarm["Namespace"],
            alarm["MetricName"],
            dimension["Name"],
            format!(
                "${{{}}}",
                dimension["Value"]["!Ref"].as_str().unwrap_or_default()
            )
        ])
    });
    let read = drawn
        .map(|metric| json!(metric.as_array().unwrap()[..4]))
        .chain(watched)
        .filter(|metric| !metric[0].as_str().unwrap().starts_with("AWS/"));
    assert_eq!(
        read.map(|metric| metric.to_string())
            .collect::<BTreeSet<_>>(),
        emitted
    );
    assert_eq!(
        template()["Globals"]["Function"]["Environment"]["Variables"]["HOOKBOOK_STACK"]["!Ref"],
        "AWS::StackName"
    );
}

#[test]
fn every_alarm_is_sent_to_the_topic_and_has_its_section_of_the_runbook() {
    let runbook = std::fs::read_to_string(repository("docs/runbook.md")).unwrap();
    let sections: Vec<_> = runbook
        .lines()
        .filter_map(|line| line.strip_prefix("## "))
        .map(|title| title.to_lowercase().replace(' ', "-"))
        .collect();
    for alarm in of_type("AWS::CloudWatch::Alarm") {
        let (_, anchor) = alarm["AlarmDescription"]
            .as_str()
            .unwrap()
            .split_once("docs/runbook.md#")
            .unwrap();
        assert!(
            sections.contains(&anchor.to_owned())
                && alarm["AlarmActions"] == json!([{"!Ref": "AlarmTopic"}]),
            "{anchor}"
        );
    }
}

#[test]
fn the_queues_are_as_the_code_assumes_and_their_functions_may_drain_them() {
    let needs = [
        (
            "Worker",
            "ReceiptQueue",
            worker::TIME_FOR_ONE_MESSAGE.as_secs(),
        ),
        (
            "Courier",
            "NoticeQueue",
            courier::ATTEMPT_TIMEOUT.as_secs().cast_signed(),
        ),
    ];
    for (name, queue_name, seconds) in needs {
        let (function, queue) = (
            properties(&format!("{name}Function")),
            properties(queue_name),
        );
        let (mapping, timeout) = (
            &function["Events"]["Queue"]["Properties"],
            function["Timeout"].as_i64().unwrap(),
        );
        assert_eq!(
            (
                texts(&mapping["FunctionResponseTypes"]),
                &mapping["Queue"]["!GetAtt"]
            ),
            (
                vec!["ReportBatchItemFailures"],
                &json!(format!("{queue_name}.Arn"))
            )
        );
        assert!(
            timeout >= 2 * seconds && queue["VisibilityTimeout"].as_i64().unwrap() >= 6 * timeout
        );
        assert!(
            queue["RedrivePolicy"]["maxReceiveCount"].as_i64().unwrap() >= 5
                && mapping["ScalingConfig"]["MaximumConcurrency"].is_object()
        );
        assert!(
            ["ReceiveMessage", "DeleteMessage", "GetQueueAttributes"]
                .iter()
                .all(|action| rights(name).contains(&format!("sqs:{action} {queue_name}.Arn")))
        );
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
        let allowed: Vec<_> = rights(function)
            .into_iter()
            .filter_map(|right| {
                right
                    .strip_prefix("ssm:GetParametersByPath ")
                    .map(String::from)
            })
            .collect();
        assert_eq!(allowed, folders, "{function}");
        assert!(
            rights(function)
                .iter()
                .all(|right| !right.contains("Scan") && !right.contains(":*"))
        );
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
    assert!(
        api_attributes()
            .split(", ")
            .all(|name| !["b", "h"].contains(&name))
    );
    assert_eq!(
        of_type("AWS::ApiGatewayV2::Route")
            .iter()
            .map(|route| &route["RouteKey"])
            .collect::<Vec<_>>(),
        ["$default", "GET /healthz", "GET /api/{proxy+}"]
    );
}

/// The emulator that runs the template does not apply `dynamodb:LeadingKeys`, so the calls are held against it here.
#[tokio::test]
async fn every_key_that_a_function_touches_is_one_that_its_role_allows() {
    use crate::support::{App, Fault, Mood, ProviderApi, T0, batch, stripe};
    use hookbook_store::List;

    let checked = |rig: &Rig, function: &'static str| {
        let allowed = rights(function);
        let check = move |action: &str, request: &Value| {
            let key = [
                "/Item/pk/S",
                "/Key/pk/S",
                "/ExpressionAttributeValues/:pk/S",
            ]
            .iter()
            .find_map(|place| request.pointer(place)?.as_str());
            let limit = key.map_or("-".into(), |key| {
                key.split_once('#')
                    .map_or(key.into(), |(prefix, _)| format!("{prefix}#*"))
            });
            assert!(
                allowed.contains(&format!("dynamodb:{action} {limit}")),
                "{function} may not {action} {limit}"
            );
        };
        let plan = move |call: &crate::support::Call| {
            let request: Value = serde_json::from_str(call.body).unwrap();
            match request["TransactItems"].as_array() {
                Some(writes) => writes
                    .iter()
                    .flat_map(|write| write.as_object().unwrap())
                    .for_each(|(kind, write)| check(&format!("{kind}Item"), write)),
                None if call.operation != "SendMessage" => check(call.operation, &request),
                None => {}
            }
            Fault::None
        };
        rig.faulty(plan).0
    };
    let world = std::sync::Arc::new(hookbook_model::World::new(hookbook_model::Plan::new(
        2,
        hookbook_model::Provider::Stripe,
        3,
    )));
    let (app, provider) = (
        App::start(|| Mood::Takes).await,
        ProviderApi::flaky(&world).await,
    );
    let rig = provider
        .rig(&format!(
            "retain_bodies_days = 1{}types = [\"event.received\", \"subscription.changed\"]",
            app.config("app")
        ))
        .await;
    let noise: String = (0..60_000).map(|_| fastrand::alphanumeric()).collect();
    let large = [&noise[1..], &noise].map(|text| stripe("evt_large", "ping", T0, json!(text)));
    for event in world.events.iter().map(|event| &event.body).chain(&large) {
        assert_eq!(
            Rig::post_to(
                &checked(&rig, "Receiver"),
                &rig.signed("stripe", "", event.to_string().as_bytes()).await
            )
            .await
            .status,
            200
        );
    }
    rig.advance(120);
    scheduler::sweep(
        &checked(&rig, "Scheduler"),
        rig.context.now(),
        rig.context.now(),
    )
    .await
    .unwrap();
    Rig::work(
        &checked(&rig, "Worker"),
        batch(&rig.listed(List::Waiting).await, 1),
    )
    .await;
    assert_eq!(
        rig.listed(List::Settled(ReceiptState::Processed, "stripe".into()))
            .await
            .len(),
        world.events.len() + 1
    );
    Rig::courier(&checked(&rig, "Courier"), 0)
        .deliver(batch(&rig.listed(List::NoticesWaiting).await, 1))
        .await;
    rig.advance(2 * 86_400);
    scheduler::tick(
        &checked(&rig, "Scheduler"),
        std::time::Duration::from_secs(60),
    )
    .await
    .unwrap();
    assert!(
        !rig.receipt("stripe", "evt_large").await.has_body()
            && rig
                .reports()
                .iter()
                .any(|report| matches!(report, LogEvent::Reconciled { .. }))
    );
}
