//! What the app has been told, and what it has not taken yet.

use std::cmp::Reverse;

use hookbook_config::{Config, Destination};
use hookbook_engine::notices::{self, Cursor, Filter, MAX_BROWSED, NoticeState, NoticeSummary};
use hookbook_reports::Zone;
use maud::{Markup, Render, html};

use crate::links;
use crate::params::{Params, ROWS_A_PAGE};
use crate::trouble::Result;
use crate::view::Column::{self, Number, Text};
use crate::view::{Page, Section, badge, button, table_or, tabs, when, whole};
use crate::visit::Visit;

const COLUMNS: [Column; 6] = [
    Text("Created"),
    Text("Notice"),
    Text("About"),
    Text("Destination"),
    Text("State"),
    Number("Tries"),
];
const STATES: [(&str, Option<NoticeState>); 4] = [
    ("Not taken yet", None),
    ("Waiting", Some(NoticeState::Waiting)),
    ("Failed", Some(NoticeState::Failed)),
    ("Delivered", Some(NoticeState::Delivered)),
];

pub(crate) fn filter_of(params: &Params) -> Result<Filter> {
    Ok(Filter {
        destination: params.id("destination"),
        id: params.id("id"),
        state: params.parsed("state", "waiting, failed or delivered")?,
    })
}

fn params_of(filter: &Filter) -> Params {
    Params::default()
        .with_any("state", filter.state)
        .with_any("destination", filter.destination.as_ref())
}

/// Returns the address of the list with this filter's state and destination.
pub(crate) fn href_of(filter: &Filter) -> String {
    params_of(filter).href("notices")
}

pub(crate) async fn page(visit: &Visit) -> Result {
    let filter = Filter {
        id: None,
        ..filter_of(&visit.params)?
    };
    let cursor: Option<Cursor> = visit
        .params
        .parsed("after", "the place that a Next button gives")?;
    let browsed = notices::browse(visit.engine(), &filter, cursor, ROWS_A_PAGE as usize).await?;
    let settings = visit.settings().await?;
    let destinations = &settings.config.destinations;

    let state_tab = |(label, state)| {
        (
            label,
            href_of(&Filter {
                state,
                ..filter.clone()
            }),
            state == filter.state,
        )
    };
    let destination_tabs = [None]
        .into_iter()
        .chain(destinations.keys().cloned().map(Some))
        .map(|destination| {
            let label = destination
                .clone()
                .map_or("Every destination".into(), String::from);
            let is_current = destination == filter.destination;
            (
                label,
                href_of(&Filter {
                    destination,
                    ..filter.clone()
                }),
                is_current,
            )
        });
    let when_empty = match filter.state {
        _ if browsed.next.is_some() => {
            html! { "None of the next " (whole(MAX_BROWSED as i64)) " notices matches." }
        }
        _ if destinations.is_empty() => html! {
            "There is no destination yet. Add one to " code { "hookbook.toml" }
            ", or run " code { "hookbook dev --forward URL" } "."
        },
        Some(NoticeState::Delivered) => "No delivered notice is on record.".render(),
        Some(state) => html! { "No notice is " (state) "." },
        None => "The app has taken every notice.".render(),
    };
    let content = html! {
        div .picker {
            (tabs("State", STATES.map(state_tab)))
            @if !destinations.is_empty() { (tabs("Destination", destination_tabs)) }
        }
        (table_or(&COLUMNS, browsed.notices.iter().map(|notice| cells(notice, &visit.zone)), when_empty))
        div .pager {
            @if cursor.is_some() { (button("First", href_of(&filter))) }
            @if let Some(next) = browsed.next { a .button rel="next" href=(visit.href_with("after", next)) { "Next" } }
        }
    };
    let can_act = !browsed.notices.is_empty() && filter.state != Some(NoticeState::Delivered);
    let actions = html! {
        @if can_act {
            div .actions {
                (button("Retry all that match", params_of(&filter).href("retry-notices")))
                (button("Drop all that match", params_of(&filter).href("drop-notices")))
            }
        }
    };
    Ok(Page::of_section(Section::Notices, content)
        .beside_title(actions)
        .waiting_if(any_waits(&browsed.notices)))
}

pub(super) fn any_waits(notices: &[NoticeSummary]) -> bool {
    notices
        .iter()
        .any(|notice| notice.state == NoticeState::Waiting)
}

/// Names the destinations whose notices cannot be found by their event.
pub(super) fn note_on_history(config: &Config) -> Markup {
    let without_history = config
        .destinations
        .values()
        .filter(|destination| destination.keep_delivered.is_none());
    html! {
        @for Destination { name, .. } in without_history {
            @let list = Params::default().with("destination", name).href("notices");
            p .note { "This leaves out " a href=(list) { "the notices for " (name) } ", which keeps no history." }
        }
    }
}

/// Lists some notices, from the latest.
pub(super) fn table_of(notices: &[NoticeSummary], zone: &Zone, when_empty: &str) -> Markup {
    let mut notices = Vec::from_iter(notices);
    notices.sort_by_key(|notice| Reverse(notice.created));
    table_or(
        &COLUMNS,
        notices.into_iter().map(|notice| cells(notice, zone)),
        when_empty,
    )
}

fn cells(notice: &NoticeSummary, zone: &Zone) -> [Markup; COLUMNS.len()] {
    [
        when(zone, notice.created),
        html! { a href=(links::notice(&notice.destination, &notice.id)) { (notice.r#type) } },
        links::to_search(&notice.about),
        html! { (notice.destination) },
        html! { (badge(notice.state)) @if let Some(reason) = &notice.reason { div .note { (reason) } } },
        notice.total_attempts.render(),
    ]
}
