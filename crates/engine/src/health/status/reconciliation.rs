//! Checks that reconciliations run, and that what they find is dealt with.

use hookbook_books::{EndpointName, Rules, utc_day};
use hookbook_config::Slot;

use super::{Checkup, EndpointStatus, Problem, some_of};
use crate::reconcile::{Failure, Findings, daily};
use crate::{Result, endpoints};

impl Checkup<'_> {
    /// Without a provider key, nobody expects a reconciliation. So whoever cannot see the secrets
    /// cannot be sure of a problem.
    pub(super) async fn check_reconciling(
        &mut self,
        status: &EndpointStatus,
        rules: &Rules,
    ) -> Result<()> {
        let key = Slot::ProviderKey(status.name.clone());
        let has_key = self.secrets.as_ref().map(|secrets| !secrets.lack(&key));
        if has_key == Some(false) || !endpoints::has_api(rules) {
            return Ok(());
        }
        let failure = Failure::of(self.engine, &status.name).await?;
        let has_run = failure.is_some() || status.reconciliation.is_some();
        let failed = failure.map(|failure| failed(&status.name, failure));
        let problem = failed.or_else(|| self.overdue(status));
        if has_key == Some(true) {
            self.problems.extend(problem);
        } else if has_run {
            self.unchecked.extend(problem);
        }
        Ok(())
    }

    fn overdue(&self, status: &EndpointStatus) -> Option<Problem> {
        let name = &status.name;
        let covered_until = match &status.reconciliation {
            Some(last) => last.covered_until,
            None => self.control.pinned.get(name)?.since,
        };
        let since = daily::overdue_from(covered_until);
        let day = utc_day(covered_until);
        (since < self.now).then(|| {
            Problem::new(
                format!(
                    "the reconciliation of {name} is overdue, and events since {day} may be missing"
                ),
                Some(since),
                format!("hookbook reconcile {name} --since {day}"),
            )
        })
    }

    pub(super) async fn check_findings(&mut self, name: &EndpointName) -> Result<()> {
        let findings = Findings::open(self.engine, name).await?;
        let Some(covered_from) = findings.covered_from() else {
            return Ok(());
        };
        let mut what = format!("{name} and its provider disagreed, and nobody has dealt with it");
        if !findings.listed.is_empty() {
            what += &format!(": {}", some_of(findings.listed.iter()));
        }
        if findings.unlisted_from.is_some() {
            what += "; not all of it is listed here";
        }
        let day = utc_day(covered_from);
        let fix =
            format!("hookbook reconcile {name} --since {day}, or with --dismiss to let it be");
        self.report(what, Some(findings.since), fix);
        Ok(())
    }
}

fn failed(name: &EndpointName, failure: Failure) -> Problem {
    Problem::new(
        format!("the reconciliation of {name} failed: {}", failure.error),
        Some(failure.since),
        format!("mend the cause, then hookbook reconcile {name}"),
    )
}
