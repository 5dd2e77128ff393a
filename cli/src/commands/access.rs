//! `hookbook access`

use anyhow::Result;
use clap::Args;
use hookbook_books::{Access, Reference, Source};
use hookbook_console::text::{access_fields, or_dash, time};
use hookbook_engine::query;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::{field_list, table_or};

/// Show what a user may do, and why
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook access user_1")]
pub(crate) struct ShowAccess {
    /// The app's own id for the user
    reference: Reference,
}

impl ShowAccess {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let access = query::access(&deployment.engine, self.reference, None).await?;
        show(options, &access)
    }
}

pub(super) fn show(options: &Options, access: &Access) -> Result<Finding> {
    options.show(access, || describe(access))?;
    Ok(Finding::Fine)
}

fn describe(access: &Access) -> String {
    let header = [
        "source",
        "endpoint",
        "id",
        "plan",
        "in force",
        "until (UTC)",
        "why",
    ];
    let sources = table_or(
        header,
        access.sources.iter().map(row),
        "No subscription, purchase or grant has this reference.",
    );
    format!("{}\n\n{sources}", field_list(access_fields(access)))
}

fn row(source: &Source) -> [String; 7] {
    let plan = match source.quantity {
        1 => or_dash(source.plan.as_ref()),
        count => format!("{count} × {}", or_dash(source.plan.as_ref())),
    };
    [
        source.kind.to_string(),
        source.endpoint.to_string(),
        source.id.to_string(),
        plan,
        if source.in_force { "yes" } else { "no" }.into(),
        time(source.until),
        source.why.clone(),
    ]
}
