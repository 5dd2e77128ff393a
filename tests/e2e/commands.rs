//! The command line, where the other tests do not reach it.

use std::collections::BTreeMap;

use hookbook_books::utc_day;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{
    Dev, RanJson, Reply, Revenue, SECRET, T0, array, client, paid, read_text, sign, wait_until,
};

#[tokio::test]
async fn the_lab_shows_each_faulty_receiver_wrong_and_hookbook_right() {
    let lab = Dev::idle().run_json("lab").await;
    assert_eq!(lab.code, 0);

    let books = |receiver: &Value| {
        let status = receiver["status"].as_str().unwrap_or("none");
        format!("{status} {}", receiver["revenue"])
    };
    let row = |result: &Value| {
        let cells: Vec<_> = array(&result["receivers"]).iter().map(books).collect();
        cells.join(", ")
    };
    let rows: Vec<_> = array(&lab.output).iter().map(row).collect();
    // Each row is a scenario, and Hookbook is the last of its three receivers.
    let expected = [
        "active 2700, active 900, active 900",
        "active 900, active 900, canceled 900",
        "active 100000, none 0, none 0",
        "active 900, none 0, active 900",
        "active 1800, active 900, active 900",
    ];
    assert_eq!(rows, expected);

    // A receiver is told its errors and their causes exactly when it is wrong.
    for audit in array(&lab.output)
        .iter()
        .flat_map(|result| array(&result["receivers"]))
    {
        assert_eq!(
            audit["right"],
            array(&audit["errors"]).is_empty(),
            "{audit}"
        );
        assert_eq!(
            audit["right"],
            array(&audit["causes"]).is_empty(),
            "{audit}"
        );
    }
}

#[tokio::test]
async fn with_no_secrets_dev_makes_its_own_and_says_what_became_of_each_delivery() {
    let mut dev = Dev::idle();
    dev.variables.clear();
    dev.start(&[]).await;
    dev.write("paid.json", read_text("examples/events/paid.json"));
    assert_eq!(
        dev.run("send payments paid.json --times 2").await.stdout,
        "202 Accepted\n202 Accepted\n"
    );
    for (flag, error) in [
        ("--forge", "bad_signature"),
        ("--tamper", "bad_signature"),
        ("--age=600", "stale_timestamp"),
    ] {
        let ran = dev.run(&format!("send payments paid.json {flag}")).await;
        assert_eq!(ran.code, 1, "{flag}");
        assert!(ran.stdout.contains(error), "{flag}");
        assert!(ran.stderr.starts_with("target: local instance"), "{flag}");
    }
    for line in [
        "recorded  payments evt_1",
        "duplicate payments evt_1",
        "processed payments evt_1",
        "hint      The signature is right",
    ] {
        dev.printed_after(line).await;
    }
    // Until something is accepted again, those forgeries look like a wrong secret.
    dev.write("renewed.json", read_text("examples/events/renewed.json"));
    dev.run("send payments renewed.json").await;
    let RanJson {
        code,
        output: checks,
    } = dev.run_json("doctor").await;
    assert_eq!(code, 0, "{checks:#}");
    let of_receiver = array(&checks)
        .iter()
        .filter(|check| check["check"].as_str().unwrap().starts_with("door"));
    assert_eq!(of_receiver.count(), 3, "{checks:#}");
}

#[tokio::test]
async fn the_first_command_that_dev_suggests_works_with_any_settings_and_no_checkout() {
    let mut dev = Dev::idle();
    dev.write("hookbook.toml", "[endpoints.shop]\nscheme = \"paddle\"");
    dev.start(&[]).await;
    let suggested = dev.printed_after("\n  hookbook ").await;
    let ran = dev.run(&suggested).await;
    assert_eq!(ran.code, 0, "{suggested}: {}", ran.stderr);
    assert!(!dev.log().contains("stripe"), "{}", dev.log());
}

