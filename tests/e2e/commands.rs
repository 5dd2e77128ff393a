//! The command line, where the other tests do not reach it.

use serde_json::{Value, json};

use crate::support::{Dev, Reply, SECRET, T0, client, eventually, paid, repository, sign};

#[tokio::test]
async fn the_lab_shows_each_faulty_receiver_wrong_and_hookbook_right() {
    let (code, results) = Dev::idle().json("lab").await;
    let books = |receiver: &Value| {
        format!(
            "{} {}",
            receiver["status"].as_str().unwrap_or("none"),
            receiver["revenue"]
        )
    };
    let row = |result: &Value| {
        result["receivers"]
            .as_array()
            .unwrap()
            .iter()
            .map(books)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let expected = [
        "active 2700, active 900, active 900",
        "active 900, active 900, canceled 900",
        "active 100000, none 0, none 0",
        "active 900, none 0, active 900",
        "active 1800, active 900, active 900",
    ];
    assert_eq!(
        (
            code,
            results
                .as_array()
                .unwrap()
                .iter()
                .map(row)
                .collect::<Vec<_>>()
        ),
        (0, expected.map(String::from).into())
    );
}

#[tokio::test]
async fn with_no_secrets_dev_makes_its_own_and_says_what_became_of_each_delivery() {
    let mut dev = Dev::idle();
    dev.variables.clear();
    dev.start(&[]).await;
    std::fs::copy(
        repository("examples/events/paid.json"),
        dev.home.path().join("paid.json"),
    )
    .unwrap();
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
        assert!(
            ran.code == 1
                && ran.stdout.contains(error)
                && ran.stderr.starts_with("target: local instance"),
            "{flag}"
        );
    }
    for line in [
        "recorded  payments evt_1",
        "duplicate payments evt_1",
        "processed payments evt_1",
        "hint      The signature is right",
    ] {
        dev.printed_after(line).await;
    }
    let (code, checks) = dev.json("doctor").await;
    assert_eq!(
        (
            code,
            checks
                .as_array()
                .unwrap()
                .iter()
                .filter(|check| check["check"].as_str().unwrap().starts_with("door"))
                .count()
        ),
        (0, 3),
        "{checks:#}"
    );
}

#[tokio::test]
async fn a_rotation_refuses_no_delivery_and_the_list_shows_which_secret_still_matches() {
    let mut dev = Dev::idle();
    dev.variables
        .retain(|(name, _)| name != "HOOKBOOK_SECRET_STRIPE");
    let add = ["secret", "add", "signing", "stripe", "--wait", "--json"];
    assert!(
        dev.run_with_input(&add, "v1,whsec_abc")
            .await
            .stderr
            .contains("expected text that starts with `whsec_`")
    );
    dev.run_with_input(&add, &format!("{SECRET}\r\n")).await;
    dev.start(&[]).await;
    let added: Value =
        serde_json::from_str(&dev.run_with_input(&add, "whsec_next\n").await.stdout).unwrap();
    assert_eq!(dev.stripe(&json!({"id": "evt_1"})).await, 200);
    dev.settled("stripe", "evt_1").await;

    let listed = dev.json("secret list").await.1;
    let (used, unused): (Vec<_>, Vec<_>) = listed
        .as_array()
        .unwrap()
        .iter()
        .filter(|secret| secret["name"] == "stripe")
        .partition(|secret| secret["lastMatched"].is_i64());
    assert!(
        used.len() == 1
            && unused[0]["fingerprint"] == added["fingerprint"]
            && !listed.to_string().contains("whsec_")
    );
    assert_eq!(
        dev.run(&format!(
            "secret remove {}",
            used[0]["fingerprint"].as_str().unwrap()
        ))
        .await
        .code,
        0
    );
    eventually("the old secret is refused", async || {
        (dev.stripe(&json!({"id": "evt_1"})).await == 401).then_some(())
    })
    .await;
}

