//! The note by which a data folder is known to hold the demo, and what that adds to its settings.

use hookbook_config::Config;
use hookbook_model::Business;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// The demo's app hears only of the last of the year's events.
const APP_HEARS_OF: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DemoNote {
    /// When the demo's year ends. It stays the same, so that a second demo is all duplicates.
    pub(crate) year_ends: Timestamp,
    /// Where `dev` serves the demo's app, or last did.
    pub(crate) app_url: String,
}

impl DemoNote {
    /// The destination that the demo's app is.
    pub(crate) const DESTINATION: &str = "demo";

    /// Adds the demo's plans unless there are plans, and its app unless that name is taken.
    pub(super) fn add_to(&self, settings: &mut String) {
        let Ok(config) = settings.parse::<Config>() else {
            return;
        };
        if !config.access.has_plans() {
            *settings += Business::PLANS;
        }
        if config.destination(&Self::DESTINATION.into()).is_err() {
            *settings += &format!(
                r#"
[destinations.{name}]
url = "{url}"
types = ["subscription.changed", "ledger.changed", "access.changed", "payment.failed", "event.received"]
notify_from = "{from}"
"#,
                name = Self::DESTINATION,
                url = self.app_url,
                from = self.year_ends - APP_HEARS_OF,
            );
        }
    }
}
