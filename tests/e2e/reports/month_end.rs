//! Finance closes a month in its own time zone.

use std::collections::BTreeMap;

use hookbook_config::DEFAULT_CONFIG;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{PLANS, dev_with, guest_bought, invoiced, joined, refunded, story_of, subscribed};
use crate::support::{Dev, Reports, Rig, T0, array};

fn at(time: &str) -> i64 {
    time.parse::<Timestamp>().unwrap().as_second()
}

/// Returns these fields of each row.
fn columns(rows: &Value, names: &[&str]) -> Value {
    let row = |row: &Value| {
        names
            .iter()
            .map(|name| row[name].clone())
            .collect::<Value>()
    };
    array(rows).iter().map(row).collect()
}

#[tokio::test]
async fn a_month_is_closed_in_its_zone_over_a_change_of_clocks_and_the_ledger_sums_to_it() {
    let events = [
        invoiced("ada", 1, at("2026-10-31T23:59:59-07:00")),
        invoiced("ada", 2, at("2026-11-01T00:00:00-07:00")),
        invoiced("ada", 3, at("2026-11-01T01:30:00-07:00")),
        invoiced("ada", 4, at("2026-11-01T01:15:00-08:00")),
        refunded("ada", 1, 540, at("2026-11-01T23:30:00-08:00")),
        invoiced("ada", 5, at("2026-11-30T23:59:59-08:00")),
        invoiced("ada", 6, at("2026-12-01T00:00:00-08:00")),
    ];
    let dev = dev_with("[reports]\ntime_zone = \"America/Los_Angeles\"", &events).await;
    let figures = ["day", "gross", "tax", "refunded", "taxRefunded", "net"];

    let november = dev.json("revenue --month 2026-11").await;
    assert_eq!(november["timeZone"], "America/Los_Angeles");
    assert_eq!(
        columns(&november["days"], &figures),
        json!([
            ["2026-11-01", 3240, 540, 540, 90, 2700],
            ["2026-11-30", 1080, 180, 0, 0, 1080]
        ])
    );
    assert_eq!(
        columns(&november["totals"], &figures),
        json!([[null, 4320, 720, 540, 90, 3780]])
    );

    let ledger = dev.run("export ledger --month 2026-11").await.stdout;
    let mut reader = csv::Reader::from_reader(ledger.as_bytes());
    let rows: Vec<BTreeMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
    let sum = |name: &str| {
        rows.iter()
            .map(|row| row[name].parse::<i64>().unwrap())
            .sum::<i64>()
    };
    assert_eq!(["amount", "tax", "tax_refunded"].map(sum), [3780, 720, 90]);
    assert_eq!(
        Vec::from_iter(
            rows[1..3]
                .iter()
                .map(|row| [&row["time"], &row["timestamp"]])
        ),
        [
            ["01:30:00", "2026-11-01T01:30:00-07:00"],
            ["01:15:00", "2026-11-01T01:15:00-08:00"]
        ]
    );

    let in_utc = dev.json("revenue --by month --tz utc").await;
    assert_eq!(
        columns(&in_utc["months"], &["month", "payments"]),
        json!([["2026-11", 4], ["2026-12", 2]])
    );
}

#[tokio::test]
async fn revenue_is_broken_down_by_plan_customer_and_endpoint() {
    let mut upgraded = subscribed("bob", "active", T0 + 10);
    upgraded["data"]["object"]["items"]["data"][0]["price"]["id"] = json!("price_pro");
    let mut events = story_of("ada");
    events.extend([
        subscribed("bob", "active", T0),
        invoiced("bob", 1, T0),
        upgraded,
        invoiced("bob", 2, T0 + 10),
        invoiced("cy", 1, T0),
        joined("cy", "cy@example.com", T0),
        guest_bought(T0, 5000, "usd"),
    ]);
    let dev = dev_with(PLANS, &events).await;
    for (by, expected) in [
        (
            "plan",
            json!([["pro", 6080], ["basic", 1800], [null, 1080]]),
        ),
        (
            "customer",
            json!([[null, 5000], ["cus_bob", 2160], ["cy", 1080], ["ada", 720]]),
        ),
        ("endpoint", json!([["stripe", 8960]])),
    ] {
        let report = dev.json(&format!("revenue --by {by}")).await;
        assert_eq!(columns(&report[format!("{by}s")], &[by, "net"]), expected);
        assert_eq!(report["totals"][0]["net"], 8960);
    }
}

