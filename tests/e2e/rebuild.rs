//! Mending the books, and taking events out of them.

use std::cell::Cell;
use std::collections::HashMap;
use std::process::Stdio;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue::{B, M, N, S};
use hookbook_books::{Change, EDITION, Figures, Rules, utc_day};
use hookbook_engine::Workers;
use hookbook_engine::erase::{Subjects, erase};
use hookbook_engine::events::{retry, retry_failed};
use hookbook_engine::rebuild::{Mode, Voiding, rebuild, void};
use hookbook_engine::{Error, Silent};
use hookbook_local::Dynamo;
use hookbook_store::{PinnedRules, Premise, ReceiptKey, ReceiptState, Turn};
use jiff::Timestamp;
use serde_json::json;

use crate::support::{
    App, Dev, Fault, Mood, Process, Revenue, Rig, T0, at_call, batch, canceled, paid, stripe,
    stripe_charge, stripe_subscription, wait_until,
};

/// Makes books with a wrong record, an unreadable record, a wrong total and a stray lookup.
pub(crate) async fn corrupted_rig(more_config: &str) -> Rig {
    let rig = Rig::new(more_config).await;
    rig.play(
        "payments",
        &[
            paid(1, "sub_ada", T0),
            canceled(2, T0 + 1),
            paid(3, "sub_b", T0),
        ],
    )
    .await;
    let pk = "F#subscription#sub_ada";
    let items = rig.items().await;
    let item = items.iter().find(|item| item["pk"] == S(pk.into()));
    let stored = item.unwrap()["doc"].as_s().unwrap();
    let revived = stored.replace("canceled", "active");
    rig.corrupt(pk, "payments", "doc", S(revived)).await;

    let garbage = S("garbage".into());
    rig.corrupt("F#payment#in_3", "payments", "doc", garbage)
        .await;

    let day = "2026-01-01#payments#usd";
    rig.corrupt("T#0", day, "gross", N("5".into())).await;

    let target = "payments#subscription#sub_b";
    rig.corrupt("P#reference#stray", target, "v", N("1".into()))
        .await;
    rig
}

