//! The frame around every page.

use http::StatusCode;
use maud::{DOCTYPE, Markup, html};

use super::{Tone, banner};
use crate::actions::JobState;
use crate::text::time_in;
use crate::visit::Visit;

/// An entry in the navigation.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::VariantArray)]
pub(crate) enum Section {
    Overview,
    Customers,
    Subscriptions,
    Payments,
    Events,
    Notices,
    Reconciliation,
    Lab,
}

impl Section {
    fn page(self) -> String {
        match self {
            Self::Overview => String::new(),
            section => section.to_string().to_lowercase(),
        }
    }
}

pub(crate) struct Page {
    pub(crate) status: StatusCode,
    pub(crate) section: Option<Section>,
    pub(crate) title: String,
    /// What stands beside the title, such as a state and the actions.
    pub(crate) beside_title: Markup,
    pub(crate) content: Markup,
    /// Whether it waits for something, and so must keep itself up to date.
    pub(crate) is_waiting: bool,
}

impl Page {
    pub(crate) fn new(
        section: impl Into<Option<Section>>,
        title: impl ToString,
        content: Markup,
    ) -> Self {
        Self {
            status: StatusCode::OK,
            section: section.into(),
            title: title.to_string(),
            beside_title: html! {},
            content,
            is_waiting: false,
        }
    }

    /// Makes the first page of a section, which has the section's name.
    pub(crate) fn of_section(section: Section, content: Markup) -> Self {
        Self::new(section, section, content)
    }

    pub(crate) fn beside_title(self, beside_title: Markup) -> Self {
        Self {
            beside_title,
            ..self
        }
    }

    pub(crate) fn waiting_if(self, is_waiting: bool) -> Self {
        Self { is_waiting, ..self }
    }
}

/// `job` is the action that the reader has just asked for, if there is one.
pub(crate) fn framed(page: Page, visit: &Visit, job: Option<JobState>) -> Markup {
    let root = visit.root();
    let freshness = visit.freshness.get();
    let is_live = page.is_waiting
        || job.as_ref().is_some_and(JobState::is_running)
        || freshness.is_some_and(|freshness| freshness.waiting > 0);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (page.title) " · Hookbook" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href={ (root) "style.css" };
                script type="module" src={ (root) "live.js" } {}
            }
            body data-live[is_live] {
                a .skip href="#content" { "Skip to the content" }
                (header(&root, page.section))
                div #outcome role="status" { @if let Some(job) = &job { (job.banner()) } }
                main #content tabindex="-1" {
                    div .title { h1 { (page.title) } (page.beside_title) }
                    @for damage in freshness.iter().flat_map(|freshness| &freshness.damaged) {
                        (banner(Tone::Bad, html! { "Not counted or listed: " (damage) }))
                    }
                    (page.content)
                }
                footer #footer {
                    (visit.site().deployment) " · Times are in " (visit.zone.name())
                    @if let Some(freshness) = freshness {
                        " · As of " (time_in(&visit.zone, freshness.as_of.as_second()))
                    }
                    @if is_live { " · This page keeps itself up to date" }
                }
            }
        }
    }
}

fn header(root: &str, current: Option<Section>) -> Markup {
    html! {
        header {
            a .brand href=(root) { "Hookbook" }
            form action={ (root) "search" } role="search" {
                input type="search" name="id" required accesskey="/" aria-label="Search"
                    placeholder="Search by name, e-mail, invoice or id";
            }
            nav aria-label="Sections" {
                @for &section in <Section as strum::VariantArray>::VARIANTS {
                    @let is_current = current == Some(section);
                    a href={ (root) (section.page()) } aria-current=[is_current.then_some("page")] { (section) }
                }
            }
        }
    }
}
