//! The example newsletter. Its pages must be true on every path.

use std::fs::{self, File};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use hookbook_local::{Task, loopback};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::{Browser, app_command, send_example};
use crate::support::{
    Dev, Mood, Process, Reply, SECRET, T0, array, client, free_port, read_text, stripe, wait_until,
};

/// Makes the page's waits twenty times shorter, and notes each of them and each change of its words.
const SPY: &str = "
    const wait = setTimeout;
    window.waits = [];
    window.setTimeout = (done, ms) => { waits.push(ms); return wait(done, ms / 20); };
    window.announced = [];
    addEventListener('DOMContentLoaded', () => {
        const region = document.querySelector('[role=status]');
        const note = (changes) => changes.forEach(() => announced.push(region.firstChild.textContent));
        if (region) new MutationObserver(note).observe(region, { childList: true, characterData: true, subtree: true });
    });";

/// Hookbook with the example's settings, and the example's backend.
struct Newsletter {
    dev: Dev,
    port: u16,
    backend: Option<Process>,
    /// The backend reaches Hookbook through a proxy that is in this mood.
    network: Arc<Mutex<Mood>>,
    proxy_url: String,
    _proxy: Task,
}

impl Newsletter {
    async fn start() -> Self {
        let port = free_port().await;
        let mut dev = Dev::idle();
        let settings = read_text("examples/newsletter/hookbook.toml");
        dev.write("hookbook.toml", settings.replace("3000", &port.to_string()));
        dev.variables.push((
            "HOOKBOOK_DESTINATION_SECRET_NEWSLETTER".into(),
            SECRET.into(),
        ));
        dev.start(&[]).await;

        let network = Arc::new(Mutex::new(Mood::Takes));
        let (listener, proxy_port) = loopback().await.unwrap();
        let routes = proxy(dev.url.clone(), network.clone());
        let mut newsletter = Self {
            dev,
            port,
            backend: None,
            network,
            proxy_url: format!("http://127.0.0.1:{proxy_port}"),
            _proxy: Task::spawn(axum::serve(listener, routes).into_future()),
        };
        newsletter.start_backend().await;
        newsletter
    }

    async fn start_backend(&mut self) {
        let log = File::create(self.dev.home.path().join("app.log")).unwrap();
        let mut server = app_command("node", &self.proxy_url);
        server
            .arg("newsletter/server.js")
            .env("PORT", self.port.to_string())
            .stdout(log);
        self.backend = Some(Process::start(&mut server));
        self.logs("The newsletter is at").await;
    }

    async fn logs(&self, text: &str) {
        let log = self.dev.home.path().join("app.log");
        wait_until(text, async || {
            fs::read_to_string(&log).unwrap().contains(text)
        })
        .await;
    }

    fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    async fn status_of(&self, path: &str) -> u16 {
        Reply::of(client().get(self.url(path)))
            .await
            .unwrap()
            .status
    }

    async fn browse(&self, path: &str) -> Browser {
        let browser = Browser::start().await;
        let script = json!({"source": SPY});
        browser
            .devtools("Page.addScriptToEvaluateOnNewDocument", script)
            .await;
        browser.page.goto(&self.url(path)).await.unwrap();
        browser
    }

    async fn tell(&self, kind: &str, created: i64, object: Value) {
        let id = format!("evt_{kind}");
        self.dev.stripe(&stripe(&id, kind, created, object)).await;
        self.dev.settled("stripe", &id).await;
    }

    /// Tells of the example's checkout, for which nothing has been paid.
    async fn checkout(&self, verb: &str) {
        let session = json!({
            "id": "cs_example",
            "mode": "subscription",
            "payment_status": "unpaid",
            "subscription": "sub_example",
            "client_reference_id": "user_1",
        });
        self.tell(&format!("checkout.session.{verb}"), T0 - 9, session)
            .await;
    }

    fn set_network(&self, mood: Mood) {
        *self.network.lock().unwrap() = mood;
    }
}

