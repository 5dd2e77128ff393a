//! The read API.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::{
    Fault, Revenue, Rig, T0, array, canceled, paid, read_json, stripe, stripe_subscription,
};

use crate::template::api_attributes;

#[tokio::test]
async fn a_subscription_is_found_by_customer_reference_and_checkout() {
    let rig = Rig::new("").await;
    let stranger = json!({"entitled": false, "subscriptions": [], "next": null});
    assert_eq!(rig.json("/api/customers/cus_ada").await, stranger);
    assert_eq!(rig.json("/api/references/ada").await, stranger);
    let state = async || rig.json("/api/checkouts/cs_1").await["state"].clone();
    let session = |id, verb: &str, payment_status| {
        let object = json!({
            "id": "cs_1",
            "subscription": "sub_ada",
            "client_reference_id": "ada",
            "payment_status": payment_status,
        });
        stripe(id, &format!("checkout.session.{verb}"), T0, object)
    };
    assert_eq!(state().await, "pending");
    rig.play("stripe", &[session("evt_1", "completed", "unpaid")])
        .await;
    assert_eq!(state().await, "pending");
    assert_eq!(rig.get("/api/subscriptions/sub_ada").await.status, 404);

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
    assert_eq!(rig.json("/api/customers/cus_ada").await, found);
    assert_eq!(rig.json("/api/references/ada").await, found);
    assert_eq!(
        rig.json("/api/checkouts/cs_1").await,
        json!({"state": "complete", "reference": "ada", "subscription": subscription, "subscriptionId": "sub_ada"})
    );

    let mut moved = stripe_subscription("evt_4", T0 + 1, "active");
    moved["data"]["object"]["metadata"] = json!({"user_id": "grace"});
    rig.play("stripe", &[moved]).await;
    assert_eq!(rig.json("/api/references/ada").await, stranger);
    assert_eq!(rig.json("/api/references/grace").await["entitled"], true);
}

#[tokio::test]
async fn endpoints_keep_separate_books() {
    let rig = Rig::new("").await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    rig.play("inbound", &[paid(1, "sub_ada", T0), canceled(2, T0)])
        .await;
    let conflict = rig.get("/api/subscriptions/sub_ada").await;
    assert_eq!(conflict.status, 409);
    assert!(conflict.body.contains("inbound, payments"));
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
        assert_eq!(misspelt.status, 400, "{path}: {}", misspelt.body);
        assert!(
            misspelt.body.contains("inbound, payments"),
            "{path}: {}",
            misspelt.body
        );
    }
    assert_eq!(rig.revenue().await, Revenue::net(1800).with_payments(2));
    let report = rig.json("/api/revenue?endpoint=inbound").await;
    assert_eq!(Revenue::of(&report), Revenue::net(900).with_payments(1));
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
    let day = json!({
        "day": "2026-01-01",
        "currency": "usd",
        "exponent": 2,
        "gross": 1800,
        "tax": 0,
        "refunded": 0,
        "disputed": 0,
        "net": 1800,
        "payments": 2,
    });
    let one_day = rig.json("/api/revenue?from=2026-01-01&to=2026-01-01").await;
    assert_eq!(one_day["days"], json!([day]));

    let onwards = rig.json("/api/revenue?from=2026-01-01&to=&endpoint=").await;
    assert_eq!(Revenue::of(&onwards), Revenue::net(2700).with_payments(3));
    for query in [
        "from=01/02/2026",
        "to=2026-02-30",
        "from=2026-02-01&to=2026-01-01",
    ] {
        let reply = rig.get(&format!("/api/revenue?{query}")).await;
        reply.assert_error(400, "invalid_request");
    }
}

#[tokio::test]
async fn a_long_list_has_a_next_page_and_is_entitled_as_a_whole() {
    let rig = Rig::new("").await;
    let event = |n: i64| {
        // Only the subscription on the second page is active.
        let status = if n == 100 { "active" } else { "canceled" };
        let object = json!({"id": format!("sub_{n:03}"), "customer": "cus_ada", "status": status});
        let id = format!("evt_{n}");
        stripe(&id, "customer.subscription.updated", T0, object)
    };
    let events: Vec<_> = (0..101).map(event).collect();
    rig.deliver("stripe", &events).await;
    rig.apply_waiting().await;
    let first = rig.json("/api/customers/cus_ada").await;
    let next = first["next"].as_str().unwrap();
    let second = rig
        .json(&format!("/api/customers/cus_ada?after={next}"))
        .await;
    assert_eq!(first["entitled"], true);
    assert_eq!(array(&first["subscriptions"]).len(), 100);
    assert_eq!(second["subscriptions"][0]["id"], "sub_100");
    assert_eq!(second["next"], Value::Null);
}

