//! What the app has not taken yet.

use axum::extract::{Form, State};
use axum::response::Redirect;
use hookbook_engine::notices::{self, Filter, NoticeSummary};
use hookbook_store::NoticeKey;
use maud::{Markup, html};

use super::Shared;
use crate::layout::{Page, Section, badge, table};
use crate::links;
use crate::text::time;

const PAGE: usize = 100;

pub(super) async fn page(State(site): Shared) -> Page {
    let listed = notices::list(&site.engine, &Filter::default(), PAGE).await?;
    let settings = site.engine.settings().await?;

    let when_empty = if settings.config.destinations.is_empty() {
        html! {
            "There is no destination yet. Add one to " code { "hookbook.toml" }
            ", or run " code { "hookbook dev --forward URL" } "."
        }
    } else {
        html! { "The app has taken every notice." }
    };
    let headings = [
        "Created",
        "Destination",
        "Notice",
        "State",
        "Attempts",
        "Last answer",
        "",
    ];
    let content = html! {
        (table(&headings, listed.notices.iter().map(row), when_empty))
        @if listed.has_more {
            p .note {
                "These are the first " (PAGE) ". " code { "hookbook notices retry --all" } " sends them all."
            }
        }
    };
    Ok(site.section_page(Section::NOTICES, content))
}

fn row(notice: &NoticeSummary) -> Markup {
    html! {
        td .time { (time(notice.created)) }
        td { (notice.destination) }
        td { (notice.r#type) div { (links::to_search(&notice.about)) } }
        td { (badge(notice.state)) }
        td { (notice.attempts) }
        td .note { (notice.reason.as_deref().unwrap_or_default()) }
        td {
            form method="post" action="retry-notices" {
                input type="hidden" name="destination" value=(notice.destination);
                input type="hidden" name="id" value=(notice.id);
                button { "Retry" }
            }
        }
    }
}

pub(super) async fn retry(State(site): Shared, Form(key): Form<NoticeKey>) -> Page<Redirect> {
    notices::retry(&site.engine, &key).await?;
    Ok(Redirect::to("notices"))
}
