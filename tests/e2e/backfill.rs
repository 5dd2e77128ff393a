//! Moving in with existing customers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hookbook_engine::Silent;
use hookbook_engine::backfill::backfill;
use hookbook_engine::rebuild::Mode;
use hookbook_model::{DAY, Plan, Precision, Provider, World};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{App, Dev, Mood, ProviderApi, T0, paid, scaled, stripe_subscription};

#[tokio::test]
async fn a_backfill_that_is_interrupted_and_raced_by_deliveries_gives_the_books_of_having_been_there()
 {
    for (provider, customers) in [
        (Provider::Stripe, scaled(24, 8000)),
        (Provider::Paddle, scaled(12, 500)),
        (Provider::Polar, scaled(12, 500)),
    ] {
        let endpoint = provider.name();
        let end = Timestamp::now().as_second() - 60;
        let world = Arc::new(World::new(Plan {
            seed: 5,
            provider,
            customers,
            start: end - 70 * DAY,
            end,
            period: 30 * DAY,
            has_oddities: false,
        }));
        let served = world.clone();
        // The first request for payments is refused, which interrupts the first backfill.
        let may_go_on = AtomicBool::new(false);
        let api = ProviderApi::start(move |path, query| {
            let is_payments = ["/v1/invoices", "/transactions", "/v1/orders/"].contains(&path);
            if is_payments && !may_go_on.swap(true, SeqCst) {
                (401, Value::Null)
            } else {
                served.answer(path, query)
            }
        })
        .await;
        let mut rig = api.rig_for(provider, "").await;
        rig.engine.telemetry = Arc::new(|_| ());

        let name = endpoint.into();
        assert!(backfill(&rig.engine, &name, &Silent).await.is_err());
        let deliveries = async {
            let last_tenth = &world.events[world.events.len() * 9 / 10..];
            rig.deliver_events(endpoint, last_tenth).await;
            rig.apply_waiting().await;
        };
        let (done, ()) = tokio::join!(backfill(&rig.engine, &name, &Silent), deliveries);
        rig.apply_waiting().await;

        let done = done.unwrap();
        assert!(done.resumed);
        assert_eq!(done.failed, 0);
        assert_eq!(done.loaded["customer"], customers);
        assert_eq!(rig.audit(&world, Precision::WithFetches).await, [""; 0]);
        let mut lacking = Vec::new();
        for (id, subscription) in rig.subscriptions(&world).await {
            if subscription["entitled"] == true && subscription["reference"].is_null() {
                lacking.push(id);
            }
        }
        assert!(!lacking.is_empty());
        let reported = done
            .without_reference
            .iter()
            .map(|row| row.subscription.as_str());
        assert!(reported.eq(&lacking));
        assert_eq!(
            rig.rebuild(Mode::Compare).await.count,
            0,
            "the books can be rebuilt without the provider"
        );
        println!("{endpoint}: {:?}", done.loaded);
    }
}

#[tokio::test]
async fn a_backfill_overwrites_nothing_newer_and_sends_no_notices() {
    let stale = |id| json!({"id": id, "created": T0, "status": "active"});
    let api = ProviderApi::start(move |path, _| match path {
        "/v1/subscriptions" => (200, json!({"data": [stale("sub_ada"), stale("sub_old")]})),
        _ => (200, json!({"data": []})),
    })
    .await;
    let app = App::start(|| Mood::Takes).await;
    let types = r#"types = ["subscription.changed", "event.received"]"#;
    let rig = api.rig(&(app.config("app") + types)).await;
    let newer = stripe_subscription("evt_1", Timestamp::now().as_second() + 600, "unpaid");
    rig.play("stripe", &[newer]).await;
    rig.deliver_notices().await;
    backfill(&rig.engine, &"stripe".into(), &Silent)
        .await
        .unwrap();
    assert_eq!(
        rig.json("/api/subscriptions/sub_ada").await["status"],
        "unpaid"
    );
    assert_eq!(
        rig.json("/api/subscriptions/sub_old").await["status"],
        "active"
    );
    assert_eq!(rig.waiting_notices().await, []);
}

#[tokio::test]
async fn a_link_file_as_a_spreadsheet_saves_it_gives_the_clean_files_result_or_names_the_cause() {
    let dev = Dev::running().await;
    dev.pay_and_settle(&paid(1, "sub_ada", T0)).await;
    let alike = [
        "customer,reference\ncus_ada,zoë\ncus_b,007\n",
        "\u{feff}Customer;Reference\r\n\r\ncus_ada;zoë\r\n;\r\ncus_b;007",
        "Users, exported 1 May\n\nNote\tREFERENCE\tCustomer ID\nx\t zoë \tcus_ada\n\t\"007\"\tcus_b\n",
    ];
    let expected =
        json!({"linked": {"cus_ada": "zoë", "cus_b": "007"}, "withoutSubscription": ["cus_b"]});
    for text in alike {
        dev.write("links.csv", text);
        let linked = dev.run_json("link payments links.csv").await;
        assert_eq!(linked.code, 0, "{text}");
        assert_eq!(linked.output, expected, "{text}");
    }
    let wrong = [
        (
            "cus_ada,other\n",
            "no row has the column names `customer` and `reference`",
        ),
        (
            "customer,reference\ncus_ada,other\ncus_b,\n",
            "line 3: it needs both",
        ),
        (
            "customer,reference\r\ncus_ada,other\r\n\r\ncus_b,#N/A\r\n",
            "line 4: a cell says that its value is missing",
        ),
        ("customer,reference\ncus_ada,null\n", "value is missing"),
        (
            "customer,reference,name\ncus_ada,a,\"Ada\ncus_b,b,Bo\n",
            "line 2: it has a quote that is never closed",
        ),
        (
            "customer,reference\ncus_ada,\"a\ncus_b,b\"\n",
            "a line break",
        ),
        ("customer,reference\n#REF!,other\n", "value is missing"),
        (
            "customer,reference\ncus_ada,1.23457E+15\n",
            "line 2: a spreadsheet has rounded",
        ),
        (
            "customer,reference\ncus_ada,a\ncus_ada,b\n",
            "an earlier line gives it \"a\"",
        ),
    ];
    for (text, cause) in wrong {
        dev.write("links.csv", text);
        let ran = dev.run("link payments links.csv").await;
        assert_eq!(ran.code, 2, "{}", ran.stderr);
        assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    }
    assert_eq!(
        dev.get("/api/references/zo%C3%AB").await.json()["subscriptions"][0]["id"],
        "sub_ada"
    );

    dev.run("erase --customer cus_ada").await;
    dev.write("links.csv", alike[0]);
    let linked = dev.run_json("link payments links.csv").await;
    assert_eq!(linked.code, 1);
    assert_eq!(linked.output["linked"], json!({"cus_b": "007"}));
}
