//! A plan that is given to a user, and not sold.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::merge::{Greatest, Latest, merge_fields};
use crate::{PlanName, Reference};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grant {
    pub(crate) terms: Option<Latest<GrantTerms>>,
    pub(crate) revoked_at: Option<Greatest<Timestamp>>,
}
merge_fields!(Grant: terms, revoked_at);

/// What one event grants.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GrantTerms {
    /// Whom it is for. This is `None` once they have been erased.
    pub reference: Option<Reference>,
    /// What they are given.
    pub plan: PlanName,
    /// When it ends, if it does.
    pub until: Option<Timestamp>,
    /// How many of the plan they are given.
    pub quantity: i64,
    /// Why, in the words of whoever gave it.
    pub reason: Option<String>,
    /// Whether an operator gave it. Of a user's such grants of one plan only the newest holds, so a
    /// command that is cut off and run again gives nothing twice.
    pub is_by_operator: bool,
}

/// A grant as its events leave it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GrantView<'a> {
    /// What was last granted.
    pub terms: &'a GrantTerms,
    /// Whether it has been taken back since. A revocation wins a tie.
    pub is_revoked: bool,
    /// When its newest event was created. Only a later one can change it.
    pub changed_at: Timestamp,
}

impl Grant {
    pub(crate) fn view(&self) -> Option<GrantView<'_>> {
        let terms = self.terms.as_ref()?;
        let granted_at = terms.at();
        let revoked_at = self.revoked_at.map(|Greatest(at)| at);
        let revoked_at = revoked_at.filter(|at| *at >= granted_at);
        Some(GrantView {
            terms: &terms.value,
            is_revoked: revoked_at.is_some(),
            changed_at: revoked_at.unwrap_or(granted_at),
        })
    }

    pub(crate) fn scrub(&mut self) {
        if let Some(terms) = &mut self.terms {
            terms.value.reference = None;
            terms.value.reason = None;
        }
    }
}
