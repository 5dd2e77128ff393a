//! `hookbook events retry`

use anyhow::Result;
use clap::Args;
use hookbook_books::{EndpointName, EventId};
use hookbook_engine::events;
use hookbook_store::{ReceiptKey, ReceiptState};

use super::list::events_table;
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};

#[derive(Args)]
pub(crate) struct Retry {
    /// The endpoint's name
    #[arg(required_unless_present = "all")]
    endpoint: Option<EndpointName>,
    /// The event's id
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    id: Option<EventId>,
    /// Where the id was reused, this receipt only; `-` is the first
    #[arg(long, value_name = "HASH", requires = "id")]
    variant: Option<String>,
    /// Every failed event, of the endpoint if one is named
    #[arg(long)]
    all: bool,
}

impl Retry {
    pub(super) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Secrets).await?;
        let engine = &deployment.engine;
        let outcomes = match (self.endpoint, self.id) {
            (Some(endpoint), Some(id)) => {
                let key = ReceiptKey {
                    endpoint,
                    id,
                    variant: self.variant,
                };
                events::retry_with_id(engine, &key).await?
            }
            (only, _) => events::retry_failed(engine, only.as_ref()).await?,
        };
        options.show(&outcomes, || {
            events_table(&outcomes, "No events have failed.")
        })?;
        let any_failed = outcomes
            .iter()
            .any(|event| event.state == ReceiptState::Failed);
        Ok(Exit::problem_if(any_failed))
    }
}
