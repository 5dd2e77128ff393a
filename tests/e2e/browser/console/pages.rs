//! What the pages show when there is nothing, too much, or something hostile.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Console;
use super::crawl::Crawl;
use super::looks::assert_reads_well;
use crate::support::{
    App, Dev, Mood, ProviderApi, T0, canceled, paid, read_text, stripe, wait_until,
};

#[tokio::test]
#[ignore = "needs Chromium"]
async fn an_empty_console_says_what_to_do_and_what_is_not_there_is_a_404_that_explains() {
    let dev = Dev::running().await;
    let console = Console::of(&dev).await;
    for address in Crawl::of(&console, 1).await.one_of_each_page().values() {
        assert_reads_well(&console, address).await;
    }
    console.open("").await;
    console.sees("main", "hookbook dev --demo").await;

    dev.pay_and_settle(&paid(1, "sub_ada", T0)).await;
    dev.run("erase --customer cus_ada --yes").await;
    for (page, status, explanation) in [
        (
            "event?endpoint=payments&id=evt_2",
            404,
            "No event with the id evt_2",
        ),
        (
            "retry-event?endpoint=payments&id=evt_2",
            404,
            "No event with the id evt_2",
        ),
        (
            "event?endpoint=payments&id=evt_1",
            200,
            "The body has been removed",
        ),
        (
            "raw?endpoint=payments&id=evt_1",
            404,
            "The body has been removed",
        ),
        (
            "subscription?id=sub_2",
            404,
            "No event in the books gives a status for sub_2",
        ),
        (
            "subscription?id=sub_ada&endpoint=nope",
            404,
            "gives a status for sub_ada",
        ),
        (
            "payment?endpoint=payments&id=in_2",
            404,
            "no payment with the id in_2",
        ),
        (
            "customer?key=customer:payments:cus_2",
            404,
            "nobody by this name",
        ),
        (
            "notice?destination=app&id=msg_1",
            404,
            "app has no notice msg_1",
        ),
        ("notices?destination=nope", 200, "There is no destination"),
        ("nothing", 404, "no page at this address"),
        (
            &format!("subscription?id={}", "x".repeat(3000)),
            400,
            "longer than anything",
        ),
        ("event", 400, "No endpoint was given"),
        ("events?since=soon", 400, "expected a time such as"),
        ("payments?from=2026-02-01&to=2026-01-01", 400, "later than"),
        ("?to=2999-01", 400, "still to come"),
        ("?from=1990-01", 400, "at most 120 months"),
        ("?tz=Atlantis", 400, "Atlantis"),
    ] {
        assert_eq!(console.fetch(page).await.status, status, "{page}");
        console.open(page).await;
        console.sees("main", explanation).await;
    }
    console.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn outside_text_stays_text_and_fits_on_every_page() {
    let hostile = format!("\"><img src=x onerror=alert(1)>&amp;{}", "W".repeat(90));
    let app = App::start(|| Mood::Echoes(500)).await;
    let mut dev = Dev::idle();
    dev.write(
        "hookbook.toml",
        read_text("hookbook.toml") + "[plans.pro]\n",
    );
    dev.start(&["--forward", &app.url]).await;

    let now = Timestamp::now().as_second();
    let id = |prefix| format!("{prefix}{hostile}");
    let customer = json!({"id": id("c"), "object": "customer", "name": hostile, "email": id("e"), "metadata": {"user_id": hostile}});
    let item = json!({"price": {"id": id("p"), "currency": "usd", "unit_amount": 900, "recurring": {"interval": "month"}}});
    let subscription = |status| json!({"id": id("s"), "object": "subscription", "customer": id("c"), "status": status, "items": {"data": [item]}});
    let invoice = json!({"id": id("i"), "object": "invoice", "status": "paid", "number": hostile, "customer": id("c"), "subscription": id("s"), "amount_paid": 900, "currency": "usd"});
    for event in [
        stripe(&id("1"), "customer.created", now - 9, customer),
        stripe(
            &id("2"),
            "customer.subscription.created",
            now - 8,
            subscription("trialing"),
        ),
        stripe(
            &id("3"),
            "customer.subscription.updated",
            now - 7,
            subscription("active"),
        ),
        stripe(&id("4"), "invoice.paid", now - 6, invoice),
        stripe(
            &id("5"),
            "customer.subscription.updated",
            now - 5,
            subscription(&hostile),
        ),
        stripe(
            &id("6"),
            &hostile,
            now - 4,
            json!({"note": "</pre><img src=y>"}),
        ),
    ] {
        dev.stripe(&event).await;
        dev.settled("stripe", event["id"].as_str().unwrap()).await;
    }
    dev.run_with_input(
        &["grant", &hostile, "--plan", "pro", "--reason", &hostile],
        "",
    )
    .await;
    dev.run_with_input(
        &["events", "void", "stripe", &id("6"), "--reason", &hostile],
        "",
    )
    .await;

    let console = Console::of(&dev).await;
    let crawl = Crawl::of(&console, 20).await;
    for address in crawl.one_of_each_page().values() {
        assert_reads_well(&console, address).await;
        assert_eq!(console.count("img").await, 0, "{address}");
    }
    console.open("customers").await;
    console.press("tbody a").await;
    console.sees("h1", &hostile).await;
    assert_eq!(
        console.page.title().await.unwrap(),
        format!("{hostile} · Hookbook")
    );
    console.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn events_are_filtered_and_paged_and_the_one_that_decides_is_always_shown() {
    let dev = Dev::running().await;
    let snapshot = json!({"id": "sub_ada", "object": "subscription", "customer": "cus_ada", "status": "canceled"});
    dev.stripe(&stripe(
        "evt_end",
        "customer.subscription.deleted",
        T0,
        snapshot,
    ))
    .await;
    for n in 1..=101 {
        let invoice = json!({"id": format!("in_{n}"), "object": "invoice", "subscription": "sub_ada", "amount_paid": 900, "currency": "usd"});
        dev.stripe(&stripe(
            &format!("evt_{n}"),
            "invoice.paid",
            T0 + n,
            invoice,
        ))
        .await;
    }
    let mut of_bob = canceled(0, T0);
    of_bob["data"] = json!({"subscription": "sub_bob", "customer": "cus_bob"});
    dev.pay(&of_bob).await;
    dev.pay(&json!({"id": "evt_bad", "type": "invoice.paid"}))
        .await;
    wait_until("nothing waits", async || {
        dev.json("status").await["waiting"] == 0
    })
    .await;
    let console = Console::of(&dev).await;

    console.open("search?id=sub_ada").await;
    console
        .sees("tbody tr:has(.badge.good):last-child", "evt_end")
        .await;
    console.sees("tbody tr:last-child", "decides").await;
    console.sees("main", "leaves out 1 older event").await;

    console.click("Events").await;
    for page in ["Page 2", "Page 3"] {
        console.click("Next").await;
        console.sees(".pager", page).await;
    }
    assert_eq!(console.count("tbody tr").await, 4);
    for (name, value, only) in [
        ("state", "failed", "evt_bad"),
        ("endpoint", "inbound", "No event matches"),
        ("type", "customer.*", "evt_0"),
        ("customer", "CUS_BOB", "evt_0"),
        ("until", "2026-01-01T00:00", "No event matches"),
        ("since", "2999-01-01T00:00", "No event matches"),
    ] {
        console.open("events?endpoint=payments").await;
        console.fill(name, value).await;
        console.click("Filter").await;
        console.sees(":is(tbody tr:only-child, .empty)", only).await;
    }
    console.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn findings_outlast_the_next_run_lead_to_their_pages_and_can_be_dismissed() {
    let an_hour_ago = Timestamp::now().as_second() - 3600;
    let invoice = move |id: &str, amount: i64| json!({"id": id, "object": "invoice", "status": "paid", "created": an_hour_ago, "amount_paid": amount, "currency": "usd"});
    let event = move |id, invoice| stripe(id, "invoice.paid", an_hour_ago, invoice);
    let api = ProviderApi::start(move |path, _| {
        let listed: Vec<Value> = match path {
            "/v1/events" => vec![
                event("evt_1", invoice("in_1", 900)),
                event("evt_lost", invoice("in_2", 500)),
            ],
            "/v1/invoices" => vec![invoice("in_1", 1250), invoice("in_2", 500)],
            _ => Vec::new(),
        };
        (200, json!({"data": listed, "has_more": false}))
    });
    let api = api.await;
    let dev = api.dev(&[]).await;
    dev.stripe(&event("evt_1", invoice("in_1", 900))).await;
    dev.settled("stripe", "evt_1").await;
    for _ in 0..2 {
        assert_eq!(dev.run("reconcile stripe --since 2d").await.code, 1);
    }
    let console = Console::of(&dev).await;

    assert_reads_well(&console, "reconciliation").await;
    console
        .sees("tbody", "the provider has 12.50 USD, the books 9.00 USD")
        .await;
    assert!(!console.text_of("tbody").await.contains("evt_lost"));
    for (id, on_its_page) in [
        ("evt_lost", "reconciled"),
        ("in_1", "A payment of 9.00 USD came in"),
    ] {
        console.open("reconciliation").await;
        console.click(id).await;
        console.sees("h1", id).await;
        console.sees("main", on_its_page).await;
    }

    console.open("reconciliation").await;
    console
        .ask_to("Dismiss the findings", "The books do not change")
        .await;
    console
        .go_ahead("The findings of stripe are dismissed.")
        .await;
    console.sees("main", "evt_lost").await;
    assert_eq!(dev.json("status").await["problems"], json!([]));
    console.close().await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_lab_says_what_each_receiver_got_wrong_by_how_much_and_why() {
    let dev = Dev::running().await;
    let console = Console::of(&dev).await;
    console.open("lab").await;
    for (place, label) in [
        "Take a payment, pretty-printed",
        "Forge a payment of 1000.00",
    ]
    .into_iter()
    .enumerate()
    {
        console.click(label).await;
        console
            .sees(&format!("ol li:nth-child({})", place + 1), label)
            .await;
    }
    for (receiver, lesson) in [
        (1, "Its revenue is 1000.00 USD too high."),
        (1, "Request 2 was forged, but added 1000.00 USD"),
        (2, "Its revenue is 9.00 USD too low."),
        (2, "Request 1 was genuine, but was refused"),
        (3, "right"),
    ] {
        console
            .sees(&format!(".audit:nth-child({receiver})"), lesson)
            .await;
    }
    assert_eq!(console.count(".audit:nth-child(3) li").await, 0);
    console.close().await;
}
