//! What a release has stored opens, whole, in every later one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Write;

use aws_sdk_dynamodb::types::AttributeValue;
use futures::TryStreamExt;
use hookbook_books::{ObjectKey, ObjectKind, RecordKind};
use hookbook_engine::Silent;
use hookbook_engine::Workers;
use hookbook_engine::apply::Applier;
use hookbook_engine::erase::{Subjects, erase};
use hookbook_engine::events::retry;
use hookbook_engine::grants::{Granting, grant};
use hookbook_engine::rebuild::{Mode, Voiding, void};
use hookbook_engine::reconcile::{Reconciliation, Run};
use hookbook_engine::schedule;
use hookbook_model::{Plan, Provider, World};
use hookbook_reports::MonthRange;
use hookbook_store::{
    FORMAT_VERSION, Job, Notice, PinnedRules, Receipt, ReceiptKey, RecordKey, Turn,
};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{
    App, Item, Mood, Reports, Rig, T0, assert_holds, canceled, paid, read_json, read_text,
    repository, stripe, stripe_subscription,
};

/// Loads `tests/table-v{version}.jsonl`, which is a table in DynamoDB's export format.
async fn rig_with_table_of(version: u32) -> Rig {
    let rig = Rig::new("[plans.pro]").await;
    let mut kinds = BTreeSet::new();
    for line in read_text(&format!("tests/table-v{version}.jsonl")).lines() {
        let mut export: HashMap<String, serde_dynamo::Item> = serde_json::from_str(line).unwrap();
        let item: Item = export.remove("Item").unwrap().into();
        kinds.insert(item["pk"].as_s().unwrap()[..1].to_owned());
        rig.put_item(item).await;
    }
    // The first letter of a key tells the kind of item, and the export must hold every kind.
    let expected = if version == 1 {
        "BCEFKNPRT"
    } else {
        "BCEFHKNPRT"
    };
    assert_eq!(kinds.into_iter().collect::<String>(), expected);
    rig
}

#[tokio::test]
async fn a_table_of_each_format_version_opens_whole() {
    for version in 1..=FORMAT_VERSION {
        assert_opens_whole(version).await;
    }
}

/// `tests/table-v{version}.books.json` is what the API said of the table when it was written.
async fn assert_opens_whole(version: u32) {
    let rig = rig_with_table_of(version).await;
    let books = read_json(&format!("tests/table-v{version}.books.json"));
    for (path, earlier) in books.as_object().unwrap() {
        let answer = rig.json(path).await;
        assert_holds(path, &answer, earlier);
    }

    let table = &rig.engine.table;
    let receipts: Vec<Receipt> = table.scan_receipts().try_collect().await.unwrap();
    for receipt in receipts {
        let body = table.body(&receipt).await.unwrap();
        let is_readable = body.is_some_and(|body| body.starts_with(b"{"));
        assert_eq!(is_readable, receipt.has_body());
    }
    let notices: Vec<Notice> = table.scan_notices().try_collect().await.unwrap();
    assert!(notices.iter().any(Notice::has_failed));
    let has_history = notices.iter().any(|notice| notice.delivered.is_some());
    let has_vitals = !table.vitals().await.unwrap().unusable.is_empty();
    assert_eq!([has_history, has_vitals], [version > 1; 2]);

    let endpoint = "stripe".into();
    let last = table.job::<Reconciliation>(Job::LastReconciliation, &endpoint);
    assert!(last.await.unwrap().is_some());
    let earlier = table
        .earlier_reports::<Reconciliation>(&endpoint)
        .await
        .unwrap();
    let has_retry = rig.receipt("payments", "failed").await.retry.is_some();
    assert_eq!([!earlier.is_empty(), has_retry], [version > 1; 2]);
    let unfinished = table.job::<Run>(Job::Reconcile, &endpoint);
    assert!(unfinished.await.unwrap().is_some());

    let customer = ObjectKey::new(RecordKind::Customer, "cus_ada");
    let customer = RecordKey::new(&"payments".into(), customer);
    assert!(table.is_erased(&customer).await.unwrap());

    // A rebuild has fields to fill in older books.
    let pinned = table.control().await.unwrap().pinned;
    if pinned.values().any(PinnedRules::is_outdated) {
        rig.take_turn("payments", Turn::finished()).await;
        rig.rebuild(Mode::Mend).await;
    }
    assert!(rig.rebuild(Mode::Compare).await.differences.is_empty());
}

