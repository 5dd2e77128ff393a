//! `hookbook explain`

use anyhow::Result;
use clap::Args;
use hookbook_console::text::{or_dash, subscription_fields, time};
use hookbook_engine::events::{self, Explained, Explanation};
use hookbook_reports::Zone;

use super::subscription::Which;
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::{field_list, table};

/// Show the events behind a subscription, and why each won or lost
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook explain sub_ada")]
pub(crate) struct Explain {
    #[command(flatten)]
    which: Which,
    /// Show only this many of the newest events, beside the one that decides
    #[arg(long, default_value_t = 200, value_name = "N")]
    limit: usize,
}

impl Explain {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let engine = &deployment.engine;
        let Some(subscription) = self.which.find(engine).await? else {
            return Ok(Exit::Problem);
        };
        let explanation = events::explain(engine, subscription, self.limit).await?;
        options.show(&explanation, || describe(&explanation))?;
        Ok(Exit::Fine)
    }
}

fn describe(explanation: &Explanation) -> String {
    let subscription = field_list(subscription_fields(&explanation.subscription, &Zone::UTC));
    let omission = match explanation.omitted {
        0 => String::new(),
        count => format!("{count} older events are left out; raise --limit.\n"),
    };
    let header = [
        "created (UTC)",
        "arrived",
        "event",
        "type",
        "says",
        "verdict",
    ];
    let events = table(header, explanation.events.iter().map(row));
    format!("{subscription}\n\n{omission}{events}")
}

fn row(explained: &Explained) -> [String; 6] {
    let Explained {
        event,
        arrival,
        verdict,
    } = explained;
    let result = match verdict.says {
        _ if verdict.won => "won: ",
        Some(_) => "lost: ",
        None => "",
    };
    [
        time(event.created),
        format!("{} (#{arrival})", time(event.received_at)),
        event.id.to_string(),
        or_dash(event.r#type.as_ref()),
        or_dash(verdict.says),
        format!("{result}{}", verdict.why),
    ]
}