#[tokio::test]
async fn a_rotation_refuses_no_delivery_and_the_list_shows_which_secret_still_matches() {
    let mut dev = Dev::idle();
    dev.variables
        .retain(|(name, _)| name != "HOOKBOOK_SECRET_STRIPE");
    let add = ["secret", "add", "signing", "stripe", "--wait", "--json"];
    let refusal = dev.run_with_input(&add, "v1,whsec_abc").await.stderr;
    assert!(refusal.contains("expected text that starts with `whsec_`"));
    dev.run_with_input(&add, &format!("{SECRET}\r\n")).await;
    dev.start(&[]).await;
    let added = dev.run_with_input(&add, "whsec_next\n").await;
    let added: Value = serde_json::from_str(&added.stdout).unwrap();
    assert_eq!(dev.stripe(&json!({"id": "evt_1"})).await, 200);
    dev.settled("stripe", "evt_1").await;

    let listed = dev.json("secret list").await;
    let (used, unused): (Vec<_>, Vec<_>) = array(&listed)
        .iter()
        .filter(|secret| secret["name"] == "stripe")
        .partition(|secret| secret["lastMatched"].is_i64());
    assert_eq!(used.len(), 1);
    assert_eq!(unused[0]["fingerprint"], added["fingerprint"]);
    assert!(!listed.to_string().contains("whsec_"));
    let fingerprint = used[0]["fingerprint"].as_str().unwrap();
    let removed = dev.run(&format!("secret remove {fingerprint}")).await;
    assert_eq!(removed.code, 0);
    wait_until("the old secret is refused", async || {
        dev.stripe(&json!({"id": "evt_1"})).await == 401
    })
    .await;
}

#[tokio::test]
async fn verify_needs_only_the_settings() {
    let dev = Dev::idle();
    let body = r#"{"id":"evt_1"}"#;
    dev.write("body", body);
    let signed = sign(
        "stripe",
        "/webhooks/stripe",
        body,
        Timestamp::constant(T0, 0),
    );
    let signature = signed.headers["stripe-signature"].to_str().unwrap();
    let verify = format!("verify stripe --body body --header Stripe-Signature:{signature}");

    let accepted = json!({
        "accepted": true,
        "reason": null,
        "eventIds": ["evt_1"],
        "recordedAs": ["evt_1"],
        "hints": [],
    });
    let timely = dev.run_json(&format!("{verify} --now {T0}")).await;
    assert_eq!(timely.code, 0);
    assert_eq!(timely.output, accepted);

    let late = dev.run_json(&format!("{verify} --now {}", T0 + 400)).await;
    assert_eq!(late.code, 1);
    assert_eq!(late.output["reason"], "stale_timestamp");
    assert!(late.output["hints"][0].as_str().unwrap().contains("400 s"));
    assert!(!dev.home.path().join(".hookbook").exists());
}

#[tokio::test]
async fn events_are_listed_by_their_filters_and_retried() {
    let dev = Dev::running().await;
    for event in [
        paid(1, "sub_ada", T0),
        json!({"id": "evt_2", "type": "invoice.paid"}),
        json!({"id": "evt_\u{1b}[2J", "type": "ping"}),
    ] {
        dev.pay_and_settle(&event).await;
    }
    let ids = async |filters: &str| -> Vec<Value> {
        let listed = dev.json(&format!("events list {filters}")).await;
        array(&listed)
            .iter()
            .map(|event| event["id"].clone())
            .collect()
    };
    assert_eq!(
        ids("--type invoice.paid --since 1h").await,
        ["evt_2", "evt_1"]
    );
    assert_eq!(ids("--state failed").await, ["evt_2"]);
    assert_eq!(ids("--type invoice.paid --limit 1").await, ["evt_2"]);
    assert!(ids("--endpoint stripe").await.is_empty());
    assert!(ids("--since 2999-01-01").await.is_empty());
    let meant_as_days = dev.run("events list --since 3").await.stderr;
    assert!(meant_as_days.contains("3 is read as Unix seconds"));
    let table = dev.run("events list").await.stdout;
    assert!(
        table.contains(r"evt_\u{1b}[2J"),
        "a sender's text stays text"
    );

    let retried = dev.run_json("events retry --all").await;
    assert_eq!(retried.code, 1);
    assert_eq!(retried.output[0]["state"], "failed");
    assert_eq!(dev.run("status").await.code, 1);
    assert_eq!(dev.run("events show payments nothing").await.code, 1);
    assert_eq!(dev.run("events show nowhere evt_1").await.code, 2);
}

