//! The answer's shape, and the ways to ask for it.

use std::sync::atomic::Ordering::SeqCst;

use hookbook_functions::api;
use serde_json::{Value, json};

use super::{PLANS, access, grant_to, plain, subscription};
use crate::support::{API_KEY, Rig, T0, array, percent_encoded};

#[tokio::test]
async fn a_stranger_has_the_default_plan_or_none() {
    let mut expected = json!({
        "reference": "ada",
        "entitled": false,
        "plan": null,
        "features": {},
        "changesAt": null,
        "pastDue": null,
        "sources": [],
    });
    assert_eq!(access(&Rig::new("").await).await, expected);
    expected["plan"] = json!("free");
    expected["features"] = json!({"projects": 3, "sso": false});
    assert_eq!(access(&Rig::new(PLANS).await).await, expected);
}

#[tokio::test]
async fn any_reference_can_be_asked_for_and_what_is_none_is_refused() {
    let rig = Rig::new(PLANS).await;
    for reference in ["a/../b", "100%25", "zoë+x@example.com", "YQ=="] {
        grant_to(&rig, reference, "pro", None).await;
        let encoded = percent_encoded(reference);
        for path in [
            format!("/api/access/{encoded}"),
            format!("/api/access?reference={encoded}"),
        ] {
            let answer = rig.json(&path).await;
            assert_eq!([&answer["reference"], &answer["plan"]], [reference, "pro"]);
        }
    }
    assert_eq!(rig.json("/api/access?reference=YQ==").await["plan"], "pro");

    let too_long = format!("?reference={}", "%C3%A9".repeat(400));
    for rest in [
        "",
        "/",
        "?reference=",
        "/a?reference=b",
        "/a?endpoint=x",
        &too_long,
    ] {
        let reply = rig.get(&format!("/api/access{rest}")).await;
        reply.assert_error(400, "invalid_request");
    }
}

#[tokio::test]
async fn sources_at_several_endpoints_are_joined_unless_one_is_picked() {
    let rig = Rig::new(PLANS).await;
    rig.play("stripe", &[subscription(T0, "active", json!({}))])
        .await;
    let items = json!([{"price": "pro_monthly", "quantity": 2, "amount": 900, "currency": "usd", "interval": "month"}]);
    let data =
        json!({"subscription": "sub_1", "status": "active", "reference": "ada", "items": items});
    rig.play("payments", &[plain("hookbook.subscription", T0, data)])
        .await;
    grant_to(&rig, "ada", "pro", None).await;

    let features = json!({"projects": "unlimited", "sso": true, "seats": 8});
    assert_eq!(access(&rig).await["features"], features);
    let picked = rig.json("/api/access/ada?endpoint=stripe").await;
    assert_eq!(picked["features"]["seats"], 6);
    let subscriptions = rig.json("/api/references/ada").await;
    assert_eq!(array(&subscriptions["subscriptions"]).len(), 2);
    assert_eq!(rig.json("/api/revenue").await["totals"], json!([]));
}

#[tokio::test]
async fn a_hundred_sources_take_two_calls() {
    let rig = Rig::new(PLANS).await;
    let one = |n| subscription(T0, "active", json!({"id": format!("sub_{n}")}));
    rig.deliver("stripe", &Vec::from_iter((0..100).map(one)))
        .await;
    rig.apply_waiting().await;

    let (engine, calls) = rig.counting(|call| call.body.contains(r#""ConsistentRead":true"#));
    let request = http::Request::get("/api/access/ada")
        .header("authorization", format!("Bearer {API_KEY}"))
        .body(())
        .unwrap();
    let answer: Value = serde_json::from_str(api::respond(&engine, &request).await.body()).unwrap();
    assert_eq!(answer["features"]["seats"], 500);
    assert_eq!(calls.load(SeqCst), 2);

    rig.play("stripe", &[one(100)]).await;
    assert_eq!(access(&rig).await["features"]["seats"], 505);
}
