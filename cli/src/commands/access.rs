//! `hookbook access`

use anyhow::Result;
use clap::Args;
use hookbook_books::{Access, Reference, Source};
use hookbook_console::text::{Field, access_fields, or_dash, past_due_fields, time};
use hookbook_engine::{Engine, endpoints, query};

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
        show(options, &deployment.engine, self.reference).await?;
        Ok(Finding::Fine)
    }
}

pub(super) async fn show(options: &Options, engine: &Engine, reference: Reference) -> Result<()> {
    let access = query::access(engine, reference, None).await?;
    let fields = fields_of(engine, &access).await?;
    options.show(&access, || {
        format!("{}\n\n{}", field_list(fields), sources(&access))
    })
}

pub(super) async fn fields_of(engine: &Engine, access: &Access) -> Result<Vec<Field>> {
    let mut fields = access_fields(access);
    if let Some(past_due) = &access.past_due {
        let mut exponent = None;
        if let Some(currency) = &past_due.debt.currency {
            exponent = Some(endpoints::exponent(engine, &past_due.endpoint, currency).await?);
        }
        fields.extend(past_due_fields(past_due, exponent));
    }
    Ok(fields)
}

pub(super) fn sources(access: &Access) -> String {
    let header = [
        "source",
        "endpoint",
        "id",
        "plan",
        "in force",
        "until (UTC)",
        "why",
    ];
    table_or(
        header,
        access.sources.iter().map(row),
        "No subscription, grant or purchase of a plan has this reference.",
    )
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
