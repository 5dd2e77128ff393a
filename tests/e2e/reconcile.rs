//! Finding what never arrived.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use hookbook_books::EventId;
use hookbook_engine::reconcile::{self, Mode, Reconciliation, Run};
use hookbook_engine::{Error, LogEvent, Silent, schedule};
use hookbook_model::{DAY, Plan, Precision, Provider, World};
use hookbook_store::Job;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{
    Dev, Process, ProviderApi, RanJson, Reply, Revenue, Rig, SECRET, client, eventually, free_port,
    repository, scaled, stripe, stripe_subscription, wait_until,
};

/// Makes a history of twenty days that ended an hour ago.
fn recent(provider: Provider, customers: usize) -> Arc<World> {
    let end = Timestamp::now().as_second() - 3600;
    Arc::new(World::new(Plan {
        seed: 11,
        provider,
        customers,
        start: end - 20 * DAY,
        end,
        period: 4 * DAY,
        has_oddities: true,
    }))
}

/// Reconciles the last 25 days.
pub(crate) async fn reconcile(
    rig: &Rig,
    endpoint: &str,
    mode: Mode,
) -> Result<Reconciliation, Error> {
    let now = rig.engine.now();
    let run = Run::new(
        &endpoint.into(),
        now - SignedDuration::from_hours(25 * 24),
        now - SignedDuration::from_mins(15),
        now,
    );
    reconcile::reconcile(&rig.engine, run, mode, &Silent).await
}

/// Answers with a list that has only one page.
fn list(items: &[Value]) -> (u16, Value) {
    (
        200,
        json!({"object": "list", "data": items, "has_more": false}),
    )
}

#[tokio::test]
async fn with_a_tenth_of_the_deliveries_dropped_one_run_gives_the_truth_and_a_second_finds_nothing_new()
 {
    for provider in Provider::ALL {
        let endpoint = provider.name();
        let world = recent(provider, scaled(10, 420));
        let api = ProviderApi::flaky(&world).await;
        let mut rig = api.rig_for(provider, "event_types = [\"*\"]").await;
        rig.engine.telemetry = Arc::new(|_| ());

        let (dropped, kept): (Vec<_>, Vec<_>) = world
            .events
            .iter()
            .enumerate()
            .partition(|(index, _)| index % 10 == 3);
        let at = Timestamp::from_second(world.events[5].created).unwrap();
        // The provider never sent this event. It has the fields of every format.
        let planted = json!({
            "id": "evt_planted",
            "event_id": "evt_planted",
            "type": "ping",
            "created": at.as_second(),
            "occurred_at": at,
            "timestamp": at,
        });
        rig.deliver(endpoint, [&planted]).await;
        rig.deliver_events(endpoint, kept.iter().map(|(_, event)| *event))
            .await;
        rig.apply_waiting().await;

        let dry = reconcile(&rig, endpoint, Mode::DryRun).await.unwrap();
        assert_ne!(rig.audit(&world, Precision::WithFetches).await, [""; 0]);
        let mut first = reconcile(&rig, endpoint, Mode::Record).await.unwrap();
        let mut wanted: Vec<_> = dropped.iter().map(|(_, event)| event.id.clone()).collect();
        assert_eq!(dry.missing, first.missing);
        first.missing.sort();
        wanted.sort();
        assert!(first.missing.iter().map(EventId::as_str).eq(&wanted));
        assert_eq!(first.listed, world.events.len());
        assert_eq!(first.surplus, ["evt_planted"]);
        assert_eq!(first.drift_count, 0);
        assert_eq!(rig.audit(&world, Precision::WithFetches).await, [""; 0]);

        // The provider's own retries come after all, and change nothing.
        rig.deliver_events(endpoint, dropped.iter().map(|(_, event)| *event))
            .await;
        let second = reconcile(&rig, endpoint, Mode::Record).await.unwrap();
        assert_eq!(second.missing_count, 0);
        assert_eq!(second.surplus_count, 1);
        assert_eq!(second.drift_count, 0);
        assert_eq!(rig.audit(&world, Precision::WithFetches).await, [""; 0]);
        println!(
            "{endpoint}: {} of {} events dropped",
            dropped.len(),
            world.events.len()
        );
    }
}

