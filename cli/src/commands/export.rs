//! `hookbook export`

use std::io::{BufWriter, stdout};

use anyhow::Result;
use clap::Subcommand;
use hookbook_functions::api::RevenueQuery;

use super::books::Range;
use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::operations::export;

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
        let (context, out, is_ledger) = (
            &deployment.context,
            &mut BufWriter::new(stdout()),
            matches!(self, Self::Ledger(_)),
        );
        let (Self::Ledger(range) | Self::Events(range)) = self;
        let query = RevenueQuery::from(range);
        match is_ledger {
            true => export::ledger(context, query.endpoint.as_ref(), query.days()?, out).await?,
            false => export::events(context, query.endpoint.as_ref(), query.days()?, out).await?,
        }
        Ok(Finding::Fine)
    }
}
