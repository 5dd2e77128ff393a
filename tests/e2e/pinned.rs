//! What users rely on. A change that shows here breaks a promise to them, unless it only adds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use futures::TryStreamExt;
use hookbook::operations::rebuild::Mode;
use hookbook_functions::pipeline::{Reconciliation, Run};
use hookbook_store::{Job, Notice, Receipt};
use serde_json::{Value, json};

use crate::support::{
    App, Dev, Mood, Rig, T0, canceled, eventually, paid, repository, stripe_subscription,
};

/// Without what differs from run to run.
fn steady(mut value: Value) -> Value {
    const VARYING: [&str; 5] = [
        "version",
        "receivedAt",
        "lastDelivery",
        "lastMatched",
        "timestamp",
    ];
    match &mut value {
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| {
            *field = if VARYING.contains(&&**name) && !field.is_null() {
                "…".into()
            } else {
                steady(field.take())
            }
        }),
        Value::Array(list) => list
            .iter_mut()
            .for_each(|element| *element = steady(element.take())),
        Value::String(text) if text.starts_with("msg_") => *text = "msg_…".into(),
        _ => {}
    }
    value
}

#[test]
fn template_parameters_and_outputs() {
    let mut template = crate::template::template();
    template["Parameters"]
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(|parameter| drop(parameter.as_object_mut().unwrap().remove("Description")));
    insta::assert_json_snapshot!(
        json!({"parameters": template["Parameters"], "outputs": Vec::from_iter(template["Outputs"].as_object().unwrap().keys())})
    );
}

#[tokio::test]
async fn command_line_json_and_notices() {
    let (app, mut dev) = (App::start(|| Mood::Takes).await, Dev::idle());
    dev.start(&["--forward", &app.url]).await;
    for (count, event) in [(3, paid(1, "sub_ada", T0)), (5, canceled(2, T0 + 60))] {
        dev.pay(&event).await;
        eventually("the app has heard", async || {
            (app.attempts().len() == count && dev.json("notices list").await.1 == json!([]))
                .then_some(())
        })
        .await;
    }
    let mut notices: Vec<_> = app
        .attempts()
        .iter()
        .map(|attempt| steady(serde_json::from_str(&attempt.body).unwrap()))
        .collect();
    notices.sort_by_key(|notice| (notice["type"].to_string(), notice.to_string()));
    insta::assert_json_snapshot!("notices", notices);

    dev.kill();
    let commands = [
        "status",
        "events list",
        "events show payments evt_1",
        "subscription sub_ada",
        "explain sub_ada",
        "revenue",
        "rebuild",
        "secret list",
        "config check",
    ];
    let mut outputs = BTreeMap::new();
    for command in commands.into_iter().chain([
        "events void payments evt_1 --reason test",
        "erase --customer cus_ada",
    ]) {
        if command.contains("void") {
            outputs.insert(
                "export ledger",
                json!(
                    dev.run("export ledger")
                        .await
                        .stdout
                        .lines()
                        .collect::<Vec<_>>()
                ),
            );
        }
        outputs.insert(command, steady(dev.json(command).await.1));
    }
    insta::assert_json_snapshot!("commands", outputs);
}

/// `tests/table-v1.jsonl` is in DynamoDB's export format, and `tests/table-v1.books.json` is what the API said of it.
#[tokio::test]
async fn a_table_of_format_version_1_opens_whole() {
    let rig = Rig::new("").await;
    let mut kinds = BTreeSet::new();
    for line in std::fs::read_to_string(repository("tests/table-v1.jsonl"))
        .unwrap()
        .lines()
    {
        let item: HashMap<String, AttributeValue> =
            serde_json::from_str::<HashMap<String, serde_dynamo::Item>>(line)
                .unwrap()
                .remove("Item")
                .unwrap()
                .into();
        kinds.insert(item["pk"].as_s().unwrap()[..1].to_owned());
        rig.dynamodb()
            .put_item()
            .table_name(&rig.table_name)
            .set_item(Some(item))
            .send()
            .await
            .unwrap();
    }
    assert_eq!(kinds.into_iter().collect::<String>(), "BCEFKNPRT");

    let books: BTreeMap<String, Value> =
        serde_json::from_slice(&std::fs::read(repository("tests/table-v1.books.json")).unwrap())
            .unwrap();
    for (path, answer) in books {
        let now = rig.json(&path).await;
        assert!(
            answer
                .as_object()
                .unwrap()
                .iter()
                .all(|(name, value)| now[name] == *value),
            "{path} is {now}"
        );
    }
    let table = &rig.context.table;
    for receipt in table.scan_receipts().try_collect::<Vec<_>>().await.unwrap() {
        assert_eq!(
            table
                .body(&receipt)
                .await
                .unwrap()
                .is_some_and(|body| body.starts_with(b"{")),
            receipt.has_body()
        );
    }
    assert!(
        table
            .scan_notices()
            .try_collect::<Vec<_>>()
            .await
            .unwrap()
            .iter()
            .any(|notice| notice.due.is_none())
    );
    assert!(
        table
            .job::<Reconciliation>(Job::LastReconciliation, &"stripe".into())
            .await
            .unwrap()
            .is_some()
            && table
                .job::<Run>(Job::Reconcile, &"stripe".into())
                .await
                .unwrap()
                .is_some()
    );
    assert!(
        table
            .is_erased(&hookbook_store::RecordKey::new(
                &"payments".into(),
                hookbook_books::ObjectKey::new(hookbook_books::RecordKind::Customer, "cus_ada")
            ))
            .await
            .unwrap()
    );
    assert_eq!(
        json!(rig.rebuild(Mode::Compare).await.differences),
        json!([])
    );
}

