//! The settings that change what the books mean.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{FormatName, Status};

/// Counts the changes to what stored events mean. Books of an earlier edition open as they were,
/// until a rebuild reads their events anew.
pub const EDITION: u32 = 3;

/// How one endpoint's events are read and counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    /// Names the provider that reads the events.
    pub format: FormatName,
    /// Which objects count as payments.
    pub revenue: Basis,
    /// When set, events of the other mode, live or test, have no effect.
    pub livemode: Option<bool>,
    /// Whether the events of a platform's connected accounts count.
    #[serde(default = "as_before_it_was_a_setting")]
    pub connected_accounts: bool,
    /// The statuses in which a subscription gives access.
    pub entitled_statuses: BTreeSet<Status>,
    /// The metadata key that holds the app's own user id.
    pub reference_key: String,
}

fn as_before_it_was_a_setting() -> bool {
    true
}

impl Rules {
    /// Returns the default rules for a format.
    pub fn new(format: FormatName) -> Self {
        Self {
            format,
            revenue: Basis::Invoices,
            livemode: None,
            connected_accounts: false,
            entitled_statuses: [Status::Trialing, Status::Active, Status::PastDue].into(),
            reference_key: "user_id".into(),
        }
    }

    /// Tells whether something of this mode, if it states one, is left out of the books.
    pub fn excludes_mode(&self, livemode: Option<bool>) -> bool {
        match (self.livemode, livemode) {
            (Some(wanted), Some(stated)) => wanted != stated,
            _ => false,
        }
    }
}

/// Which view of a payment counts, where a provider gives two. Counting both would count it twice.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// Paid invoices, and paid checkouts that have no invoice.
    Invoices,
    /// Captured charges.
    Charges,
}
