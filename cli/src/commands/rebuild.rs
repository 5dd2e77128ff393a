//! `hookbook rebuild`

use std::collections::BTreeSet;

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use hookbook_books::EndpointName;
use hookbook_engine::inert::printable;
use hookbook_engine::rebuild::{Difference, Differences, Mode, rebuild};
use serde_json::Value;

use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::{name_left_undone, table_or};
use crate::progress::Spinner;

/// A longer value is cut off in the table. `--json` shows all of it.
const BRIEF_CHARS: usize = 70;

/// Work the books out again from the receipts, and show the difference
#[derive(Args)]
#[command(
    after_help = "Workers go on while it reads. With --apply, they may be paused for some seconds.

Examples:
  hookbook rebuild
  hookbook rebuild --apply --endpoint stripe"
)]
pub(crate) struct Rebuild {
    /// Mend the books, and adopt changed settings
    #[arg(long)]
    apply: bool,
    /// Only this endpoint
    #[arg(long)]
    endpoint: Option<EndpointName>,
}

impl Rebuild {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let mode = if self.apply {
            Mode::Mend
        } else {
            Mode::Compare
        };
        if mode == Mode::Mend {
            deployment.confirm("overwrite whatever differs in the books")?;
        }
        let found = rebuild(
            &deployment.engine,
            self.endpoint.as_ref(),
            mode,
            deployment.workers(),
            &Spinner::start(),
        )
        .await?;
        options.show(&found, || describe(&found, mode))?;
        if found.outdated > 0 && mode == Mode::Compare {
            eprintln!(
                "Items in an earlier release's form, which `--apply` rewrites with no change that the app can see: {}.",
                found.outdated
            );
        }
        if !found.moving.is_empty() {
            eprintln!(
                "Workers kept changing these, so only `--apply` can compare them: {}.",
                printable(&found.moving.join(", "))
            );
        }
        let is_left_wrong = found.count > 0 && mode == Mode::Compare;
        let exit = name_left_undone(&found.left);
        Ok(exit.max(Exit::problem_if(is_left_wrong)))
    }
}

fn describe(found: &Differences, mode: Mode) -> String {
    let agreement = if found.left.is_empty() {
        format!("The books agree with their {} receipts.", found.receipts)
    } else {
        "Whatever could be compared agrees.".into()
    };
    let table = differences_table(found, &agreement);
    let count = found.count;
    match mode {
        _ if count == 0 => table,
        Mode::Compare => {
            format!("{table}\nDifferences: {count}. `hookbook rebuild --apply` mends them.")
        }
        Mode::Mend => format!("{table}\nDifferences mended: {count}."),
    }
}

pub(super) fn differences_table(found: &Differences, when_empty: &str) -> String {
    let row = |difference: &Difference| {
        [
            difference.endpoint.to_string(),
            difference.kind.clone(),
            difference.id.clone(),
            change(&difference.stored, &difference.rebuilt),
        ]
    };
    let header = ["endpoint", "kind", "id", "stored → rebuilt"];
    table_or(header, found.differences.iter().map(row), when_empty)
}

/// Says how two values differ. Of two objects, it names only the fields that do.
fn change(stored: &Value, rebuilt: &Value) -> String {
    let (Value::Object(before), Value::Object(after)) = (stored, rebuilt) else {
        return format!("{} → {}", brief(stored), brief(rebuilt));
    };
    let mut changes = Vec::new();
    for name in BTreeSet::from_iter(before.keys().chain(after.keys())) {
        if stored[name] != rebuilt[name] {
            changes.push(format!("{name}: {}", change(&stored[name], &rebuilt[name])));
        }
    }
    changes.join("; ")
}

fn brief(value: &Value) -> String {
    let text = match value {
        Value::Null => "nothing".into(),
        Value::Object(_) => "present".into(),
        other => other.to_string(),
    };
    if text.chars().count() > BRIEF_CHARS {
        format!("{text:.BRIEF_CHARS$}…")
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_that_goes_is_named_as_well_as_one_that_comes() {
        let shown = change(&json!({"a": 1, "b": 2}), &json!({"b": 2, "c": 3}));
        assert_eq!(shown, "a: 1 → nothing; c: nothing → 3");
    }
}