#[tokio::test]
async fn paddles_own_figure_for_refunded_tax_comes_before_the_proportion() {
    let rig = Rig::new("[endpoints.paddle]\nscheme = \"paddle\"").await;
    let event = |id: &str, kind: &str, data: Value| json!({"event_id": id, "event_type": kind, "occurred_at": "2026-01-01T00:00:00Z", "data": data});
    let refund = |id: &str, totals: Value| {
        let adjustment = json!({
            "id": id,
            "action": "refund",
            "status": "approved",
            "transaction_id": "txn_1",
            "created_at": "2026-01-02T00:00:00Z",
            "currency_code": "USD",
            "totals": totals,
        });
        event(id, "adjustment.updated", adjustment)
    };
    let totals = json!({"totals": {"grand_total": "1200", "tax": "200"}});
    let transaction =
        json!({"id": "txn_1", "status": "completed", "currency_code": "USD", "details": totals});
    let events = [
        refund("adj_1", json!({"total": "200", "tax": "200"})),
        refund("adj_2", json!({"total": "600"})),
        event("evt_1", "transaction.completed", transaction),
    ];
    let reports = Reports::new();
    let taxes = "SELECT tax_refunded FROM ledger WHERE kind = 'refund' ORDER BY id";
    rig.play("paddle", &events[..2]).await;
    assert_eq!(reports.rows(&rig.engine, taxes).await, json!([[200], [0]]));
    rig.play("paddle", &events[2..]).await;
    assert_eq!(
        reports.rows(&rig.engine, taxes).await,
        json!([[200], [100]])
    );
}

#[tokio::test]
async fn rates_give_one_converted_total_and_a_currency_without_one_is_a_problem() {
    let rates = "[reports]\ncurrency = \"USD\"\nrates = { EUR = 1.085, jpy = 0.0067 }";
    let events = [
        guest_bought(T0, 1000, "usd"),
        guest_bought(T0, 100, "eur"),
        guest_bought(T0, 10_000, "jpy"),
        guest_bought(T0 + 40 * 86_400, 500, "gbp"),
    ];
    let dev = dev_with(rates, &events).await;

    let january = dev.run_json("revenue --month 2026-01").await;
    let converted = &january.output["converted"];
    assert_eq!(
        (january.code, &converted["net"]),
        (0, &json!(1000 + 109 + 6700))
    );
    assert_eq!(converted["rates"], json!({"eur": 1.085, "jpy": 0.0067}));
    assert_eq!(array(&january.output["totals"]).len(), 3);
    let shown = dev.run("revenue --month 2026-01").await.stdout;
    assert!(
        shown.contains("78.09") && shown.contains("at the fixed rates"),
        "{shown}"
    );

    let all = dev.run_json("revenue").await;
    assert_eq!(
        (all.code, &all.output["converted"]["leftOut"]),
        (1, &json!(["gbp"]))
    );
}

#[tokio::test]
async fn a_wrong_month_zone_or_rate_is_named() {
    let dev = Dev::idle();
    for (line, cause) in [
        (
            "revenue --month 11/2026",
            "expected a month such as 2026-11",
        ),
        (
            "revenue --month 2026-11 --from 2026-11-02",
            "cannot be used with",
        ),
        ("export ledger --tz PST", "there is no time zone \"PST\""),
        ("revenue --by week", "day, month, plan, customer, endpoint"),
    ] {
        let ran = dev.run(line).await;
        assert!(
            ran.code == 2 && ran.stderr.contains(cause),
            "{line}: {}",
            ran.stderr
        );
    }
    for (table, cause) in [
        ("time_zone = \"Pacific\"", "there is no time zone"),
        ("rates = { eur = 1.1 }", "need the currency to convert to"),
        ("currency = \"$\"", "is not a currency code"),
        (
            "currency = \"usd\"\nrates = { eur = 0 }",
            "must be a number above 0",
        ),
        (
            "currency = \"usd\"\nrates = { eur = nan }",
            "must be a number above 0",
        ),
        ("currency = \"usd\"\nrates = { usd = 2 }", "can only be 1"),
        (
            "currency = \"usd\"\nrates = { eur = 1, EUR = 2 }",
            "is given twice",
        ),
    ] {
        dev.write(
            "hookbook.toml",
            format!("{DEFAULT_CONFIG}[reports]\n{table}"),
        );
        let ran = dev.run("config check").await;
        assert!(
            ran.code == 1 && ran.stderr.contains(cause),
            "{table}: {}",
            ran.stderr
        );
    }
}
