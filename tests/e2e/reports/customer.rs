//! Support starts from whatever it is handed.

use serde_json::{Value, json};

use super::{PLANS, dev_with, guest_bought, invoiced, joined, story_of, subscribed};
use crate::support::{Reports, Rig, T0, array, stripe};

/// Returns each match's reference, and how many subscriptions and entries it has.
async fn found(rig: &Rig, reports: &Reports, query: &str) -> Value {
    let persons = reports
        .ask(&rig.engine, |file| file.find_persons(query))
        .await;
    let summaries = persons.iter().map(|person| {
        json!([
            person.identity.reference,
            person.subscriptions.len(),
            person.entries.len()
        ])
    });
    summaries.collect()
}

fn checked_out(subscription: &str, reference: &str) -> Value {
    let session = json!({
        "id": format!("cs_{reference}"),
        "object": "checkout.session",
        "mode": "subscription",
        "customer": "cus_team",
        "subscription": subscription,
        "client_reference_id": reference,
        "customer_details": {"email": "office@example.com"},
    });
    stripe(
        &format!("evt_cs_{reference}"),
        "checkout.session.completed",
        T0,
        session,
    )
}

#[tokio::test]
async fn every_name_leads_to_the_person_until_it_is_erased() {
    let rig = Rig::new("").await;
    let mut events = [story_of("ada"), story_of("bob")].concat();
    events.push(joined("ada", "Ämélie@Example.com", T0 + 9));
    let mut open = invoiced("ada", 2, T0 + 9);
    open["type"] = json!("invoice.finalized");
    events.push(open);
    rig.play("stripe", &events).await;
    let reports = Reports::new();

    let personal = [
        "ADA-0002",
        "ADA@example.com",
        "äMÉLIE@example.com",
        " Ada ",
        "ada-0001",
        "Ada <ada@example.com>",
    ];
    let ids = [
        "CUS_ADA",
        "sub_ada",
        "in_ada1",
        "pi_ada1",
        "ch_ada1",
        &format!("re_ada1_{}", T0 + 2),
    ];
    for query in personal.iter().chain(&ids) {
        assert_eq!(
            found(&rig, &reports, query).await,
            json!([["ada", 1, 2]]),
            "{query}"
        );
    }
    for query in ["", "ad", "%", "' OR 1=1 --", "example.com"] {
        assert_eq!(found(&rig, &reports, query).await, json!([]), "{query}");
    }

    rig.erase("cus_ada").await;
    rig.play("stripe", &[joined("ada", "ada@example.com", T0 + 99)])
        .await;
    for query in personal {
        assert_eq!(found(&rig, &reports, query).await, json!([]), "{query}");
    }
    for query in ids {
        assert_eq!(
            found(&rig, &reports, query).await,
            json!([[null, 1, 2]]),
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_shared_customer_leads_to_each_of_its_users_and_a_subscription_to_its_own() {
    let rig = Rig::new("").await;
    let mut events = Vec::new();
    for user in ["ada", "bob"] {
        let mut subscription = subscribed(user, "active", T0);
        subscription["data"]["object"]["customer"] = json!("cus_team");
        events.extend([subscription, checked_out(&format!("sub_{user}"), user)]);
    }
    rig.play("stripe", &events).await;
    let reports = Reports::new();
    for query in ["cus_team", "office@example.com"] {
        assert_eq!(
            found(&rig, &reports, query).await,
            json!([["ada", 1, 0], ["bob", 1, 0]])
        );
    }
    for query in ["sub_bob", "cs_bob"] {
        assert_eq!(found(&rig, &reports, query).await, json!([["bob", 1, 0]]));
    }
}

#[tokio::test]
async fn a_guest_is_found_by_their_checkout_and_their_charge() {
    let rig = Rig::new("").await;
    let charge = json!({
        "id": "ch_guest",
        "object": "charge",
        "payment_intent": "pi_usd",
        "amount": 5000,
        "currency": "usd",
        "receipt_email": "receipts@example.com",
    });
    let charged = stripe("evt_ch", "charge.succeeded", T0, charge);
    rig.play("stripe", &[guest_bought(T0, 5000, "usd"), charged])
        .await;
    let reports = Reports::new();
    for query in [
        "guest@example.com",
        "receipts@example.com",
        "cs_usd",
        "pi_usd",
        "ch_guest",
    ] {
        assert_eq!(
            found(&rig, &reports, query).await,
            json!([[null, 0, 1]]),
            "{query}"
        );
    }
}

#[tokio::test]
async fn the_command_shows_access_subscriptions_and_money_on_one_screen() {
    let mut events = story_of("ada");
    events.extend((2..=12).map(|n| invoiced("ada", n, T0 + n * 86_400)));
    let dev = dev_with(PLANS, &events).await;

    let shown = dev.run("customer ADA@example.com").await;
    assert_eq!(shown.code, 0);
    assert!(shown.stderr.contains("as of: "), "{}", shown.stderr);
    insta::assert_snapshot!("customer", shown.stdout);
    assert!(
        dev.run("customer ada --all")
            .await
            .stdout
            .contains("-3.60 USD")
    );

    let matches = dev.json("customer in_ada1").await;
    let [ada] = array(&matches) else {
        panic!("{matches}")
    };
    assert_eq!(
        [&ada["reference"], &ada["access"]["plan"]],
        ["ada", "basic"]
    );
    assert_eq!(ada["customers"][0]["email"], "ada@example.com");
    assert_eq!(
        [
            &ada["subscriptions"][0]["mrr"],
            &ada["entries"][0]["amount"]
        ],
        [900, 1080]
    );

    let nobody = dev.run_json("customer eve@example.com").await;
    assert_eq!((nobody.code, nobody.output), (1, json!([])));
}

#[tokio::test]
async fn subscriptions_are_listed_by_status_plan_and_endpoint() {
    let mut pro = subscribed("cy", "trialing", T0 + 2);
    pro["data"]["object"]["items"]["data"][0]["price"]["id"] = json!("price_pro");
    let events = [
        subscribed("ada", "active", T0),
        joined("ada", "=HYPERLINK(\"x\")@example.com", T0),
        subscribed("bob", "past_due", T0 + 1),
        pro,
    ];
    let dev = dev_with(PLANS, &events).await;
    let listed = async |filters: &str| -> Value {
        let list = dev.json(format!("subscriptions {filters}").trim()).await;
        array(&list)
            .iter()
            .map(|one| json!([one["id"], one["mrr"]]))
            .collect()
    };
    assert_eq!(
        listed("").await,
        json!([["sub_ada", 900], ["sub_bob", 900], ["sub_cy", 0]])
    );
    assert_eq!(
        listed("--status Past-Due,unpaid").await,
        json!([["sub_bob", 900]])
    );
    assert_eq!(listed("--plan pro").await, json!([["sub_cy", 0]]));
    assert_eq!(listed("--endpoint payments").await, json!([]));
    assert!(dev.run("subscriptions").await.stdout.contains("9.00 USD"));

    let csv = dev
        .run("subscriptions --csv --status active --tz Asia/Tokyo")
        .await
        .stdout;
    assert_eq!(
        csv.lines().nth(1).unwrap(),
        "sub_ada,stripe,active,true,ada,cus_ada,\"'=HYPERLINK(\"\"x\"\")@example.com\",basic,\
         1 × basic_monthly,usd,900,9.00,stated,2026-01-01 09:00:00,,,,"
    );
    for (filter, cause) in [
        ("--status late", "expected incomplete"),
        ("--plan gold", "the settings have basic, pro"),
        ("--endpoint nope", "there is no endpoint"),
    ] {
        let ran = dev.run(&format!("subscriptions {filter}")).await;
        assert!(
            ran.code == 2 && ran.stderr.contains(cause),
            "{}",
            ran.stderr
        );
    }
}

#[tokio::test]
async fn a_paddle_invoice_that_is_only_billed_leads_to_its_customer() {
    let rig = Rig::new("[endpoints.paddle]\nscheme = \"paddle\"").await;
    let event = |kind: &str, data: Value| json!({"event_id": kind, "event_type": kind, "occurred_at": "2026-01-01T00:00:00Z", "data": data});
    let customer =
        json!({"id": "ctm_1", "email": "ada@example.com", "custom_data": {"user_id": "ada"}});
    let bill = json!({"id": "txn_1", "status": "billed", "customer_id": "ctm_1", "invoice_number": "325-10001"});
    rig.play(
        "paddle",
        &[
            event("customer.created", customer),
            event("transaction.billed", bill),
        ],
    )
    .await;
    let reports = Reports::new();
    for query in ["325-10001", "txn_1", "ada@example.com"] {
        assert_eq!(
            found(&rig, &reports, query).await,
            json!([["ada", 0, 0]]),
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_whole_name_hides_nobody_whose_name_holds_it_and_a_whole_address_does() {
    let rig = Rig::new("").await;
    let named = |id: &str, name: &str, email: &str| {
        let customer = json!({"id": id, "object": "customer", "name": name, "email": email, "metadata": {"user_id": id}});
        stripe(&format!("evt_{id}"), "customer.created", T0, customer)
    };
    let events = [
        named("cus_1", "Fern", "fern@example.com"),
        named("cus_2", "Fern Labs", "a.fern@example.com"),
    ];
    rig.play("stripe", &events).await;
    let reports = Reports::new();
    for (query, is_exact, persons) in [
        ("fern", false, 2),
        ("FERN@example.com", true, 1),
        ("rn la", false, 1),
        ("%", false, 0),
    ] {
        let found = reports.ask(&rig.engine, |file| file.search(query)).await;
        assert_eq!(
            (found.is_exact, found.persons.len()),
            (is_exact, persons),
            "{query}"
        );
    }
}
