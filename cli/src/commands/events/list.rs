//! `hookbook events list`

use anyhow::Result;
use clap::Args;
use hookbook_console::text::{or_dash, time};
use hookbook_engine::events;
use hookbook_engine::query::EventSummary;

use super::Filters;
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::{say_there_are_more, table_or};

#[derive(Args)]
pub(crate) struct List {
    #[command(flatten)]
    filters: Filters,
    /// At most this many
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: usize,
}

impl List {
    pub(super) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let page = events::list(&deployment.engine, &self.filters.into(), self.limit).await?;
        let events = &page.events[..page.events.len().min(self.limit)];
        options.show(&events, || events_table(events, "No events match."))?;
        if page.next.is_some() {
            say_there_are_more(self.limit);
        }
        Ok(Exit::Fine)
    }
}

pub(super) fn events_table(events: &[EventSummary], when_empty: &str) -> String {
    let header = ["arrived (UTC)", "endpoint", "id", "type", "state", "reason"];
    table_or(header, events.iter().map(row), when_empty)
}

fn row(event: &EventSummary) -> [String; 6] {
    // The id is written as the other commands take it.
    let id = match &event.variant {
        Some(hash) => format!("{} --variant {hash}", event.id),
        None => event.id.to_string(),
    };
    [
        time(event.received_at),
        event.endpoint.to_string(),
        id,
        or_dash(event.r#type.as_ref()),
        event.state.to_string(),
        event.reason.clone().unwrap_or_default(),
    ]
}
