//! The read API.

use serde_json::{Value, json};

use crate::support::{Fault, Rig, T0, canceled, paid, repository, stripe, stripe_subscription};

#[tokio::test]
async fn a_subscription_is_found_by_customer_reference_and_checkout() {
    let rig = Rig::new("").await;
    let stranger = json!({"entitled": false, "subscriptions": [], "next": null});
    assert_eq!(
        [
            rig.json("/api/customers/cus_ada").await,
            rig.json("/api/references/ada").await
        ],
        [stranger.clone(), stranger.clone()]
    );
    let state = async || rig.json("/api/checkouts/cs_1").await["state"].clone();
    let session = |id, verb: &str, payment_status| {
        let object = json!({"id": "cs_1", "subscription": "sub_ada", "client_reference_id": "ada", "payment_status": payment_status});
        stripe(id, &format!("checkout.session.{verb}"), T0, object)
    };
    assert_eq!(state().await, "pending");
    rig.play("stripe", &[session("evt_1", "completed", "unpaid")])
        .await;
    assert_eq!(
        (
            state().await,
            rig.get("/api/subscriptions/sub_ada").await.status
        ),
        (json!("pending"), 404)
    );

    rig.play(
        "stripe",
        &[
            session("evt_2", "async_payment_succeeded", "paid"),
            stripe_subscription("evt_3", T0, "active"),
        ],
    )
    .await;
    let subscription = rig.json("/api/subscriptions/sub_ada").await;
    let found = json!({"entitled": true, "subscriptions": [subscription], "next": null});
    assert_eq!(
        [
            rig.json("/api/customers/cus_ada").await,
            rig.json("/api/references/ada").await
        ],
        [found.clone(), found]
    );
    assert_eq!(
        rig.json("/api/checkouts/cs_1").await,
        json!({"state": "complete", "subscription": subscription, "subscriptionId": "sub_ada"})
    );

    let mut moved = stripe_subscription("evt_4", T0 + 1, "active");
    moved["data"]["object"]["metadata"] = json!({"user_id": "grace"});
    rig.play("stripe", &[moved]).await;
    assert_eq!(
        (
            rig.json("/api/references/ada").await,
            &rig.json("/api/references/grace").await["entitled"]
        ),
        (stranger, &json!(true))
    );
}

#[tokio::test]
async fn endpoints_keep_separate_books() {
    let rig = Rig::new("").await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    rig.play("inbound", &[paid(1, "sub_ada", T0), canceled(2, T0)])
        .await;
    let conflict = rig.get("/api/subscriptions/sub_ada").await;
    assert!(conflict.status == 409 && conflict.body.contains("inbound, payments"));
    assert_eq!(
        rig.json("/api/subscriptions/sub_ada?endpoint=inbound")
            .await["status"],
        "canceled"
    );
    assert_eq!(
        rig.json("/api/customers/cus_ada?endpoint=inbound").await["entitled"],
        false
    );
    for path in [
        "subscriptions/sub_ada",
        "customers/cus_ada",
        "references/a",
        "checkouts/a",
        "revenue",
    ] {
        let misspelt = rig.get(&format!("/api/{path}?endpoint=inbund")).await;
        assert!(
            misspelt.status == 400 && misspelt.body.contains("inbound, payments"),
            "{path}: {}",
            misspelt.body
        );
    }
    assert_eq!(
        [
            rig.net().await,
            crate::support::net(&rig.json("/api/revenue?endpoint=inbound").await)
        ],
        [(1800, 2), (900, 1)]
    );
}

#[tokio::test]
async fn revenue_is_by_inclusive_utc_days() {
    let rig = Rig::new("").await;
    rig.play(
        "payments",
        &[
            paid(1, "a", T0 - 1),
            paid(2, "b", T0),
            paid(3, "c", T0 + 86_399),
            paid(4, "d", T0 + 86_400),
        ],
    )
    .await;
    let day = json!({"day": "2026-01-01", "currency": "usd", "gross": 1800, "tax": 0, "refunded": 0, "disputed": 0, "net": 1800, "payments": 2});
    assert_eq!(
        rig.json("/api/revenue?from=2026-01-01&to=2026-01-01").await["days"],
        json!([day])
    );
    assert_eq!(
        crate::support::net(&rig.json("/api/revenue?from=2026-01-01&to=&endpoint=").await),
        (2700, 3)
    );
    for query in [
        "from=01/02/2026",
        "to=2026-02-30",
        "from=2026-02-01&to=2026-01-01",
    ] {
        assert_eq!(
            rig.get(&format!("/api/revenue?{query}")).await.error(),
            (400, "invalid_request".into())
        );
    }
}