#[tokio::test]
async fn corruption_is_found_and_mended_under_live_traffic_and_the_app_is_told() {
    let app = App::start(|| Mood::Takes).await;
    let rig = corrupted_rig(&app.config("app")).await;
    let _functions = rig.embedded.drain_queues(&rig.engine).unwrap();

    let sent = Cell::new(0);
    let is_done = Cell::new(false);
    let traffic = async {
        while !is_done.get() {
            let n = sent.get() + 1;
            sent.set(n);
            let event = paid(100 + n, "sub_busy", T0 + 86_400 + n);
            rig.deliver("payments", [&event]).await;
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    };
    let operator = async {
        for mode in [Mode::Compare, Mode::Mend] {
            tokio::time::sleep(Duration::from_millis(500)).await;
            let found = rebuild(&rig.engine, None, mode, Workers::Running, &Silent)
                .await
                .unwrap();
            let mut found: Vec<_> = found
                .differences
                .iter()
                .map(|difference| format!("{} {}", difference.kind, difference.id))
                .collect();
            found.sort();
            assert_eq!(
                found,
                [
                    "payment in_3",
                    "pointer reference stray",
                    "subscription sub_ada",
                    "total 2026-01-01 usd"
                ]
            );
        }
        is_done.set(true);
    };
    tokio::join!(traffic, operator);

    rig.wait_until_applied().await;
    let payments = sent.get() + 2;
    assert_eq!(
        rig.revenue().await,
        Revenue::net(900 * payments).with_payments(payments)
    );
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
    let subscription = rig.json("/api/subscriptions/sub_ada").await;
    rig.deliver_notices().await;
    assert_eq!(subscription["status"], "canceled");
    assert_eq!(
        subscription["version"],
        app.latest("subscription.changed")["sub_ada"]["version"]
    );
}

#[tokio::test]
async fn a_rebuild_that_is_killed_after_any_write_is_finished_by_the_next() {
    for step in 0.. {
        let rig = corrupted_rig("").await;
        let (doomed, died) =
            rig.faulty_with_signal(at_call(step, Fault::HangAfter, |call| call.is_write()));

        let endpoint = "payments".into();
        tokio::select! {
            finished = rebuild(&doomed, Some(&endpoint), Mode::Mend, Workers::Stopped, &Silent) => {
                // There is no write left to die after.
                assert!(finished.is_ok());
                assert!(step >= 4, "each of the four corruptions takes a write");
                return;
            }
            () = died.reached() => {}
        }
        rig.play("payments", &[paid(4, "sub_c", T0)]).await;
        rig.advance(30);
        rig.apply_waiting().await;
        let is_flagged = !rig.problems().await.is_empty();
        let mended = rig.rebuild(Mode::Mend).await;
        assert!(is_flagged || mended.count == 0, "write {step}");
        assert_eq!(rig.problems().await, [""; 0], "write {step}");
        assert_eq!(
            rig.revenue().await,
            Revenue::net(2700).with_payments(3),
            "write {step}"
        );
        assert_eq!(rig.rebuild(Mode::Compare).await.count, 0, "write {step}");
    }
}

#[tokio::test]
async fn settings_that_change_the_books_are_pinned_until_a_rebuild_adopts_them() {
    let rig = Rig::new("").await;
    let charge = |n| {
        let object = json!({"id": format!("ch_{n}"), "amount": 500, "currency": "usd"});
        stripe(&format!("evt_c{n}"), "charge.succeeded", T0, object)
    };
    rig.play(
        "stripe",
        &[stripe_subscription("evt_1", T0, "past_due"), charge(1)],
    )
    .await;
    rig.configure("revenue = \"charges\"\nentitled_statuses = [\"active\"]");
    rig.play("stripe", &[charge(2)]).await;
    let is_entitled = async || rig.json("/api/subscriptions/sub_ada").await["entitled"] == true;
    let found = rig.rebuild(Mode::Compare).await.differences;
    assert!(found.iter().any(|difference| difference.kind == "settings"));
    assert!(is_entitled().await);
    assert_eq!(rig.revenue().await, Revenue::NONE);

    rig.rebuild(Mode::Mend).await;
    rig.play("stripe", &[charge(3)]).await;
    assert!(!is_entitled().await);
    assert_eq!(rig.revenue().await, Revenue::net(1500).with_payments(3));
}

#[tokio::test]
async fn a_void_event_leaves_the_books_stays_out_and_can_be_put_back() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play(
        "payments",
        &[paid(1, "sub_ada", T0), paid(2, "sub_forged", T0)],
    )
    .await;
    let voiding = Voiding {
        keys: &[ReceiptKey::new("payments".into(), "evt_2".into())],
        operator: "operator",
        reason: "a leaked secret",
    };
    void(&rig.engine, voiding, Workers::Stopped, &Silent)
        .await
        .unwrap();
    rig.play("payments", &[paid(2, "sub_forged", T0)]).await;
    rig.deliver_notices().await;

    let receipt = rig.receipt("payments", "evt_2").await;
    let reason = receipt.reason.clone().unwrap();
    assert!(reason.starts_with("voided by operator at "), "{reason}");
    assert!(reason.ends_with(": a leaked secret"), "{reason}");
    assert_eq!(receipt.state, ReceiptState::Void);
    assert_eq!(rig.revenue().await, Revenue::net(900).with_payments(1));
    assert_eq!(rig.get("/api/subscriptions/sub_forged").await.status, 404);
    let subscription = &app.latest("subscription.changed")["sub_forged"];
    let payment = &app.latest("ledger.changed")["paymentin_2"];
    assert_eq!(subscription["entitled"], false);
    assert_eq!(subscription["removed"], true);
    assert_eq!(payment["entries"], json!([]));

    retry(&rig.engine, receipt).await.unwrap();
    rig.deliver_notices().await;
    assert_eq!(rig.revenue().await, Revenue::net(1800).with_payments(2));
    assert_eq!(
        rig.receipt("payments", "evt_2").await.earlier_voids,
        [reason]
    );
    assert_eq!(
        app.latest("subscription.changed")["sub_forged"]["entitled"],
        true
    );
}

