//! Reconciliation and backfill take in all that they should, and name what they could not.

use hookbook_engine::backfill::backfill;
use hookbook_engine::reconcile::Mode;
use hookbook_engine::{Error, Silent};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::objects::{event, invoice, paddle_event, thin, transaction, with};
use super::{DAY, orders};
use crate::reconcile::reconcile;
use crate::support::{Dev, PADDLE_LIVE_KEY, PADDLE_SANDBOX_KEY, ProviderApi, Revenue, Rig, array};

fn hours_ago(hours: i64) -> i64 {
    Timestamp::now().as_second() - hours * 3600
}

/// Starts a provider that answers by path. A list goes by `created[gte]`, a number is a status
/// that refuses, and any other path has an empty list.
async fn provider_with(answers: Value) -> ProviderApi {
    ProviderApi::start(move |path, query| {
        let since = query.iter().find(|(name, _)| name == "created[gte]");
        let since = since.map_or(0, |(_, second)| second.parse().unwrap());
        let is_new = |row: &&Value| row["created"].as_i64().is_none_or(|at| at >= since);
        match &answers[path] {
            Value::Null => (200, json!({"data": []})),
            Value::Array(rows) => (
                200,
                json!({"data": Vec::from_iter(rows.iter().filter(is_new))}),
            ),
            Value::Number(status) => (status.to_string().parse().unwrap(), Value::Null),
            object => (200, object.clone()),
        }
    })
    .await
}

async fn report_of(rig: &Rig, endpoint: &str) -> Value {
    json!(reconcile(rig, endpoint, Mode::DryRun).await.unwrap())
}

#[tokio::test]
async fn a_listed_event_is_not_missing_if_its_thin_twin_arrived() {
    let at = hours_ago(2);
    let paid = invoice(900, at, json!({}));
    let listed = event("invoice.paid", at, paid.clone());
    let lost = event(
        "invoice.paid",
        at,
        with(paid.clone(), json!({"id": "in_2"})),
    );
    let api = provider_with(json!({"/v1/events": [listed, lost], "/v1/invoices/in_1": paid})).await;

    for config in ["", "event_types = [\"v1.invoice.paid\"]"] {
        for names_its_twin in [json!({"snapshot_event": listed["id"]}), json!({})] {
            let rig = api.rig(config).await;
            let twin = with(thin("invoice.paid", at, "in_1"), names_its_twin);
            rig.play("stripe", &[twin]).await;
            let report = report_of(&rig, "stripe").await;
            assert_eq!(report["missing"], json!([lost["id"]]));
            assert_eq!(report["surplus"], json!([]));
        }
    }
}

#[tokio::test]
async fn an_invoice_that_is_paid_long_after_it_was_made_is_compared() {
    let at = hours_ago(2);
    let quick = invoice(900, at, json!({"id": "in_quick"}));
    let slow = invoice(
        90_000,
        at,
        json!({"id": "in_slow", "created": at - 60 * DAY}),
    );
    let events = [&quick, &slow].map(|invoice| event("invoice.paid", at, invoice.clone()));
    for events in orders(&events) {
        let api = provider_with(json!({"/v1/events": events, "/v1/invoices": [quick, slow]})).await;
        let rig = api.rig("event_types = [\"refund.created\"]").await;
        let report = report_of(&rig, "stripe").await;
        let ids: Vec<_> = array(&report["drift"])
            .iter()
            .map(|drift| &drift["id"])
            .collect();
        assert_eq!(ids, ["in_quick", "in_slow"]);
        assert_eq!(report["notSent"], json!({"invoice.paid": 2}));
    }
}

#[tokio::test]
async fn an_object_that_cannot_be_compared_is_counted_and_named() {
    let unreadable = invoice(900, hours_ago(2), json!({"amount_paid": "900"}));
    let api = provider_with(json!({"/v1/invoices": [unreadable]})).await;
    let report = reconcile(&api.rig("").await, "stripe", Mode::DryRun).await;
    let report = report.unwrap();
    assert!(report.found_disagreement());

    let report = json!(report);
    assert_eq!(report["skippedCount"], 1);
    assert_eq!(report["skipped"][0]["id"], "in_1");
    let why = report["skipped"][0]["why"].as_str().unwrap();
    assert!(why.contains("`amount_paid`"), "{why}");
}

