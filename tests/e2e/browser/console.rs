//! The console.

use fantoccini::Locator;
use fantoccini::key::Key;
use serde_json::json;

use super::Browser;
use crate::support::{App, Dev, Mood, T0, paid, wait_until};

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_console_can_be_driven_and_markup_stays_text() {
    const MARKUP: &str = "<img src=x onerror=alert(1)>&amp;";
    let app = App::start(|| Mood::Refuses(500, &[("retry-after", "3600")])).await;
    let mut dev = Dev::idle();
    let browser = Browser::start().await;
    dev.start(&["--forward", &app.url]).await;
    let console = dev.printed_after("Console: ").await;
    browser.page.goto(&console).await.unwrap();
    browser.sees("main", "No money has moved yet").await;

    let pings = (0..50).map(|n| json!({"id": format!("ping_{n}"), "type": "ping"}));
    let with_markup = [
        paid(2, MARKUP, T0 + 60),
        paid(1, MARKUP, T0),
        json!({"id": MARKUP, "type": "invoice.paid", "note": "</pre><img src=y>"}),
    ];
    for event in with_markup.into_iter().chain(pings) {
        dev.pay_and_settle(&event).await;
    }
    browser.click("Overview").await;
    browser.sees(".figures", "18.00").await;
    browser.click("Events").await;
    browser.click("Older").await;
    browser.sees("tbody", "evt_1").await;
    assert_eq!(browser.count("tbody tr").await, 3);

    let state = browser.page.find(Locator::Css("select[name=state]")).await;
    state.unwrap().select_by_label("failed").await.unwrap();
    browser.click("Filter").await;
    browser.sees("tbody tr:only-child", MARKUP).await;
    browser.click(MARKUP).await;
    browser.sees("pre", "</pre><img src=y>").await;
    assert_eq!(browser.count("img").await, 0);
    assert_eq!(
        browser.page.title().await.unwrap(),
        format!("{MARKUP} · Hookbook")
    );
    browser.click("Retry").await;
    wait_until("it has failed again", async || {
        dev.log().matches("failed    payments").count() == 2
    })
    .await;

    // The search box is the eighth stop, after the skip link, the brand and five sections.
    browser.page.goto(&console).await.unwrap();
    let tabs = char::from(Key::Tab).to_string().repeat(8);
    let enter = char::from(Key::Enter);
    browser.type_keys(&format!("{tabs}cus_ada{enter}")).await;
    browser.click(MARKUP).await;
    browser
        .sees("tbody tr:first-child", "number 2 to arrive")
        .await;
    browser.sees("tbody tr:last-child", "won").await;
    assert_eq!(browser.count("img").await, 0);
    assert_eq!(browser.count(".crossings path").await, 2);

    browser.click("Notices").await;
    browser.sees("tbody", "answered 500").await;
    browser.click("Reconciliation").await;
    browser
        .sees("main", "Nothing has been reconciled yet")
        .await;
    browser.click("Lab").await;
    browser.click("Forge a payment of 100000").await;
    browser.sees(".tiles section:first-child", "100000").await;
    browser.sees(".tiles section:last-child", "right").await;
    browser.page.close().await.unwrap();
}
