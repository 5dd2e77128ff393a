//! Every answer that the receiver gives, and what has been stored by the time of a 2xx.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hookbook_engine::LogEvent;
use hookbook_engine::events::retry;
use hookbook_engine::schedule::{self, Scope};
use hookbook_functions::logs::log_line;
use hookbook_functions::receiver::{self, Answer};
use hookbook_store::ReceiptState;
use hookbook_verify::{MAX_BODY_BYTES, Signed};
use serde_json::json;

use crate::support::{Fault, Revenue, Rig, SECRET, T0, paid, percent_encoded, wait_until};

async fn first_payment(rig: &Rig) -> Signed {
    rig.signed("payments", paid(1, "sub_ada", T0).to_string())
        .await
}

#[tokio::test]
async fn each_refusal_has_its_status_and_type_and_records_nothing() {
    let rig = Rig::new(
        "[endpoints.cards]\nscheme = \"gocardless\"\n[endpoints.bare]\nscheme = \"github\"",
    )
    .await;
    rig.parameters()
        .retain(|name, _| !name.starts_with("signing/bare"));
    let good = first_payment(&rig).await;
    let with_header = |value: &[u8]| {
        let mut signed = good.clone();
        signed
            .headers
            .insert("payment-signature", value.try_into().unwrap());
        signed
    };
    let with_url = |url: &str| Signed {
        url: url.into(),
        ..good.clone()
    };
    let payment = async |body: &[u8]| rig.signed("payments", body).await;

    let too_large = Signed {
        body: vec![b' '; MAX_BODY_BYTES + 1],
        ..good.clone()
    };
    let signature = format!(",v1={}", "0".repeat(64));
    let too_many_signatures = format!("t=1{}", signature.repeat(17));
    let long_id = json!({"id": "x".repeat(256)}).to_string();
    let too_deep = "[".repeat(MAX_BODY_BYTES);
    let too_many_events = json!({"events": vec![json!({"id": "EV1"}); 1001]}).to_string();
    let one_without_id = r#"{"events":[{"id":"EV1"},{}]}"#;

    let engine = rig.faulty(|call| {
        let is_note = call.body.contains(r#""pk":{"S":"H"}"#);
        assert!(is_note, "a refused request called {}", call.operation);
        Fault::None
    });
    let assert_refused = async |status: u16, error_type: &str, requests: &[Signed]| {
        for (number, request) in requests.iter().enumerate() {
            // The output of a failed test then ends with the case at fault.
            println!("{error_type}, case {number}");
            let reply = Rig::post_to(&engine, request).await;
            reply.assert_error(status, error_type);
        }
    };
    assert_refused(404, "not_found", &[with_url("/webhooks/nowhere")]).await;
    assert_refused(404, "not_configured", &[with_url("/webhooks/bare")]).await;
    assert_refused(413, "body_too_large", &[too_large]).await;
    assert_refused(401, "missing_signature", &[with_header(b"")]).await;

    let malformed = [
        with_header(b"t=1,v1=\xff\xfe"),
        with_header("t=1,v1=ünï".as_bytes()),
        with_header(too_many_signatures.as_bytes()),
    ];
    assert_refused(401, "malformed_signature", &malformed).await;

    let without_id = [
        payment(b"{}").await,
        payment(br#"{"id":" "}"#).await,
        payment(br#"{"id":{"a":1}}"#).await,
        payment(long_id.as_bytes()).await,
        rig.signed("cards", one_without_id).await,
    ];
    assert_refused(400, "missing_event_id", &without_id).await;

    let invalid = [
        payment(b"{\"id\":\"\xff\"}").await,
        payment(too_deep.as_bytes()).await,
        rig.signed("cards", too_many_events).await,
    ];
    assert_refused(400, "invalid_body", &invalid).await;

    let get = http::Request::get("/webhooks/payments").body([]).unwrap();
    let response = receiver::receive(&engine, &get).await.response;
    assert_eq!(response.status(), 405);
    assert_eq!(response.headers()["allow"], "POST");
}

#[tokio::test]
async fn a_store_that_is_down_or_hangs_gives_503_with_retry_after() {
    let rig = Rig::new("").await;
    for fault in [Fault::FailBefore, Fault::HangBefore] {
        let engine = rig.faulty(move |_| fault);
        let reply = Rig::post_to(&engine, &first_payment(&rig).await).await;
        reply.assert_error(503, "unavailable");
        assert_eq!(reply.headers["retry-after"], "30");
    }
    assert_eq!(rig.get("/api/events/payments/evt_1").await.status, 404);
}

#[tokio::test]
async fn the_provider_waits_for_one_write_and_nothing_else() {
    let rig = Rig::new("").await;
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    let engine = rig.faulty(move |call| {
        seen.lock().unwrap().push(call.operation.to_owned());
        Fault::None
    });
    let request = first_payment(&rig).await.request().unwrap();
    let Answer {
        response,
        afterwards,
    } = receiver::receive(&engine, &request).await;
    assert_eq!(response.status(), 202);
    assert_eq!(calls.lock().unwrap().join(" "), "PutItem");
    afterwards.run(&engine).await;
    assert_eq!(calls.lock().unwrap().join(" "), "PutItem SendMessage");
}

#[tokio::test]
async fn with_sqs_down_the_answer_is_202_and_the_sweeper_has_the_event_applied() {
    let rig = Rig::new("").await;
    let engine = rig.faulty(|call| {
        if call.operation == "SendMessage" {
            Fault::HangBefore
        } else {
            Fault::None
        }
    });
    let reply = Rig::post_to(&engine, &first_payment(&rig).await).await;
    assert_eq!(reply.status, 202);

    struct Swept {
        rescued: usize,
        has_overdue: bool,
    }
    let sweep = async || {
        schedule::sweep(&rig.engine, Scope::Overdue).await.unwrap();
        let last = rig
            .log_events()
            .into_iter()
            .rev()
            .find_map(|event| match event {
                LogEvent::Sweep {
                    rescued,
                    oldest_waiting_seconds,
                } => Some(Swept {
                    rescued,
                    has_overdue: oldest_waiting_seconds >= 600,
                }),
                _ => None,
            });
        last.expect("a sweep is logged")
    };
    let early = sweep().await;
    assert_eq!(early.rescued, 0);
    assert!(!early.has_overdue);

    rig.advance(600);
    let late = sweep().await;
    assert_eq!(late.rescued, 1);
    assert!(late.has_overdue);

    let again = sweep().await;
    assert_eq!(again.rescued, 0, "a claim moves the due time");
    assert!(again.has_overdue, "a claim leaves the age as it is");

    let _functions = rig.embedded.drain_queues(&rig.engine).unwrap();
    wait_until("it is applied", async || {
        rig.revenue().await == Revenue::net(900).with_payments(1)
    })
    .await;
}

#[tokio::test]
async fn an_event_reaches_the_queue_although_connecting_to_it_is_slow() {
    let rig = Rig::new("").await;
    let (engine, signal) = rig.suspendable(|call| match call.operation {
        "SendMessage" => Fault::Suspend,
        _ => Fault::None,
    });
    let payment = first_payment(&rig).await;
    let delivery = Rig::post_to(&engine, &payment);
    let connecting = async { tokio::time::sleep(Duration::from_millis(300)).await };
    let (reply, was_slow) = signal.interrupt(delivery, connecting).await;
    assert_eq!(reply.status, 202);
    assert!(was_slow);

    let gave_up = |event: &LogEvent| matches!(event, LogEvent::NotEnqueued { .. });
    assert!(!rig.log_events().iter().any(gave_up));
    let _functions = rig.embedded.drain_queues(&rig.engine).unwrap();
    rig.wait_until_applied().await;
}

#[tokio::test]
async fn replies_come_while_the_worker_is_blocked() {
    let rig = Rig::new("").await;
    let (blocked, hung) = rig.faulty_with_signal(|_| Fault::HangBefore);
    let _functions = rig.embedded.drain_queues(&blocked).unwrap();
    rig.deliver("payments", &[paid(0, "sub_ada", T0)]).await;
    hung.reached().await;
    let events: Vec<_> = (1..20).map(|n| paid(n, "sub_ada", T0)).collect();
    rig.deliver("payments", &events).await;
    assert_eq!(rig.waiting_receipts().await.len(), 20);
    assert_eq!(rig.revenue().await, Revenue::NONE);
}

#[tokio::test]
async fn a_lost_reply_to_our_own_put_is_not_a_duplicate_and_a_waiting_duplicate_is_enqueued_again()
{
    let rig = Rig::new("").await;
    let calls = AtomicUsize::new(0);
    let sends = Arc::new(AtomicUsize::new(0));
    let counted = sends.clone();
    let engine = rig.faulty(move |call| {
        if call.operation == "SendMessage" {
            counted.fetch_add(1, SeqCst);
        }
        if calls.fetch_add(1, SeqCst) == 0 {
            Fault::FailAfter
        } else {
            Fault::None
        }
    });
    let deliver = async || {
        let reply = Rig::post_to(&engine, &first_payment(&rig).await).await;
        assert_eq!(reply.status, 202);
    };
    deliver().await;
    deliver().await;
    // The third copy finds the receipt settled, so it enqueues nothing.
    rig.apply_waiting().await;
    deliver().await;

    let mut duplicates = Vec::new();
    for event in rig.log_events() {
        if let LogEvent::Delivery { duplicate, .. } = event {
            duplicates.push(duplicate);
        }
    }
    assert_eq!(duplicates, [false, true, true]);
    assert_eq!(sends.load(SeqCst), 2);
}

#[tokio::test]
async fn a_copy_that_comes_years_later_changes_nothing() {
    let rig = Rig::new("").await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    let before = rig.items().await;
    rig.advance(5 * 365 * 86_400);
    rig.play("payments", &[paid(1, "sub_other", T0 + 5)]).await;
    assert_eq!(rig.items().await, before);
}

#[tokio::test]
async fn four_mebibytes_of_random_text_come_back_byte_for_byte() {
    let rig = Rig::new("").await;
    let mut random = fastrand::Rng::with_seed(4);
    let text: String = (0..MAX_BODY_BYTES - 22)
        .map(|_| random.alphanumeric())
        .collect();
    let body = format!(r#"{{"id":"big","text":"{text}"}}"#);
    assert_eq!(body.len(), MAX_BODY_BYTES);
    let signed = rig.signed("payments", &body).await;
    assert_eq!(rig.post(&signed).await.status, 202);
    rig.apply_waiting().await;
    let receipt = rig.receipt("payments", "big").await;
    assert_eq!(receipt.state, ReceiptState::Processed);
    let stored = rig.engine.table.body(&receipt).await.unwrap();
    // `assert_eq!` would print eight mebibytes on failure.
    assert!(stored == Some(body.into()));
}

#[tokio::test]
async fn awkward_ids_never_collide_or_leave_their_endpoint() {
    let rig = Rig::new("").await;
    let ids = [
        "a#b",
        "a%23b",
        "a/b",
        "a\0b",
        "a",
        "A",
        "../inbound/a",
        "é",
        "e\u{301}",
        "\u{ffff}",
        "漢字",
        "-",
        &"#".repeat(255),
    ];
    for id in ids {
        let data = json!({"subscription": id, "customer": id, "invoice": id, "amount": 1});
        let event = json!({"id": id, "type": "invoice.paid", "created": T0, "data": data});
        rig.deliver("payments", [&event]).await;
    }
    let _functions = rig.embedded.drain_queues(&rig.engine).unwrap();
    rig.wait_until_applied().await;
    assert_eq!(rig.revenue().await, Revenue::net(13).with_payments(13));
    for id in ids {
        // Lowercase hex digits are as valid as the uppercase ones that other tests send.
        let escaped = percent_encoded(id).to_lowercase();
        let receipt = rig.json(&format!("/api/events/payments/{escaped}")).await;
        assert_eq!(receipt["id"], id);
        let customer = rig.json(&format!("/api/customers/{escaped}")).await;
        assert_eq!(customer["subscriptions"][0]["id"], id);
        let elsewhere = rig.get(&format!("/api/events/inbound/{escaped}")).await;
        assert_eq!(elsewhere.status, 404);
    }
}

#[tokio::test]
async fn an_unsigned_id_that_comes_again_with_other_bytes_is_kept_as_failed_until_retried() {
    let rig = Rig::new("").await;
    for n in [1, 2, 2] {
        let body = paid(n, "sub_ada", T0).to_string();
        let signed = rig.signed_with_id("inbound", "ev_1", body).await;
        assert_eq!(rig.post(&signed).await.status, 202);
    }
    rig.apply_waiting().await;
    let receipts = rig
        .engine
        .table
        .receipts_with_id(&"inbound".into(), &"ev_1".into())
        .await
        .unwrap();
    let [first, reused] = receipts.try_into().unwrap();
    assert_eq!(first.state, ReceiptState::Processed);
    assert_eq!(reused.state, ReceiptState::Failed);
    assert_eq!(
        reused.reason.as_deref(),
        Some("id reused with a different body")
    );
    assert_eq!(rig.revenue().await, Revenue::net(900).with_payments(1));
    retry(&rig.engine, reused).await.unwrap();
    assert_eq!(rig.revenue().await, Revenue::net(1800).with_payments(2));
}

#[tokio::test]
async fn with_dedupe_by_body_a_captured_request_cannot_come_again_under_a_new_id() {
    let rig = Rig::new("[endpoints.code]\nscheme = \"github\"\ndedupe = \"body\"").await;
    for (id, body) in [("first", "{}"), ("replayed", "{}"), ("first", "[]")] {
        let signed = rig.signed_with_id("code", id, body).await;
        assert_eq!(rig.post(&signed).await.status, 200);
    }
    assert_eq!(rig.waiting_receipts().await.len(), 2);
}

#[tokio::test]
async fn logs_are_one_line_each_and_hold_no_body_or_secret() {
    let rig = Rig::new("").await;
    let mut event = paid(1, "sub_ada", T0);
    event["id"] = "evt\n1".into();
    event["data"]["amount"] = "PRIVATE".into();
    rig.play("payments", &[event.clone()]).await;

    let tampered = Signed {
        body: event.to_string().into(),
        ..first_payment(&rig).await
    };
    rig.post(&tampered).await;
    let store_down = rig.faulty(|_| Fault::FailBefore);
    let genuine = rig.signed("payments", event.to_string()).await;
    Rig::post_to(&store_down, &genuine).await;

    let lines: Vec<_> = rig
        .log_events()
        .iter()
        .map(|event| log_line(event, "test", rig.engine.now()))
        .collect();
    let count = |text: &str| lines.iter().filter(|line| line.contains(text)).count();
    let about_the_event = r#""endpoint":"payments","id":"evt\n1""#;
    assert_eq!(count(about_the_event), 2, "a delivery and its outcome");
    assert_eq!(count(r#""log":"refused""#), 2);
    assert_eq!(count("\n"), 0);
    assert_eq!(count("PRIVATE"), 0);
    assert_eq!(count(SECRET), 0);
}
