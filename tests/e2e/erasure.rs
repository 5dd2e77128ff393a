//! Retention and erasure: bodies go, and the books still hold.

use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use hookbook_engine::Engine;
use hookbook_engine::Silent;
use hookbook_engine::Workers;
use hookbook_engine::erase::{Subjects, erase};
use hookbook_engine::link::link;
use hookbook_engine::notices::{self, Filter, ReplayFilter};
use hookbook_engine::rebuild::{Mode, rebuild};
use hookbook_engine::schedule;
use hookbook_functions::courier;
use serde_json::{Value, json};

use crate::support::{
    App, Fault, Mood, Revenue, Rig, T0, at_call, batch, canceled, paid, stripe,
    stripe_subscription_of_ada,
};

/// Builds one customer's events, with `PRIVATE-{name}` wherever a provider puts personal data.
///
/// Event 3 is large enough to be stored in chunks, and event 6 is unreadable.
fn history(name: &str) -> Vec<Value> {
    let private = format!("PRIVATE-{name}");
    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = (0..80_000).map(|_| random.alphanumeric()).collect();
    let customer = format!("cus_{name}");
    let subscription = format!("sub_{name}");
    let intent = format!("pi_{name}");
    let objects = [
        (
            "customer.created",
            json!({"id": customer, "object": "customer", "metadata": {"user_id": private}}),
        ),
        (
            "customer.subscription.created",
            json!({
                "id": subscription,
                "customer": customer,
                "status": "active",
                "metadata": {"note": private},
            }),
        ),
        (
            "checkout.session.completed",
            json!({
                "id": name,
                "customer": customer,
                "subscription": subscription,
                "client_reference_id": private,
            }),
        ),
        (
            "invoice.paid",
            json!({
                "id": name,
                "customer": customer,
                "payment_intent": intent,
                "amount_paid": 900,
                "currency": "usd",
                "a": private,
                "b": noise,
            }),
        ),
        (
            "charge.dispute.funds_withdrawn",
            json!({
                "id": name,
                "payment_intent": intent,
                "amount": 100,
                "currency": "usd",
                "evidence": private,
            }),
        ),
        (
            "payment_method.attached",
            json!({"customer": customer, "holder": private}),
        ),
        (
            "invoice.paid",
            json!({"customer": customer, "unreadable": private}),
        ),
    ];
    objects
        .into_iter()
        .enumerate()
        .map(|(n, (kind, object))| stripe(&format!("evt_{name}{n}"), kind, T0, object))
        .collect()
}

/// Counts the items that hold part of a large body.
async fn chunks(rig: &Rig) -> usize {
    rig.items()
        .await
        .iter()
        .filter(|item| item["pk"].as_s().unwrap().starts_with("B#"))
        .count()
}

#[tokio::test]
async fn erasure_leaves_no_personal_data_and_nothing_brings_it_back() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("stripe", &[history("ada"), history("bob")].concat())
        .await;
    rig.erase("cus_ada").await;

    // The same events come again, and then the readable ones under new ids, as they would in a
    // backfill or when they are late.
    rig.play("stripe", &history("ada")).await;
    for event in &history("ada")[..6] {
        let renamed = event.to_string().replace("evt_", "evt_new_");
        rig.play("stripe", &[serde_json::from_str(&renamed).unwrap()])
            .await;
    }

    let stored = rig.everything().await;
    assert!(!stored.contains("PRIVATE-ada"));
    assert!(stored.contains("PRIVATE-bob"));
    assert_eq!(chunks(&rig).await, 1);
    let subscription = rig.json("/api/subscriptions/sub_ada").await;
    assert_eq!(subscription["status"], "active");
    assert_eq!(subscription["reference"], Value::Null);
    assert_eq!(subscription["metadata"], json!({}));
    assert_eq!(rig.revenue().await, Revenue::net(1600).with_payments(2));
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
    rig.deliver_notices().await;
    assert_eq!(
        app.latest("subscription.changed")["sub_ada"]["version"],
        subscription["version"]
    );
}