#[tokio::test]
async fn a_subscription_of_format_version_1_is_a_source_with_no_rebuild() {
    let rig = rig_with_table_of(1).await;
    rig.configure("[plans.plus]\nsold_as = [\"prod_newsletter\"]");
    let source = &rig.json("/api/access/linked").await["sources"][0];
    assert_eq!([&source["id"], &source["plan"]], ["sub_00000", "plus"]);
    assert_eq!(source["why"], "it is canceled");
}

#[tokio::test]
async fn the_reports_of_format_version_1_need_no_rebuild() {
    let rig = rig_with_table_of(1).await;
    let reports = Reports::new();
    let sums = "SELECT currency, sum(amount) FROM ledger GROUP BY 1";
    let books = read_json("tests/table-v1.books.json");
    let totals = books["/api/revenue"]["totals"].as_array().unwrap().iter();
    let expected: Value = totals
        .map(|total| json!([total["currency"], total["net"]]))
        .collect();
    assert_eq!(reports.rows(&rig.engine, sums).await, expected);

    // Its subscription objects have no amounts, and its invoices no whole periods.
    let metrics = reports.try_to_ask(&rig.engine, |file| file.metrics(MonthRange::default()));
    let metrics = metrics.await.unwrap();
    assert!(metrics.value.iter().any(|month| month.metrics.unpriced > 0));
    assert!(metrics.freshness.need_rebuild.contains(&"stripe".into()));

    let persons = reports
        .ask(&rig.engine, |file| {
            file.find_persons("Customer00000@example.com")
        })
        .await;
    assert_eq!(persons[0].identity.reference, Some("linked".into()));
}

#[tokio::test]
async fn status_says_what_a_rebuild_would_change_in_older_books_until_one_has() {
    let rig = rig_with_table_of(1).await;
    let due = async || {
        let mut problems = rig.problems().await;
        problems.retain(|problem| problem.contains("is due"));
        problems
    };
    // The table holds a rebuild that was cut off, and until that ends nothing can be compared.
    assert!(due().await[0].contains("would fill in references"));
    rig.take_turn("payments", Turn::finished()).await;
    assert!(due().await[0].contains("would change 1 dispute, 1 payment, 1 refund"));

    let found = rig.rebuild(Mode::Compare).await;
    for difference in &found.differences {
        assert_eq!(difference.stored["entries"], difference.rebuilt["entries"]);
        assert!(difference.rebuilt["customer"].is_string());
    }
    assert!(found.outdated > 0);

    rig.rebuild(Mode::Mend).await;
    let found = rig.rebuild(Mode::Compare).await;
    assert_eq!([found.count, found.outdated], [0, 0]);
    let control = rig.engine.table.control().await.unwrap();
    assert!(!control.pinned.values().any(PinnedRules::is_outdated));
}

#[tokio::test]
async fn an_item_of_a_later_format_is_refused_and_not_misread() {
    let rig = Rig::new("").await;
    rig.play("stripe", &[stripe_subscription("evt_1", T0, "active")])
        .await;
    for mut item in rig.items().await {
        item.insert(
            "v".into(),
            AttributeValue::N((FORMAT_VERSION + 1).to_string()),
        );
        rig.put_item(item).await;
    }
    assert_eq!(rig.get("/api/subscriptions/sub_ada").await.status, 503);
}

/// Finds the first seed whose history has a payment, a failed refund and a dispute that was won.
fn eventful_world() -> World {
    let wanted = [
        "refund.failed",
        "charge.dispute.funds_reinstated",
        "invoice.paid",
    ];
    let has =
        |world: &World, kind: &str| world.events.iter().any(|event| event.body["type"] == kind);
    (1..)
        .map(|seed| {
            World::new(Plan {
                end: T0 + 50 * 86_400,
                ..Plan::new(seed, Provider::Stripe, 2)
            })
        })
        .find(|world| wanted.iter().all(|kind| has(world, kind)))
        .unwrap()
}

