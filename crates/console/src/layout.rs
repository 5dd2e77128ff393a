//! The frame of every page, and the small pieces that pages share. maud escapes all text.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use maud::{DOCTYPE, Markup, html};

use crate::Site;
use crate::text::{DASH, Field};

/// A value that is longer than this gets a row of its own.
const WIDE_BYTES: usize = 60;

/// An entry in the navigation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Section {
    name: &'static str,
    href: &'static str,
}

impl Section {
    pub(crate) const OVERVIEW: Self = Self::new("Overview", "./");
    pub(crate) const EVENTS: Self = Self::new("Events", "events");
    pub(crate) const NOTICES: Self = Self::new("Notices", "notices");
    pub(crate) const RECONCILIATION: Self = Self::new("Reconciliation", "reconciliation");
    pub(crate) const LAB: Self = Self::new("Lab", "lab");
    const ALL: [Self; 5] = [
        Self::OVERVIEW,
        Self::EVENTS,
        Self::NOTICES,
        Self::RECONCILIATION,
        Self::LAB,
    ];

    const fn new(name: &'static str, href: &'static str) -> Self {
        Self { name, href }
    }
}

/// What a page's handler returns.
pub(crate) type Page<T = Markup> = Result<T, Trouble>;

/// Any error, which is shown as a page of its own.
pub(crate) struct Trouble(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Trouble {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        let frame = Frame {
            deployment: None,
            section: None,
            title: "This page could not be shown",
        };
        let message = format!("{:#}", self.0);
        let page = frame.around(html! { p .panel .empty { (message) } });
        (StatusCode::INTERNAL_SERVER_ERROR, page).into_response()
    }
}

impl Site {
    /// Draws the first page of a section, which has the section's name.
    pub(crate) fn section_page(&self, section: Section, content: Markup) -> Markup {
        self.page(Some(section), section.name, content)
    }

    pub(crate) fn page(&self, section: Option<Section>, title: &str, content: Markup) -> Markup {
        let frame = Frame {
            deployment: Some(&self.deployment),
            section,
            title,
        };
        frame.around(content)
    }
}

struct Frame<'a> {
    deployment: Option<&'a str>,
    section: Option<Section>,
    title: &'a str,
}

impl Frame<'_> {
    fn around(&self, content: Markup) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · Hookbook" }
                    link rel="icon" href="data:,";
                    link rel="stylesheet" href="style.css";
                }
                body {
                    a .skip href="#content" { "Skip to the content" }
                    (self.header())
                    main #content { h1 { (self.title) } (content) }
                    footer { (self.deployment.unwrap_or_default()) " · times are UTC" }
                }
            }
        }
    }

    fn header(&self) -> Markup {
        html! {
            header {
                a .brand href="./" { "Hookbook" }
                nav aria-label="Sections" {
                    @for section in Section::ALL {
                        @let current = (self.section == Some(section)).then_some("page");
                        a href=(section.href) aria-current=[current] { (section.name) }
                    }
                }
                form action="search" role="search" {
                    input type="search" name="id" required accesskey="/" aria-label="Search by id"
                        placeholder="Event, subscription, customer or user id";
                }
            }
        }
    }
}

/// Draws a state or a status in the colour of what it means.
pub(crate) fn badge(word: impl ToString) -> Markup {
    let word = word.to_string();
    let tone = match word.as_str() {
        "processed" | "delivered" | "active" | "trialing" | "right" | "won" => "good",
        "received" | "waiting" | "past_due" | "incomplete" | "paused" | "missing" => "warn",
        "failed" | "unpaid" | "wrong" | "surplus" | "differs" => "bad",
        _ => "plain",
    };
    html! { span .badge .(tone) { (word) } }
}

/// Draws the rows as a table, or `when_empty` if there are none.
pub(crate) fn table(
    headings: &[&str],
    rows: impl IntoIterator<Item = Markup>,
    when_empty: Markup,
) -> Markup {
    let rows: Vec<_> = rows.into_iter().collect();
    if rows.is_empty() {
        return html! { div .panel .empty { (when_empty) } };
    }
    html! {
        div .panel .scroll tabindex="0" {
            table {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody { @for row in rows { tr { (row) } } }
            }
        }
    }
}

/// Draws the fields that have a value, except for the id, which is the page's title.
pub(crate) fn field_panel(mut fields: Vec<Field>) -> Markup {
    fields.retain(|field| field.name != "id" && field.value != DASH);
    html! {
        dl .panel .facts {
            @for Field { name, value } in fields {
                div .wide[value.len() > WIDE_BYTES] {
                    dt { (name) }
                    dd { @if name == "state" || name == "status" { (badge(value)) } @else { (value) } }
                }
            }
        }
    }
}