#[tokio::test]
async fn books_in_a_later_releases_format_are_left_alone() {
    let rig = Rig::new("").await;
    let engine = &rig.engine;
    rig.play(
        "payments",
        &[paid(1, "sub_ada", T0), paid(2, "sub_ada", T0)],
    )
    .await;
    let later = PinnedRules {
        edition: EDITION,
        rules: Rules::new("later".into()),
        since: engine.now(),
    };
    let fence = rig.take_turn("payments", Turn::finished()).await;
    let adoption = Some(Premise::Rules(&later));
    let table = &engine.table;
    let taken = table.take_turn(&fence, &Turn::finished(), adoption).await;
    assert!(taken.unwrap().is_some());
    let is_unknown_format = |error: Error| error.to_string().contains("format `later`");

    rig.deliver("payments", [&paid(3, "sub_ada", T0)]).await;
    let waiting = rig.waiting_receipts().await;
    assert_eq!(Rig::work(engine, batch(&waiting, 1)).await, ["0"]);
    assert_eq!(
        rig.receipt("payments", "evt_3").await.state,
        ReceiptState::Received
    );

    let customers = ["sub_ada".into()];
    let erased = erase(
        engine,
        None,
        Subjects::customers(&customers),
        Workers::Stopped,
        &Silent,
    )
    .await;
    assert!(erased.is_err_and(is_unknown_format));
    assert!(rig.receipt("payments", "evt_1").await.has_body());

    let voiding = Voiding {
        keys: &[ReceiptKey::new("payments".into(), "evt_3".into())],
        operator: "operator",
        reason: "a test",
    };
    let voided = void(engine, voiding, Workers::Stopped, &Silent).await;
    assert!(voided.is_err_and(is_unknown_format));
    assert_eq!(rig.revenue().await, Revenue::net(1800).with_payments(2));
}

#[tokio::test]
async fn an_event_whose_body_is_damaged_can_be_voided() {
    let mut dev = Dev::running().await;
    dev.pay_and_settle(&paid(1, "sub_ada", T0)).await;
    let body = HashMap::from([("z".into(), B(Blob::new("not compressed")))]);
    let update = dev
        .dynamodb()
        .update_item()
        .table_name(Dynamo::TABLE)
        .key("pk", S("R#payments#evt_1".into()))
        .key("sk", S("-".into()))
        .update_expression("SET b = :body")
        .expression_attribute_values(":body", M(body));
    update.send().await.unwrap();
    assert_eq!(dev.run("events show payments evt_1").await.code, 2);

    // With no worker running, there is none to wait for.
    dev.kill();
    let voided = dev.run("events void payments evt_1 --reason damaged").await;
    assert_eq!(voided.code, 0, "{}", voided.stderr);
    assert_eq!(dev.json("revenue").await["totals"], json!([]));
}

#[tokio::test]
async fn totals_are_mended_a_hundred_days_at_a_time() {
    const DAYS: i64 = 150;
    let rig = Rig::new("").await;
    let stray = |day| Change::Total {
        day: utc_day(Timestamp::constant(day * 86_400, 0)),
        currency: "usd".into(),
        before: Figures::default(),
        after: Figures {
            gross: 1,
            ..Figures::default()
        },
    };
    let strays: Vec<_> = (0..DAYS).map(stray).collect();
    let fence = rig.take_turn("payments", Turn::finished()).await;
    let table = &rig.engine.table;
    assert!(table.correct(&strays, &[], None, &fence).await.unwrap());

    let (counting, transactions) =
        rig.counting(|call| call.operation == "TransactWriteItems" && call.body.contains("T#"));
    let mended = rebuild(&counting, None, Mode::Mend, Workers::Stopped, &Silent).await;
    assert_eq!(mended.unwrap().count, strays.len());
    assert_eq!(transactions.load(SeqCst), 2);
    assert_eq!(rig.revenue().await, Revenue::NONE);
}