fn proxy(hookbook_url: String, mood: Arc<Mutex<Mood>>) -> Router {
    Router::new().fallback(move |uri: Uri, headers: HeaderMap| async move {
        let mood = *mood.lock().unwrap();
        match mood {
            Mood::Takes => {}
            Mood::Hangs => std::future::pending().await,
            _ => std::panic::resume_unwind(Box::new(())),
        }
        let request = client()
            .get(format!("{hookbook_url}{uri}"))
            .headers(headers);
        let reply = Reply::of(request).await.unwrap();
        (StatusCode::from_u16(reply.status).unwrap(), reply.body)
    })
}

const RETURN: &str = "/return?session_id=cs_example";

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn the_archive_opens_with_a_subscription_and_each_change_is_announced_once() {
    let site = Newsletter::start().await;
    assert_eq!(site.status_of("/archive").await, 403);
    let browser = site.browse("/").await;
    browser.click("Subscribe for $9 a month").await;
    send_example(&site.dev, "checkout").await;
    send_example(&site.dev, "active").await;
    browser.sees("h1", "You are subscribed").await;
    assert_eq!(site.status_of("/archive").await, 200);
    site.logs("welcome mail for \"user_1\"").await;

    // An answer that stays the same is asked for ever more rarely.
    wait_until("the page asks once a minute", async || {
        browser.evaluate("waits.at(-1)").await == 60_000
    })
    .await;
    send_example(&site.dev, "canceled").await;
    browser.sees("h1", "Your subscription is canceled").await;
    site.logs("goodbye mail for \"user_1\"").await;

    let announced = browser.evaluate("announced").await;
    let mut headings = array(&announced).to_vec();
    // On a slow machine the page may have had its doubts first.
    headings.retain(|heading| heading != "No payment is confirmed yet");
    assert_eq!(
        headings,
        ["You are subscribed", "Your subscription is canceled"]
    );
    browser.page.goto(&site.url("/archive")).await.unwrap();
    browser.sees("h1", "The archive is for subscribers").await;
    browser.page.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn an_expired_checkout_offers_to_start_again_and_the_page_stops_asking() {
    let site = Newsletter::start().await;
    site.checkout("expired").await;
    let browser = site.browse(RETURN).await;
    browser.sees("h1", "Your checkout has expired").await;
    assert_eq!(browser.evaluate("waits").await, json!([]));
    browser.click("Start again").await;
    browser.sees("main", "Subscribe for $9 a month").await;
    browser.page.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn a_payment_that_fails_can_be_made_up_for() {
    let site = Newsletter::start().await;
    site.checkout("async_payment_failed").await;
    let browser = site.browse(RETURN).await;
    browser.sees("h1", "The payment did not go through").await;
    send_example(&site.dev, "active").await;
    browser.sees("h1", "You are subscribed").await;
    browser.page.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn the_page_offers_no_archive_that_would_be_closed() {
    let site = Newsletter::start().await;
    let money = json!({"id": "cs_example", "payment_intent": "pi_1", "amount": 900, "amount_total": 900, "currency": "usd", "created": T0});
    let mut purchase = money.clone();
    purchase["payment_status"] = json!("paid");
    purchase["client_reference_id"] = json!("user_1");
    purchase["metadata"] = json!({"plan": "plus"});
    site.tell("checkout.session.completed", T0, purchase).await;
    site.tell("refund.created", T0, money).await;
    let browser = site.browse(RETURN).await;
    browser.sees("h1", "Your purchase has ended").await;

    let in_no_plan = json!({"id": "sub_2", "status": "active", "metadata": {"user_id": "user_1"}});
    site.tell("customer.subscription.created", T0, in_no_plan)
        .await;
    browser
        .sees("main", "Your plan does not include the archive")
        .await;
    browser.page.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn after_a_while_the_page_says_that_nothing_is_confirmed_and_what_to_do() {
    let site = Newsletter::start().await;
    let browser = site.browse("/").await;
    let doubts = async |path| {
        browser.page.goto(&site.url(path)).await.unwrap();
        browser.sees("h1", "No payment is confirmed yet").await;
        browser
            .sees("main", "If you have paid, do not pay again")
            .await;
        let polls = browser.evaluate("waits.length").await;
        assert!(polls.as_u64() >= Some(30), "{path} gave up after {polls}");
    };
    doubts("/return").await;
    doubts("/return?session_id=cs_unknown").await;
    doubts("/return?session_id=../revenue").await;

    site.checkout("completed").await;
    for (verb, status) in [("created", "incomplete"), ("updated", "incomplete_expired")] {
        let subscription = json!({"id": "sub_example", "status": status});
        site.tell(&format!("customer.subscription.{verb}"), T0, subscription)
            .await;
        doubts(RETURN).await;
    }
    browser.page.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn the_page_says_when_it_cannot_check_and_recovers() {
    const CANNOT_CHECK: &str = "We cannot check your payment";
    let mut site = Newsletter::start().await;
    site.set_network(Mood::Dies);
    assert_eq!(site.status_of("/archive").await, 503);
    send_example(&site.dev, "checkout").await;
    send_example(&site.dev, "active").await;
    site.logs("welcome mail").await;
    assert_eq!(
        site.status_of("/archive").await,
        200,
        "the last notice stands in"
    );

    let browser = site.browse(RETURN).await;
    for trouble in [Mood::Dies, Mood::Hangs] {
        site.set_network(trouble);
        browser.sees("h1", CANNOT_CHECK).await;
        site.set_network(Mood::Takes);
        browser.sees("h1", "You are subscribed").await;
    }

    site.backend = None;
    browser.sees("h1", CANNOT_CHECK).await;
    site.start_backend().await;
    browser.sees("h1", "You are subscribed").await;
    browser.page.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn the_page_gives_up_on_a_backend_that_hangs() {
    let mut site = Newsletter::start().await;
    let browser = site.browse(RETURN).await;
    site.backend = None;
    // This takes connections and never answers.
    let silent = TcpListener::bind(("127.0.0.1", site.port)).await.unwrap();
    let _held = silent.accept().await.unwrap();
    let waits = browser.evaluate("waits.length").await;
    wait_until("the page has timed out", async || {
        browser.evaluate("waits.length").await != waits
    })
    .await;
    browser.sees("h1", "We cannot check your payment").await;
    browser.page.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs Chromium and Node"]
async fn every_page_is_light_on_dark_in_dark_mode_and_the_other_way_round() {
    const BRIGHTNESS: &str = r"['color', 'backgroundColor'].map((name) =>
        Number(getComputedStyle(document.body)[name].match(/^rgb\((\d+)/)[1]))";
    let site = Newsletter::start().await;
    let browser = site.browse("/").await;
    for (scheme, least_gap) in [("dark", 200), ("light", -200_i64)] {
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        browser.devtools("Emulation.setEmulatedMedia", media).await;
        for path in ["/", RETURN, "/archive"] {
            browser.page.goto(&site.url(path)).await.unwrap();
            let [text, page]: [i64; 2] =
                serde_json::from_value(browser.evaluate(BRIGHTNESS).await).unwrap();
            assert!(
                (text - page) / least_gap >= 1,
                "{path} is {text} on {page} in {scheme} mode"
            );
            let canvas = browser.evaluate("getComputedStyle(document.documentElement).colorScheme");
            assert_eq!(canvas.await, "light dark");
        }
    }
    browser.page.close().await.unwrap();
}

#[tokio::test]
#[ignore = "needs Node"]
async fn a_forged_notice_is_a_401_and_a_huge_one_a_413_before_it_ends() {
    let site = Newsletter::start().await;
    let forged = client().post(site.url("/hookbook")).body("{}");
    assert_eq!(Reply::of(forged).await.unwrap().status, 401);

    let just_too_long = "x".repeat((1 << 20) + 1);
    for rest in [
        "Content-Length: 999999999\r\n\r\n".to_owned(),
        format!("Transfer-Encoding: chunked\r\n\r\nfffffff\r\n{just_too_long}"),
    ] {
        let mut socket = TcpStream::connect(("127.0.0.1", site.port)).await.unwrap();
        let request = format!("POST /hookbook HTTP/1.1\r\nHost: localhost\r\n{rest}");
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut start = [0; 12];
        socket.read_exact(&mut start).await.unwrap();
        assert_eq!(str::from_utf8(&start).unwrap(), "HTTP/1.1 413");
    }
}
