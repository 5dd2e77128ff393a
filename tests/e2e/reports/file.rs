//! The report file follows the table, and can be lost at any time.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue::S;
use hookbook_engine::events::retry_with_id;
use hookbook_engine::rebuild::Mode;
use hookbook_engine::schedule;
use hookbook_reports::Freshness;
use hookbook_store::ReceiptKey;
use serde_json::{Value, json};

use super::{PLANS, dev_with, invoiced, joined, story_of};
use crate::support::{DAY, Fault, Process, Reports, Rig, T0, paid, wait_until};

const NET: &str = "SELECT sum(amount) FROM ledger";

async fn rig_with_stories(more_config: &str) -> (Rig, Reports) {
    let rig = Rig::new(more_config).await;
    rig.play("stripe", &[story_of("ada"), story_of("bob")].concat())
        .await;
    let reports = Reports::new();
    assert_eq!(reports.rows(&rig.engine, NET).await, json!([[1440]]));
    (rig, reports)
}

async fn freshness(rig: &Rig, reports: &Reports) -> Freshness {
    let answer = reports.try_to_ask(&rig.engine, |_| Ok(())).await;
    answer.unwrap().freshness
}

/// Lets so much time pass that no earlier arrival is listed any more.
async fn let_arrivals_settle(rig: &Rig, reports: &Reports) {
    for n in 100..103 {
        rig.advance(3600);
        rig.play(
            "payments",
            &[json!({"id": format!("evt_{n}"), "type": "other"})],
        )
        .await;
        freshness(rig, reports).await;
    }
}

#[tokio::test]
async fn it_follows_late_void_and_retried_events_and_erasures_with_no_scan_and_no_write() {
    let (rig, reports) = rig_with_stories("").await;
    rig.deliver("stripe", [&invoiced("bob", 2, T0)]).await;
    let_arrivals_settle(&rig, &reports).await;
    let (engine, forbidden) = rig.counting(|call| call.is_write() || call.operation == "Scan");
    let net = async || {
        let net = reports.rows(&engine, NET).await;
        reports.assert_equals_a_new_one(&rig.engine).await;
        net
    };

    rig.play("stripe", &[invoiced("ada", 2, T0 - 400 * DAY)])
        .await;
    assert_eq!(net().await, json!([[3600]]));
    rig.void("stripe", &["evt_in_ada1"]).await;
    assert_eq!(net().await, json!([[2520]]));
    let key = ReceiptKey::new("stripe".into(), "evt_in_ada1".into());
    retry_with_id(&rig.engine, &key).await.unwrap();
    assert_eq!(net().await, json!([[3600]]));

    assert!(reports.has_trace_of("ada@example.com"));
    rig.erase("cus_ada").await;
    assert_eq!(net().await, json!([[3600]]));
    for erased in ["ada@example.com", "Dr ada", "user:ada", "ADA-0001"] {
        assert!(!reports.has_trace_of(erased), "{erased}");
    }
    assert!(reports.has_trace_of("bob@example.com"));
    assert_eq!(forbidden.load(SeqCst), 0);
}

