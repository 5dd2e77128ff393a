//! Each function's role allows what the function does, and little else.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use hookbook_engine::schedule::{self, Scope};
use hookbook_engine::{Engine, LogEvent};
use hookbook_functions::{api, courier, receiver, scheduler, worker};
use hookbook_model::{PLANS, Plan, Provider, World};
use hookbook_store::{List, ReceiptState};
use serde_json::{Value, json};

use super::{of_type, properties, texts};
use crate::doctor::record_probe;
use crate::support::{App, Fault, Mood, ProviderApi, Rig, T0, array, batch, stripe};

/// Returns the statements of a function's own policy, and of the shared one if its role has that.
pub(super) fn statements(function: &str) -> Vec<Value> {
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

fn rights_in(statement: &Value) -> BTreeSet<String> {
    let mut rights = BTreeSet::new();
    for action in texts(&statement["Action"]) {
        for limit in limits(statement) {
            rights.insert(format!("{action} {limit}"));
        }
    }
    rights
}

fn is_only_for_transactions(statement: &Value) -> bool {
    statement["Condition"]["ForAnyValue:StringEquals"]["dynamodb:EnclosingOperation"].is_array()
}

/// Returns what a function may do in any call, apart from logging, as in `dynamodb:PutItem R#*`.
pub(super) fn rights(function: &str) -> BTreeSet<String> {
    let mut statements = statements(function);
    statements.retain(|statement| !is_only_for_transactions(statement));
    let rights = statements.iter().flat_map(rights_in);
    rights.filter(|right| !right.starts_with("logs:")).collect()
}

/// Returns the attributes of a receipt that the API may read, as a projection expression.
pub(crate) fn api_attributes() -> String {
    let attributes = |statement: &Value| {
        let condition = &statement["Condition"]["ForAllValues:StringEquals"];
        texts(&condition["dynamodb:Attributes"]).join(", ")
    };
    statements("Api").iter().map(attributes).collect()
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
            "dynamodb:UpdateItem H",
            "sqs:SendMessage ReceiptQueue.Arn"
        ]
    );
    assert_eq!(
        others("Api").join(" ").replace("dynamodb:", ""),
        "BatchGetItem F#* GetItem C GetItem F#* GetItem P#* GetItem R#* GetItem T#* Query C Query F#* Query P#* Query T#*"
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

/// Returns an engine that panics at any DynamoDB call that the function's role does not allow.
fn with_role(rig: &Rig, function: &'static str) -> Engine {
    let allowed = rights(function);
    let by_statement = Vec::from_iter(statements(function).iter().map(rights_in));
    let check = move |action: &str, request: &Value| {
        let right = right_for(action, request);
        assert!(allowed.contains(&right), "{function} lacks {right}");
    };
    rig.faulty(move |call| {
        let request: Value = serde_json::from_str(call.body).unwrap();
        if let Some(writes) = request["TransactItems"].as_array() {
            let writes = writes.iter().flat_map(|write| write.as_object().unwrap());
            for (kind, write) in writes.clone() {
                // IAM may judge each write by its own key, or by all the keys of the transaction.
                let action = format!("{kind}Item");
                check(&action, write);
                let for_all = writes.clone().map(|(_, write)| right_for(&action, write));
                let for_all = BTreeSet::from_iter(for_all);
                assert!(
                    by_statement
                        .iter()
                        .any(|rights| rights.is_superset(&for_all)),
                    "{function} has no one statement for {for_all:?}"
                );
            }
        } else if let Some(tables) = request["RequestItems"].as_object() {
            for key in tables.values().flat_map(|table| array(&table["Keys"])) {
                check(call.operation, &json!({"Key": key}));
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
        {PLANS}
        {destination}
        types = ["event.received", "subscription.changed", "access.changed"]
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

    let mut forged = rig.signed("stripe", "{}").await;
    forged.body.push(b' ');
    let reply = Rig::post_to(&with_role(&rig, "Receiver"), &forged).await;
    assert_eq!(reply.status, 401);
    let copy = rig.signed("stripe", large[0].to_string()).await;
    Rig::post_to(&with_role(&rig, "Receiver"), &copy).await;

    record_probe(&rig).await;

    rig.advance(120);
    let as_scheduler = with_role(&rig, "Scheduler");
    schedule::sweep(&as_scheduler, Scope::Overdue)
        .await
        .unwrap();

    let waiting = rig.waiting_receipts().await;
    Rig::work(&with_role(&rig, "Worker"), batch(&waiting, 1)).await;
    let processed = List::Settled(ReceiptState::Processed, "stripe".into());
    // Beside the world's events there are the large one, the probe, and the items of a purchase.
    assert_eq!(rig.listed(processed).await.len(), world.events.len() + 3);

    let notices = rig.waiting_notices().await;
    let courier = Rig::courier(&with_role(&rig, "Courier"), 0);
    courier::deliver(&courier, batch(&notices, 1)).await;
    assert!(!app.taken("access.changed").is_empty());

    // After two days, the scheduler has bodies to expire and a reconciliation to run.
    rig.advance(2 * 86_400);
    schedule::tick(&as_scheduler, Duration::from_secs(60))
        .await
        .unwrap();
    assert!(!rig.receipt("stripe", "evt_large").await.has_body());
    let is_reconciled = |event: &LogEvent| matches!(event, LogEvent::Reconciled { .. });
    assert!(rig.log_events().iter().any(is_reconciled));
}