#[tokio::test]
async fn events_in_flight_or_of_types_that_are_not_sent_are_not_missing_and_amounts_are_compared_by_id()
 {
    let now = Timestamp::now().as_second();
    let invoice = move |id, amount| {
        json!({
            "id": id,
            "created": now - 7200,
            "status": "paid",
            "amount_paid": amount,
            "currency": "usd",
        })
    };
    let delivered = stripe(
        "evt_delivered",
        "invoice.paid",
        now - 7200,
        invoice("in_1", 900),
    );
    let events = [
        stripe_subscription("evt_new", now - 5, "active"),
        stripe("evt_unsent", "invoice.paid", now - 7200, json!({})),
        delivered.clone(),
    ];
    let hook = |url, status, types| json!({"url": url, "status": status, "enabled_events": types});
    let hooks = [
        hook(
            "https://ours.example/webhooks/stripe",
            "enabled",
            json!(["customer.subscription.updated"]),
        ),
        hook(
            "https://ours.example/webhooks/stripe",
            "disabled",
            json!(["*"]),
        ),
        hook(
            "https://old.example/webhooks/stripe",
            "enabled",
            json!(["*"]),
        ),
    ];
    let api = ProviderApi::start(move |path, _| match path {
        "/v1/webhook_endpoints" => list(&hooks),
        "/v1/events" => list(&events),
        "/v1/invoices" => list(&[invoice("in_1", 950), invoice("in_2", 100)]),
        _ => list(&[]),
    })
    .await;
    let rig = api.rig("").await;
    let of_connected_account =
        json!({"id": "evt_connect", "account": "acct_1", "created": now - 7200});
    rig.play("stripe", &[delivered, of_connected_account]).await;

    let report = json!(reconcile(&rig, "stripe", Mode::Record).await.unwrap());
    assert_eq!(report["missing"], json!([]));
    assert_eq!(report["inFlight"], json!(["evt_new"]));
    assert_eq!(report["surplus"], json!([]));
    let drift = json!([
        {"kind": "payment", "id": "in_1", "currency": "usd", "exponent": 2, "provider": 950, "books": 900},
        {"kind": "payment", "id": "in_2", "currency": "usd", "exponent": 2, "provider": 100, "books": null},
    ]);
    assert_eq!(report["drift"], drift);
}

#[tokio::test]
async fn an_event_that_is_dated_back_before_the_period_is_counted_as_not_checked() {
    let api = ProviderApi::start(|_, _| list(&[])).await;
    let rig = api.rig("").await;
    let now = rig.engine.now().as_second();
    let within = stripe_subscription("evt_within", now - DAY, "active");
    let dated_back = stripe_subscription("evt_dated_back", now - 40 * DAY, "active");
    rig.play("stripe", &[within, dated_back]).await;

    let report = json!(reconcile(&rig, "stripe", Mode::Record).await.unwrap());
    assert_eq!(report["surplus"], json!(["evt_within"]));
    let counted = json!({"customer.subscription.updated": 1});
    assert_eq!(report["datedEarlier"], counted);
}

#[tokio::test]
async fn a_key_of_the_other_mode_than_the_deliveries_is_refused() {
    let api = ProviderApi::start(|_, _| list(&[])).await;
    let rig = api.rig("").await;
    rig.play("stripe", &[json!({"id": "evt_1", "livemode": false})])
        .await;
    let error = reconcile(&rig, "stripe", Mode::Record).await.unwrap_err();
    assert!(error.to_string().contains("the other mode"));
    assert_eq!(api.paths(), [""; 0]);
}

#[tokio::test]
async fn the_daily_run_resumes_where_it_stopped_and_a_partial_listing_reports_no_surplus() {
    let is_broken = Arc::new(AtomicBool::new(true));
    let first_pages = Arc::new(AtomicUsize::new(0));
    let start = Timestamp::now().as_second() + 60;
    let broken = is_broken.clone();
    let counted = first_pages.clone();
    let event = move |n: i64| stripe_subscription(&format!("evt_{n}"), start + n, "active");
    let api = ProviderApi::start(move |path, query| {
        let after = query.iter().find(|(name, _)| name == "starting_after");
        if path == "/v1/events" && after.is_none() {
            counted.fetch_add(1, SeqCst);
        }
        match (path, after) {
            ("/v1/events", None) => (200, json!({"data": [event(4), event(3)], "has_more": true})),
            ("/v1/events", _) if broken.load(SeqCst) => (403, Value::Null),
            ("/v1/events", _) => list(&[event(2), event(1)]),
            _ => list(&[]),
        }
    })
    .await;
    let rig = api.rig("").await;
    rig.play("stripe", &[event(1), event(4)]).await;
    let tick_after = async |hours: i64| {
        rig.advance(hours * 3600);
        let before = rig.log_events().len();
        schedule::tick(&rig.engine, Duration::from_secs(60))
            .await
            .unwrap();
        let summary = |report: &LogEvent| match report {
            LogEvent::Reconciled {
                missing, surplus, ..
            } => Some(format!("{missing} missing, {surplus} surplus")),
            LogEvent::Watch {
                unfinished_reconciliations,
                ..
            } => unfinished_reconciliations
                .first()
                .map(|name| format!("{name} unfinished")),
            _ => None,
        };
        rig.log_events()[before..]
            .iter()
            .filter_map(summary)
            .collect::<Vec<_>>()
            .join("; ")
    };
    assert_eq!(tick_after(1).await, "");
    assert_eq!(tick_after(24).await, "");
    assert_eq!(tick_after(4).await, "stripe unfinished");
    is_broken.store(false, SeqCst);
    assert_eq!(
        tick_after(0).await,
        "stripe unfinished; 2 missing, 0 surplus"
    );
    assert_eq!(tick_after(1).await, "");
    // Events are listed once for themselves and once for their payments.
    assert_eq!(first_pages.load(SeqCst), 2, "no listing starts over");
    let table = &rig.engine.table;
    let unfinished = table.job::<Run>(Job::Reconcile, &"stripe".into()).await;
    assert!(unfinished.unwrap().is_none());
}

