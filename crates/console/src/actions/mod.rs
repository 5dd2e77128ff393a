//! What the reader can do. Each action has a page that asks first, and then runs as a job.
//!
//! The reader goes back to the page that they came from, which says how the job went. That page
//! keeps itself up to date for as long as the job runs.

pub(crate) mod access;
pub(crate) mod event;
pub(crate) mod findings;
mod jobs;
pub(crate) mod notices;

use maud::{Markup, html};

pub(crate) use jobs::{JOB, JobState, Jobs};
use jobs::{Outcome, TICKET, start};

use crate::view::{Page, Section, forms};
use crate::visit::Visit;

/// The question that comes before an action.
struct Confirmation {
    section: Section,
    question: String,
    /// What will happen, and the fields that the reader must fill in.
    content: Markup,
    /// The label of the button that goes ahead.
    verb: &'static str,
    /// Whether something will be lost, or will be hard to undo.
    is_grave: bool,
    /// The address of the page that the reader came from.
    back: String,
}

impl Confirmation {
    fn page(self, visit: &Visit) -> Page {
        let ticket = format!("{:016x}", fastrand::u64(..));
        let form = html! {
            form .panel .confirm method="post" action=(visit.page) {
                (forms::hidden(&visit.params.clone().with(TICKET, ticket)))
                (self.content)
                p .note { "This acts on the " (visit.site().deployment) "." }
                div .actions {
                    button .primary .grave[self.is_grave] { (self.verb) }
                    a .button href=(self.back) { "Cancel" }
                }
            }
        };
        Page::new(self.section, self.question, form)
    }
}
