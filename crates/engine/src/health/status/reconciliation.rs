//! Checks that reconciliations run, and that what they find is dealt with.

use hookbook_books::{EndpointName, Rules, utc_day};
use hookbook_config::Slot;
use hookbook_providers::provider_of;

use super::{Checkup, EndpointStatus, some_of};
use crate::Result;
use crate::reconcile::{Failure, Findings, daily};

impl Checkup<'_> {
    pub(super) async fn check_reconciling(
        &mut self,
        status: &EndpointStatus,
        rules: &Rules,
    ) -> Result<()> {
        let name = &status.name;
        let last_run = status.reconciliation.as_ref();
        let has_key = match &self.secrets {
            Some(secrets) => !secrets.lack(&Slot::ProviderKey(name.clone())),
            None => last_run.is_some(),
        };
        let has_api = provider_of(&rules.format).is_ok_and(|provider| provider.api().is_some());
        let first_event = self.control.pinned.get(name).map(|pinned| pinned.since);
        let covered_until = last_run.map(|run| run.covered_until).or(first_event);
        let is_known_to_be_off = self.secrets.is_some() && !has_key;

        if !is_known_to_be_off && let Some(failure) = Failure::of(self.engine, name).await? {
            self.report(
                format!("the reconciliation of {name} failed: {}", failure.error),
                Some(failure.since),
                format!("mend the cause, then hookbook reconcile {name}"),
            );
        } else if let Some(covered_until) = covered_until.filter(|_| has_key && has_api)
            && daily::overdue_from(covered_until) < self.now
        {
            let day = utc_day(covered_until);
            self.report(
                format!(
                    "the reconciliation of {name} is overdue, and events since {day} may be missing"
                ),
                Some(daily::overdue_from(covered_until)),
                format!("hookbook reconcile {name} --since {day}"),
            );
        }
        Ok(())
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
