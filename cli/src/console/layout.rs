//! The frame of every page, and the small pieces that pages share. maud escapes all text.

use axum::response::{IntoResponse, Response};
use hookbook_functions::api::EventSummary;
use http::StatusCode;
use maud::{DOCTYPE, Markup, html};

use super::Site;

const SECTIONS: [(&str, &str); 5] = [
    ("Overview", "./"),
    ("Events", "events"),
    ("Notices", "notices"),
    ("Reconciliation", "reconciliation"),
    ("Lab", "lab"),
];

pub(super) type Page<T = Markup> = Result<T, Trouble>;

pub(super) struct Trouble(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Trouble {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        let page = frame(
            "",
            "",
            "This page could not be shown",
            html! { p .panel .empty { (format!("{:#}", self.0)) } },
        );
        (StatusCode::INTERNAL_SERVER_ERROR, page).into_response()
    }
}

impl Site {
    pub(super) fn page(&self, section: &str, title: &str, content: Markup) -> Page {
        Ok(frame(&self.name, section, title, content))
    }
}

fn frame(deployment: &str, section: &str, title: &str, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Hookbook" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="style.css";
            }
            body {
                a .skip href="#content" { "Skip to the content" }
                header {
                    a .brand href="./" { "Hookbook" }
                    nav aria-label="Sections" {
                        @for (name, href) in SECTIONS { a href=(href) aria-current=[(name == section).then_some("page")] { (name) } }
                    }
                    form action="search" role="search" {
                        input type="search" name="id" required accesskey="/" aria-label="Search by id" placeholder="Event, subscription, customer or user id";
                    }
                }
                main #content { h1 { (title) } (content) }
                footer { (deployment) " · times are UTC" }
            }
        }
    }
}

/// A page of the console with a query. Empty values are left out.
pub(super) fn href(page: &str, query: &[(&str, &str)]) -> String {
    let pairs: Vec<_> = query
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .collect();
    format!(
        "{page}?{}",
        serde_urlencoded::to_string(pairs).unwrap_or_default()
    )
}

pub(super) fn event_link(event: &EventSummary) -> Markup {
    let query = [
        ("endpoint", &*event.endpoint),
        ("id", &event.id),
        ("variant", event.variant.as_deref().unwrap_or_default()),
    ];
    html! { a .id href=(href("event", &query)) { (event.id) } }
}

pub(super) fn subscription_link(endpoint: &hookbook_books::EndpointName, id: &str) -> Markup {
    html! { a .id href=(href("subscription", &[("endpoint", endpoint), ("id", id)])) { (id) } }
}

pub(super) fn badge(word: impl ToString) -> Markup {
    let word = word.to_string();
    let tone = match word.as_str() {
        "processed" | "active" | "trialing" | "right" | "won" => "good",
        "received" | "waiting" | "past_due" | "incomplete" | "paused" | "missing" => "warn",
        "failed" | "unpaid" | "wrong" | "surplus" | "differs" => "bad",
        _ => "plain",
    };
    html! { span .badge .(tone) { (word) } }
}

/// Rows under these headings, or `when_empty` in their place.
pub(super) fn table(
    headings: &[&str],
    rows: impl IntoIterator<Item = Markup>,
    when_empty: Markup,
) -> Markup {
    let rows: Vec<_> = rows.into_iter().collect();
    html! {
        @if rows.is_empty() {
            div .panel .empty { (when_empty) }
        } @else {
            div .panel .scroll tabindex="0" {
                table {
                    thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                    tbody { @for row in rows { tr { (row) } } }
                }
            }
        }
    }
}

pub(super) fn facts(pairs: Vec<(&str, String)>) -> Markup {
    html! {
        dl .panel .facts {
            @for (name, value) in pairs.into_iter().filter(|(name, value)| *name != "id" && value != "-") {
                div .wide[value.len() > 60] { dt { (name) } dd { @if matches!(name, "state" | "status") { (badge(value)) } @else { (value) } } }
            }
        }
    }
}