#[tokio::test]
async fn bodies_expire_while_duplicates_the_books_and_a_rebuild_still_hold() {
    let rig = Rig::new("retain_bodies_days = 30").await;
    rig.play("stripe", &history("ada")).await;
    rig.advance(20 * 86_400);
    rig.play("stripe", &history("bob")).await;
    rig.advance(11 * 86_400);
    schedule::tick(&rig.engine, Duration::from_secs(60))
        .await
        .unwrap();
    rig.play("stripe", &history("ada")).await;

    let has_body = async |id| rig.receipt("stripe", id).await.has_body();
    assert!(!has_body("evt_ada3").await);
    assert!(has_body("evt_ada6").await, "a failed one keeps it");
    assert!(has_body("evt_bob3").await, "a recent one keeps it");
    assert_eq!(rig.revenue().await, Revenue::net(1600).with_payments(2));
    assert_eq!(rig.rebuild(Mode::Compare).await.count, 0);
    assert_eq!(chunks(&rig).await, 1);
    assert_eq!(
        rig.json("/api/references/PRIVATE-ada").await["entitled"],
        true
    );
}

#[tokio::test]
async fn a_dispute_is_erased_through_its_payment_whether_it_came_before_or_after() {
    let rig = Rig::new("").await;
    // Since Stripe's API version basil, an invoice names no payment intent, and neither the link
    // between the two nor a dispute names the customer.
    let disputed_payment = |n: u32| {
        let invoice = format!("in_{n}");
        let intent = format!("pi_{n}");
        let paid = json!({
            "id": invoice,
            "object": "invoice",
            "customer": "cus_ada",
            "amount_paid": 900,
            "currency": "usd",
        });
        let link = json!({"invoice": invoice, "payment": {"payment_intent": intent}});
        let dispute = json!({
            "id": format!("dp_{n}"),
            "payment_intent": intent,
            "amount": 100,
            "currency": "usd",
            "evidence": "PRIVATE",
        });
        [
            ("invoice.paid", paid),
            ("invoice_payment.paid", link),
            ("charge.dispute.funds_withdrawn", dispute),
        ]
        .map(|(kind, object)| stripe(&format!("evt_{n}_{kind}"), kind, T0, object))
    };
    let earlier: Vec<_> = (0..5).flat_map(disputed_payment).collect();
    rig.play("stripe", &earlier).await;
    rig.erase("cus_ada").await;
    assert!(
        !rig.everything().await.contains("PRIVATE"),
        "what came before"
    );
    rig.play("stripe", &disputed_payment(5)).await;
    assert!(
        !rig.everything().await.contains("PRIVATE"),
        "what came after"
    );
    assert_eq!(rig.revenue().await, Revenue::net(4800).with_payments(6));
}

#[tokio::test]
async fn where_each_kind_is_numbered_from_one_erasure_spares_other_customers() {
    let rig = Rig::new("").await;
    let invoice = |id: &str, customer: &str, number: &str| {
        let data =
            json!({"customer": customer, "subscription": number, "invoice": number, "amount": 900});
        json!({"id": id, "type": "invoice.paid", "created": T0, "data": data})
    };
    rig.play(
        "payments",
        &[invoice("theirs", "7", "9"), invoice("earlier", "9", "7")],
    )
    .await;
    rig.erase("7").await;
    rig.play("payments", &[invoice("later", "9", "7")]).await;
    let has_body = async |id| rig.receipt("payments", id).await.has_body();
    assert!(!has_body("theirs").await);
    assert!(has_body("earlier").await);
    assert!(has_body("later").await);
}