#[tokio::test]
async fn an_update_reads_only_the_receipts_that_changed() {
    let (rig, reports) = rig_with_stories("").await;
    let_arrivals_settle(&rig, &reports).await;
    rig.play("stripe", &[invoiced("ada", 2, T0)]).await;

    let (engine, old_ones) = rig.counting(|call| call.body.contains("evt_in_ada1"));
    assert_eq!(reports.rows(&engine, NET).await, json!([[2520]]));
    assert_eq!(old_ones.load(SeqCst), 0);
    let (engine, from_the_start) =
        rig.counting(|call| call.body.contains("processed#") && call.body.contains(r#"{"N":"0"}"#));
    freshness(&rig, &reports).await;
    reports.rows(&engine, NET).await;
    assert_eq!(from_the_start.load(SeqCst), 0);
}

#[tokio::test]
async fn an_event_that_the_index_shows_only_after_a_later_one_is_not_missed() {
    let (rig, reports) = rig_with_stories("").await;
    rig.advance(3600);
    rig.play("stripe", &[invoiced("ada", 2, T0)]).await;
    rig.play("stripe", &[invoiced("ada", 3, T0)]).await;
    let put_on_list = async |list: &str| {
        rig.corrupt("R#stripe#evt_in_ada2", "-", "l", S(list.into()))
            .await;
    };
    put_on_list("lagging").await;
    for _ in 0..3 {
        assert_eq!(reports.rows(&rig.engine, NET).await, json!([[2520]]));
        rig.advance(60);
    }
    put_on_list("processed#stripe#0").await;
    rig.advance(3600);
    assert_eq!(reports.rows(&rig.engine, NET).await, json!([[3600]]));
}

#[tokio::test]
async fn an_address_goes_with_its_body_and_a_price_stays() {
    let (rig, reports) = rig_with_stories("retain_bodies_days = 30\n").await;
    rig.advance(20 * DAY);
    rig.play("stripe", &[joined("bob", "robert@example.com", T0 + 9)])
        .await;
    rig.advance(20 * DAY);
    schedule::tick(&rig.engine, Duration::from_secs(60))
        .await
        .unwrap();

    assert_eq!(
        reports
            .rows(
                &rig.engine,
                "SELECT reference, email, mrr FROM subscriptions ORDER BY 1"
            )
            .await,
        json!([["ada", null, 900], ["bob", "robert@example.com", 900]])
    );
    reports.assert_equals_a_new_one(&rig.engine).await;
    assert!(!rig.everything().await.contains("ada@example.com"));
}

#[tokio::test]
async fn edited_plans_need_no_scan_and_new_rules_make_it_anew() {
    let (rig, reports) = rig_with_stories("").await;
    rig.configure(PLANS);
    let (engine, scans) = rig.counting(|call| call.operation == "Scan");
    let by_plan = "SELECT plan, sum(amount) FROM ledger GROUP BY 1";
    assert_eq!(
        reports.rows(&engine, by_plan).await,
        json!([["basic", 1440]])
    );
    assert_eq!(scans.load(SeqCst), 0);

    rig.configure("revenue = \"charges\"");
    assert_eq!(reports.rows(&engine, NET).await, json!([[1440]]));
    rig.rebuild(Mode::Mend).await;
    assert_eq!(reports.rows(&engine, NET).await, json!([[-720]]));
}

#[tokio::test]
async fn a_table_that_has_been_restored_to_an_earlier_state_makes_it_anew() {
    let (rig, reports) = rig_with_stories("").await;
    let restored = Rig::new("").await;
    for item in rig.items().await {
        restored.put_item(item).await;
    }
    rig.play("stripe", &[invoiced("ada", 2, T0)]).await;
    assert_eq!(reports.rows(&rig.engine, NET).await, json!([[2520]]));
    assert_eq!(reports.rows(&restored.engine, NET).await, json!([[1440]]));
}

#[tokio::test]
async fn a_file_that_is_damaged_or_of_another_release_is_made_anew() {
    let (rig, reports) = rig_with_stories("").await;
    let harms: [fn(&mut Vec<u8>); 5] = [
        |bytes| bytes.clear(),
        |bytes| bytes[..64].fill(b'x'),
        |bytes| bytes.truncate(bytes.len() / 2),
        // This spares the pages that an update with nothing to do reads.
        |bytes| bytes[8 * 4096..20 * 4096].fill(0xee),
        |bytes| {
            let maker = bytes.windows(9).position(|text| text == br#""maker":""#);
            bytes[maker.unwrap() + 9] = b'9';
            // An answer from this file would show.
            let kind = bytes.windows(12).rposition(|text| text == b"invoice.paid");
            bytes[kind.unwrap()] = b'X';
        },
    ];
    for harm in harms {
        let mut bytes = fs::read(reports.path()).unwrap();
        harm(&mut bytes);
        fs::write(reports.path(), bytes).unwrap();
        reports.assert_equals_a_new_one(&rig.engine).await;
    }
}

#[tokio::test]
async fn an_update_that_fails_at_any_call_leaves_the_file_as_it_was() {
    let (rig, reports) = rig_with_stories("").await;
    rig.play("stripe", &[invoiced("ada", 2, T0)]).await;
    rig.erase("cus_bob").await;
    let mut failures = 0;
    for answered in (0..).step_by(3) {
        let calls = AtomicUsize::new(0);
        let engine = rig.faulty(move |_| match calls.fetch_add(1, SeqCst) < answered {
            true => Fault::None,
            false => Fault::FailBefore,
        });
        if reports.try_to_ask(&engine, |_| Ok(())).await.is_ok() {
            break;
        }
        failures += 1;
    }
    assert!(failures > 10);
    reports.assert_equals_a_new_one(&rig.engine).await;
}

#[tokio::test]
async fn an_answer_counts_what_waits_and_has_failed_and_names_what_is_damaged() {
    let (rig, _) = rig_with_stories("").await;
    rig.play(
        "payments",
        &[json!({"id": "evt_bad", "type": "invoice.paid"})],
    )
    .await;
    rig.deliver("payments", [&paid(1, "a", T0), &paid(2, "b", T0)])
        .await;
    rig.corrupt("R#stripe#evt_in_bob1", "-", "b", S("garbage".into()))
        .await;

    let reports = Reports::new();
    let found = freshness(&rig, &reports).await;
    assert_eq!([found.waiting, found.failed], [2, 1]);
    assert_eq!(
        found.damaged,
        ["event stripe evt_in_bob1 is damaged: its body is not one"]
    );

    rig.apply_waiting().await;
    rig.void("stripe", &["evt_in_bob1"]).await;
    let found = freshness(&rig, &reports).await;
    assert_eq!(
        [found.waiting, found.failed, found.damaged.len()],
        [0, 1, 0]
    );
}

#[tokio::test]
async fn commands_that_are_killed_or_run_at_once_agree_and_only_the_owner_can_read_the_file() {
    let invoices = Vec::from_iter((0..60).map(|n| invoiced("ada", n, T0 + n)));
    let dev = dev_with("", &invoices).await;
    let folder = dev.home.path().join(".hookbook/reports");
    for delay in [0, 30, 80, 200] {
        let _may_be_absent = fs::remove_dir_all(&folder);
        let mut command = dev.command(&["revenue"]);
        let killed = Process::start(command.stdout(Stdio::null()).stderr(Stdio::null()));
        wait_until("the file is there", async || {
            folder.join("reports.db").exists()
        })
        .await;
        tokio::time::sleep(Duration::from_millis(delay)).await;
        drop(killed);

        let gross = async || -> Value { dev.json("revenue").await["totals"][0]["gross"].take() };
        let (first, second, third) = tokio::join!(gross(), gross(), gross());
        assert_eq!([first, second, third], [64_800; 3]);
    }
    for path in [folder.join("reports.db"), folder] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[tokio::test]
async fn a_command_with_nowhere_to_keep_the_file_still_answers() {
    let dev = dev_with("", &story_of("ada")).await;
    fs::remove_dir_all(dev.home.path().join(".hookbook/reports")).unwrap();
    dev.write(".hookbook/reports", "in the way");
    let ran = dev.run("revenue").await;
    assert_eq!(ran.code, 0);
    assert!(ran.stdout.contains("7.20"), "{}", ran.stdout);
    assert!(
        ran.stderr.contains("for this command alone"),
        "{}",
        ran.stderr
    );
}

#[tokio::test]
async fn a_reader_who_leaves_early_is_no_fault() {
    let dev = dev_with("", &story_of("ada")).await;
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = dev.command(&["export", "ledger"]);
    command.stdout(writer.try_clone().unwrap()).stderr(writer);
    assert_eq!(command.status().unwrap().code(), Some(0));
}
