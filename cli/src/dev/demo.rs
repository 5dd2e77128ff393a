//! `dev --demo` delivers a year of a small business over real HTTP, and serves that business's app.
//!
//! The app is down when the last event arrives, which leaves the reader one thing to mend.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result};
use hookbook_config::Endpoint;
use hookbook_engine::notices::{self, NoticeState};
use hookbook_engine::{Engine, LogEvent, Settings, events};
use hookbook_local::{Task, loopback, serve_gateway};
use hookbook_model::{Business, Event};
use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use jiff::Timestamp;
use tokio::time::sleep;

use super::terminal;
use crate::deployment::{DemoNote, Folder, ask_to_go_ahead};

pub(super) const WHAT_IT_ADDS: &str = "This data folder holds the demo, which adds to the settings the destination `demo`, \
and plans if they have none. To be rid of it, delete the folder or pass another --data.";

const LOOK_EVERY: Duration = Duration::from_millis(250);
const MAX_NOTICES_WATCHED: usize = 50;

/// The demo's app, which is served until this is dropped.
pub(super) struct Demo {
    year_ends: Timestamp,
    /// What the commands that it suggests need, to find its folder.
    data_option: String,
    is_app_down: Arc<AtomicBool>,
    _app: Task,
}

/// Tells `dev`'s terminal whether the demo is playing, and so whether to keep to what is unusual.
#[derive(Clone, Default)]
pub(super) struct Narrator {
    is_demo_playing: Arc<AtomicBool>,
}

impl Narrator {
    pub(super) fn narrate(&self, event: &LogEvent) {
        if !(self.is_demo_playing.load(Relaxed) && terminal::is_routine(event)) {
            terminal::narrate(event);
        }
    }
}

/// Fails if the demo could not be played, or would mix into other data against the user's will.
pub(super) async fn ensure_welcome(engine: &Engine, folder: &Folder, has_yes: bool) -> Result<()> {
    stripe_endpoint(&*engine.settings().await?)?;
    let has_events = !events::list(engine, &events::Filter::default(), 1)
        .await?
        .events
        .is_empty();
    if has_events && folder.demo()?.is_none() && !has_yes {
        let path = folder.path.display();
        ask_to_go_ahead(&format!(
            "The demo will add made-up money, plans and an app to the data in {path} for good, unless --data gives it a folder of its own."
        ))?;
    }
    Ok(())
}

fn stripe_endpoint(settings: &Settings) -> Result<&Endpoint> {
    let mut endpoints = settings.config.endpoints.values();
    let endpoint = endpoints.find(|endpoint| endpoint.rules.format == "stripe");
    endpoint.context("--demo needs an endpoint with scheme = \"stripe\"")
}

impl Demo {
    /// Starts the app, and adds it and the plans to the folder's settings.
    pub(super) async fn move_into(folder: &Folder) -> Result<Self> {
        let (listener, port) = loopback().await?;
        let year_ends = folder
            .demo()?
            .map_or_else(Timestamp::now, |note| note.year_ends);
        folder.note_demo(&DemoNote {
            year_ends,
            app_url: format!("http://127.0.0.1:{port}/billing"),
        })?;

        let is_app_down = Arc::<AtomicBool>::default();
        let is_down = is_app_down.clone();
        let answer = move |_| std::future::ready(answer_of_app(is_down.load(Relaxed)));
        Ok(Self {
            year_ends,
            data_option: folder.as_option(),
            is_app_down,
            _app: Task::spawn(serve_gateway(listener, answer)),
        })
    }

    pub(super) async fn play(
        &self,
        engine: &Engine,
        narrator: &Narrator,
        base_url: &str,
        console_url: &str,
    ) -> Result<()> {
        terminal::say(
            "Playing the demo, which takes about a minute. Meanwhile, only what goes wrong gets a line.",
        );
        narrator.is_demo_playing.store(true, Relaxed);
        let business = Business::until(self.year_ends.as_second());
        let deliveries = business.deliveries();
        deliver(engine, base_url, &deliveries).await?;
        self.is_app_down.store(true, Relaxed);
        deliver(engine, base_url, &[&business.failed_payment]).await?;
        self.is_app_down.store(false, Relaxed);
        narrator.is_demo_playing.store(false, Relaxed);

        let events = business.events.len() + 1;
        let deliveries = deliveries.len() + 1;
        let customers = Business::CUSTOMERS;
        let debtor = &business.debtor;
        terminal::say(&format!(
            "\nThe demo sent {events} events in {deliveries} deliveries: a year of {customers} customers on three plans."
        ));
        if notices::count(engine, &notices_of_app()).await? > 0 {
            terminal::say(&format!(
                "One thing needs mending: the app was down when a payment by {debtor} failed, and has not heard of it."
            ));
        }
        let data = &self.data_option;
        terminal::say(&format!(
            "Open {console_url} or try:\n  hookbook metrics{data}\n  hookbook customer {debtor}{data}\n  hookbook status{data}\n"
        ));
        Ok(())
    }
}

fn answer_of_app(is_down: bool) -> Response<String> {
    let mut response = Response::new(String::from(if is_down {
        "Down for maintenance"
    } else {
        "OK"
    }));
    if is_down {
        *response.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
        response.headers_mut().insert(RETRY_AFTER, 3600.into());
    }
    response
}

fn notices_of_app() -> notices::Filter {
    notices::Filter {
        destination: Some(DemoNote::DESTINATION.into()),
        state: Some(NoticeState::Waiting),
        id: None,
    }
}

/// Returns once the events are applied, and each of their notices has had a try.
async fn deliver(engine: &Engine, base_url: &str, events: &[&Event]) -> Result<()> {
    let settings = engine.settings().await?;
    let endpoint = stripe_endpoint(&settings)?;
    let secrets = settings.secrets.signing(&endpoint.name);
    let url = format!("{base_url}{}", endpoint.path);
    let client = hookbook_providers::http_client()?;
    for event in events {
        let body = event.text();
        let signed =
            endpoint
                .scheme
                .sign(secrets, &url, &event.id, body.as_bytes(), engine.now())?;
        let request = client
            .post(signed.url)
            .headers(signed.headers)
            .body(signed.body);
        request.send().await?.error_for_status()?;
    }
    while is_busy_with(engine, events).await? {
        sleep(LOOK_EVERY).await;
    }
    Ok(())
}

/// The user's own events may wait for much longer, and are not waited for.
async fn is_busy_with(engine: &Engine, events: &[&Event]) -> Result<bool> {
    for entry in events::waiting(engine).await? {
        let waiting = entry.receipt_key()?.id;
        if events.iter().any(|event| event.id == waiting.as_str()) {
            return Ok(true);
        }
    }
    let waiting = notices::list(engine, &notices_of_app(), MAX_NOTICES_WATCHED).await?;
    Ok(waiting.notices.iter().any(|notice| notice.attempts == 0))
}
