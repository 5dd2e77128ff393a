//! Every answer of the door, and what lies behind a 2xx.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hookbook::operations::events::requeue;
use hookbook_functions::{LogEvent, receiver, scheduler};
use hookbook_store::{List, ReceiptState};
use hookbook_verify::{MAX_BODY_BYTES, Signed};
use serde_json::json;

use crate::support::{Fault, Rig, SECRET, T0, paid};

async fn first_payment(rig: &Rig) -> Signed {
    rig.signed(
        "payments",
        "",
        paid(1, "sub_ada", T0).to_string().as_bytes(),
    )
    .await
}

#[tokio::test]
async fn each_refusal_has_its_status_and_type_and_records_nothing() {
    let rig = Rig::new(
        "[endpoints.cards]\nscheme = \"gocardless\"\n[endpoints.bare]\nscheme = \"github\"",
    )
    .await;
    rig.parameters
        .values
        .lock()
        .unwrap()
        .retain(|name, _| !name.starts_with("signing/bare"));
    let good = first_payment(&rig).await;
    let with_header = |value: &[u8]| {
        let mut signed = good.clone();
        signed
            .headers
            .insert("payment-signature", value.try_into().unwrap());
        signed
    };
    let many = format!("t=1{}", format!(",v1={}", "0".repeat(64)).repeat(17));
    let batch = json!({"events": vec![json!({"id": "EV1"}); 1001]}).to_string();
    let cases = [
        (
            Signed {
                url: "/webhooks/nowhere".into(),
                ..good.clone()
            },
            404,
            "not_found",
        ),
        (
            Signed {
                url: "/webhooks/bare".into(),
                ..good.clone()
            },
            404,
            "not_configured",
        ),
        (
            Signed {
                body: vec![b' '; MAX_BODY_BYTES + 1],
                ..good.clone()
            },
            413,
            "body_too_large",
        ),
        (with_header(b""), 401, "missing_signature"),
        (with_header(b"t=1,v1=\xff\xfe"), 401, "malformed_signature"),
        (
            with_header("t=1,v1=ünï".as_bytes()),
            401,
            "malformed_signature",
        ),
        (with_header(many.as_bytes()), 401, "malformed_signature"),
        (
            rig.signed("payments", "", b"{}").await,
            400,
            "missing_event_id",
        ),
        (
            rig.signed("payments", "", br#"{"id":" "}"#).await,
            400,
            "missing_event_id",
        ),
        (
            rig.signed("payments", "", br#"{"id":{"a":1}}"#).await,
            400,
            "missing_event_id",
        ),
        (
            rig.signed(
                "payments",
                "",
                json!({"id": "x".repeat(256)}).to_string().as_bytes(),
            )
            .await,
            400,
            "missing_event_id",
        ),
        (
            rig.signed("payments", "", b"{\"id\":\"\xff\"}").await,
            400,
            "invalid_body",
        ),
        (
            rig.signed("payments", "", "[".repeat(MAX_BODY_BYTES).as_bytes())
                .await,
            400,
            "invalid_body",
        ),
        (
            rig.signed("cards", "", batch.as_bytes()).await,
            400,
            "invalid_body",
        ),
        (
            rig.signed("cards", "", br#"{"events":[{"id":"EV1"},{}]}"#)
                .await,
            400,
            "missing_event_id",
        ),
    ];
    let (context, _) = rig.faulty(|call| panic!("a refused request called {}", call.operation));
    for (number, (request, status, error)) in cases.into_iter().enumerate() {
        assert_eq!(
            Rig::post_to(&context, &request).await.error(),
            (status, error.into()),
            "case {number}"
        );
    }
    let (response, _afterwards) = receiver::receive(
        &context,
        &http::Request::get("/webhooks/payments").body([]).unwrap(),
    )
    .await;
    assert_eq!(
        (
            response.status().as_u16(),
            response.headers()["allow"].as_bytes()
        ),
        (405, &b"POST"[..])
    );
}

#[tokio::test]
async fn a_store_that_is_down_or_hangs_gives_503_with_retry_after() {
    let rig = Rig::new("").await;
    for fault in [Fault::FailBefore, Fault::HangBefore] {
        let reply = Rig::post_to(&rig.faulty(move |_| fault).0, &first_payment(&rig).await).await;
        assert_eq!(
            (reply.error(), reply.headers["retry-after"].as_bytes()),
            ((503, "unavailable".into()), &b"30"[..])
        );
    }
    assert_eq!(rig.get("/api/events/payments/evt_1").await.status, 404);
}

#[tokio::test]
async fn the_provider_waits_for_one_write_and_nothing_else() {
    let (rig, calls) = (
        Rig::new("").await,
        Arc::new(std::sync::Mutex::new(Vec::new())),
    );
    let seen = calls.clone();
    let (context, _) = rig.faulty(move |call| {
        seen.lock().unwrap().push(call.operation.to_owned());
        Fault::None
    });
    let (response, afterwards) =
        receiver::receive(&context, &first_payment(&rig).await.request().unwrap()).await;
    assert_eq!(
        (response.status().as_u16(), calls.lock().unwrap().join(" ")),
        (202, "PutItem".into())
    );
    afterwards.run(&context).await;
    assert_eq!(calls.lock().unwrap().join(" "), "PutItem SendMessage");
}

#[tokio::test]
async fn with_sqs_down_the_answer_is_202_and_the_sweeper_has_the_event_applied() {
    let rig = Rig::new("").await;
    let (context, _) = rig.faulty(|call| {
        if call.operation == "SendMessage" {
            Fault::HangBefore
        } else {
            Fault::None
        }
    });
    assert_eq!(
        Rig::post_to(&context, &first_payment(&rig).await)
            .await
            .status,
        202
    );

    let sweep = async || {
        scheduler::sweep(&rig.context, rig.context.now(), rig.context.now())
            .await
            .unwrap();
        rig.reports()
            .into_iter()
            .rev()
            .find_map(|report| match report {
                LogEvent::Sweep {
                    rescued,
                    oldest_waiting_seconds,
                } => Some((rescued, oldest_waiting_seconds >= 600)),
                _ => None,
            })
    };
    assert_eq!(sweep().await, Some((0, false)));
    rig.advance(600);
    assert_eq!(
        [sweep().await, sweep().await],
        [Some((1, true)), Some((0, true))],
        "a claim moves the due time, not the age"
    );
    let _functions = rig.embedded.drain_queues(&rig.context).unwrap();
    crate::support::eventually("it is applied", async || {
        (rig.net().await == (900, 1)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn replies_come_while_the_worker_is_blocked() {
    let rig = Rig::new("").await;
    let (blocked, hung) = rig.faulty(|_| Fault::HangBefore);
    let _functions = rig.embedded.drain_queues(&blocked).unwrap();
    rig.deliver("payments", &[paid(0, "sub_ada", T0)]).await;
    hung.notified().await;
    rig.deliver(
        "payments",
        &(1..20).map(|n| paid(n, "sub_ada", T0)).collect::<Vec<_>>(),
    )
    .await;
    assert_eq!(
        (rig.listed(List::Waiting).await.len(), rig.net().await),
        (20, (0, 0))
    );
}

#[tokio::test]
async fn a_lost_reply_to_our_own_put_is_not_a_duplicate_and_a_waiting_duplicate_is_enqueued_again()
{
    let (rig, puts, sends) = (
        Rig::new("").await,
        AtomicUsize::new(0),
        Arc::new(AtomicUsize::new(0)),
    );
    let counted = sends.clone();
    let (context, _) = rig.faulty(move |call| {
        counted.fetch_add((call.operation == "SendMessage").into(), SeqCst);
        if puts.fetch_add(1, SeqCst) == 0 {
            Fault::FailAfter
        } else {
            Fault::None
        }
    });
    for copy in 0..3 {
        if copy == 2 {
            rig.apply_waiting().await;
        }
        assert_eq!(
            Rig::post_to(&context, &first_payment(&rig).await)
                .await
                .status,
            202
        );
    }
    let duplicates = rig.reports().into_iter().filter_map(|report| {
        if let LogEvent::Delivery { duplicate, .. } = report {
            Some(duplicate)
        } else {
            None
        }
    });
    assert_eq!(
        (duplicates.collect(), sends.load(SeqCst)),
        (vec![false, true, true], 2)
    );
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
    let (rig, mut random) = (Rig::new("").await, fastrand::Rng::with_seed(4));
    let text: String = (0..MAX_BODY_BYTES - 22)
        .map(|_| random.alphanumeric())
        .collect();
    let body = format!(r#"{{"id":"big","text":"{text}"}}"#);
    assert_eq!(
        (
            body.len(),
            rig.post(&rig.signed("payments", "", body.as_bytes()).await)
                .await
                .status
        ),
        (MAX_BODY_BYTES, 202)
    );
    rig.apply_waiting().await;
    let receipt = rig.receipt("payments", "big").await;
    assert_eq!(receipt.state, ReceiptState::Processed);
    assert!(rig.context.table.body(&receipt).await.unwrap() == Some(body.into()));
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
        rig.deliver(
            "payments",
            [&json!({"id": id, "type": "invoice.paid", "created": T0, "data": data})],
        )
        .await;
    }
    let _functions = rig.embedded.drain_queues(&rig.context).unwrap();
    crate::support::eventually("all are applied", async || {
        rig.listed(List::Waiting).await.is_empty().then_some(())
    })
    .await;
    assert_eq!(rig.net().await, (13, 13));
    for id in ids {
        let escaped: String = id.bytes().map(|byte| format!("%{byte:02x}")).collect();
        assert_eq!(
            rig.json(&format!("/api/events/payments/{escaped}")).await["id"],
            id
        );
        assert_eq!(
            rig.json(&format!("/api/customers/{escaped}")).await["subscriptions"][0]["id"],
            id
        );
        assert_eq!(
            rig.get(&format!("/api/events/inbound/{escaped}"))
                .await
                .status,
            404
        );
    }
}

#[tokio::test]
async fn an_unsigned_id_that_comes_again_with_other_bytes_is_kept_as_failed_until_retried() {
    let rig = Rig::new("").await;
    for n in [1, 2, 2] {
        assert_eq!(
            rig.post(
                &rig.signed(
                    "inbound",
                    "ev_1",
                    paid(n, "sub_ada", T0).to_string().as_bytes()
                )
                .await
            )
            .await
            .status,
            202
        );
    }
    rig.apply_waiting().await;
    let [first, reused] = rig
        .context
        .table
        .receipts_with_id(&"inbound".into(), &"ev_1".into())
        .await
        .unwrap()
        .try_into()
        .unwrap();
    assert_eq!(
        (first.state, reused.state, reused.reason.as_deref()),
        (
            ReceiptState::Processed,
            ReceiptState::Failed,
            Some("id reused with a different body")
        )
    );
    assert_eq!(rig.net().await, (900, 1));
    requeue(&rig.context, reused).await.unwrap();
    rig.apply_waiting().await;
    assert_eq!(rig.net().await, (1800, 2));
}

#[tokio::test]
async fn with_dedupe_by_body_a_captured_request_cannot_come_again_under_a_new_id() {
    let rig = Rig::new("[endpoints.code]\nscheme = \"github\"\ndedupe = \"body\"").await;
    for (id, body) in [("first", "{}"), ("replayed", "{}"), ("first", "[]")] {
        assert_eq!(
            rig.post(&rig.signed("code", id, body.as_bytes()).await)
                .await
                .status,
            200
        );
    }
    assert_eq!(rig.listed(List::Waiting).await.len(), 2);
}

#[tokio::test]
async fn logs_are_one_line_each_and_hold_no_body_or_secret() {
    let (rig, mut event) = (Rig::new("").await, paid(1, "sub_ada", T0));
    (event["id"], event["data"]["amount"]) = ("evt\n1".into(), "PRIVATE".into());
    rig.play("payments", &[event.clone()]).await;
    rig.post(&Signed {
        body: event.to_string().into(),
        ..first_payment(&rig).await
    })
    .await;
    Rig::post_to(
        &rig.faulty(|_| Fault::FailBefore).0,
        &rig.signed("payments", "", event.to_string().as_bytes())
            .await,
    )
    .await;
    let lines: Vec<_> = rig
        .reports()
        .iter()
        .map(|report| report.log_line("test", rig.context.now()))
        .collect();
    assert_eq!(
        lines
            .iter()
            .filter(|line| line.contains(r#""endpoint":"payments","id":"evt\n1""#))
            .count(),
        2,
        "a delivery and its outcome"
    );
    assert_eq!(
        lines
            .iter()
            .filter(|line| line.contains(r#""log":"refused""#))
            .count(),
        2
    );
    assert!(
        lines.iter().all(|line| !line.contains(['\n'])
            && !line.contains("PRIVATE")
            && !line.contains(SECRET))
    );
}
