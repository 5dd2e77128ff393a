//! The trials that ended in a period.

use hookbook_reports::{EndedTrial, Owned, Window, or_empty, to_csv};
use maud::{Render, html};

use crate::links;
use crate::period::Period;
use crate::routes::Reply;
use crate::text::or_dash;
use crate::trouble::Result;
use crate::view::Column::Text;
use crate::view::{Page, Section, badge, day, download, pager, table_or, uncounted};
use crate::visit::Visit;

async fn list(visit: &Visit, window: Window) -> Result<hookbook_reports::Page<Owned<EndedTrial>>> {
    let period = Period::of(visit)?;
    let currency = visit.params.required_currency()?;
    visit
        .ask(move |file| file.ended_trials(period.range(), &currency, window))
        .await
}

pub(crate) async fn page(visit: &Visit) -> Result {
    let window = visit.params.window("page")?;
    let trials = list(visit, window).await?;
    let row = |Owned { owner, row }: &Owned<EndedTrial>| {
        [
            day(&visit.zone, row.at),
            links::to_person(owner),
            links::to_subscription(&row.endpoint, &row.subscription),
            or_dash(row.plan.as_ref()).render(),
            badge(row.outcome),
        ]
    };
    let columns = ["Ended", "Customer", "Subscription", "Plan", "Outcome"].map(Text);
    let content = html! {
        (table_or(&columns, trials.rows.iter().map(row), "No trial ended in these months."))
        (pager(visit, "page", window, trials.has_more))
        (uncounted(visit))
    };
    let title = format!("Trials that ended in {}", Period::of(visit)?);
    Ok(Page::new(Section::Overview, title, content).beside_title(download(visit)))
}

pub(crate) async fn csv(visit: &Visit) -> Result<Reply> {
    let trials = list(visit, Window::ALL).await?;
    let header = [
        "day",
        "person",
        "name",
        "email",
        "endpoint",
        "subscription",
        "plan",
        "outcome",
    ];
    let cells = |Owned { owner, row }: &Owned<EndedTrial>| {
        let [person, name, email] = owner.cells();
        [
            visit.zone.day(row.at).to_string(),
            person,
            name,
            email,
            row.endpoint.to_string(),
            row.subscription.to_string(),
            or_empty(row.plan.as_ref()),
            row.outcome.to_string(),
        ]
    };
    Ok(Reply::Csv(
        "trials.csv",
        to_csv(header, trials.rows.iter().map(cells))?,
    ))
}
