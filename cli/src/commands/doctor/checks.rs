//! The checks that `doctor` has made, and those that it could not.

use anyhow::Result;
use hookbook_engine::inert::printable;
use serde::Serialize;

use crate::output::table;

#[derive(Serialize)]
struct Check {
    check: String,
    /// Only a fault makes this false.
    ok: bool,
    fault: Option<String>,
    fix: Option<String>,
    /// Why the check could not be made.
    #[serde(skip_serializing_if = "Option::is_none")]
    unchecked: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Checks(Vec<Check>);

impl Checks {
    /// Notes how a check came out. `fix` is shown only if it failed.
    pub(super) fn add(&mut self, check: &str, result: Result<()>, fix: &str) {
        match result {
            Ok(()) => self.pass(check),
            Err(fault) => self.fail(check, format!("{fault:#}"), fix),
        }
    }

    pub(super) fn pass(&mut self, check: &str) {
        self.0.push(Check::passed(check));
    }

    pub(super) fn fail(&mut self, check: &str, fault: impl ToString, fix: &str) {
        self.0.push(Check {
            ok: false,
            fault: Some(fault.to_string()),
            fix: Some(fix.into()),
            ..Check::passed(check)
        });
    }

    pub(super) fn skip(&mut self, check: &str, why: impl ToString) {
        self.0.push(Check {
            unchecked: Some(why.to_string()),
            ..Check::passed(check)
        });
    }

    pub(super) fn has_fault(&self) -> bool {
        self.0.iter().any(|check| !check.ok)
    }

    pub(super) fn describe(&self) -> String {
        let made = self.0.iter().filter(|check| check.unchecked.is_none());
        let mut text = table(["", "check", "fault", "fix"], made.map(Check::row));
        for Check {
            check, unchecked, ..
        } in &self.0
        {
            if let Some(why) = unchecked {
                text += &format!("\nnot checked: {check}: {}", printable(why));
            }
        }
        text
    }
}

impl Check {
    fn passed(check: &str) -> Self {
        Self {
            check: check.into(),
            ok: true,
            fault: None,
            fix: None,
            unchecked: None,
        }
    }

    fn row(&self) -> [String; 4] {
        [
            if self.ok { "ok" } else { "FAULT" }.into(),
            self.check.clone(),
            self.fault.clone().unwrap_or_default(),
            self.fix.clone().unwrap_or_default(),
        ]
    }
}
