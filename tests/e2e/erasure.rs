//! Retention and erasure: bodies go, and the books still hold.

use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue;
use hookbook::operations::erase::erase;
use hookbook::operations::rebuild::Mode;
use hookbook_functions::scheduler;
use hookbook_store::Receipt;
use indicatif::ProgressBar;
use serde_json::{Value, json};

use crate::support::{App, Mood, Rig, T0, canceled, paid, stripe};

/// Everything about one customer, with their name in every place where a provider puts personal data.
fn history(name: &str) -> Vec<Value> {
    let (private, mut random) = (format!("PRIVATE-{name}"), fastrand::Rng::with_seed(1));
    let noise: String = (0..80_000).map(|_| random.alphanumeric()).collect();
    let [customer, subscription, intent] =
        ["cus", "sub", "pi"].map(|prefix| format!("{prefix}_{name}"));
    let objects = [
        (
            "customer.created",
            json!({"id": customer, "object": "customer", "metadata": {"user_id": private}}),
        ),
        (
            "customer.subscription.created",
            json!({"id": subscription, "customer": customer, "status": "active", "metadata": {"note": private}}),
        ),
        (
            "checkout.session.completed",
            json!({"id": name, "customer": customer, "subscription": subscription, "client_reference_id": private}),
        ),
        (
            "invoice.paid",
            json!({"id": name, "customer": customer, "payment_intent": intent, "amount_paid": 900, "currency": "usd", "a": private, "b": noise}),
        ),
        (
            "charge.dispute.funds_withdrawn",
            json!({"id": name, "payment_intent": intent, "amount": 100, "currency": "usd", "evidence": private}),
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

/// Every item as text, and every body.
async fn everything(rig: &Rig) -> String {
    let mut text = format!("{:?}", rig.items().await);
    for receipt in
        futures::TryStreamExt::try_collect::<Vec<Receipt>>(rig.context.table.scan_receipts())
            .await
            .unwrap()
    {
        text += str::from_utf8(
            &rig.context
                .table
                .body(&receipt)
                .await
                .unwrap()
                .unwrap_or_default(),
        )
        .unwrap();
    }
    text
}

async fn erase_customer(rig: &Rig, id: &str) {
    erase(
        &rig.context,
        None,
        &[id.into()],
        Duration::ZERO,
        &ProgressBar::hidden(),
    )
    .await
    .unwrap();
}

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
    erase_customer(&rig, "cus_ada").await;

    // The same events again, and the readable ones under new ids, as a backfill or a late event would bring them.
    let renamed = history("ada")
        .into_iter()
        .take(6)
        .map(|event| serde_json::from_str(&event.to_string().replace("evt_", "evt_new_")).unwrap());
    rig.play(
        "stripe",
        &history("ada")
            .into_iter()
            .chain(renamed)
            .collect::<Vec<_>>(),
    )
    .await;

    let stored = everything(&rig).await;
    assert_eq!(
        (
            stored.contains("PRIVATE-ada"),
            stored.contains("PRIVATE-bob"),
            chunks(&rig).await
        ),
        (false, true, 1)
    );
    let subscription = rig.json("/api/subscriptions/sub_ada").await;
    assert_eq!(
        json!([
            subscription["status"],
            subscription["reference"],
            subscription["metadata"]
        ]),
        json!(["active", null, {}])
    );
    assert_eq!(
        (rig.net().await, rig.rebuild(Mode::Compare).await.count),
        ((1600, 2), 0)
    );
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
    scheduler::tick(&rig.context, Duration::from_secs(60))
        .await
        .unwrap();
    rig.play("stripe", &history("ada")).await;

    let has_body = async |id| rig.receipt("stripe", id).await.has_body();
    assert_eq!(
        [
            has_body("evt_ada3").await,
            has_body("evt_ada6").await,
            has_body("evt_bob3").await
        ],
        [false, true, true],
        "a failed one keeps it"
    );
    assert_eq!(
        (
            rig.net().await,
            rig.rebuild(Mode::Compare).await.count,
            chunks(&rig).await
        ),
        ((1600, 2), 0, 1)
    );
    assert_eq!(
        rig.json("/api/references/PRIVATE-ada").await["entitled"],
        true
    );
}

#[tokio::test]
async fn a_dispute_is_erased_through_its_payment_whether_it_came_before_or_after() {
    let rig = Rig::new("").await;
    // Since basil, an invoice names no payment intent, and neither the link nor a dispute names the customer.
    let disputed_payment = |n: u32| {
        let (invoice, intent) = (format!("in_{n}"), format!("pi_{n}"));
        let paid = json!({"id": invoice, "object": "invoice", "customer": "cus_ada", "amount_paid": 900, "currency": "usd"});
        let link = json!({"invoice": invoice, "payment": {"payment_intent": intent}});
        let dispute = json!({"id": format!("dp_{n}"), "payment_intent": intent, "amount": 100, "currency": "usd", "evidence": "PRIVATE"});
        [
            ("invoice.paid", paid),
            ("invoice_payment.paid", link),
            ("charge.dispute.funds_withdrawn", dispute),
        ]
        .map(|(kind, object)| stripe(&format!("evt_{n}_{kind}"), kind, T0, object))
    };
    rig.play(
        "stripe",
        &(0..5).flat_map(disputed_payment).collect::<Vec<_>>(),
    )
    .await;
    erase_customer(&rig, "cus_ada").await;
    assert!(
        !everything(&rig).await.contains("PRIVATE"),
        "what came before"
    );
    rig.play("stripe", &disputed_payment(5)).await;
    assert!(
        !everything(&rig).await.contains("PRIVATE"),
        "what came after"
    );
    assert_eq!(rig.net().await, (4800, 6));
}

#[tokio::test]
async fn where_each_kind_is_numbered_from_one_erasure_spares_other_customers() {
    let rig = Rig::new("").await;
    let paid = |id: &str, customer: &str, number: &str| {
        let data =
            json!({"customer": customer, "subscription": number, "invoice": number, "amount": 900});
        json!({"id": id, "type": "invoice.paid", "created": T0, "data": data})
    };
    rig.play(
        "payments",
        &[paid("theirs", "7", "9"), paid("earlier", "9", "7")],
    )
    .await;
    erase_customer(&rig, "7").await;
    rig.play("payments", &[paid("later", "9", "7")]).await;
    let has_body = async |id| rig.receipt("payments", id).await.has_body();
    assert_eq!(
        [
            has_body("theirs").await,
            has_body("earlier").await,
            has_body("later").await
        ],
        [false, true, true]
    );
}

#[tokio::test]
async fn a_subscription_that_arrives_during_an_erasure_keeps_no_reference() {
    let rig = Rig::new("").await;
    rig.play("stripe", &history("ada")[..2]).await;
    // As if the scan had passed its receipt's place before it was written.
    let key = |name: &str, text: &str| (name.into(), AttributeValue::S(text.into()));
    let delete = rig.dynamodb().delete_item().table_name(&rig.table_name);
    delete
        .set_key(Some(
            [key("pk", "R#stripe#evt_ada1"), key("sk", "-")].into(),
        ))
        .send()
        .await
        .unwrap();
    erase_customer(&rig, "cus_ada").await;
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
    erase_customer(&rig, "cus_ada").await;
    rig.deliver_notices().await;
    let statuses: Vec<_> = app
        .taken("subscription.changed")
        .iter()
        .map(|data| data["status"].clone())
        .collect();
    assert_eq!(
        (json!(statuses), app.taken("ledger.changed").len()),
        (json!(["canceled"]), 1)
    );
}
