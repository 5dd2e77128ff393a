//! `hookbook subscription`, `explain` and `revenue`

use anyhow::Result;
use clap::Args;
use hookbook_functions::Context;
use hookbook_functions::api::{self, Period, RevenueQuery, Scope, Subscription};
use hookbook_providers::{Provider, provider_of};
use jiff::civil::Date;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::operations::{self, explain::Explained};
use crate::output::{fields, or_dash, table, time};

#[derive(Args)]
pub(crate) struct Which {
    /// The subscription's id
    id: String,
    /// Whose books to look in, if two endpoints have the id
    #[arg(long)]
    endpoint: Option<String>,
}

/// Show the events behind a subscription, and why each won or lost
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook explain sub_ada")]
pub(crate) struct Explain {
    #[command(flatten)]
    which: Which,
    /// Show only this many of the newest events
    #[arg(long, default_value_t = 200, value_name = "N")]
    limit: usize,
}

#[derive(Args)]
pub(crate) struct Range {
    /// The first UTC day
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = super::day)]
    from: Option<Date>,
    /// The last UTC day, which is included
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = super::day)]
    to: Option<Date>,
    /// Only this endpoint
    #[arg(long)]
    endpoint: Option<String>,
}

impl From<Range> for RevenueQuery {
    fn from(Range { from, to, endpoint }: Range) -> Self {
        Self {
            from,
            to,
            endpoint,
            after: None,
        }
    }
}

impl Which {
    async fn find(self, context: &Context) -> Result<Option<Subscription>> {
        operations::endpoints(context, self.endpoint.as_ref()).await?;
        match api::subscription(
            &context.table,
            &self.id,
            &Scope {
                endpoint: self.endpoint,
                after: None,
            },
        )
        .await
        {
            Err(problem) if problem.is_not_found() => {
                eprintln!("{problem}");
                Ok(None)
            }
            found => Ok(Some(found?)),
        }
    }
}

pub(crate) async fn subscription(options: &Options, which: Which) -> Result<Finding> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let Some(subscription) = which.find(&deployment.context).await? else {
        return Ok(Finding::Problem);
    };
    options
        .show(&subscription, || fields(describe(&subscription)))
        .map(|()| Finding::Fine)
}

/// The fields that have a value. For the console too.
pub(crate) fn describe(
    Subscription { view, endpoint, .. }: &Subscription,
) -> Vec<(&'static str, String)> {
    let plan = |item: &hookbook_books::Item| {
        format!(
            "{} × {}",
            item.quantity.unwrap_or(1),
            or_dash(item.lookup_key.as_ref().or(item.price.as_ref()))
        )
    };
    let plans = view
        .items
        .iter()
        .map(plan)
        .reduce(|all, plan| format!("{all}, {plan}"));
    let all = [
        ("id", Some(view.id.clone())),
        ("endpoint", Some(endpoint.clone())),
        ("status", Some(view.status.to_string())),
        (
            "entitled",
            Some(if view.entitled { "yes" } else { "no" }.into()),
        ),
        (
            "ambiguous",
            view.ambiguous.then(|| {
                "events of one instant disagree; a provider key lets Hookbook settle it".into()
            }),
        ),
        ("customer", view.customer.clone()),
        ("reference", view.reference.clone()),
        ("plan", plans),
        ("paid through", view.paid_through.map(time)),
        ("period ends", view.current_period_end.map(time)),
        ("trial ends", view.trial_end.map(time)),
        ("cancels at", view.cancel_at.map(time)),
    ];
    all.into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .collect()
}

impl Explain {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let Some(subscription) = self.which.find(&deployment.context).await? else {
            return Ok(Finding::Problem);
        };
        let explanation =
            operations::explain::explain(&deployment.context, subscription, self.limit).await?;
        options.show(&explanation, || {
            let row = |Explained {
                           event,
                           arrival,
                           verdict,
                       }: &Explained| {
                let result = if verdict.won {
                    "won: "
                } else if verdict.says.is_some() {
                    "lost: "
                } else {
                    ""
                };
                let arrived = format!("{} (#{arrival})", time(event.received_at));
                [
                    time(event.created),
                    arrived,
                    event.id.clone(),
                    or_dash(event.r#type.as_ref()),
                    or_dash(verdict.says),
                    format!("{result}{}", verdict.why),
                ]
            };
            let events = table(
                [
                    "created (UTC)",
                    "arrived",
                    "event",
                    "type",
                    "says",
                    "verdict",
                ],
                explanation.events.iter().map(row),
                "",
            );
            let omitted = (explanation.omitted > 0).then(|| {
                format!(
                    "{} older events are left out; raise --limit.\n",
                    explanation.omitted
                )
            });
            format!(
                "{}\n\n{}{events}",
                fields(describe(&explanation.subscription)),
                omitted.unwrap_or_default()
            )
        })?;
        Ok(Finding::Fine)
    }
}

pub(crate) async fn revenue(options: &Options, range: Range) -> Result<Finding> {
    let (deployment, mut query) = (
        Deployment::open(options, Needs::Settings).await?,
        RevenueQuery::from(range),
    );
    let context = &deployment.context;
    let format = decimals_of(context, query.endpoint.as_ref()).await?;
    let mut report = api::revenue(&context.table, &query).await?;
    while report.next.is_some() {
        query.after = report.next;
        let page = api::revenue(&context.table, &query).await?;
        report.days.extend(page.days);
        report.next = page.next;
    }
    options.show(&report, || {
        let row = |Period {
                       day,
                       currency,
                       figures,
                       net,
                   }: &Period| {
            let [gross, tax, refunded, disputed, net] = [
                figures.gross,
                figures.tax,
                figures.refunded,
                figures.disputed,
                *net,
            ]
            .map(|amount| format.exponent(currency).format(amount));
            [
                day.map_or("total".into(), |day| day.to_string()),
                currency.clone(),
                figures.payments.to_string(),
                gross,
                tax,
                refunded,
                disputed,
                net,
            ]
        };
        let header = [
            "day", "currency", "payments", "gross", "tax", "refunded", "disputed", "net",
        ];
        table(
            header,
            report.days.iter().chain(&report.totals).map(row),
            "No money has moved in this range.",
        )
    })?;
    Ok(Finding::Fine)
}

/// Whose decimals to show amounts with. Only Stripe's differ from the standard's.
pub(crate) async fn decimals_of(
    context: &Context,
    only: Option<&hookbook_books::EndpointName>,
) -> Result<&'static dyn Provider> {
    let has_stripe = operations::endpoints(context, only)
        .await?
        .values()
        .any(|rules| rules.format == "stripe");
    Ok(provider_of(
        &if has_stripe { "stripe" } else { "plain" }.into(),
    )?)
}
