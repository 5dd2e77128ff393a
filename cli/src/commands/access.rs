//! `hookbook access`

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use hookbook_books::{Access, Reference, Source, SourceKind};
use hookbook_console::text::{access_fields, plan_given_by, time};
use hookbook_engine::{Engine, query};
use hookbook_reports::Zone;

use crate::cli::{Exit, Options};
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
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let access = show(options, &deployment.engine, self.reference).await?;
        warn_if_stranger(&access);
        Ok(Exit::Fine)
    }
}

/// Prints a user's access, and returns it.
pub(super) async fn show(
    options: &Options,
    engine: &Engine,
    reference: Reference,
) -> Result<Access> {
    let access = query::access(engine, reference, None).await?;
    let in_words = describe(engine, &access).await?;
    options.show(&access, || in_words)?;
    Ok(access)
}

/// Any text is a valid reference, so an e-mail address or a customer's id would pass for a user.
pub(super) fn warn_if_stranger(access: &Access) {
    let is_grant = |source: &Source| source.kind == SourceKind::Grant;
    if access.sources.iter().all(is_grant) {
        eprintln!(
            "note: nothing was bought under this reference. If it is not your app's id for the user, `hookbook customer` finds that."
        );
    }
}

pub(super) async fn describe(engine: &Engine, access: &Access) -> Result<String> {
    let fields = access_fields(engine, access, &Zone::UTC).await?;
    Ok(format!("{}\n\n{}", field_list(fields), sources(access)))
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
    [
        source.kind.to_string(),
        source.endpoint.to_string(),
        source.id.to_string(),
        plan_given_by(source),
        if source.in_force { "yes" } else { "no" }.into(),
        time(source.until),
        source.why.clone(),
    ]
}
