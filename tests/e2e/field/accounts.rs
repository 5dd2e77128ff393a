//! Only the account's own live business is in its books.

use aws_sdk_dynamodb::types::AttributeValue::S;
use hookbook_engine::rebuild::Mode;
use serde_json::{Value, json};

use super::objects::{event, invoice, subscription, thin, with};
use super::{in_every_order, in_every_order_on};
use crate::support::{ProviderApi, Revenue, Rig, T0, stripe_subscription};

const COUNTED: &str = "connected_accounts = true";
const ONE_SALE: Revenue = Revenue::net(7000).with_payments(1);

/// Returns a seller's own sale, with a user id of the seller's choosing.
fn sellers_sale() -> [Value; 2] {
    let chosen = json!({"metadata": {"user_id": "42"}});
    let subscription = with(subscription("sub_1", "active"), chosen);
    [
        event("customer.subscription.created", T0, subscription),
        event("invoice.paid", T0, invoice(7000, T0, json!({}))),
    ]
    .map(|event| with(event, json!({"account": "acct_seller"})))
}

#[tokio::test]
async fn a_connected_accounts_sale_counts_only_if_the_settings_say_so() {
    for (config, entitled, revenue) in [("", false, Revenue::NONE), (COUNTED, true, ONE_SALE)] {
        in_every_order(config, &sellers_sale(), async |rig| {
            assert_eq!(rig.json("/api/references/42").await["entitled"], entitled);
            assert_eq!(rig.revenue().await, revenue);
        })
        .await;
    }
}

#[tokio::test]
async fn a_thin_event_is_fetched_in_its_context_which_may_be_a_connected_accounts() {
    let api = ProviderApi::start(|path, _| match path {
        "/v1/account" => (200, json!({"object": "account", "id": "acct_ours"})),
        _ => (200, invoice(7000, T0, json!({}))),
    })
    .await;
    for (config, context, revenue) in [
        ("", "acct_ours", ONE_SALE),
        ("", "acct_seller", Revenue::NONE),
        ("", "acct_ours/acct_seller", Revenue::NONE),
        (COUNTED, "acct_seller", ONE_SALE),
    ] {
        let paid = thin("invoice.paid", T0, "in_1");
        let events = [with(paid, json!({"context": context}))];
        let check = async |rig: &Rig| assert_eq!(rig.revenue().await, revenue, "{context}");
        in_every_order_on(async || api.rig(config).await, &events, check).await;
    }
    assert_eq!(api.contexts(), ["acct_ours", "acct_seller"]);
}

#[tokio::test]
async fn books_from_before_the_setting_count_connected_accounts_and_status_says_if_they_hold_any() {
    let rig = Rig::new("").await;
    rig.play("stripe", &[stripe_subscription("evt_1", T0, "active")])
        .await;
    let mut pin = json!(rig.engine.table.control().await.unwrap().pinned["stripe"]);
    pin["rules"]
        .as_object_mut()
        .unwrap()
        .remove("connected_accounts");
    rig.corrupt("C", "rules#stripe#-", "doc", S(pin.to_string()))
        .await;
    rig.rebuild(Mode::Mend).await;
    assert_eq!(rig.problems().await, [""; 0]);

    rig.play("stripe", &sellers_sale()).await;
    assert_eq!(rig.revenue().await, ONE_SALE);
    assert!(rig.problems().await[0].contains("connected accounts"));

    rig.configure("connected_accounts = false");
    rig.rebuild(Mode::Mend).await;
    assert_eq!(rig.revenue().await, Revenue::NONE);
    assert_eq!(rig.problems().await, [""; 0]);
}