#[tokio::test]
async fn a_subscription_that_arrives_during_an_erasure_keeps_no_reference() {
    let rig = Rig::new("").await;
    rig.play("stripe", &history("ada")[..2]).await;
    // Deleting the receipt makes it look as if the scan had passed before it was written.
    rig.dynamodb()
        .delete_item()
        .table_name(&rig.table_name)
        .key("pk", AttributeValue::S("R#stripe#evt_ada1".into()))
        .key("sk", AttributeValue::S("-".into()))
        .send()
        .await
        .unwrap();
    rig.erase("cus_ada").await;
    assert_eq!(
        rig.json("/api/references/PRIVATE-ada").await["subscriptions"],
        json!([])
    );
}

#[tokio::test]
async fn the_app_still_hears_what_was_waiting_when_a_customer_is_erased() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[paid(1, "sub_ada", T0), canceled(2, T0 + 1)])
        .await;
    rig.erase("cus_ada").await;
    rig.deliver_notices().await;
    let statuses: Vec<_> = app
        .taken("subscription.changed")
        .iter()
        .map(|data| data["status"].clone())
        .collect();
    assert_eq!(statuses, ["canceled"]);
    assert_eq!(app.taken("ledger.changed").len(), 1);
}

/// Makes a rig in which the app has yet to hear that `cus_ada` had private metadata, and then other.
async fn rig_with_private_notices(app: &App) -> Rig {
    let rig = Rig::new(&app.config("app")).await;
    let events = [
        stripe_subscription_of_ada(1, T0, json!({"note": "PRIVATE"})),
        stripe_subscription_of_ada(1, T0 + 1, json!({})),
        stripe_subscription_of_ada(2, T0, json!({"note": "PRIVATE"})),
    ];
    rig.play("stripe", &events).await;
    rig
}

/// Suspends `rival` at each of its writes in turn, and erases `cus_ada` meanwhile.
async fn assert_erasure_wins_against(rival: impl AsyncFn(&Rig, &Engine)) {
    assert_erasure_wins_with_app(Mood::Refuses(500, &[]), rival).await;
}

async fn assert_erasure_wins_with_app(mood: Mood, rival: impl AsyncFn(&Rig, &Engine)) {
    for step in 0.. {
        let app = App::start(move || mood).await;
        let rig = rig_with_private_notices(&app).await;
        let (engine, signal) =
            rig.suspendable(at_call(step, Fault::Suspend, |call| call.is_write()));
        let erasing = async { assert!(rig.erase("cus_ada").await.left.is_empty()) };
        let ((), was_suspended) = signal.interrupt(rival(&rig, &engine), erasing).await;
        if !was_suspended {
            assert!(step > 0);
            return;
        }
        assert!(!rig.everything().await.contains("PRIVATE"), "write {step}");
    }
}

#[tokio::test]
async fn erasure_wins_against_the_courier() {
    let deliver_each = async |rig: &Rig, engine: &Engine| {
        let courier = Rig::courier(engine, 0);
        for key in rig.waiting_notices().await {
            courier::deliver(&courier, batch(&[key], 1)).await;
        }
    };
    for mood in [
        Mood::Refuses(500, &[]),
        Mood::Echoes(500),
        Mood::Echoes(200),
    ] {
        assert_erasure_wins_with_app(mood, deliver_each).await;
    }
}

