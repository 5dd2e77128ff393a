//! MRR by month, from the table to the command.

use std::sync::Arc;

use hookbook_books::Month;
use hookbook_engine::backfill::backfill;
use hookbook_engine::{Engine, Silent};
use hookbook_model::{Plan, Provider, Truth, World};
use hookbook_reports::MonthRange;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{dev_with, joined, subscribed};
use crate::support::{DAY, MONTH, ProviderApi, Reports, Rig, T0, array, paid};

/// Returns the metrics from the month of `start` on, as they are and as the auditor has them.
pub(crate) async fn found_and_true(
    reports: &Reports,
    engine: &Engine,
    truth: &Truth,
    start: i64,
) -> [Vec<Value>; 2] {
    let zone = TimeZone::get(reports.zone.name()).unwrap();
    let month_of = |at| Month::of(reports.zone.day(at));
    let end_of = |month: Month| {
        let midnight = month
            .last_day()
            .tomorrow()
            .unwrap()
            .to_zoned_datetime(zone.clone());
        (month.to_string(), midnight.unwrap().timestamp().as_second())
    };
    let (first, last) = (month_of(start), month_of(engine.now().as_second()));
    let expected = truth.metrics(&Vec::from_iter(first.through(last).map(end_of)));

    let range = MonthRange {
        from: Some(first),
        to: Some(last),
    };
    let rows = reports.ask(engine, |file| file.metrics(range)).await;
    let audited_part = |row| {
        let mut row = json!(row);
        row.as_object_mut()
            .unwrap()
            .retain(|name, _| expected[0].get(name).is_some());
        row
    };
    [rows.iter().map(audited_part).collect(), expected]
}

#[tokio::test]
async fn the_models_months_are_the_auditors_and_mrr_changes_sums_to_them() {
    for provider in Provider::ALL {
        let endpoint = provider.name();
        let world = World::new(Plan {
            has_oddities: true,
            ..Plan::new(4, provider, 12)
        });
        let rig = Rig::of(provider, "").await;
        rig.deliver_events(endpoint, &world.events).await;
        rig.apply_waiting().await;
        let reports = Reports::in_zone("Pacific/Auckland");
        let [found, expected] = found_and_true(&reports, &rig.engine, &world.truth, T0).await;
        assert_eq!(found, expected);

        let traced = "SELECT month, currency, movement, abs(sum(change)) FROM mrr_changes
                      WHERE movement IS NOT NULL GROUP BY 1, 2, 3";
        let mut movements = Vec::new();
        for row in &found {
            for name in ["churn", "contraction", "expansion", "new", "reactivation"] {
                if row[name] != 0 {
                    movements.push(json!([row["month"], row["currency"], name, row[name]]));
                }
            }
        }
        assert!(movements.len() > 5);
        assert_eq!(reports.rows(&rig.engine, traced).await, json!(movements));
    }
}

#[tokio::test]
async fn a_backfill_alone_gives_each_months_mrr_as_an_estimate() {
    for provider in Provider::ALL {
        let endpoint = provider.name();
        let world = Arc::new(World::new(Plan::new(5, provider, 10)));
        let served = world.clone();
        let api = ProviderApi::start(move |path, query| served.answer(path, query)).await;
        let rig = api.rig_for(provider, "").await;
        backfill(&rig.engine, &endpoint.into(), &Silent)
            .await
            .unwrap();

        let [found, expected] =
            found_and_true(&Reports::new(), &rig.engine, &world.truth, T0).await;
        for (found, expected) in found.iter().zip(&expected) {
            for name in ["month", "mrr", "customers", "churn"] {
                assert_eq!(found[name], expected[name], "{endpoint} {name}: {found}");
            }
        }
        let mut april = found.iter().filter(|row| row["month"] == "2026-04");
        assert!(april.clone().any(|row| row["mrr"] != 0));
        assert!(april.all(|row| row["estimated"] == row["customers"]));
        assert_eq!(found.last().unwrap()["estimated"], 0);
    }
}

#[tokio::test]
async fn one_user_at_two_endpoints_is_one_customer_in_the_finer_unit() {
    let rig = Rig::new("").await;
    let mut at_stripe = subscribed("ada", "active", T0);
    at_stripe["data"]["object"]["items"]["data"][0]["price"]["currency"] = json!("isk");
    rig.play("stripe", &[at_stripe, joined("ada", "ada@example.com", T0)])
        .await;
    let items = json!([{"amount": 5, "currency": "isk"}]);
    let data = json!({"subscription": "s", "status": "active", "reference": "ada", "items": items});
    let own =
        json!({"id": "e", "type": "hookbook.subscription", "created": T0 + MONTH, "data": data});
    rig.play("payments", &[own]).await;

    let months = Reports::new()
        .ask(&rig.engine, |file| file.metrics(MonthRange::default()))
        .await;
    let february = &months[1].metrics;
    assert_eq!(
        [february.mrr, february.expansion, february.customers],
        [1400, 500, 1]
    );
}

#[tokio::test]
async fn the_command_goes_by_the_zone_ends_now_and_says_what_it_cannot_price() {
    let now = jiff::Timestamp::now().as_second();
    let events = [
        subscribed("ada", "active", T0 + 3600),
        subscribed("bob", "active", T0 + 9 * DAY),
        subscribed("bob", "canceled", T0 + MONTH + DAY),
        subscribed("ada", "canceled", now + 1800),
    ];
    let dev = dev_with("", &events).await;
    dev.pay_and_settle(&paid(1, "sub_plain", T0 + MONTH + DAY))
        .await;

    let shown = dev.run("metrics --to 2026-03 --tz America/New_York").await;
    insta::assert_snapshot!("metrics", shown.stdout);
    assert!(
        shown.stderr.contains("the MRR of 2026-03 leaves out"),
        "{}",
        shown.stderr
    );

    let (_, query) = shown.stderr.split_once("hookbook sql ").unwrap();
    let query = query.trim().trim_matches('"');
    let unpriced = dev
        .run_with_input(&["sql", query, "--csv"], "")
        .await
        .stdout;
    assert_eq!(unpriced, "subscription\nsub_plain\n");

    let csv = dev.run("metrics --month 2026-02 --csv").await.stdout;
    assert_eq!(
        csv.lines().nth(1).unwrap(),
        "2026-02,usd,900,0,0,0,0,900,1,2,1,0,0,0,1,9.00,0.00,0.00,0.00,0.00,9.00"
    );
    let report = dev.json("metrics --to 2999-01").await;
    let present = array(&report["months"]).last().unwrap();
    assert_eq!(present["mrr"], 900);
    assert_ne!(present["month"], "2999-01");
    assert_eq!(dev.run("metrics --from 2026-03 --to 2026-02").await.code, 2);
}
