//! What it takes to say what one user may do, and to list their subscriptions.

use anyhow::Result;
use hookbook::embedded::Embedded;
use hookbook_model::PLANS;
use serde_json::{Value, json};

use crate::events::{Renewal, T0};
use crate::handlers::Handlers;
use crate::meter::Meter;
use crate::print_table;

pub(crate) async fn measure() -> Result<()> {
    of_access().await?;
    of_pages().await
}

async fn of_access() -> Result<()> {
    let embedded = Embedded::start(None).await?;
    let meter = Meter::start(&embedded, PLANS).await?;
    let unmetered = Handlers::new(&embedded.ports);
    let pipeline = unmetered.without_queue().await?;

    let mut rows = Vec::new();
    let mut stored = 0;
    for sources in [0, 1, 10, 100] {
        for customer in stored..sources {
            pipeline.store(&subscription_of_ada(customer)?).await?;
        }
        stored = sources;

        meter.take();
        meter.handlers.get("/api/access/ada").await?;
        let usage = meter.take();
        rows.push(vec![
            sources.to_string(),
            usage.round_trips.to_string(),
            usage.read_units.to_string(),
        ]);
    }
    print_table(&["sources", "round trips", "read units"], rows);
    Ok(())
}

async fn of_pages() -> Result<()> {
    let mut rows = Vec::new();
    for status in ["active", "canceled"] {
        let embedded = Embedded::start(None).await?;
        let meter = Meter::start(&embedded, "").await?;
        let unmetered = Handlers::new(&embedded.ports);
        let pipeline = unmetered.without_queue().await?;

        let mut stored = 0;
        for subscriptions in [200, 2000] {
            for customer in stored..subscriptions {
                let body = subscription_of_ada(customer)?;
                pipeline
                    .store(&body.replace("\"active\"", &json!(status).to_string()))
                    .await?;
            }
            stored = subscriptions;

            read_every_page(&meter.handlers).await?;
            let read_units = meter.take().read_units;
            rows.push(vec![
                format!("{subscriptions}, all {status}"),
                format!("{read_units:.0}"),
                format!("{:.2}", read_units / subscriptions as f64),
            ]);
        }
    }
    print_table(
        &["subscriptions", "read units for all pages", "for each"],
        rows,
    );
    Ok(())
}

async fn read_every_page(handlers: &Handlers) -> Result<()> {
    let mut after = json!("");
    while let Some(cursor) = after.as_str() {
        let page = handlers
            .get(&format!("/api/references/ada?after={cursor}"))
            .await?;
        after = serde_json::from_str::<Value>(&page)?["next"].take();
    }
    Ok(())
}

fn subscription_of_ada(customer: u64) -> Result<String> {
    let body = Renewal::new(customer, T0).subscription_updated;
    let event: Value = serde_json::from_str(&body)?;
    let user = &event["data"]["object"]["metadata"]["user_id"];
    Ok(body.replace(&user.to_string(), &json!("ada").to_string()))
}
