//! `hookbook subscriptions`

use anyhow::{Context, Result};
use clap::Args;
use hookbook_books::{Certainty, EndpointName, PlanName, Status};
use hookbook_console::text::{describe_items, money, or_dash};
use hookbook_reports::{Subscription, SubscriptionFilter};

use super::{InZone, Reports, finding_of};
use crate::cli::{Finding, Options};
use crate::output::{or_empty, print_csv, table_or};

const STATUSES: &str = "incomplete, trialing, active, past_due, unpaid, paused or canceled";
const CSV_COLUMNS: [&str; 18] = [
    "id",
    "endpoint",
    "status",
    "entitled",
    "reference",
    "customer",
    "email",
    "plan",
    "items",
    "currency",
    "mrr",
    "mrr_decimal",
    "certainty",
    "started",
    "paid_through",
    "current_period_end",
    "trial_end",
    "cancel_at",
];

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
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let reports = Reports::open(options, self.zone).await?;
        reports.ensure_exists(self.endpoint.as_ref()).await?;
        if let Some(plan) = &self.plan {
            reports.settings.config.plan(plan)?;
        }
        let filter = SubscriptionFilter {
            statuses: self.status,
            plan: self.plan,
            endpoint: self.endpoint,
        };
        let answer = reports.ask(|file| file.subscriptions(&filter)).await?;

        let subscriptions = &answer.value;
        if self.csv {
            let rows = subscriptions.iter().map(|one| csv_row(&reports, one));
            print_csv(CSV_COLUMNS, rows)?;
        } else {
            options.show(subscriptions, || describe(&reports, subscriptions))?;
        }
        Ok(finding_of(&answer.freshness))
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

/// Names the plan, or else the prices.
pub(super) fn plan_of(subscription: &Subscription) -> String {
    match &subscription.plan {
        Some(plan) => plan.to_string(),
        None => or_dash(describe_items(&subscription.items)),
    }
}

pub(super) fn mrr_of(subscription: &Subscription) -> String {
    let Subscription {
        mrr: Some(mrr),
        currency: Some(currency),
        exponent: Some(exponent),
        certainty: Some(certainty),
        ..
    } = subscription
    else {
        return or_dash(subscription.certainty);
    };
    let amount = money(*mrr, *exponent, currency);
    match certainty {
        Certainty::Estimated => format!("{amount}, estimated"),
        _ => amount,
    }
}

fn csv_row(reports: &Reports, one: &Subscription) -> [String; CSV_COLUMNS.len()] {
    let time = |at: Option<i64>| or_empty(at.map(|at| reports.zone.time(at).strftime("%F %T")));
    let decimal = one
        .exponent
        .zip(one.mrr)
        .map(|(unit, mrr)| unit.format(mrr));
    [
        one.id.to_string(),
        one.endpoint.to_string(),
        one.status.to_string(),
        one.entitled.to_string(),
        or_empty(one.reference.as_ref()),
        or_empty(one.customer.as_ref()),
        or_empty(one.email.as_ref()),
        or_empty(one.plan.as_ref()),
        or_empty(describe_items(&one.items)),
        or_empty(one.currency.as_ref()),
        or_empty(one.mrr),
        or_empty(decimal),
        or_empty(one.certainty),
        time(one.started),
        time(one.paid_through),
        time(one.current_period_end),
        time(one.trial_end),
        time(one.cancel_at),
    ]
}
