//! What the app has not taken yet.

use axum::extract::{Form, State};
use axum::response::Redirect;
use hookbook_store::NoticeKey;
use maud::html;

use super::Shared;
use super::layout::{Page, badge, href, table};
use crate::operations::notices::{self, NoticeSummary};
use crate::output::time;

const PAGE: usize = 100;

pub(super) async fn list(State(site): Shared) -> Page {
    let listed = notices::list(&site.context, None, None, PAGE).await?;
    let row = |notice: NoticeSummary| {
        html! {
            td .time { (time(notice.created)) }
            td { (notice.destination) }
            td { (notice.r#type) div { a .id href=(href("search", &[("id", &notice.about)])) { (notice.about) } } }
            td { (badge(notice.state)) }
            td { (notice.attempts) }
            td .note { (notice.reason.unwrap_or_default()) }
            td {
                form method="post" action="retry-notices" {
                    input type="hidden" name="destination" value=(notice.destination);
                    input type="hidden" name="id" value=(notice.id);
                    button { "Retry" }
                }
            }
        }
    };
    let when_empty = match site
        .context
        .settings()
        .await?
        .config
        .destinations
        .is_empty()
    {
        true => {
            html! { "There is no destination yet. Add one to " code { "hookbook.toml" } ", or run " code { "hookbook dev --forward URL" } "." }
        }
        false => html! { "The app has taken every notice." },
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
        (table(&headings, listed.iter().map(NoticeSummary::from).map(row), when_empty))
        @if listed.len() == PAGE { p .note { "These are the first " (PAGE) ". " code { "hookbook notices retry --all" } " sends them all." } }
    };
    site.page("Notices", "Notices", content)
}

pub(super) async fn retry(State(site): Shared, Form(key): Form<NoticeKey>) -> Page<Redirect> {
    if let Some(notice) = site.context.table.notice(&key).await? {
        notices::retry(&site.context, notice).await?;
    }
    Ok(Redirect::to("notices"))
}
