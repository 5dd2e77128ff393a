//! For `dev --demo`, the model provider delivers half a year of events over real HTTP, shuffled and
//! repeated.

use std::time::Duration;

use anyhow::{Context, Result};
use hookbook_engine::Engine;
use hookbook_model::{Plan, Provider, World};

use super::terminal;

/// The story is the same each time, so that a second demo is all duplicates.
const STORY_SEED: u64 = 2026;
const SHUFFLE_SEED: u64 = 1;
const CUSTOMERS: usize = 40;
/// The closing words wait this long, so that they come after the workers' last lines.
const TIME_TO_APPLY: Duration = Duration::from_secs(1);

pub(super) async fn play(engine: &Engine, base_url: &str, console_url: &str) -> Result<()> {
    let settings = engine.settings().await?;
    let mut endpoints = settings.config.endpoints.values();
    let endpoint = endpoints
        .find(|endpoint| endpoint.rules.format == "stripe")
        .context("--demo needs an endpoint with scheme = \"stripe\"")?;
    let secrets = settings.secrets.signing(&endpoint.name);
    let url = format!("{base_url}{}", endpoint.path);

    let world = World::new(Plan::new(STORY_SEED, Provider::Stripe, CUSTOMERS));
    let deliveries = world.deliveries(SHUFFLE_SEED);
    let client = hookbook_providers::http_client()?;
    for event in &deliveries {
        let body = event.body.to_string();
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
    tokio::time::sleep(TIME_TO_APPLY).await;

    let events = world.events.len();
    let deliveries = deliveries.len();
    let subscription = world.truth.subscription_ids().next().unwrap_or_default();
    terminal::say(&format!(
        "
The demo sent {events} events in {deliveries} shuffled deliveries. Open {console_url} or try:
  hookbook revenue
  hookbook explain {subscription}
"
    ));
    Ok(())
}
