//! What it takes to say what one user may do.

use anyhow::Result;
use hookbook::embedded::Embedded;
use hookbook_model::PLANS;
use serde_json::{Value, json};

use crate::events::{Renewal, T0};
use crate::meter::Meter;
use crate::print_table;

pub(crate) async fn measure() -> Result<()> {
    let embedded = Embedded::start(None).await?;
    let meter = Meter::start(&embedded, PLANS).await?;
    let pipeline = meter.handlers.without_queue().await?;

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

fn subscription_of_ada(customer: u64) -> Result<String> {
    let body = Renewal::new(customer, T0).subscription_updated;
    let event: Value = serde_json::from_str(&body)?;
    let user = &event["data"]["object"]["metadata"]["user_id"];
    Ok(body.replace(&user.to_string(), &json!("ada").to_string()))
}
