//! The console and the example app in headless Chromium, and the docs' snippets in Node and Python.

use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::key::Key;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};

use crate::support::{
    API_KEY, App, Dev, Mood, Process, SECRET, T0, eventually, free_port, paid, read_json,
    read_text, repository, wait_until,
};

struct Browser {
    page: Client,
    _driver: Process,
}

impl Browser {
    async fn start() -> Self {
        let port = free_port().await;
        let driver = Process::start(
            Command::new("chromedriver")
                .arg(format!("--port={port}"))
                .stdout(Stdio::null()),
        );
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ];
        // Chromium does not start as root with its sandbox on.
        let is_root = tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0;
        if is_root {
            flags.push("--no-sandbox");
        }
        let mut capabilities = serde_json::Map::new();
        capabilities.insert("goog:chromeOptions".into(), json!({"args": flags}));
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(capabilities);

        let url = format!("http://127.0.0.1:{port}");
        let page = eventually("Chromium starts", async || builder.connect(&url).await.ok()).await;
        Self {
            page,
            _driver: driver,
        }
    }

    /// Waits until the element's text contains `wanted`.
    async fn sees(&self, selector: &str, wanted: &str) {
        let text = async || {
            let element = self.page.find(Locator::Css(selector)).await.ok()?;
            element.text().await.ok()
        };
        eventually(&format!("{selector} shows {wanted:?}"), async || {
            text().await.filter(|text| text.contains(wanted))
        })
        .await;
    }

    async fn click(&self, text: &str) {
        let path = format!("(//a | //button)[normalize-space() = '{text}']");
        let element = self.page.wait().for_element(Locator::XPath(&path)).await;
        element.unwrap().click().await.unwrap();
    }

    async fn type_keys(&self, keys: &str) {
        let mut actions = KeyActions::new("keyboard".into());
        for value in keys.chars() {
            actions = actions.then(KeyAction::Down { value });
            actions = actions.then(KeyAction::Up { value });
        }
        self.page.perform_actions(actions).await.unwrap();
    }

    async fn count(&self, selector: &str) -> usize {
        let elements = self.page.find_all(Locator::Css(selector)).await;
        elements.unwrap().len()
    }
}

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

async fn send_example(dev: &Dev, name: &str) {
    let event = read_json(&format!("examples/newsletter/events/{name}.json"));
    assert_eq!(dev.stripe(&event).await, 200);
    dev.settled("stripe", event["id"].as_str().unwrap()).await;
}

fn app_command(program: impl AsRef<std::ffi::OsStr>, dev: &Dev) -> Command {
    let mut command = Command::new(program);
    command.current_dir(repository("examples")).envs([
        ("HOOKBOOK_URL", &*dev.url),
        ("HOOKBOOK_API_KEY", API_KEY),
        ("NOTICE_SECRET", SECRET),
    ]);
    command
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn the_return_page_goes_from_confirming_to_subscribed_to_canceled() {
    let port = free_port().await;
    let mut dev = Dev::idle();
    let browser = Browser::start().await;
    dev.start(&["--forward", &format!("http://127.0.0.1:{port}/hookbook")])
        .await;
    let log = dev.home.path().join("app.log");
    let mut server = app_command("node", &dev);
    server
        .arg("newsletter/server.js")
        .env("PORT", port.to_string())
        .stdout(std::fs::File::create(&log).unwrap());
    let _app = Process::start(&mut server);
    let app_says = async |text: &str| {
        wait_until(text, async || {
            std::fs::read_to_string(&log).unwrap().contains(text)
        })
        .await
    };
    app_says("The newsletter is at").await;

    browser
        .page
        .goto(&format!("http://127.0.0.1:{port}/"))
        .await
        .unwrap();
    browser.click("Subscribe for $9 a month").await;
    for (event, heading) in [
        ("checkout", "Confirming your payment"),
        ("active", "You are subscribed"),
        ("canceled", "Your subscription is canceled"),
    ] {
        send_example(&dev, event).await;
        browser.sees("h1", heading).await;
    }
    app_says("welcome mail for \"sub_example\"\ngoodbye mail").await;
    browser.page.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs Node and Python"]
async fn the_docs_snippets_verify_a_notice_and_ask_who_is_entitled() {
    let app = App::start(|| Mood::Takes).await;
    let mut dev = Dev::idle();
    dev.start(&["--forward", &app.url]).await;
    send_example(&dev, "checkout").await;
    send_example(&dev, "active").await;
    let notice = eventually("a notice comes", async || {
        app.attempts()
            .into_iter()
            .find(|attempt| attempt.body.contains("subscription.changed"))
    })
    .await;
    let headers: serde_json::Map<_, _> = notice
        .headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()))
        .collect();

    let node = "import * as h from './snippets/hookbook.js'; const { BODY, HEADERS } = process.env;
        console.log(JSON.stringify([h.verifyNotice(Buffer.from(BODY), JSON.parse(HEADERS)).data.id, await h.isEntitled('user_1'), await h.isEntitled('a/b')]))";
    let python = "import json, os; from snippets import hookbook as h; e = os.environ
print(json.dumps([h.verify_notice(e['BODY'].encode(), json.loads(e['HEADERS']))['data']['id'], h.is_entitled('user_1'), h.is_entitled('a/b')]))";
    let programs = [
        ("js", "node".into(), ["--input-type=module", "-e", node]),
        (
            "py",
            repository("target/tools/checks/bin/python"),
            ["-B", "-c", python],
        ),
    ];
    for (extension, program, arguments) in programs {
        let run = |body: &str| {
            app_command(&program, &dev)
                .args(arguments)
                .env("BODY", body)
                .env("HEADERS", json!(headers).to_string())
                .output()
                .unwrap()
        };
        let printed = serde_json::from_slice::<Value>(&run(&notice.body).stdout).ok();
        let expected = json!(["sub_example", true, false]);
        assert_eq!(printed, Some(expected), "{extension}");

        let tampered = notice.body.replace("active", "paused");
        assert!(!run(&tampered).status.success());

        let snippet = read_text(&format!("examples/snippets/hookbook.{extension}"));
        assert!(
            read_text("docs/app.md").contains(&snippet),
            "the docs show this very snippet"
        );
    }
}