#[tokio::test]
async fn erasure_wins_against_a_rebuild() {
    assert_erasure_wins_against(async |rig, engine| {
        let destination = "[destinations.app]\nurl = \"http://127.0.0.1:9/\"";
        rig.configure(&format!("reference_key = \"note\"\n{destination}"));
        let rebuilding = rebuild(engine, None, Mode::Mend, Workers::Stopped, &Silent);
        rebuilding.await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn erasure_wins_against_a_link() {
    assert_erasure_wins_against(async |_, engine| {
        let links = [("cus_ada".into(), "PRIVATE".into())].into();
        link(engine, &"stripe".into(), &links).await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn erasure_wins_against_a_replay_and_a_retry_of_notices() {
    assert_erasure_wins_against(async |_, engine| {
        notices::retry_matching(engine, &Filter::default())
            .await
            .unwrap();
        notices::replay(engine, &"app".into(), &ReplayFilter::default(), &Silent)
            .await
            .unwrap();
    })
    .await;
}

#[tokio::test]
async fn a_rebuild_in_the_middle_of_an_erasure_sends_nothing_that_is_erased() {
    let app = App::start(|| Mood::Takes).await;
    let rig = rig_with_private_notices(&app).await;
    rig.deliver_notices().await;
    let heard_before = app.attempts().len();

    let (engine, signal) = rig.suspendable(at_call(0, Fault::Suspend, |call| {
        call.is_write() && call.body.contains("R#")
    }));
    let customers = ["cus_ada".into()];
    let erasing = erase(
        &engine,
        None,
        Subjects::customers(&customers),
        Workers::Stopped,
        &Silent,
    );
    let rebuilding = async {
        assert_eq!(rig.rebuild(Mode::Mend).await.count, 1);
        rig.deliver_notices().await;
    };
    let (erased, _) = signal.interrupt(erasing, rebuilding).await;
    assert!(erased.unwrap().left.is_empty());
    let [heard] = &app.attempts()[heard_before..] else {
        panic!("one notice")
    };
    assert!(!heard.body.contains("PRIVATE"));
}

#[tokio::test]
async fn an_erasure_that_cannot_go_on_says_what_is_left() {
    let app = App::start(|| Mood::Takes).await;
    let rig = rig_with_private_notices(&app).await;
    let troubled = rig.faulty(|call| match call.is_write() && call.body.contains("F#") {
        true => Fault::FailBefore,
        false => Fault::None,
    });
    let customers = ["cus_ada".into()];
    let erased = erase(
        &troubled,
        None,
        Subjects::customers(&customers),
        Workers::Stopped,
        &Silent,
    )
    .await;
    let left = Vec::from_iter(erased.unwrap().left.iter().map(String::from));
    assert!(
        left[0].contains("some records and the notices left"),
        "{left:?}"
    );
}

#[tokio::test]
async fn an_event_that_names_the_customer_only_in_what_it_changed_is_erased() {
    let detached = |id| {
        let card = json!({"id": "pm_1", "customer": null, "holder": "PRIVATE"});
        let mut event = stripe(id, "payment_method.detached", T0, card);
        event["data"]["previous_attributes"] = json!({"customer": "cus_ada"});
        event
    };
    let rig = Rig::new("").await;
    rig.play("stripe", &[detached("before")]).await;
    rig.erase("cus_ada").await;
    rig.play("stripe", &[detached("after")]).await;
    assert!(!rig.everything().await.contains("PRIVATE"));
}

#[tokio::test]
async fn voiding_neither_keeps_erased_data_nor_loses_its_notice_to_an_erasure() {
    let app = App::start(|| Mood::Takes).await;
    let rig = rig_with_private_notices(&app).await;
    rig.void("stripe", &[&format!("evt_2_{T0}")]).await;
    rig.erase("cus_ada").await;

    let late = stripe_subscription_of_ada(3, T0, json!({"note": "PRIVATE"}));
    rig.deliver("stripe", [&late]).await;
    rig.void("stripe", &[&format!("evt_3_{T0}")]).await;
    assert!(!rig.everything().await.contains("PRIVATE"));
    rig.deliver_notices().await;
    assert_eq!(app.latest("subscription.changed")["sub_2"]["removed"], true);
}

#[tokio::test]
async fn notices_that_were_made_under_earlier_rules_are_erased() {
    let app = App::start(|| Mood::Takes).await;
    let rig = Rig::new(&app.config("app")).await;
    let mut event = stripe_subscription_of_ada(1, T0, json!({"note": "PRIVATE"}));
    event["livemode"] = false.into();
    rig.play("stripe", &[event]).await;
    rig.configure(&format!("livemode = true{}", app.config("app")));
    rig.rebuild(Mode::Mend).await;

    assert_eq!(rig.erase("cus_ada").await.notices, 2);
    assert!(!rig.everything().await.contains("PRIVATE"));
}