#[tokio::test]
async fn a_long_list_has_a_next_page_and_is_entitled_as_a_whole() {
    let rig = Rig::new("").await;
    let event = |n: i64| {
        let object = json!({"id": format!("sub_{n:03}"), "customer": "cus_ada", "status": if n == 100 { "active" } else { "canceled" }});
        stripe(
            &format!("evt_{n}"),
            "customer.subscription.updated",
            T0,
            object,
        )
    };
    rig.deliver("stripe", &(0..101).map(event).collect::<Vec<_>>())
        .await;
    rig.apply_waiting().await;
    let first = rig.json("/api/customers/cus_ada").await;
    let second = rig
        .json(&format!(
            "/api/customers/cus_ada?after={}",
            first["next"].as_str().unwrap()
        ))
        .await;
    assert_eq!(
        (
            &first["entitled"],
            first["subscriptions"].as_array().unwrap().len()
        ),
        (&json!(true), 100)
    );
    assert_eq!(
        (&second["subscriptions"][0]["id"], &second["next"]),
        (&json!("sub_100"), &Value::Null)
    );
}

#[tokio::test]
async fn the_version_grows_only_with_a_visible_change_and_keeps_up_with_the_clock() {
    let rig = Rig::new("").await;
    let mut versions = Vec::new();
    for (n, status) in [(1, "active"), (2, "active"), (3, "past_due")] {
        rig.play(
            "stripe",
            &[stripe_subscription(&format!("evt_{n}"), T0 + n, status)],
        )
        .await;
        versions.push(
            rig.json("/api/subscriptions/sub_ada").await["version"]
                .as_i64()
                .unwrap(),
        );
        rig.advance(100);
    }
    assert!(
        versions[0] == versions[1] && versions[2] >= versions[1] + 200_000,
        "{versions:?}"
    );
}

#[tokio::test]
async fn reads_are_consistent_and_use_no_scan_index_or_body() {
    let mut rig = Rig::new("").await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    let (watched, _) = rig.faulty(|call| {
        let request: Value = serde_json::from_str(call.body).unwrap();
        assert!(
            ["GetItem", "Query"].contains(&call.operation)
                && request["ConsistentRead"] == true
                && request["IndexName"].is_null()
        );
        assert!(
            !call.body.contains("R#")
                || request["ProjectionExpression"] == crate::template::api_attributes()
        );
        Fault::None
    });
    rig.context = watched;
    for path in [
        "subscriptions/sub_ada",
        "customers/cus_ada",
        "references/a",
        "checkouts/a",
        "revenue",
        "events/payments/evt_1",
    ] {
        assert_eq!(rig.get(&format!("/api/{path}")).await.status, 200);
    }
}

#[tokio::test]
async fn the_openapi_document_is_current_and_has_the_fields_that_the_api_gives() {
    let document: Value =
        serde_json::from_slice(&std::fs::read(repository("docs/openapi.json")).unwrap()).unwrap();
    assert!(
        document == hookbook_functions::api::openapi(),
        "run `cargo run -- openapi > docs/openapi.json`"
    );
    fn fields(document: &Value, schema: &Value) -> Vec<String> {
        let referred = schema["$ref"]
            .as_str()
            .map(|pointer| document.pointer(&pointer[1..]).unwrap());
        let parts = schema["allOf"]
            .as_array()
            .into_iter()
            .flatten()
            .chain(referred)
            .flat_map(|part| fields(document, part));
        parts
            .chain(
                schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| name.clone()),
            )
            .collect()
    }
    let rig = Rig::new("").await;
    rig.play("payments", &[paid(1, "evt_1", T0)]).await;
    for (path, item) in document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(path, _)| path.starts_with("/api/"))
    {
        let reply = rig
            .get(
                &path
                    .replace("{endpoint}", "payments")
                    .replace("{id}", "evt_1")
                    .replace("{ref}", "a"),
            )
            .await;
        let mut documented = fields(
            &document,
            &item["get"]["responses"]["200"]["content"]["application/json"]["schema"],
        );
        documented.retain(|name| name != "variant");
        documented.sort();
        assert_eq!(
            (
                reply.status,
                Vec::from_iter(reply.json().as_object().unwrap().keys().cloned())
            ),
            (200, documented),
            "{path}"
        );
    }
}