/// Tells whether a spreadsheet would run this cell, even one that splits rows at semicolons.
fn is_formula(cell: &str) -> bool {
    let is_number = cell.parse::<f64>().is_ok();
    let mut pieces = cell.split(';');
    !is_number && pieces.any(|piece| piece.starts_with(['=', '+', '-', '@']))
}

#[tokio::test]
async fn the_demo_fills_the_books_and_the_ledger_export_sums_to_revenue_with_no_formula() {
    let dev = Dev::with_demo().await;
    let data =
        json!({"invoice": "=1+1", "subscription": "@SUM(A1)", "customer": "a;-2,\"b", "amount": 5});
    dev.pay(&json!({"id": "evt_formula", "type": "invoice.paid", "created": T0, "data": data}))
        .await;
    let summary = dev.printed_after("The demo sent ").await;
    let sent: usize = summary.split(' ').next().unwrap().parse().unwrap();
    wait_until("nothing waits", async || {
        dev.json("status").await["waiting"] == 0
    })
    .await;

    assert!(dev.log().lines().count() < 50, "{}", dev.log());

    let days_ago = |days: i64| utc_day(Timestamp::now() - SignedDuration::from_hours(24 * days));
    for range in [
        "--from 2026-01-01".into(),
        format!("--from {} --to {}", days_ago(60), days_ago(30)),
    ] {
        let ledger = dev.run(&format!("export ledger {range}")).await.stdout;
        let mut sums = BTreeMap::new();
        for row in csv::Reader::from_reader(ledger.as_bytes()).records() {
            let row = row.unwrap();
            let currency = row[6].to_owned();
            let amount: i64 = row[7].parse().unwrap();
            *sums.entry(currency).or_insert(0) += amount;
            assert!(!row.iter().any(is_formula), "{row:?}");
        }

        let revenue = dev.json(&format!("revenue {range}")).await;
        let mut totals = BTreeMap::new();
        for total in array(&revenue["totals"]) {
            let currency = total["currency"].as_str().unwrap().to_owned();
            totals.insert(currency, total["net"].as_i64().unwrap());
        }
        assert_eq!(sums.len(), 2);
        assert_eq!(sums, totals);
    }

    let events = dev.run("export events --endpoint stripe").await.stdout;
    let with_payload = events
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|event| event["id"] == event["payload"]["id"]);
    assert_eq!(with_payload.count(), sent);
}

#[tokio::test]
async fn the_demo_mixes_into_other_events_only_when_told_to() {
    let mut dev = Dev::running().await;
    dev.pay_and_settle(&paid(1, "sub_ada", T0)).await;
    dev.kill();
    let refused = dev.run("dev --demo --listen 127.0.0.1:0").await;
    assert_eq!(refused.code, 2);
    assert!(refused.stderr.contains("Pass --yes"), "{}", refused.stderr);
    assert_eq!(dev.run("export events").await.stdout.lines().count(), 1);
    assert_eq!(dev.json("access ada").await["plan"], Value::Null);

    dev.start(&["--demo", "--yes"]).await;
    dev.printed_after("Playing the demo").await;
    assert_eq!(dev.json("access ada").await["plan"], "free");
}

