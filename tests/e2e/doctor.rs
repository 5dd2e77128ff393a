//! What `doctor` proves, and what it leaves as it was. `deployed/` has its checks of a stack.

use std::sync::atomic::Ordering::SeqCst;

use hookbook_engine::health::Probe;
use hookbook_store::{Receipt, ReceiptState};
use serde_json::Value;

use crate::support::{Dev, Fault, ProviderApi, Rig, array, batch};

/// Has the receiver record a probe for the endpoint `stripe`, and returns its id.
pub(crate) async fn record_probe(rig: &Rig) -> String {
    let settings = rig.engine.settings().await.unwrap();
    let endpoint = &settings.config.endpoints["stripe"];
    let probe = Probe::new(&settings, endpoint, "", rig.engine.now()).unwrap();
    assert_eq!(rig.post(&probe.request).await.status, 200);
    probe.event.id.as_str().into()
}

fn check<'a>(checks: &'a Value, name: &str) -> &'a Value {
    let found = array(checks).iter().find(|check| check["check"] == name);
    found.unwrap()
}

#[tokio::test]
async fn a_probe_makes_a_transaction_of_every_kind_of_write_and_leaves_only_its_receipt() {
    let rig = Rig::new("").await;
    let id = record_probe(&rig).await;
    let (worker, rehearsals) = rig.counting(|call| {
        let kinds = ["\"Put\"", "\"Update\"", "\"Delete\"", "\"ConditionCheck\""];
        kinds.iter().all(|kind| call.body.contains(kind))
    });
    Rig::work(&worker, batch(&rig.waiting_receipts().await, 1)).await;

    assert_eq!(rehearsals.load(SeqCst), 1);
    let Receipt { state, reason, .. } = rig.receipt("stripe", &id).await;
    assert_eq!((state, reason), (ReceiptState::Processed, None));
    let items = rig.everything().await;
    assert!(!items.contains("rehearsal"), "{items}");
}

#[tokio::test]
async fn a_probe_whose_transaction_is_denied_says_so_and_does_not_wait() {
    let rig = Rig::new("").await;
    let id = record_probe(&rig).await;
    let worker = rig.faulty(|call| match call.body.contains("rehearsal") {
        true => Fault::FailBefore,
        false => Fault::None,
    });
    Rig::work(&worker, batch(&rig.waiting_receipts().await, 1)).await;

    let receipt = rig.receipt("stripe", &id).await;
    assert_eq!(receipt.state, ReceiptState::Processed);
    assert!(receipt.reason.unwrap().contains("AWS call failed"));
}

#[tokio::test]
async fn it_names_the_events_that_the_provider_does_not_send() {
    let provider = ProviderApi::with_webhook_for("invoice.paid").await;
    let dev = provider.dev(&[]).await;

    let doctor = dev.run_json("doctor").await;
    let fault = check(&doctor.output, "enabled events: stripe")["fault"].to_string();
    assert_eq!(doctor.code, 1);
    assert!(fault.contains("customer.subscription.deleted"), "{fault}");
    assert!(!fault.contains("invoice.paid"), "{fault}");
}

#[tokio::test]
async fn it_lists_what_it_could_not_check() {
    let dev = Dev::running().await;
    let doctor = dev.run("doctor").await;
    assert_eq!(doctor.code, 0, "{}", doctor.stdout);
    assert!(
        doctor
            .stdout
            .contains("not checked: enabled events: stripe: "),
        "{}",
        doctor.stdout
    );

    let checks = dev.json("doctor").await;
    assert!(check(&checks, "enabled events: stripe")["unchecked"].is_string());
    assert!(check(&checks, "versions")["unchecked"].is_null());
}
