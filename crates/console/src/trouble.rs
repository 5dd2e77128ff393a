//! Why a page cannot be shown. Each reason is a page of its own.

use http::StatusCode;
use maud::html;

use crate::background::Step;
use crate::view::Page;

pub(crate) type Result<T = Page> = std::result::Result<T, Trouble>;

pub(crate) enum Trouble {
    /// The address or the form makes no sense, for this reason.
    BadInput(String),
    /// What was asked for is not there.
    NotFound { title: &'static str, why: String },
    /// The report file is taking in many events.
    Loading(Step),
    /// Something that the page needs has failed.
    Failed(anyhow::Error),
}

impl Trouble {
    pub(crate) fn bad_input(why: impl ToString) -> Self {
        Self::BadInput(why.to_string())
    }

    pub(crate) fn not_found(title: &'static str, why: impl Into<String>) -> Self {
        let why = why.into();
        Self::NotFound { title, why }
    }

    pub(crate) fn message(&self) -> String {
        match self {
            Self::BadInput(why) | Self::NotFound { why, .. } => why.clone(),
            Self::Loading(step) => format!(
                "Hookbook is bringing the report file up to date ({step}). This page will show itself when that is done."
            ),
            Self::Failed(error) => format!("{error:#}"),
        }
    }

    pub(crate) fn is_passing(&self) -> bool {
        matches!(self, Self::Loading(_))
    }

    pub(crate) fn into_page(self, root: &str) -> Page {
        let (status, title) = match &self {
            Self::BadInput(_) => (StatusCode::BAD_REQUEST, "That cannot be done"),
            Self::NotFound { title, .. } => (StatusCode::NOT_FOUND, *title),
            Self::Loading(_) => (StatusCode::SERVICE_UNAVAILABLE, "Reading the events"),
            Self::Failed(_) => (
                StatusCode::INTERNAL_SERVER_ERROR,
                "This page could not be shown",
            ),
        };
        let content = html! {
            p .panel .empty {
                (self.message())
                @if status == StatusCode::BAD_REQUEST { br; "Go back to mend it, or start from the " a href=(root) { "overview" } "." }
            }
        };
        Page {
            status,
            ..Page::new(None, title, content).waiting_if(self.is_passing())
        }
    }
}

impl<E: Into<anyhow::Error>> From<E> for Trouble {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
