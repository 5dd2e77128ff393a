//! An export gives each item once, and what it writes is harmless.

use hookbook_engine::events::{self, Filter};
use hookbook_engine::query::Selection;
use hookbook_engine::{Engine, export};
use hookbook_reports::Snapshot;
use hookbook_store::ReceiptState;
use hookbook_verify::well_formed;
use serde_json::{Value, json};

use crate::support::{Dev, Fault, Reports, Rig, T0, at_call, paid};

/// Returns the id in each line of `export events`.
pub(crate) async fn exported_ids(engine: &Engine) -> hookbook_engine::Result<Vec<String>> {
    let mut out = Vec::new();
    let left = export::events(engine, &Selection::default(), &mut out).await?;
    assert!(left.is_empty(), "{left:?}");
    let id_in = |line| {
        let event: Value = serde_json::from_str(&well_formed(line)).unwrap();
        event["id"].as_str().unwrap().to_owned()
    };
    Ok(str::from_utf8(&out).unwrap().lines().map(id_in).collect())
}

/// Returns what `export ledger` writes.
pub(crate) async fn exported_ledger(engine: &Engine) -> hookbook_reports::Result<String> {
    let write = |file: &Snapshot| {
        let mut out = Vec::new();
        file.write_ledger(&Selection::default().into(), &mut out)?;
        Ok(out)
    };
    let answer = Reports::new().try_to_ask(engine, write).await?;
    assert_eq!(answer.freshness.damaged, [""; 0]);
    Ok(String::from_utf8(answer.value).unwrap())
}

#[tokio::test]
async fn each_event_is_exported_once_and_in_order_while_the_worker_drains_a_backlog() {
    for step in [0, 1, 20] {
        let rig = Rig::new("").await;
        let mut ids = Vec::new();
        for n in 0..40 {
            rig.deliver("payments", [&json!({"id": n.to_string()})])
                .await;
            ids.push(n.to_string());
        }
        let (engine, signal) = rig.suspendable(at_call(step, Fault::Suspend, |_| true));
        let (exported, was_suspended) = signal
            .interrupt(exported_ids(&engine), rig.apply_waiting())
            .await;
        assert!(was_suspended);
        assert_eq!(exported.unwrap(), ids, "call {step}");
    }
}

#[tokio::test]
async fn an_endpoint_that_left_the_settings_before_it_had_books_is_listed_exported_and_erased() {
    for attempts in [0, 10] {
        let rig = Rig::new("[endpoints.gone]\nscheme = \"timestamped\"\nformat = \"plain\"").await;
        rig.deliver("gone", [&paid(1, "sub_ada", T0)]).await;
        rig.configure("");
        for _ in 0..attempts {
            rig.apply_waiting().await;
        }
        let has_failed = rig.receipt("gone", "evt_1").await.state == ReceiptState::Failed;
        assert_eq!(has_failed, attempts > 0);

        for endpoint in [None, Some("gone".into())] {
            let filter = Filter {
                endpoint,
                ..Filter::default()
            };
            let page = events::list(&rig.engine, &filter, 50).await.unwrap();
            assert_eq!(page.events.len(), 1);
        }
        assert_eq!(exported_ids(&rig.engine).await.unwrap(), ["evt_1"]);
        assert_eq!(rig.erase("cus_ada").await.receipts, 1);
    }
}

#[tokio::test]
async fn no_command_writes_a_senders_control_characters() {
    let dev = Dev::running().await;
    let mut event = paid(1, "sub_\u{1b}[2J\u{9b}2J\u{202e}", T0);
    event["data"]["invoice"] = "in_\u{1b}[2J\u{7}\u{9b}".into();
    assert_eq!(dev.pay_and_settle(&event).await["state"], "processed");

    for line in [
        "export ledger",
        "export events",
        "customer cus_ada",
        "subscriptions",
        "subscriptions --csv",
        "events show payments evt_1",
        "events show payments evt_1 --json",
    ] {
        let output = dev.run(line).await.stdout;
        assert!(output.contains("2J"), "{line}: {output}");
        let is_harmful = ['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}'];
        assert!(!output.contains(is_harmful), "{line}: {output:?}");
    }
    let exported: Value = serde_json::from_str(&dev.run("export events").await.stdout).unwrap();
    assert_eq!(exported["payload"], event);
}
