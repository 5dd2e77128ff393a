//! `hookbook reconcile`, `backfill` and `link`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hookbook_functions::pipeline::{Bookkeeper, Reconciler, Reconciliation, Run};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs, read_text};
use crate::operations::{backfill, link};
use crate::output::{fields, or_dash, progress, table, time};

/// Compare with the provider's own events and amounts, and record what never arrived
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook reconcile stripe --since 7d --dry-run")]
pub(crate) struct Reconcile {
    /// The endpoint's name
    endpoint: String,
    /// The start of the period: 24h, 7d, a day or an RFC 3339 time
    #[arg(long, default_value = "3d", value_name = "WHEN", value_parser = super::moment)]
    since: Timestamp,
    /// Events newer than this may still be on their way, and are neither missing nor surplus
    #[arg(long, default_value = "15m", value_name = "DURATION", value_parser = super::duration)]
    in_flight: SignedDuration,
    /// Only report
    #[arg(long)]
    dry_run: bool,
}

impl Reconcile {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Secrets).await?;
        let (keeper, now) = (
            Bookkeeper::open(&deployment.context).await?,
            deployment.context.now(),
        );
        let run = Run::new(
            &self.endpoint,
            self.since,
            now.checked_sub(self.in_flight)?,
            now,
        );
        let mut reconciler = Reconciler::new(
            &keeper,
            keeper.settings.config.endpoint(&self.endpoint)?,
            run,
            self.dry_run,
        )
        .await?;
        let bar = progress().with_message("listing the provider's events");
        let stopped = |missing| format!("it stopped early, having found {missing} missing events");
        while reconciler
            .step()
            .await
            .with_context(|| stopped(reconciler.run.report.missing_count))?
        {
            bar.set_position(reconciler.run.report.listed.unsigned_abs());
        }
        drop(bar);
        let report = reconciler.finish().await?;
        options.show(&report, || {
            let findings = table(
                ["finding", "id", "detail"],
                findings(&report, self.dry_run),
                "Nothing is missing, surplus or different.",
            );
            format!(
                "The provider lists {} events since {} UTC.\n{findings}",
                report.listed,
                time(report.since.as_second())
            )
        })?;
        Ok(Finding::problem_if(report.found_anything()))
    }
}

/// For the console too.
pub(crate) fn findings(report: &Reconciliation, dry_run: bool) -> Vec<[String; 3]> {
    let recorded = if dry_run {
        "not recorded, since this is a dry run"
    } else {
        "now recorded"
    };
    let surplus = "delivered, but unknown to the provider; if it is forged, void it";
    let lists = [
        ("missing", &report.missing, recorded),
        ("in flight", &report.in_flight, recorded),
        ("surplus", &report.surplus, surplus),
    ];
    let events = lists.into_iter().flat_map(|(finding, ids, detail)| {
        ids.iter()
            .map(move |id| [finding.into(), id.clone(), detail.into()])
    });
    let money = report.drift.iter().map(|drift| {
        let books = drift
            .books
            .map_or("nothing".into(), |amount| amount.to_string());
        [
            "differs".into(),
            drift.id.clone(),
            format!(
                "{} in {}: the provider has {}, the books {books}",
                drift.kind, drift.currency, drift.provider
            ),
        ]
    });
    events.chain(money).collect()
}

/// Load the customers, subscriptions and money that existed before Hookbook
#[derive(Args)]
#[command(
    after_help = "It sends no notices. If it is interrupted, run it again: it goes on from where it was.

Example:\n  hookbook backfill stripe"
)]
pub(crate) struct Backfill {
    /// The endpoint's name
    endpoint: String,
}

impl Backfill {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Secrets).await?;
        let done = backfill::backfill(&deployment.context, &self.endpoint, &progress()).await?;
        options.show(&done, || {
            let loaded = done
                .loaded
                .iter()
                .map(|(kind, count)| (kind.as_str(), count.to_string()))
                .chain([("failed", done.failed.to_string())]);
            let rows = done.without_reference.iter().map(|lacking| {
                [
                    or_dash(lacking.customer.as_ref()),
                    lacking.subscription.clone(),
                ]
            });
            let advice = if done.without_reference.is_empty() {
                ""
            } else {
                "These are entitled but have no reference. Give them one with `hookbook link`.\n"
            };
            format!(
                "{}\n\n{advice}{}",
                fields(loaded),
                table(
                    ["customer", "subscription"],
                    rows,
                    "Every entitled subscription has a reference."
                )
            )
        })?;
        Ok(Finding::problem_if(done.failed > 0))
    }
}

/// Give customers the app's own user ids
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook link payments examples/links.csv")]
pub(crate) struct Link {
    /// The endpoint's name
    endpoint: String,
    /// A CSV file with the columns `customer` and `reference`
    file: PathBuf,
}

impl Link {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let links = link::parse(&read_text(&self.file)?)
            .with_context(|| self.file.display().to_string())?;
        ensure!(
            !links.is_empty(),
            "{} has no rows below its header",
            self.file.display()
        );
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let strangers = link::link(&deployment.context, &self.endpoint, &links).await?;
        options.show(
            &json!({"linked": links, "withoutSubscription": strangers}),
            || {
                let warning = strangers.first().map(|first| {
                    format!(
                        " Of those, {} have no subscription at {} yet, such as {first:?}.",
                        strangers.len(),
                        self.endpoint
                    )
                });
                format!(
                    "Customers linked: {}.{}",
                    links.len(),
                    warning.unwrap_or_default()
                )
            },
        )?;
        Ok(Finding::Fine)
    }
}
