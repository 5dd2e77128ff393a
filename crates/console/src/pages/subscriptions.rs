//! Subscriptions, by status and plan.

use hookbook_books::{Certainty, Status};
use hookbook_reports::{Owned, Subscription, SubscriptionFilter, Zone};
use maud::{Markup, Render, html};
use strum::VariantNames;

use crate::links;
use crate::params::Params;
use crate::routes::Reply;
use crate::text::{mrr_of, plan_of};
use crate::trouble::Result;
use crate::view::Column::{self, Number, Text};
use crate::view::{Page, Section, badge, day, download, forms, pager, table_or, uncounted};
use crate::visit::Visit;

const COLUMNS: [Column; 6] = [
    Text("Subscription"),
    Text("Status"),
    Text("Plan"),
    Text("Started"),
    Text("Paid through"),
    Number("MRR"),
];

fn filter_of(params: &Params) -> Result<SubscriptionFilter> {
    Ok(SubscriptionFilter {
        statuses: Vec::from_iter(params.parsed::<Status>("status", "a status such as past_due")?),
        plan: params.id("plan"),
        endpoint: params.id("endpoint"),
        certainty: params.parsed("mrr", "estimated or unpriced")?,
    })
}

pub(crate) async fn page(visit: &Visit) -> Result {
    let params = &visit.params;
    let window = params.window("page")?;
    let filter = filter_of(params)?;
    let listed = visit
        .ask(move |file| file.newest_subscriptions(&filter, window))
        .await?;

    let config = &visit.settings().await?.config;
    let fields = html! {
        (forms::any_of("Status", "status", params, Status::VARIANTS))
        (forms::any_of("Plan", "plan", params, config.access.plans.iter().map(|plan| &plan.name)))
        (forms::any_of("Endpoint", "endpoint", params, config.endpoints.keys()))
        (forms::any_of("MRR", "mrr", params, [Certainty::Estimated, Certainty::Unpriced]))
    };
    let columns = [&[Text("Customer")], COLUMNS.as_slice()].concat();
    let row = |Owned { owner, row }: &Owned<Subscription>| {
        [links::to_person(owner)]
            .into_iter()
            .chain(cells(row, &visit.zone))
    };
    let when_empty = if params.is_empty() {
        "Nobody has subscribed yet."
    } else {
        "No subscription matches."
    };
    let content = html! {
        (forms::filters("subscriptions", params, fields))
        (table_or(&columns, listed.rows.iter().map(row), when_empty))
        (pager(visit, "page", window, listed.has_more))
        (uncounted(visit))
    };
    Ok(Page::of_section(Section::Subscriptions, content).beside_title(download(visit)))
}

pub(crate) async fn csv(visit: &Visit) -> Result<Reply> {
    let filter = filter_of(&visit.params)?;
    let subscriptions = visit.ask(move |file| file.subscriptions(&filter)).await?;
    Ok(Reply::Csv(
        "subscriptions.csv",
        Subscription::to_csv(&subscriptions, &visit.zone)?,
    ))
}

/// Lists the subscriptions of one person.
pub(super) fn table_of(subscriptions: &[Subscription], zone: &Zone) -> Markup {
    table_or(
        &COLUMNS,
        subscriptions.iter().map(|one| cells(one, zone)),
        "They have never subscribed.",
    )
}

fn cells(subscription: &Subscription, zone: &Zone) -> [Markup; COLUMNS.len()] {
    let ends = subscription
        .cancel_at
        .filter(|_| subscription.status != Status::Canceled);
    [
        links::to_subscription(&subscription.endpoint, &subscription.id),
        html! {
            (badge(subscription.status))
            @if let Some(at) = ends { div .note { "ends " (day(zone, at)) } }
        },
        plan_of(subscription).render(),
        day(zone, subscription.started),
        day(zone, subscription.paid_through),
        mrr_of(subscription).render(),
    ]
}
