//! `hookbook notices`

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::json;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::operations::notices::{self, NoticeSummary};
use crate::output::{progress, table, time};

#[derive(Subcommand)]
pub(crate) enum Notices {
    /// List what the app has not taken yet, the failed first
    List {
        /// Only for this destination
        #[arg(long)]
        destination: Option<String>,
        /// At most this many
        #[arg(long, default_value_t = 50, value_name = "N")]
        limit: usize,
    },
    /// Send failed and waiting notices now, and give them three more days
    #[command(
        after_help = "Examples:\n  hookbook notices retry --all\n  hookbook notices retry app msg_3fa1c2d4"
    )]
    Retry {
        /// Only for this destination
        #[arg(required_unless_present = "all")]
        destination: Option<String>,
        /// Only this notice
        id: Option<String>,
        /// For every destination
        #[arg(long)]
        all: bool,
    },
    /// Bring a destination up to date with every subscription and money object
    #[command(after_help = "Example:\n  hookbook notices replay app")]
    Replay {
        /// The destination's name
        destination: String,
    },
}

impl Notices {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let context = &deployment.context;
        match self {
            Self::List { destination, limit } => {
                let listed = notices::list(context, destination.as_deref(), None, limit).await?;
                let listed: Vec<_> = listed.iter().map(NoticeSummary::from).collect();
                let row = |n: &NoticeSummary| {
                    let (state, reason) = (
                        format!("{} after {} attempts", n.state, n.attempts),
                        n.reason.clone().unwrap_or_default(),
                    );
                    [
                        time(n.created),
                        n.destination.clone(),
                        n.id.clone(),
                        n.r#type.clone(),
                        n.about.clone(),
                        state,
                        reason,
                    ]
                };
                let header = [
                    "created (UTC)",
                    "destination",
                    "id",
                    "type",
                    "about",
                    "state",
                    "reason",
                ];
                options.show(&listed, || {
                    table(
                        header,
                        listed.iter().map(row),
                        "The app has taken every notice.",
                    )
                })?;
            }
            Self::Retry {
                destination, id, ..
            } => {
                let listed =
                    notices::list(context, destination.as_deref(), id.as_deref(), usize::MAX)
                        .await?;
                let count = listed.len();
                ensure!(
                    count > 0 || id.is_none(),
                    "no such notice waits or has failed"
                );
                for notice in listed {
                    notices::retry(context, notice).await?;
                }
                options.show(&json!({"retried": count}), || {
                    format!("Notices on their way again: {count}.")
                })?;
            }
            Self::Replay { destination } => {
                deployment.confirm(&format!(
                    "send `{destination}` a notice of everything in the books"
                ))?;
                let count = notices::replay(context, &destination, &progress()).await?;
                options.show(&json!({"replayed": count}), || {
                    format!("Notices on their way: {count}.")
                })?;
            }
        }
        Ok(Finding::Fine)
    }
}
