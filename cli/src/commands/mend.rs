//! `hookbook rebuild` and `erase`

use anyhow::Result;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use serde_json::Value;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::operations::erase::erase;
use crate::operations::rebuild::{Difference, Differences, Mode, rebuild};
use crate::output::{fields, progress, table};

const BRIEF_CHARS: usize = 70;

/// Work the books out again from the receipts, and show the difference
#[derive(Args)]
#[command(after_help = "While it runs, events are recorded and wait.

Examples:\n  hookbook rebuild\n  hookbook rebuild --apply --endpoint stripe")]
pub(crate) struct Rebuild {
    /// Mend the books, and adopt changed settings
    #[arg(long)]
    apply: bool,
    /// Only this endpoint
    #[arg(long)]
    endpoint: Option<String>,
}

impl Rebuild {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Secrets).await?;
        if self.apply {
            deployment.confirm("overwrite whatever differs in the books")?;
        }
        let mode = if self.apply {
            Mode::Mend
        } else {
            Mode::Compare
        };
        let found = rebuild(
            &deployment.context,
            self.endpoint.as_ref(),
            mode,
            deployment.drain_time(),
            &progress(),
        )
        .await?;
        options.show(&found, || {
            let agree = format!("The books agree with their {} receipts.", found.receipts);
            let next = match (found.count, mode) {
                (0, _) => String::new(),
                (count, Mode::Compare) => {
                    format!("\nDifferences: {count}. `hookbook rebuild --apply` mends them.")
                }
                (count, Mode::Mend) => format!("\nDifferences mended: {count}."),
            };
            differences(&found, &agree) + &next
        })?;
        Ok(Finding::problem_if(found.count > 0 && !self.apply))
    }
}

pub(super) fn differences(found: &Differences, when_none: &str) -> String {
    let row = |Difference {
                   endpoint,
                   kind,
                   id,
                   stored,
                   rebuilt,
               }: &Difference| {
        [
            endpoint.clone(),
            kind.clone(),
            id.clone(),
            change(stored, rebuilt),
        ]
    };
    table(
        ["endpoint", "kind", "id", "stored → rebuilt"],
        found.differences.iter().map(row),
        when_none,
    )
}

/// The fields that differ, in brief.
fn change(stored: &Value, rebuilt: &Value) -> String {
    let brief = |value: &Value| match value {
        Value::Null => "nothing".into(),
        Value::Object(_) => "present".into(),
        _ if value.to_string().chars().count() > BRIEF_CHARS => {
            format!("{:.BRIEF_CHARS$}…", value.to_string())
        }
        _ => value.to_string(),
    };
    match (stored, rebuilt.as_object()) {
        (Value::Object(_), Some(fields)) => {
            let differing = fields
                .iter()
                .filter(|(name, value)| stored[name] != **value);
            differing
                .map(|(name, value)| format!("{name}: {}", change(&stored[name], value)))
                .collect::<Vec<_>>()
                .join("; ")
        }
        _ => format!("{} → {}", brief(stored), brief(rebuilt)),
    }
}

/// Remove a customer's personal data for good; ids and amounts stay
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook erase --customer cus_123")]
pub(crate) struct Erase {
    /// The provider's id for the customer; repeat it to erase several in one pass
    #[arg(long = "customer", required = true, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    customers: Vec<String>,
    /// Only at this endpoint
    #[arg(long)]
    endpoint: Option<String>,
}

impl Erase {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        deployment.confirm(&format!("erase {} for good", self.customers.join(", ")))?;
        let erased = erase(
            &deployment.context,
            self.endpoint.as_ref(),
            &self.customers,
            deployment.drain_time(),
            &progress(),
        )
        .await?;
        let counts = [
            ("bodies removed", erased.receipts),
            ("records scrubbed", erased.records),
            ("notices withdrawn", erased.notices),
        ];
        options.show(&erased, || {
            fields(counts.map(|(name, count)| (name, count.to_string())))
        })?;
        if erased.receipts == 0 {
            eprintln!(
                "No receipt names this customer. Check the id: any that arrives from now on will be erased."
            );
        }
        Ok(Finding::Fine)
    }
}
