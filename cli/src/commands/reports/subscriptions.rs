//! `hookbook subscriptions`

use anyhow::{Context, Result};
use clap::Args;
use hookbook_books::{EndpointName, PlanName, Status};
use hookbook_console::text::{mrr_of, or_dash, plan_of};
use hookbook_reports::{Subscription, SubscriptionFilter};

use super::{InZone, Reports, exit_of};
use crate::cli::{Exit, Options};
use crate::output::{print_csv, table_or};

const STATUSES: &str = "incomplete, trialing, active, past_due, unpaid, paused or canceled";

/// List subscriptions, with their MRR
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook subscriptions --status past_due,unpaid")]
pub(crate) struct Subscriptions {
    /// Only these statuses, such as active or past_due
    #[arg(long, value_delimiter = ',', value_parser = status)]
    status: Vec<Status>,
    /// Only those with an item in this plan
    #[arg(long)]
    plan: Option<PlanName>,
    /// Only this endpoint
    #[arg(long)]
    endpoint: Option<EndpointName>,
    #[command(flatten)]
    zone: InZone,
    /// Print CSV, not a table
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

fn status(text: &str) -> Result<Status> {
    let word = text.trim().to_lowercase().replace(['-', ' '], "_");
    let word = word.replace("cancelled", "canceled");
    word.parse()
        .ok()
        .with_context(|| format!("expected {STATUSES}"))
}

impl Subscriptions {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let reports = Reports::open(options, self.zone).await?;
        reports.ensure_exists(self.endpoint.as_ref()).await?;
        if let Some(plan) = &self.plan {
            reports.settings.config.plan(plan)?;
        }
        let filter = SubscriptionFilter {
            statuses: self.status,
            plan: self.plan,
            endpoint: self.endpoint,
            certainty: None,
        };
        let answer = reports.ask(|file| file.subscriptions(&filter)).await?;

        let subscriptions = &answer.value;
        if self.csv {
            print_csv(&Subscription::to_csv(subscriptions, &reports.zone)?)?;
        } else {
            options.show(subscriptions, || describe(&reports, subscriptions))?;
        }
        Ok(exit_of(&answer.freshness))
    }
}

fn describe(reports: &Reports, subscriptions: &[Subscription]) -> String {
    let header = [
        "id",
        "status",
        "user",
        "e-mail",
        "plan",
        "mrr",
        "paid through",
        "cancels",
    ];
    let row = |one: &Subscription| {
        let user = one.reference.as_ref().map(ToString::to_string);
        [
            one.id.to_string(),
            one.status.to_string(),
            user.unwrap_or_else(|| or_dash(one.customer.as_ref())),
            or_dash(one.email.as_ref()),
            plan_of(one),
            mrr_of(one),
            reports.day(one.paid_through),
            reports.day(one.cancel_at),
        ]
    };
    table_or(
        header,
        subscriptions.iter().map(row),
        "No subscription matches.",
    )
}