/// Writes the export for the present format version, if there is none.
///
/// Run it with `cargo test write_table_export -- --ignored`.
#[tokio::test]
#[ignore = "writes a fixture"]
async fn write_table_export() {
    let path = |suffix| repository(&format!("tests/table-v{FORMAT_VERSION}.{suffix}"));
    let mut export =
        std::fs::File::create_new(path("jsonl")).expect("a released export is never written again");
    let config = r#"
        [destinations.app]
        url = "http://127.0.0.1:9/"
        endpoints = ["inbound"]
        types = ["event.received", "ledger.changed", "access.changed"]
        [plans.pro]
    "#;
    let listener = App::start(|| Mood::Takes).await;
    let listener_config = listener.config("listener") + "endpoints = [\"inbound\"]";
    let rig = Rig::new(&(config.to_owned() + &listener_config)).await;
    let engine = &rig.engine;
    let table = &rig.engine.table;

    let now = rig.engine.now();
    let purchase = json!({"id": "cs_1", "mode": "payment", "payment_status": "paid", "amount_total": 900, "currency": "usd", "client_reference_id": "friend", "metadata": {"plan": "pro"}});
    let unpaid =
        json!({"id": "in_1", "subscription": "sub_00000", "amount_due": 900, "currency": "usd"});
    rig.play(
        "stripe",
        &[
            stripe("evt_purchase", "checkout.session.completed", T0, purchase),
            stripe("evt_failure", "invoice.payment_failed", T0, unpaid),
        ],
    )
    .await;
    // These events leave records of every kind, a body in chunks, a failure and a reused id.
    let history: Vec<_> = eventful_world()
        .events
        .iter()
        .map(|event| event.body.clone())
        .collect();
    rig.play("stripe", &history).await;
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
    // An operator retries an event, voids another, erases a customer and links another.
    retry(engine, rig.receipt("payments", "failed").await)
        .await
        .unwrap();
    let voiding = Voiding {
        keys: &[ReceiptKey::new("inbound".into(), "evt_2".into())],
        operator: "operator",
        reason: "an example",
    };
    void(engine, voiding, Workers::Stopped, &Silent)
        .await
        .unwrap();
    erase(
        engine,
        Some(&"payments".into()),
        Subjects::customers(&["cus_ada".into()]),
        Workers::Stopped,
        &Silent,
    )
    .await
    .unwrap();
    let applier = Applier::for_command(engine).await.unwrap();
    applier
        .record_and_apply(
            Receipt::linked(&"stripe".into(), &"cus_00000".into(), now),
            br#"{"customer":"cus_00000","reference":"linked"}"#,
        )
        .await
        .unwrap();
    applier
        .record_and_apply(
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
    // A grant leaves a notice of access, and an attempt at that schedules another for its end.
    let granting = Granting {
        reference: &"friend".into(),
        plan: &"pro".into(),
        until: Some(Timestamp::constant(4_102_444_800, 0)),
        quantity: 2,
        reason: "an example",
        operator: "operator",
    };
    grant(engine, &granting).await.unwrap();
    rig.deliver_notices().await;
    // The rest is written directly: a failed notice, the state of each job, and a pause.
    let notices: Vec<Notice> = table.scan_notices().try_collect().await.unwrap();
    let failed = notices
        .into_iter()
        .find(|notice| !notice.is_scheduled && notice.due.is_some())
        .unwrap();
    let stored = table.notice(&failed.key).await.unwrap().unwrap();
    let failed = Notice {
        due: None,
        ..failed
    };
    table.update_notice(&stored, &failed).await.unwrap();
    let run = Run::new(&"stripe".into(), now, now, now);
    let endpoint = &"stripe".into();
    table
        .save_job(Job::Reconcile, endpoint, &run)
        .await
        .unwrap();
    table
        .save_job(
            Job::LastReconciliation,
            endpoint,
            &serde_json::json!(run)["report"],
        )
        .await
        .unwrap();
    let report = &json!(run)["report"];
    table
        .keep_earlier_report(endpoint, report, now, now)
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
    rig.take_turn("payments", Turn::paused(Timestamp::constant(T0, 0)))
        .await;
    rig.deliver("payments", [&json!({"id": "waiting"})]).await;
    rig.post(&rig.signed("stripe", "no JSON").await).await;
    schedule::beat(engine).await.unwrap();

    for item in rig.items().await {
        let line = json!({"Item": serde_dynamo::Item::from(item)});
        writeln!(export, "{line}").unwrap();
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
        "access/friend",
    ];
    for path in paths.map(|path| format!("/api/{path}")) {
        books.insert(path.clone(), rig.json(&path).await);
    }
    std::fs::write(path("books.json"), format!("{:#}\n", json!(books))).unwrap();
    assert!(!books["/api/references/linked"]["subscriptions"][0].is_null());
}
