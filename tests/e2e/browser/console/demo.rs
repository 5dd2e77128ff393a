//! The console on `dev --demo`. One test looks at all of it, since the demo takes a while to play.

use fantoccini::key::Key;
use serde_json::Value;

use super::Console;
use super::crawl::Crawl;
use super::looks::assert_reads_well;
use crate::support::{Dev, array, scaled};

const PAGES: &str = " customer customers drop-notices event events forward-event grant lab movements mrr notice notices \
                     payment payments reconciliation retry-notices search subscription subscriptions trials void-event";

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_demo_has_no_dead_end_reads_well_agrees_with_the_commands_and_can_be_mended() {
    let dev = Dev::with_demo().await;
    let debtor = dev.printed_after("  hookbook customer ").await;
    let console = Console::of(&dev).await;

    let crawl = Crawl::of(&console, scaled(10, usize::MAX)).await;
    println!("The crawl visited {} addresses.", crawl.len());
    let pages = crawl.one_of_each_page();
    assert_eq!(Vec::from_iter(pages.keys().copied()).join(" "), PAGES);
    for address in pages.values() {
        assert_reads_well(&console, address).await;
    }

    figures_are_those_of_the_commands_and_of_their_rows(&dev, &console).await;
    support_finds_the_debtor_by_keyboard(&console, &debtor).await;
    a_void_warns_of_the_twin_of_a_payment(&console).await;
    subscriptions_are_listed_by_status_and_plan(&console).await;
    a_retry_mends_what_the_overview_names(&console).await;
    console.close().await;
}

async fn figures_are_those_of_the_commands_and_of_their_rows(dev: &Dev, console: &Console) {
    const ZONE: &str = "Pacific/Kiritimati";
    let months = dev.json(&format!("metrics --tz {ZONE}")).await;
    let in_dollars = Vec::from_iter(
        array(&months["months"])
            .iter()
            .filter(|row| row["currency"] == "usd"),
    );
    let [.., before, metrics, _present] = in_dollars[..] else {
        panic!("{months}")
    };
    let month = metrics["month"].as_str().unwrap();
    let revenue = dev
        .json(&format!("revenue --month {month} --tz {ZONE}"))
        .await;
    let total = array(&revenue["totals"])
        .iter()
        .find(|total| total["currency"] == "usd")
        .unwrap();

    console.open("?currency=USD").await;
    for (name, value) in [("from", month), ("to", month), ("tz", ZONE)] {
        console.fill(name, value).await;
    }
    console.click("Show").await;
    console.sees("footer", ZONE).await;
    console.sees(".chart", "Net revenue by day").await;
    let overview = console.page.current_url().await.unwrap();

    for (link, figure, column) in [
        ("payments?", &total["net"], "amount"),
        ("mrr?", &metrics["mrr"], "mrr"),
        ("movement=new", &metrics["new"], "change"),
    ] {
        console.page.goto(overview.as_str()).await.unwrap();
        let tile = format!(".tile[href*='{link}']");
        assert_eq!(
            cents_in(&console.text_of(&format!("{tile} strong")).await),
            *figure
        );
        console.press(&tile).await;
        console.sees(".title", "Download CSV").await;
        let download = console
            .evaluate("document.querySelector('.title .button').href")
            .await;
        let csv = console
            .fetch(download.as_str().unwrap().trim_start_matches(&console.root))
            .await
            .body;
        assert_eq!(sum_of(&csv, column), *figure, "{csv}");
    }
    console.page.goto(overview.as_str()).await.unwrap();
    console.press(".tile[href*='payments?']").await;
    console.sees("main", "All the money of these days").await;
    assert_eq!(
        cents_in(&console.text_of("td[data-label=Net]").await),
        total["net"]
    );

    console.page.goto(overview.as_str()).await.unwrap();
    let beside = console.text_of(".tile[href*='mrr?'] > :last-child").await;
    assert_eq!(cents_in(&beside), before["mrr"]);
    console.press(".pair summary").await;
    assert_eq!(
        cents_in(&console.text_of(".pair tr:last-child td:last-child").await),
        metrics["mrr"]
    );
}

fn cents_in(text: &str) -> Value {
    let digits = String::from_iter(text.chars().filter(char::is_ascii_digit));
    digits.parse::<i64>().unwrap().into()
}

fn sum_of(csv: &str, column: &str) -> i64 {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let place = reader
        .headers()
        .unwrap()
        .iter()
        .position(|name| name == column)
        .unwrap();
    reader
        .records()
        .map(|row| row.unwrap()[place].parse::<i64>().unwrap())
        .sum()
}

async fn support_finds_the_debtor_by_keyboard(console: &Console, debtor: &str) {
    let [tab, enter] = [Key::Tab, Key::Enter].map(char::from);
    // The search box comes after the skip link and the brand.
    let to_search = tab.to_string().repeat(3);
    console.open("").await;
    console
        .type_keys(&format!(
            "{to_search}{}{enter}",
            &debtor[1..debtor.len() - 4].to_uppercase()
        ))
        .await;
    console.sees("tbody tr:only-child", debtor).await;
    console
        .type_keys(&format!("{tab}{enter}{tab}{enter}"))
        .await;

    console.sees("main:has(.timeline)", "is past due").await;
    console
        .sees(".timeline li:first-child", "A payment of 29.00 USD failed.")
        .await;
    console
        .sees(".timeline", "A subscription to pro began.")
        .await;
    console
        .sees("main > table:last-of-type", "answered 503")
        .await;
    assert_eq!(console.count("td a[href^='payment?']").await, 5);
}

async fn a_void_warns_of_the_twin_of_a_payment(console: &Console) {
    console.open("events?type=invoice.paid").await;
    console.press("tbody a").await;
    console
        .ask_to("Void", "Other events tell of the same money")
        .await;
    console.press(".confirm .banner a").await;
    console.sees(".details", "invoice_payment.paid").await;
}

async fn subscriptions_are_listed_by_status_and_plan(console: &Console) {
    console.click("Subscriptions").await;
    for (plan, expected) in [("pro", "past due"), ("team", "No subscription matches")] {
        console.fill("status", "past_due").await;
        console.fill("plan", plan).await;
        console.click("Filter").await;
        console
            .sees(":is(tbody tr:only-child, .empty)", expected)
            .await;
    }
}

async fn a_retry_mends_what_the_overview_names(console: &Console) {
    console.open("").await;
    console.sees(".banner.bad", "Down for maintenance").await;
    console.press("a[href='notices?state=waiting']").await;
    console
        .ask_to("Retry all that match", "Retry 3 notices")
        .await;
    console.go_ahead("Retried 3 notices").await;
    // The page is not loaded again, and so must keep itself up to date.
    console.sees("main", "The app has taken every notice").await;
    console.open("").await;
    console.sees(".banner", "No problems").await;
}