#[tokio::test]
async fn an_item_of_a_later_format_is_refused_and_not_misread() {
    let rig = Rig::new("").await;
    rig.play("stripe", &[stripe_subscription("evt_1", T0, "active")])
        .await;
    for mut item in rig.items().await {
        item.insert("v".into(), AttributeValue::N("2".into()));
        rig.dynamodb()
            .put_item()
            .table_name(&rig.table_name)
            .set_item(Some(item))
            .send()
            .await
            .unwrap();
    }
    assert_eq!(rig.get("/api/subscriptions/sub_ada").await.status, 503);
}

/// Writes the export for the present format version, if there is none: `cargo test write_table_export -- --ignored`.
#[tokio::test]
#[ignore = "writes a fixture"]
async fn write_table_export() {
    use hookbook::operations::{erase::erase, events::void};
    use hookbook_books::ObjectKind;
    use hookbook_functions::pipeline::Bookkeeper;
    use hookbook_model::{Plan, Provider, World};

    let path = |suffix| {
        repository(&format!(
            "tests/table-v{}.{suffix}",
            hookbook_store::FORMAT_VERSION
        ))
    };
    let mut export =
        std::fs::File::create_new(path("jsonl")).expect("a released export is never written again");
    let has =
        |world: &World, kind: &str| world.events.iter().any(|event| event.body["type"] == kind);
    let mut worlds = (1..).map(|seed| {
        World::new(Plan {
            end: T0 + 50 * 86_400,
            ..Plan::new(seed, Provider::Stripe, 2)
        })
    });
    let world = worlds
        .find(|world| {
            [
                "refund.failed",
                "charge.dispute.funds_reinstated",
                "invoice.paid",
            ]
            .iter()
            .all(|kind| has(world, kind))
        })
        .unwrap();
    let rig = Rig::new("[destinations.app]\nurl = \"http://127.0.0.1:9/\"\nendpoints = [\"inbound\"]\ntypes = [\"event.received\", \"ledger.changed\"]").await;
    let (context, table, quiet, now) = (
        &rig.context,
        &rig.context.table,
        indicatif::ProgressBar::hidden(),
        rig.context.now(),
    );
    rig.play(
        "stripe",
        &world
            .events
            .iter()
            .map(|event| event.body.clone())
            .collect::<Vec<_>>(),
    )
    .await;
    let noise: String = (0..45_000).map(|_| fastrand::alphanumeric()).collect();
    rig.play(
        "payments",
        &[
            paid(1, "sub_ada", T0),
            json!({"id": "large", "text": noise}),
            json!({"id": "failed", "type": "invoice.paid"}),
        ],
    )
    .await;
    rig.play(
        "inbound",
        &[
            json!({"id": "reused"}),
            json!({"id": "reused", "n": 2}),
            canceled(2, T0),
            paid(3, "sub_in", T0),
        ],
    )
    .await;
    void(
        context,
        &hookbook_store::ReceiptKey::new("inbound".into(), "evt_2".into()),
        "operator",
        "an example",
        Duration::ZERO,
        &quiet,
    )
    .await
    .unwrap();
    erase(
        context,
        Some(&"payments".into()),
        &["cus_ada".into()],
        Duration::ZERO,
        &quiet,
    )
    .await
    .unwrap();
    let keeper = Bookkeeper::open(context).await.unwrap();
    keeper
        .take(
            Receipt::linked(&"stripe".into(), &"cus_00000".into(), now),
            br#"{"customer":"cus_00000","reference":"linked"}"#,
        )
        .await
        .unwrap();
    keeper
        .take(
            Receipt::fetched(
                &"stripe".into(),
                ObjectKind::Subscription,
                &"sub_f".into(),
                now,
                now,
            ),
            br#"{"id":"sub_f","status":"paused"}"#,
        )
        .await
        .unwrap();
    let failed: Notice = table.scan_notices().try_next().await.unwrap().unwrap();
    table
        .update_notice(&Notice {
            due: None,
            ..failed
        })
        .await
        .unwrap();
    let run = Run::new(&"stripe".into(), now, now, now);
    let endpoint = &run.report.endpoint;
    table
        .save_job(Job::Reconcile, endpoint, &run)
        .await
        .unwrap();
    table
        .save_job(Job::LastReconciliation, endpoint, &run.report)
        .await
        .unwrap();
    table
        .save_job(Job::Retention, endpoint, &now)
        .await
        .unwrap();
    table
        .save_listed_ids(endpoint, now, &[1, 2], now)
        .await
        .unwrap();
    table
        .pause(
            &"payments".into(),
            &hookbook_store::Pause {
                holder: 1,
                until: jiff::Timestamp::constant(T0, 0),
            },
            now,
        )
        .await
        .unwrap();
    rig.deliver("payments", [&json!({"id": "waiting"})]).await;

    for item in rig.items().await {
        std::io::Write::write_all(
            &mut export,
            format!("{}\n", json!({"Item": serde_dynamo::Item::from(item)})).as_bytes(),
        )
        .unwrap();
    }
    let mut books = BTreeMap::new();
    let paths = [
        "revenue",
        "subscriptions/sub_00000",
        "subscriptions/sub_ada",
        "subscriptions/sub_f",
        "customers/cus_00001",
        "references/linked",
        "checkouts/cs_00000",
        "events/inbound/evt_2",
    ];
    for path in paths.map(|path| format!("/api/{path}")) {
        books.insert(path.clone(), rig.json(&path).await);
    }
    std::fs::write(path("books.json"), format!("{:#}\n", json!(books))).unwrap();
    assert!(!books["/api/references/linked"]["subscriptions"][0].is_null());
}
