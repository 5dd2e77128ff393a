//! `hookbook subscription`

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use hookbook_books::{EndpointName, SubscriptionId};
use hookbook_console::text::subscription_fields;
use hookbook_engine::query::{self, QueryError, Subscription};
use hookbook_engine::{Engine, endpoints};
use hookbook_reports::Zone;

use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::field_list;

#[derive(Args)]
pub(crate) struct Which {
    /// The subscription's id
    id: SubscriptionId,
    /// Whose books to look in, if two endpoints have the id
    #[arg(long)]
    endpoint: Option<EndpointName>,
}

impl Which {
    /// Finds the subscription, or says on standard error that there is none.
    pub(super) async fn find(&self, engine: &Engine) -> Result<Option<Subscription>> {
        if let Some(name) = &self.endpoint {
            endpoints::ensure_exists(engine, name).await?;
        }
        match query::subscription(engine, &self.id, self.endpoint.as_ref()).await {
            Ok(subscription) => Ok(Some(subscription)),
            Err(unknown @ QueryError::NoSuchSubscription) => {
                eprintln!("{unknown}");
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }
}

pub(crate) async fn run(options: &Options, which: Which) -> Result<Exit> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let Some(subscription) = which.find(&deployment.engine).await? else {
        return Ok(Exit::Problem);
    };
    options.show(&subscription, || {
        field_list(subscription_fields(&subscription, &Zone::UTC))
    })?;
    Ok(Exit::Fine)
}
