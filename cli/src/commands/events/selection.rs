//! The arguments by which a command is given one event, or all that match some filters.

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use hookbook_books::{EndpointName, EventId};
use hookbook_engine::events::{self, Filter};
use hookbook_engine::query::EventSummary;
use hookbook_engine::{Engine, endpoints};
use hookbook_store::{Receipt, ReceiptKey};

use super::Filters;

#[derive(Args)]
pub(super) struct Which {
    /// The endpoint's name
    endpoint: EndpointName,
    /// The event's id
    id: EventId,
    /// Not the first receipt with this id, but one that reused it
    #[arg(long, value_name = "HASH")]
    variant: Option<String>,
}

impl Which {
    /// Finds the event, or says on standard error that there is none.
    pub(super) async fn find(self, engine: &Engine) -> Result<Option<Receipt>> {
        endpoints::ensure_exists(engine, &self.endpoint).await?;
        let key = ReceiptKey {
            endpoint: self.endpoint,
            id: self.id,
            variant: self.variant,
        };
        let receipt = events::find(engine, &key).await?;
        if receipt.is_none() {
            eprintln!("No event {:?} has arrived at {}.", key.id, key.endpoint);
        }
        Ok(receipt)
    }
}

#[derive(Args)]
pub(super) struct Selection {
    /// The endpoint's name, to choose one event
    #[arg(index = 1, value_name = "ENDPOINT", requires = "id")]
    #[arg(conflicts_with_all = ["Filters", "limit"])]
    of_endpoint: Option<EndpointName>,
    /// The event's id
    #[arg(index = 2)]
    id: Option<EventId>,
    /// Not the first receipt with this id, but one that reused it
    #[arg(long, value_name = "HASH", requires = "id")]
    variant: Option<String>,
    #[command(flatten)]
    filters: Filters,
    /// Only this many of the latest that match [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

pub(super) enum Choice {
    One(Which),
    Matching {
        filter: Filter,
        limit: Option<usize>,
    },
}

impl From<Selection> for Choice {
    fn from(selection: Selection) -> Self {
        match selection.of_endpoint.zip(selection.id) {
            Some((endpoint, id)) => Self::One(Which {
                endpoint,
                id,
                variant: selection.variant,
            }),
            None => Self::Matching {
                filter: selection.filters.into(),
                limit: selection.limit,
            },
        }
    }
}

/// Returns the latest `limit` events that match, or all of them.
pub(super) async fn matching(
    engine: &Engine,
    filter: &Filter,
    limit: Option<usize>,
) -> Result<Vec<EventSummary>> {
    let limit = limit.unwrap_or(usize::MAX);
    let mut page = events::list(engine, filter, limit).await?;
    // A page can run past its limit, to finish a batch.
    page.events.truncate(limit);
    Ok(page.events)
}
