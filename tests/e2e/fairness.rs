//! Nothing starves anything else.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use aws_sdk_dynamodb::types::{PutRequest, WriteRequest};
use axum::Router;
use axum::body::{Body, Bytes};
use futures::stream;
use hookbook_engine::deliver::Courier;
use hookbook_engine::rebuild::{Mode, rebuild};
use hookbook_engine::schedule::{self, Scope};
use hookbook_engine::{Silent, Workers};
use hookbook_functions::courier;
use hookbook_local::{Task, loopback};
use hookbook_store::{Bus, NoticeKey, ReceiptState, Turn, sdk_for_loopback};
use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{
    Fault, Rig, T0, at_call, batch, canceled, paid, stripe, stripe_subscription_of_ada, wait_until,
};

#[tokio::test]
async fn a_paused_endpoints_backlog_hides_nothing_from_the_sweeper() {
    let rig = Rig::new("").await;
    // The sweeper reads only the index, so these need not be whole receipts.
    let overdue = |n: usize| {
        let put = PutRequest::builder()
            .item("pk", S(format!("R#stripe#{n}")))
            .item("sk", S("-".into()))
            .item("l", S("due#0".into()))
            .item("w", N(n.to_string()));
        WriteRequest::builder()
            .put_request(put.build().unwrap())
            .build()
    };
    let client = rig.dynamodb();
    for some in Vec::from_iter((0..5000).map(overdue)).chunks(25) {
        let request = client
            .batch_write_item()
            .request_items(&rig.table_name, some.to_vec());
        request.send().await.unwrap();
    }
    rig.take_turn("stripe", Turn::paused(Timestamp::MAX)).await;
    rig.deliver("payments", [&paid(1, "sub_ada", T0)]).await;

    rig.advance(61);
    schedule::sweep(&rig.engine, Scope::Overdue).await.unwrap();
    let rescued = rig.receipt("payments", "evt_1").await;
    assert!(rescued.due > rig.engine.now());
}

async fn rig_with_subscriptions_of_ada(count: usize) -> Rig {
    let rig = Rig::new("").await;
    let subscriptions = (0..count).map(|n| stripe_subscription_of_ada(n, T0, json!({})));
    rig.deliver("stripe", &Vec::from_iter(subscriptions)).await;
    rig.apply_waiting().await;
    rig
}

#[tokio::test]
async fn a_rebuild_scans_the_table_in_small_pages_and_misses_nothing_between_them() {
    let rig = rig_with_subscriptions_of_ada(130).await;
    let (watched, later_pages) =
        rig.counting(|call| call.operation == "Scan" && call.body.contains("ExclusiveStartKey"));
    let found = rebuild(&watched, None, Mode::Compare, Workers::Stopped, &Silent).await;
    let found = found.unwrap();
    assert_eq!((found.receipts, found.count), (130, 0));
    // The table would fit in one of DynamoDB's own pages.
    assert!(later_pages.load(SeqCst) > 0);
}

#[tokio::test]
async fn a_destination_that_holds_every_local_courier_of_its_own_holds_up_no_other() {
    let rig = Rig::new("").await;
    for destination in ["slow", "quick"] {
        for n in 0..30 {
            let key = NoticeKey {
                destination: destination.into(),
                id: n.to_string().into(),
            };
            let queues = &rig.engine.queues;
            queues
                .enqueue(&(&key).into(), Duration::ZERO)
                .await
                .unwrap();
        }
    }

    let is_slow = |message: &SqsMessage| message.body.as_ref().unwrap().contains("slow");
    let taken = Arc::new(AtomicUsize::new(0));
    let counter = taken.clone();
    let deliver = move |event: SqsEvent| {
        let counter = counter.clone();
        async move {
            if event.records.iter().any(is_slow) {
                std::future::pending::<()>().await;
            }
            counter.fetch_add(event.records.len(), SeqCst);
            SqsBatchResponse::default()
        }
    };
    let queue = &rig.embedded.ports.notices_queue;
    let _couriers = rig.embedded.sqs.poll_fairly(queue, 2, is_slow, deliver);
    wait_until("the quick one has all", async || taken.load(SeqCst) == 30).await;
}