#[tokio::test]
async fn a_backfill_names_the_kind_that_it_is_forbidden_and_loads_the_others() {
    let paid = invoice(900, hours_ago(2), json!({}));
    for (path, kind) in [
        ("/v1/customers", "customer"),
        ("/v1/invoice_payments", "invoice_payment"),
    ] {
        let api = provider_with(json!({path: 403, "/v1/invoices": [paid]})).await;
        let done = api.dev(&[]).await.run_json("backfill stripe").await;
        assert_eq!(done.code, 1);
        assert_eq!(done.output["loaded"]["invoice"], 1);
        let left = done.output["left"][0].as_str().unwrap();
        assert!(left.contains(&format!("{kind} objects")), "{left}");
    }
}

#[tokio::test]
async fn of_two_provider_keys_the_one_in_use_is_named() {
    let api = provider_with(json!({})).await;
    let dev = api.dev(&["rk_live_second_not_for_real_use"]).await;
    let listed = dev.json("secret list").await;
    let keys = array(&listed)
        .iter()
        .filter(|key| key["kind"] == "provider");
    let (used, spare): (Vec<_>, Vec<_>) = keys.partition(|key| key["inUse"] == true);
    assert_eq!([used.len(), spare.len()], [1, 1]);

    for command in ["backfill stripe", "reconcile stripe"] {
        let said = dev.run(command).await.stderr;
        let fingerprint = used[0]["fingerprint"].as_str().unwrap();
        assert!(said.contains(fingerprint), "{said}");
    }
}

#[tokio::test]
async fn paddles_sandbox_key_is_refused_for_books_that_are_set_to_live() {
    let api = provider_with(json!({"/transactions": [transaction("txn_1", hours_ago(2))]})).await;
    let rig = api.paddle_rig("livemode = true", PADDLE_SANDBOX_KEY).await;
    let outcome = backfill(&rig.engine, &"paddle".into(), &Silent).await;
    assert!(matches!(outcome, Err(Error::KeyOfOtherMode)));
    assert_eq!(rig.revenue().await, Revenue::NONE);
}

#[tokio::test]
async fn paddles_sandbox_key_is_taken_only_if_it_knows_the_customers_in_the_books() {
    let at = hours_ago(2);
    let sale = paddle_event("evt", "transaction.completed", at, transaction("txn_1", at));
    for (customer, is_taken) in [
        (json!(404), false),
        (json!({"data": {"id": "ctm_1"}}), true),
    ] {
        let api = provider_with(json!({"/customers/ctm_1": customer})).await;
        let rig = api.paddle_rig("", PADDLE_SANDBOX_KEY).await;
        rig.play("paddle", std::slice::from_ref(&sale)).await;
        let outcome = backfill(&rig.engine, &"paddle".into(), &Silent).await;
        assert_eq!(outcome.is_ok(), is_taken);
    }
}

#[tokio::test]
async fn paddles_simulator_neither_locks_out_the_live_key_nor_is_surplus() {
    let at = hours_ago(2);
    let real = paddle_event("evt", "transaction.completed", at, transaction("txn_1", at));
    let simulated = paddle_event("ntfsimevt", "customer.created", at, json!({"id": "ctm_9"}));
    let api = provider_with(json!({"/events": [real]})).await;
    for order in orders(&[real, simulated]) {
        let rig = api.paddle_rig("", PADDLE_LIVE_KEY).await;
        rig.play("paddle", &order).await;
        let report = reconcile(&rig, "paddle", Mode::DryRun).await.unwrap();
        assert!(!report.found_anything(), "{report:?}");
    }
}

#[tokio::test]
async fn config_check_lists_every_event_that_the_books_need_and_warns_of_paddles_simulator() {
    let dev = Dev::idle();
    let config = "[endpoints.a]\nscheme = \"stripe\"\n[endpoints.b]\nscheme = \"paddle\"";
    dev.write("hookbook.toml", config);
    let listed = dev.run("config check").await.stdout;
    for event_type in [
        "invoice_payment.paid",
        "checkout.session.expired",
        "subscription.imported",
        "Set `livemode = true` for b",
    ] {
        assert!(listed.contains(event_type), "{listed}");
    }
}

#[tokio::test]
async fn what_paddle_only_simulates_for_the_endpoint_is_not_missing() {
    let at = hours_ago(2);
    let setting = |traffic, event_type| {
        json!({
            "destination": "https://example.com/webhooks/paddle/",
            "traffic_source": traffic,
            "subscribed_events": [{"name": event_type}],
        })
    };
    let settings = [
        setting("platform", "product.created"),
        setting("simulation", "price.created"),
    ];
    let events =
        ["product.created", "price.created"].map(|kind| paddle_event("evt", kind, at, json!({})));
    let api = provider_with(json!({"/notification-settings": settings, "/events": events})).await;
    let report = report_of(&api.paddle_rig("", PADDLE_LIVE_KEY).await, "paddle").await;
    assert_eq!(report["missing"], json!([events[0]["event_id"]]));
}