#[tokio::test]
async fn a_short_run_by_hand_leaves_the_time_before_it_to_the_daily_run() {
    let api = ProviderApi::start(|_, _| list(&[])).await;
    let rig = api.rig("").await;
    rig.play("stripe", &[stripe_subscription("evt_1", 0, "active")])
        .await;
    rig.advance(10 * 3600);

    let now = rig.engine.now();
    let run = Run::new(
        &"stripe".into(),
        now - SignedDuration::from_hours(1),
        now,
        now,
    );
    let report = reconcile::reconcile(&rig.engine, run, Mode::DryRun, &Silent).await;
    assert_eq!(
        report.unwrap().covered_until,
        rig.receipt("stripe", "evt_1").await.received
    );
}

#[tokio::test]
#[ignore = "needs localstripe"]
async fn deliveries_and_reconciliation_work_against_localstripe() {
    let port = free_port().await;
    let url = format!("http://127.0.0.1:{port}");
    let mut dev = Dev::idle();
    let mut server = Command::new(repository("target/tools/localstripe/bin/python"));
    server
        .arg(repository("tests/e2e/support/localstripe_server.py"))
        .arg(port.to_string())
        .current_dir(&dev.home);
    let _stripe = Process::start(&mut server);
    let post = async |path: &str, form: &str| {
        let request = client()
            .post(format!("{url}{path}"))
            .bearer_auth("sk_test_12345")
            .header("content-type", "application/x-www-form-urlencoded");
        let reply = Reply::of(request.body(form.to_owned())).await.ok()?;
        assert_eq!(reply.status, 200, "{path}: {}", reply.body);
        Some(reply.json()["id"].as_str().unwrap_or_default().to_owned())
    };
    eventually("localstripe runs", async || {
        post("/v1/products", "id=news&name=News").await
    })
    .await;
    post(
        "/v1/plans",
        "id=monthly&product=news&amount=900&currency=usd&interval=month",
    )
    .await;
    let subscribe = async || {
        let card =
            "card[number]=4242424242424242&card[exp_month]=12&card[exp_year]=2040&card[cvc]=123";
        let token = post("/v1/tokens", card).await.unwrap();
        let customer = post("/v1/customers", &format!("source={token}"))
            .await
            .unwrap();
        let form = format!("customer={customer}&items[0][plan]=monthly");
        post("/v1/subscriptions", &form).await.unwrap()
    };

    // The first subscription is made while no webhook is registered, so its events never arrive.
    let unheard = subscribe().await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    dev.write(
        "hookbook.toml",
        format!(
            "[endpoints.stripe]\nscheme = \"stripe\"\napi_url = \"{url}\"\nevent_types = [\"*\"]"
        ),
    );
    dev.variables.push((
        "HOOKBOOK_PROVIDER_KEY_STRIPE".into(),
        "sk_test_12345".into(),
    ));
    dev.start(&[]).await;
    let webhook_url = format!("{}/webhooks/stripe", dev.url);
    let form = serde_urlencoded::to_string([("url", &*webhook_url), ("secret", SECRET)]).unwrap();
    post("/_config/webhooks/hookbook", &form).await;
    let heard = subscribe().await;
    let status = async |id: &str| dev.subscription(id).await["status"].clone();
    wait_until("its deliveries are applied", async || {
        status(&heard).await == "active"
            && dev.revenue().await == Revenue::net(900).with_payments(1)
    })
    .await;
    assert_eq!(status(&unheard).await, Value::Null);

    let RanJson {
        code,
        output: report,
    } = dev.run_json("reconcile stripe --in-flight 0s").await;
    assert_eq!(code, 1, "{report}");
    assert_eq!(report["surplus"], json!([]), "{report}");
    assert_eq!(report["drift"], json!([]), "{report}");
    assert_eq!(status(&unheard).await, "active");
    assert_eq!(dev.revenue().await, Revenue::net(1800).with_payments(2));
    let second = dev.run_json("reconcile stripe --in-flight 0s").await;
    assert_eq!(second.code, 0);
}
