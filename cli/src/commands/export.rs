//! `hookbook export`

use std::io::{BufWriter, stdout};

use anyhow::Result;
use clap::Subcommand;
use hookbook_engine::export;

use super::revenue::Range;
use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::report;

#[derive(Subcommand)]
pub(crate) enum Export {
    /// CSV, one row for each dated entry; `amount` sums to net revenue
    #[command(
        after_help = "Example:\n  hookbook export ledger --from 2026-01-01 --to 2026-01-31 > january.csv"
    )]
    Ledger(Range),
    /// JSON Lines, one for each receipt that was created in the range
    #[command(after_help = "Example:\n  hookbook export events --endpoint stripe > events.jsonl")]
    Events(Range),
}

impl Export {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let engine = &deployment.engine;
        let mut out = BufWriter::new(stdout());
        let left = match self {
            Self::Ledger(range) => export::ledger(engine, &range.into(), &mut out).await?,
            Self::Events(range) => export::events(engine, &range.into(), &mut out).await?,
        };
        Ok(report(&left))
    }
}