#[tokio::test]
async fn verify_needs_only_the_settings() {
    let (dev, body) = (Dev::idle(), r#"{"id":"evt_1"}"#);
    dev.write("body", body);
    let signed = sign(
        "stripe",
        "",
        "",
        body.as_bytes(),
        jiff::Timestamp::constant(T0, 0),
    );
    let verify = format!(
        "verify stripe --body body --header Stripe-Signature:{}",
        signed.headers["stripe-signature"].to_str().unwrap()
    );
    let accepted = json!({"accepted": true, "reason": null, "eventIds": ["evt_1"], "recordedAs": ["evt_1"], "hints": []});
    assert_eq!(
        dev.json(&format!("{verify} --now {T0}")).await,
        (0, accepted)
    );
    let (code, late) = dev.json(&format!("{verify} --now {}", T0 + 400)).await;
    assert!(
        code == 1
            && late["reason"] == "stale_timestamp"
            && late["hints"][0].as_str().unwrap().contains("400 s")
    );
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
        dev.pay(&event).await;
        dev.settled("payments", event["id"].as_str().unwrap()).await;
    }
    let ids = async |filters: &str| {
        dev.json(&format!("events list {filters}"))
            .await
            .1
            .as_array()
            .unwrap()
            .iter()
            .map(|event| event["id"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        ids("--type invoice.paid --since 1h").await,
        ["evt_2", "evt_1"]
    );
    assert_eq!(
        [
            ids("--state failed").await,
            ids("--type invoice.paid --limit 1").await
        ],
        [["evt_2"]; 2]
    );
    assert!(
        ids("--endpoint stripe").await.is_empty() && ids("--since 2999-01-01").await.is_empty()
    );
    assert!(
        dev.run("events list")
            .await
            .stdout
            .contains(r"evt_\u{1b}[2J"),
        "a sender's text stays text"
    );

    let (code, retried) = dev.json("events retry --all").await;
    assert_eq!(
        (code, &retried[0]["state"], dev.run("status").await.code),
        (1, &json!("failed"), 1)
    );
    assert_eq!(
        [
            dev.run("events show payments nothing").await.code,
            dev.run("events show nowhere evt_1").await.code
        ],
        [1, 2]
    );
}

#[tokio::test]
async fn the_demo_fills_the_books_and_the_ledger_export_sums_to_revenue_with_no_formula() {
    let mut dev = Dev::idle();
    dev.start(&["--demo"]).await;
    let data =
        json!({"invoice": "=1+1", "subscription": "@SUM(A1)", "customer": "a;-2,\"b", "amount": 5});
    dev.pay(&json!({"id": "evt_formula", "type": "invoice.paid", "created": T0, "data": data}))
        .await;
    let sent: usize = dev
        .printed_after("The demo sent ")
        .await
        .split(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    eventually("nothing waits", async || {
        (dev.json("status").await.1["waiting"] == 0).then_some(())
    })
    .await;

    for range in ["--from 2026-01-01", "--from 2026-03-01 --to 2026-03-31"] {
        let (ledger, mut sums) = (
            dev.run(&format!("export ledger {range}")).await.stdout,
            std::collections::BTreeMap::new(),
        );
        for row in csv::Reader::from_reader(ledger.as_bytes())
            .records()
            .map(Result::unwrap)
        {
            *sums.entry(row[6].to_owned()).or_insert(0) += row[7].parse::<i64>().unwrap();
            assert!(
                row.iter().all(|cell| cell.parse::<f64>().is_ok()
                    || cell
                        .split(';')
                        .all(|piece| !piece.starts_with(['=', '+', '-', '@']))),
                "{row:?}"
            );
        }
        let revenue = dev.json(&format!("revenue {range}")).await.1;
        let totals = revenue["totals"].as_array().unwrap().iter().map(|total| {
            (
                total["currency"].as_str().unwrap().to_owned(),
                total["net"].as_i64().unwrap(),
            )
        });
        assert!(sums.len() == 3 && sums == totals.collect());
    }
    let events = dev.run("export events --endpoint stripe").await.stdout;
    assert_eq!(
        events
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["id"] == event["payload"]["id"])
            .count(),
        sent
    );
}

#[tokio::test]
async fn the_console_needs_its_token_a_local_name_and_its_own_origin() {
    let dev = Dev::running().await;
    let link = dev.printed_after("Console: ").await;
    let status = async |request| Reply::of(request).await.unwrap().status;
    let (root, retry) = (
        link.trim_end_matches('/').rsplit_once('/').unwrap().0,
        format!("{link}retry-notices"),
    );
    let post = |site| {
        client()
            .post(&retry)
            .header("sec-fetch-site", site)
            .header("content-type", "application/x-www-form-urlencoded")
            .body("destination=a&id=b")
    };
    let statuses = [
        status(client().get(&link)).await,
        status(client().get(format!("{root}/guess/events"))).await,
        status(client().get(&link).header("host", "rebound.example")).await,
        status(post("same-site")).await,
        status(post("same-origin")).await,
    ];
    assert_eq!(
        (root.starts_with("http://127.0.0.1:"), statuses),
        (true, [200, 403, 403, 403, 303])
    );
}

#[tokio::test]
async fn retrying_a_reused_id_never_brings_back_the_voided_forgery_unasked() {
    let dev = Dev::running().await;
    for (file, n) in [("forged.json", 1), ("genuine.json", 2)] {
        dev.write(file, paid(n, "sub_ada", T0).to_string());
        dev.run(&format!("send inbound {file} --id ev_1")).await;
    }
    dev.settled("inbound", "ev_1").await;
    assert_eq!(
        dev.run("events void inbound ev_1 --reason forged")
            .await
            .code,
        0
    );
    for _ in 0..2 {
        dev.run("events retry inbound ev_1").await;
        assert_eq!(dev.books().await.1, (900, 1));
    }
    dev.run("events retry inbound ev_1 --variant -").await;
    assert_eq!(dev.books().await.1, (1800, 2));
}

#[tokio::test]
async fn doctor_pins_no_settings() {
    let dev = Dev::running().await;
    assert_eq!(dev.run("doctor").await.code, 0);
    dev.write(
        "hookbook.toml",
        "[endpoints.stripe]\nscheme = \"stripe\"\nlivemode = true",
    );
    assert_eq!(dev.json("status").await.1["problems"], json!([]));
}

#[tokio::test]
async fn a_command_says_when_dev_takes_a_secret_from_a_variable_that_it_lacks() {
    let mut dev = Dev::running().await;
    let says_so = async |dev: &Dev, line| {
        dev.run(line)
            .await
            .stderr
            .contains("`dev` runs with HOOKBOOK_API_KEY")
    };
    assert!(!says_so(&dev, "secret list").await);
    dev.variables.retain(|(name, _)| name != "HOOKBOOK_API_KEY");
    assert!(says_so(&dev, "secret list").await && says_so(&dev, "secret add api").await);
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
        assert!(
            ran.code == 2 && ran.stderr.contains("nope"),
            "{line}: {}",
            ran.stderr
        );
    }

    dev.pay(&paid(1, "sub_ada", T0)).await;
    dev.settled("payments", "evt_1").await;
    dev.write("links.csv", "customer,reference\ncus_ada,1\ncus_nope,2");
    assert_eq!(
        dev.json("link payments links.csv").await.1["withoutSubscription"],
        json!(["cus_nope"])
    );
}