#[tokio::test]
async fn a_dry_run_writes_nothing_and_takes_no_waiting_event_for_a_difference() {
    let rig = corrupted_rig("").await;
    rig.deliver("payments", [&paid(4, "sub_c", T0)]).await;
    let (doomed, died) = rig.faulty_with_signal(at_call(1, Fault::HangAfter, |call| {
        call.is_write() && call.body.contains("F#")
    }));
    let half_applied = batch(&rig.waiting_receipts().await, 1);
    Rig::work_or_die(&doomed, half_applied, &died).await;
    rig.deliver("payments", [&paid(5, "sub_d", T0)]).await;

    let reader = rig.faulty(at_call(0, Fault::Panic, |call| call.is_write()));
    let found = rebuild(&reader, None, Mode::Compare, Workers::Stopped, &Silent).await;
    assert_eq!(found.unwrap().count, 4);
}

#[tokio::test]
async fn a_record_that_grew_over_more_days_than_a_transaction_holds_is_mended() {
    let rig = Rig::new("").await;
    let events = [("evt_1", 0..60), ("evt_2", 60..120), ("evt_3", 120..180)]
        .map(|(id, refunds)| stripe_charge(id, "charge.refunded", refunds));
    rig.play("stripe", &events).await;
    assert_eq!(rig.revenue().await, Revenue::net(-180));

    rig.void("stripe", &["evt_1", "evt_2", "evt_3"]).await;
    assert_eq!(rig.revenue().await, Revenue::NONE);
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
}

#[tokio::test]
async fn void_takes_the_filters_of_list_and_counts_and_asks_first() {
    let mut dev = Dev::running().await;
    dev.pay_and_settle(&canceled(0, T0)).await;
    for n in 1..=60 {
        dev.pay_and_settle(&paid(n, "sub_forged", T0)).await;
    }
    dev.kill();

    let line = "events void --endpoint payments --type invoice.paid --since 1h --reason leak";
    let unasked = dev.run(line).await;
    assert_eq!(unasked.code, 2);
    assert!(
        unasked.stderr.contains("take 60 events out"),
        "{}",
        unasked.stderr
    );
    assert_eq!(dev.json("events list --state void").await, json!([]));
    assert_eq!(dev.run("events void --reason all --yes").await.code, 2);

    assert_eq!(dev.json(&format!("{line} --yes")).await["voided"], 60);
    assert_eq!(dev.json("revenue").await["totals"], json!([]));
    let spared = dev.json("events list --state processed").await;
    assert_eq!(spared[0]["id"], "evt_0");

    dev.run("events retry payments evt_1").await;
    let shown = dev.json("events show payments evt_1").await;
    assert_eq!(shown["state"], "processed");
    let earlier = shown["earlierVoids"][0].as_str().unwrap();
    assert!(earlier.starts_with("voided by tester at "), "{earlier}");
}

#[tokio::test]
async fn a_void_that_was_killed_is_finished_by_a_second_run_although_nothing_matches_any_more() {
    let mut dev = Dev::running().await;
    dev.pay_and_settle(&paid(1, "sub_forged", T0)).await;
    let line = "events void --state processed --reason leak --yes";
    let arguments: Vec<_> = line.split(' ').collect();
    let voiding = Process::start(dev.command(&arguments).stderr(Stdio::null()));
    wait_until("the event is marked", async || {
        dev.get("/api/events/payments/evt_1").await.json()["state"] == "void"
    })
    .await;
    drop(voiding);
    dev.kill();

    assert_eq!(dev.run(line).await.code, 0);
    assert_eq!(dev.json("revenue").await["totals"], json!([]));
    assert_eq!(dev.run(line).await.code, 1);
}

#[tokio::test]
async fn retrying_every_failed_event_leaves_one_that_is_voided_meanwhile() {
    let rig = Rig::new("").await;
    rig.play(
        "payments",
        &[json!({"id": "evt_bad", "type": "invoice.paid"})],
    )
    .await;
    let (engine, signal) = rig.suspendable(at_call(0, Fault::Suspend, |call| {
        call.body.contains("evt_bad")
    }));
    let voiding = async {
        rig.void("payments", &["evt_bad"]).await;
    };
    let (retried, was_suspended) = signal.interrupt(retry_failed(&engine, None), voiding).await;
    assert!(was_suspended && retried.unwrap().is_empty());
    assert_eq!(
        rig.receipt("payments", "evt_bad").await.state,
        ReceiptState::Void
    );
}
