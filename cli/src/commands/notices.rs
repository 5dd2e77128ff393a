//! `hookbook notices`

use anyhow::Result;
use clap::Subcommand;
use hookbook_books::{DestinationName, NoticeId};
use hookbook_console::text::time;
use hookbook_engine::notices::{self, Filter, NoticeSummary};
use serde_json::json;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::table_or;
use crate::progress::Spinner;

const HEADER: [&str; 7] = [
    "created (UTC)",
    "destination",
    "id",
    "type",
    "about",
    "state",
    "reason",
];

#[derive(Subcommand)]
pub(crate) enum Notices {
    /// List what the app has not taken yet, the failed first
    List {
        /// Only for this destination
        #[arg(long)]
        destination: Option<DestinationName>,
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
        destination: Option<DestinationName>,
        /// Only this notice
        id: Option<NoticeId>,
        /// For every destination
        #[arg(long)]
        all: bool,
    },
    /// Bring a destination up to date with every subscription, money object and user's access
    #[command(after_help = "Example:\n  hookbook notices replay app")]
    Replay {
        /// The destination's name
        destination: DestinationName,
    },
}

impl Notices {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let engine = &deployment.engine;
        match self {
            Self::List { destination, limit } => {
                let filter = Filter {
                    destination,
                    id: None,
                };
                let listed = notices::list(engine, &filter, limit).await?;
                let when_empty = "The app has taken every notice.";
                options.show(&listed, || {
                    table_or(HEADER, listed.iter().map(row), when_empty)
                })?;
            }
            Self::Retry {
                destination, id, ..
            } => {
                let count = notices::retry_matching(engine, &Filter { destination, id }).await?;
                options.show(&json!({"retried": count}), || {
                    format!("Notices on their way again: {count}.")
                })?;
            }
            Self::Replay { destination } => {
                deployment.confirm(&format!(
                    "send `{destination}` a notice of everything in the books"
                ))?;
                let count = notices::replay(engine, &destination, &Spinner::start()).await?;
                options.show(&json!({"replayed": count}), || {
                    format!("Notices on their way: {count}.")
                })?;
            }
        }
        Ok(Finding::Fine)
    }
}

fn row(notice: &NoticeSummary) -> [String; HEADER.len()] {
    [
        time(notice.created),
        notice.destination.to_string(),
        notice.id.to_string(),
        notice.r#type.clone(),
        notice.about.clone(),
        format!("{} after {} attempts", notice.state, notice.attempts),
        notice.reason.clone().unwrap_or_default(),
    ]
}