#[tokio::test]
async fn reading_every_page_of_a_long_list_reads_each_subscription_at_most_twice() {
    let mut rig = Rig::new("").await;
    let ids = Vec::from_iter((0..320).map(|n| format!("sub_{n:03}")));
    let event = |id: &String| {
        // The first page must read as far as this one to learn that the customer is entitled.
        let status = if id == "sub_250" {
            "active"
        } else {
            "canceled"
        };
        let object = json!({"id": id, "customer": "cus_ada", "status": status});
        stripe(id, "customer.subscription.updated", T0, object)
    };
    rig.deliver("stripe", &Vec::from_iter(ids.iter().map(event)))
        .await;
    rig.apply_waiting().await;

    let reads = Arc::new(AtomicUsize::new(0));
    let counter = reads.clone();
    rig.engine = rig.faulty(move |call| {
        counter.fetch_add(call.body.matches("F#subscription").count(), SeqCst);
        Fault::None
    });
    let mut listed = Vec::new();
    let mut after = json!("");
    while let Some(cursor) = after.as_str() {
        let path = format!("/api/customers/cus_ada?after={cursor}");
        let page = rig.json(&path).await;
        assert_eq!(page["entitled"], true);
        let subscriptions = array(&page["subscriptions"]).iter();
        listed.extend(subscriptions.map(|subscription| subscription["id"].clone()));
        after = page["next"].clone();
    }
    assert_eq!(listed, ids);
    assert!(reads.load(SeqCst) <= 2 * ids.len(), "{reads:?}");

    let of_last_release = hex::encode("stripe/sub_299");
    let path = format!("/api/customers/cus_ada?after={of_last_release}");
    let last_page = rig.json(&path).await;
    assert_eq!(last_page["entitled"], true);
    assert_eq!(last_page["subscriptions"][0]["id"], "sub_300");

    let too_long = hex::encode(format!("stripe/{}", "%".repeat(400)));
    for cursor in ["sub_299", "abcd", &too_long] {
        let path = format!("/api/customers/cus_ada?after={cursor}");
        rig.get(&path).await.assert_error(400, "invalid_request");
    }
}

#[tokio::test]
async fn the_version_grows_only_with_a_visible_change_and_keeps_up_with_the_clock() {
    let rig = Rig::new("").await;
    let mut versions = Vec::new();
    for (n, status) in [(1, "active"), (2, "active"), (3, "past_due")] {
        let event = stripe_subscription(&format!("evt_{n}"), T0 + n, status);
        rig.play("stripe", &[event]).await;
        let subscription = rig.json("/api/subscriptions/sub_ada").await;
        versions.push(subscription["version"].as_i64().unwrap());
        rig.advance(100);
    }
    assert_eq!(versions[0], versions[1], "{versions:?}");
    assert!(versions[2] >= versions[1] + 200_000, "{versions:?}");
}

#[tokio::test]
async fn reads_are_consistent_and_use_no_scan_index_or_body() {
    let mut rig = Rig::new("").await;
    rig.play("payments", &[paid(1, "sub_ada", T0)]).await;
    let table_name = rig.table_name.clone();
    let watched = rig.faulty(move |call| {
        let request: Value = serde_json::from_str(call.body).unwrap();
        assert!(["GetItem", "BatchGetItem", "Query"].contains(&call.operation));
        let of_table = request["RequestItems"].get(&table_name);
        assert_eq!(of_table.unwrap_or(&request)["ConsistentRead"], true);
        assert!(request["IndexName"].is_null());
        let reads_receipt = call.body.contains("R#");
        if reads_receipt {
            assert_eq!(request["ProjectionExpression"], api_attributes());
        }
        Fault::None
    });
    rig.engine = watched;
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

/// Lists the properties of an OpenAPI schema, following `$ref` and `allOf`.
fn fields(document: &Value, schema: &Value) -> Vec<String> {
    let mut names = Vec::new();
    if let Some(reference) = schema["$ref"].as_str() {
        let referred = document.pointer(&reference[1..]).unwrap();
        names.extend(fields(document, referred));
    }
    for part in schema["allOf"].as_array().into_iter().flatten() {
        names.extend(fields(document, part));
    }
    if let Some(properties) = schema["properties"].as_object() {
        names.extend(properties.keys().cloned());
    }
    names
}

#[tokio::test]
async fn the_openapi_document_is_current_and_has_the_fields_that_the_api_gives() {
    let document = read_json("docs/openapi.json");
    assert!(
        document == hookbook_functions::api::openapi(),
        "run `cargo run -- openapi > docs/openapi.json`"
    );

    let rig = Rig::new("").await;
    rig.play("payments", &[paid(1, "evt_1", T0)]).await;
    for (path, item) in document["paths"].as_object().unwrap() {
        if !path.starts_with("/api/") {
            continue;
        }
        let schema = &item["get"]["responses"]["200"]["content"]["application/json"]["schema"];
        let mut documented = fields(&document, schema);
        // Only a receipt whose id was reused has this field.
        documented.retain(|name| name != "variant");
        documented.sort();

        let url = path
            .replace("{endpoint}", "payments")
            .replace("{id}", "evt_1")
            .replace("{ref}", "a")
            .replace("{reference}", "a");
        let takes_id_in_query = item["get"]["operationId"].to_string().contains("_by_query");
        let url = match url.as_str() {
            "/api/access" => format!("{url}?reference=a"),
            _ if takes_id_in_query => format!("{url}?id=evt_1"),
            _ => url,
        };
        let reply = rig.get(&url).await;
        assert_eq!(reply.status, 200, "{path}");
        let given: Vec<_> = reply.json().as_object().unwrap().keys().cloned().collect();
        assert_eq!(given, documented, "{path}");
    }
}
