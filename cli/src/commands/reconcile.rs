//! `hookbook reconcile`

use anyhow::Result;
use clap::Args;
use hookbook_books::EndpointName;
use hookbook_console::text::{Field, discrepancies, time, unchecked};
use hookbook_engine::inert::printable;
use hookbook_engine::reconcile::{Mode, Reconciliation, Run, dismiss, reconcile};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::secret::say_which_provider_key;
use crate::arguments;
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::table_or;
use crate::progress::Spinner;

/// Compare with the provider's own events and amounts, and record what never arrived
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook reconcile stripe --since 7d --dry-run")]
pub(crate) struct Reconcile {
    /// The endpoint's name
    endpoint: EndpointName,
    /// The start of the period: 24h, 7d, a day or an RFC 3339 time
    #[arg(long, default_value = "3d", value_name = "WHEN", value_parser = arguments::moment)]
    since: Timestamp,
    /// Events newer than this may still be on their way, and are neither missing nor surplus
    #[arg(long, default_value = "15m", value_name = "DURATION", value_parser = arguments::duration)]
    in_flight: SignedDuration,
    /// Only report
    #[arg(long)]
    dry_run: bool,
    /// Compare nothing, and have `status` let be what has been found so far
    #[arg(long, conflicts_with_all = ["since", "in_flight", "dry_run"])]
    dismiss: bool,
}

impl Reconcile {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Secrets).await?;
        if self.dismiss {
            let had_any = dismiss(&deployment.engine, &self.endpoint).await?;
            let text = if had_any {
                "The findings are dismissed, until a run makes them again."
            } else {
                "There are no open findings."
            };
            options.show(&json!({"dismissed": had_any}), || text.into())?;
            return Ok(Exit::Fine);
        }
        say_which_provider_key(&deployment.engine, &self.endpoint).await?;
        let mode = if self.dry_run {
            Mode::DryRun
        } else {
            Mode::Record
        };
        let now = deployment.engine.now();
        let until = now.checked_sub(self.in_flight)?;
        let run = Run::new(&self.endpoint, self.since, until, now);

        let report = reconcile(&deployment.engine, run, mode, &Spinner::start()).await?;
        options.show(&report, || describe(&report, mode))?;
        Ok(Exit::problem_if(report.found_anything()))
    }
}

fn describe(report: &Reconciliation, mode: Mode) -> String {
    let rows = discrepancies(report, mode)
        .into_iter()
        .map(|found| [found.finding.into(), found.id, found.detail]);
    let findings = table_or(
        ["finding", "id", "detail"],
        rows,
        "Nothing is missing, surplus or different.",
    );
    let since = time(report.since.as_second());
    let mut text = format!(
        "The provider lists {} events since {since} UTC.\n{findings}",
        report.listed
    );
    for Field { name, value } in unchecked(report) {
        text += &format!("\nNot checked, since {name}: {}.", printable(&value));
    }
    text
}
