//! One notice, with each try.

use hookbook_books::{DestinationName, NoticeId};
use hookbook_engine::notices::{self, NoticeDetails, NoticeState, TrySummary};
use maud::{Markup, Render, html};

use crate::links;
use crate::params::Params;
use crate::text::counted;
use crate::trouble::{Result, Trouble};
use crate::view::Column::{Number, Text};
use crate::view::{Detail, Page, Section, badge, button, details, table_or, when, whole};
use crate::visit::Visit;

pub(crate) async fn page(visit: &Visit) -> Result {
    let destination: DestinationName = visit.params.required("destination")?;
    let id: NoticeId = visit.params.required("id")?;
    let Some(notice) = notices::show(visit.engine(), &id, Some(&destination))
        .await?
        .pop()
    else {
        let why = format!(
            "{destination} has no notice {id}. It may have been dropped, or delivered longer ago than `keep_delivered_days`."
        );
        return Err(Trouble::not_found("No such notice", why));
    };
    let summary = &notice.summary;

    let columns = [Text("Time"), Text("Status"), Text("Answer"), Number("Took")];
    let rows = notice.tries.iter().rev().map(|tried| row(visit, tried));
    let content = html! {
        (facts(visit, &notice))
        h2 { "Tries" }
        (table_or(&columns, rows, "No try is on record."))
        @if notice.tries_omitted > 0 {
            p .note { "It had " (counted(notice.tries_omitted as usize, "earlier attempt")) ", of which only the count is kept." }
        }
        @if let Some(data) = &notice.data {
            h2 { "What it says" }
            pre .panel tabindex="0" { (format!("{data:#}")) }
        }
    };
    let href = |action| {
        Params::default()
            .with("destination", &destination)
            .with("id", &id)
            .href(action)
    };
    let actions = html! {
        (badge(summary.state))
        @if matches!(summary.state, NoticeState::Waiting | NoticeState::Failed) {
            div .actions { (button("Retry", href("retry-notices"))) (button("Drop", href("drop-notices"))) }
        }
    };
    let page = Page::new(Section::Notices, &summary.r#type, content);
    Ok(page
        .beside_title(actions)
        .waiting_if(summary.state == NoticeState::Waiting))
}

fn facts(visit: &Visit, notice: &NoticeDetails) -> Markup {
    let summary = &notice.summary;
    let facts = [
        Some(Detail::new("id", html! { span .id { (summary.id) } })),
        Some(Detail::new("destination", summary.destination.as_str())),
        Some(Detail::new("about", links::to_search(&summary.about))),
        Detail::if_any("caused by", notice.event.as_ref().map(links::to_event)),
        Some(Detail::new("created", when(&visit.zone, summary.created))),
        Detail::if_any(
            "delivered",
            summary.delivered_at.map(|at| when(&visit.zone, at)),
        ),
        Detail::if_any(
            "sent because",
            notice.replay.then_some("an operator asked for it"),
        ),
        Detail::if_any(
            "last failure",
            summary
                .reason
                .as_deref()
                .filter(|_| notice.tries.is_empty()),
        ),
    ];
    details(facts.into_iter().flatten())
}

fn row(visit: &Visit, tried: &TrySummary) -> [Markup; 4] {
    [
        when(&visit.zone, tried.at),
        tried
            .status
            .map_or("no answer".render(), |status| status.render()),
        html! { span .id { (tried.answer) } },
        html! { (whole(tried.duration_ms)) " ms" },
    ]
}