#[tokio::test]
async fn the_console_needs_its_token_a_local_name_and_its_own_origin() {
    let dev = Dev::running().await;
    let link = dev.printed_after("Console: ").await;
    let status = async |request| Reply::of(request).await.unwrap().status;
    let (root, _token) = link.trim_end_matches('/').rsplit_once('/').unwrap();
    let retry = format!("{link}retry-notices");
    let post = |site| {
        client()
            .post(&retry)
            .header("sec-fetch-site", site)
            .header("content-type", "application/x-www-form-urlencoded")
            .body("destination=a&id=b")
    };
    assert!(root.starts_with("http://127.0.0.1:"));
    assert_eq!(status(client().get(&link)).await, 200);

    let wrong_token = client().get(format!("{root}/guess/events"));
    assert_eq!(status(wrong_token).await, 403);
    let wrong_host = client().get(&link).header("host", "rebound.example");
    assert_eq!(status(wrong_host).await, 403);
    assert_eq!(status(post("same-site")).await, 403);
    assert_eq!(status(post("same-origin")).await, 303);
}

#[tokio::test]
async fn retrying_a_reused_id_never_brings_back_the_voided_forgery_unasked() {
    let dev = Dev::running().await;
    for (file, n) in [("forged.json", 1), ("genuine.json", 2)] {
        dev.write(file, paid(n, "sub_ada", T0).to_string());
        dev.run(&format!("send inbound {file} --id ev_1")).await;
    }
    dev.settled("inbound", "ev_1").await;
    let voided = dev.run("events void inbound ev_1 --reason forged").await;
    assert_eq!(voided.code, 0);
    for _ in 0..2 {
        dev.run("events retry inbound ev_1").await;
        assert_eq!(dev.revenue().await, Revenue::net(900).with_payments(1));
    }
    dev.run("events retry inbound ev_1 --variant -").await;
    assert_eq!(dev.revenue().await, Revenue::net(1800).with_payments(2));
}

#[tokio::test]
async fn doctor_pins_no_settings() {
    let dev = Dev::running().await;
    assert_eq!(dev.run("doctor").await.code, 0);
    dev.write(
        "hookbook.toml",
        "[endpoints.stripe]\nscheme = \"stripe\"\nlivemode = true",
    );
    assert_eq!(dev.json("status").await["problems"], json!([]));
}

#[tokio::test]
async fn a_command_says_when_dev_takes_a_secret_from_a_variable_that_it_lacks() {
    let mut dev = Dev::running().await;
    let says_so = async |dev: &Dev, line| {
        let ran = dev.run(line).await;
        ran.stderr.contains("`dev` runs with HOOKBOOK_API_KEY")
    };
    assert!(!says_so(&dev, "secret list").await);
    dev.variables.retain(|(name, _)| name != "HOOKBOOK_API_KEY");
    assert!(says_so(&dev, "secret list").await);
    assert!(says_so(&dev, "secret add api").await);
    dev.kill();
    assert!(!says_so(&dev, "secret add api").await);
}

#[tokio::test]
async fn a_misspelt_name_is_never_taken_for_an_empty_answer() {
    let dev = Dev::running().await;
    for line in [
        "subscription sub_ada --endpoint nope",
        "explain sub_ada --endpoint nope",
        "revenue --endpoint nope",
        "events list --endpoint nope",
        "export ledger --endpoint nope",
        "export events --endpoint nope",
        "erase --customer cus_ada --endpoint nope",
        "notices list --destination nope",
        "notices retry nope",
    ] {
        let ran = dev.run(line).await;
        assert_eq!(ran.code, 2, "{line}: {}", ran.stderr);
        assert!(ran.stderr.contains("nope"), "{line}: {}", ran.stderr);
    }

    dev.pay_and_settle(&paid(1, "sub_ada", T0)).await;
    dev.write("links.csv", "customer,reference\ncus_ada,1\ncus_nope,2");
    assert_eq!(
        dev.json("link payments links.csv").await["withoutSubscription"],
        json!(["cus_nope"])
    );
}
