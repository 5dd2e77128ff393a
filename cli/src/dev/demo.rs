//! `dev --demo`: the model provider delivers half a year of events, shuffled and repeated, over real HTTP.

use anyhow::{Context as _, Result};

use hookbook_config::Slot;
use hookbook_functions::Context;
use hookbook_model::{Plan, Provider, World};

use super::terminal;

const CUSTOMERS: usize = 40;

pub(super) async fn play(context: &Context, url: &str, console: &str) -> Result<()> {
    let settings = context.settings().await?;
    let endpoint = settings
        .config
        .endpoints
        .values()
        .find(|endpoint| endpoint.rules.format == "stripe");
    let endpoint = endpoint.context("--demo needs an endpoint with scheme = \"stripe\"")?;
    let (secrets, url) = (
        settings.secrets.get(&Slot::Signing(endpoint.name.clone())),
        format!("{url}{}", endpoint.path),
    );

    // The same story each time, so that a second demo is all duplicates.
    let world = World::new(Plan::new(2026, Provider::Stripe, CUSTOMERS));
    let (client, deliveries) = (hookbook_providers::http_client()?, world.deliveries(1));
    for event in &deliveries {
        let signed = endpoint.scheme.sign(
            secrets,
            &url,
            &event.id,
            event.body.to_string().as_bytes(),
            context.now(),
        )?;
        client
            .post(signed.url)
            .headers(signed.headers)
            .body(signed.body)
            .send()
            .await?
            .error_for_status()?;
    }
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    terminal::say(&format!(
        "\nThe demo sent {} events in {} shuffled deliveries. Open {console} or try:\n  hookbook revenue\n  hookbook explain {}\n",
        world.events.len(),
        deliveries.len(),
        world.truth.subscription_ids().next().unwrap_or_default(),
    ));
    Ok(())
}
