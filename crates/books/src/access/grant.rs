//! When a grant gives access.

use super::source::Term;
use super::user_books::UserBooks;
use super::{Source, SourceKind};
use crate::{GrantView, Record};

impl UserBooks<'_> {
    pub(super) fn grant_source(&self, record: &Record) -> Option<Source> {
        let grant = record.grant()?;
        let terms = grant.terms;
        let granted = match &terms.reason {
            Some(reason) => format!("it was granted ({reason})"),
            None => "it was granted".into(),
        };
        let term = if grant.is_revoked {
            Term::Over("it was revoked".into())
        } else if self.is_replaced(record, grant) {
            Term::Over("a later grant has taken its place".into())
        } else if self.policy.plan(&terms.plan).is_none() {
            Term::Over("its plan is not in the settings".into())
        } else if let Some(end) = terms.until {
            Term::Until(end.as_second(), format!("{granted} for a fixed time"))
        } else {
            Term::Open(granted)
        };
        let plan = Some(terms.plan.clone());
        Some(self.source(SourceKind::Grant, record, plan, terms.quantity, term))
    }

    fn is_replaced(&self, record: &Record, grant: GrantView) -> bool {
        let replaces_it = |other: &&Record| {
            other.grant().is_some_and(|later| {
                let is_alike = later.terms.is_by_operator && later.terms.plan == grant.terms.plan;
                is_alike && (later.changed_at, other.key()) > (grant.changed_at, record.key())
            })
        };
        grant.terms.is_by_operator && self.records.values().any(replaces_it)
    }
}
