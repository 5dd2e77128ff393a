//! `hookbook export`

use std::io::{self, BufWriter, Seek, stdout};

use anyhow::Result;
use clap::Subcommand;
use hookbook_engine::export;
use hookbook_engine::query::Selection;

use super::reports::revenue::Range;
use super::reports::{InZone, Reports, exit_of};
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::name_left_undone;

#[derive(Subcommand)]
pub(crate) enum Export {
    /// CSV, one row for each dated entry; `amount` sums to net revenue
    #[command(
        after_help = "Example:\n  hookbook export ledger --month 2026-01 --tz Europe/Berlin > january.csv"
    )]
    Ledger {
        #[command(flatten)]
        range: Range,
        #[command(flatten)]
        zone: InZone,
    },
    /// JSON Lines, one for each receipt that was created on these UTC days
    #[command(after_help = "Example:\n  hookbook export events --endpoint stripe > events.jsonl")]
    Events(Range),
}

impl Export {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        match self {
            Self::Ledger { range, zone } => ledger(options, range.into(), zone).await,
            Self::Events(range) => events(options, &range.into()).await,
        }
    }
}

async fn ledger(options: &Options, selection: Selection, zone: InZone) -> Result<Exit> {
    let reports = Reports::open(options, zone).await?;
    reports.ensure_exists(selection.endpoint.as_ref()).await?;
    let filter = selection.into();
    // Nothing is printed until all is written, since a report file that proves damaged starts over.
    let mut answer = reports
        .ask(|file| {
            let csv = tempfile::tempfile().map_err(csv::Error::from)?;
            file.write_ledger(&filter, &csv)?;
            Ok(csv)
        })
        .await?;
    answer.value.rewind()?;
    io::copy(&mut answer.value, &mut stdout())?;
    Ok(exit_of(&answer.freshness))
}

async fn events(options: &Options, selection: &Selection) -> Result<Exit> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let mut out = BufWriter::new(stdout());
    let left = export::events(&deployment.engine, selection, &mut out).await?;
    Ok(name_left_undone(&left))
}
