//! `hookbook events`

mod filters;
mod forward;
mod list;
mod retry;
mod selection;
mod show;
mod void;

use anyhow::Result;
use clap::Subcommand;

use filters::Filters;
use forward::Forward;
use list::List;
use retry::Retry;
use selection::{Choice, Selection, Which, matching};
use show::Show;
use void::Void;

use crate::cli::{Exit, Options};

#[derive(Subcommand)]
pub(crate) enum Events {
    /// List events, the latest arrival first
    #[command(after_help = "Example:\n  hookbook events list --state failed --since 24h")]
    List(List),
    /// Show one event, and the notices that it caused
    #[command(after_help = "Example:\n  hookbook events show stripe evt_123 --raw > body.json")]
    Show(Show),
    /// Apply a failed or void event again
    #[command(
        after_help = "Examples:\n  hookbook events retry stripe evt_123\n  hookbook events retry --all"
    )]
    Retry(Retry),
    /// Take events out of the books; `retry` puts one back
    #[command(
        after_help = "Examples:\n  hookbook events void stripe evt_123 --reason 'a test sent to production'\n  hookbook events void --endpoint stripe --since 3h --reason 'the secret leaked'"
    )]
    Void(Void),
    /// Send recorded events to a destination, again or for the first time
    #[command(
        after_help = "Examples:\n  hookbook events forward --to old --since 3h --type push\n  hookbook events forward --to old stripe evt_123"
    )]
    Forward(Forward),
}

impl Events {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        match self {
            Self::List(list) => list.run(options).await,
            Self::Show(show) => show.run(options).await,
            Self::Retry(retry) => retry.run(options).await,
            Self::Void(void) => void.run(options).await,
            Self::Forward(forward) => forward.run(options).await,
        }
    }
}