#[tokio::test]
async fn a_refusal_whose_body_never_comes_does_not_hold_the_courier() {
    let drip = async || {
        let endless = Body::from_stream(stream::pending::<Result<Bytes, Infallible>>());
        (StatusCode::INTERNAL_SERVER_ERROR, endless)
    };
    let (listener, port) = loopback().await.unwrap();
    let _app = Task::spawn(axum::serve(listener, Router::new().fallback(drip)).into_future());
    let rig = Rig::new(&format!(
        "[destinations.app]\nurl = \"http://127.0.0.1:{port}/\""
    ))
    .await;
    rig.play("payments", &[canceled(1, T0)]).await;

    let bus = Bus::new(&sdk_for_loopback(0));
    let patient = Courier::new(rig.engine.clone(), bus, Duration::from_secs(86_400)).unwrap();
    let waiting = batch(&rig.waiting_notices().await, 1);
    let _courier = Task::spawn(async move { courier::deliver(&patient, waiting).await });
    wait_until("the refusal is logged", async || {
        format!("{:?}", rig.log_events()).contains("status: Some(500)")
    })
    .await;
}

fn customer_updated(created: i64, metadata: Value) -> Value {
    let customer = json!({"id": "cus_ada", "object": "customer", "metadata": metadata});
    stripe(
        &format!("evt_{created}"),
        "customer.updated",
        created,
        customer,
    )
}

#[tokio::test]
async fn a_customers_subscriptions_are_updated_a_page_at_a_time_and_only_for_a_visible_change() {
    let rig = rig_with_subscriptions_of_ada(130).await;
    let referenced = async || {
        let lookup = "P#reference#user_1";
        let items = rig.items().await;
        items
            .iter()
            .filter(|item| item["pk"] == S(lookup.into()))
            .count()
    };

    rig.play(
        "stripe",
        &[customer_updated(1, json!({"user_id": "user_1"}))],
    )
    .await;
    let halfway = rig.receipt("stripe", "evt_1").await;
    assert_eq!(
        (halfway.state, halfway.attempts),
        (ReceiptState::Received, 0)
    );
    assert_eq!(referenced().await, 100);
    while !rig.waiting_receipts().await.is_empty() {
        rig.apply_waiting().await;
    }
    assert_eq!(referenced().await, 130);

    let unseen = customer_updated(2, json!({"user_id": "user_1", "other": 1}));
    rig.deliver("stripe", [&unseen]).await;
    let watched = rig.faulty(at_call(0, Fault::Panic, |call| {
        call.body.contains("F#subscription")
    }));
    Rig::work(&watched, batch(&rig.waiting_receipts().await, 1)).await;
    assert_eq!(
        rig.receipt("stripe", "evt_2").await.state,
        ReceiptState::Processed
    );
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
}

#[tokio::test]
async fn a_reference_that_is_changed_and_changed_back_in_a_race_ends_right() {
    let rig = Rig::new("").await;
    let history = [
        stripe_subscription_of_ada(1, T0, json!({})),
        customer_updated(1, json!({"user_id": "right"})),
    ];
    rig.play("stripe", &history).await;
    rig.deliver(
        "stripe",
        [&customer_updated(2, json!({"user_id": "wrong"}))],
    )
    .await;
    let slow_batch = batch(&rig.waiting_receipts().await, 1);

    let (slow, signal) = rig.suspendable(at_call(0, Fault::Suspend, |call| {
        call.is_write() && call.body.contains("F#subscription")
    }));
    let quick = async {
        rig.deliver(
            "stripe",
            [&customer_updated(3, json!({"user_id": "right"}))],
        )
        .await;
        let newest = rig.waiting_receipts().await.split_off(1);
        Rig::work(&rig.engine, batch(&newest, 1)).await;
    };
    let (_, was_suspended) = signal.interrupt(Rig::work(&slow, slow_batch), quick).await;
    assert!(was_suspended);
    assert_eq!(
        rig.json("/api/subscriptions/sub_1").await["reference"],
        "right"
    );
}
