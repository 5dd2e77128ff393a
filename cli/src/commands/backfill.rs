//! `hookbook backfill`

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use hookbook_books::EndpointName;
use hookbook_console::text::{Field, or_dash};
use hookbook_engine::backfill::{Backfilled, Unreferenced, backfill};

use super::secret::say_which_provider_key;
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::{field_list, name_left_undone, table_or};
use crate::progress::Spinner;

/// Load the customers, subscriptions and money that existed before Hookbook
#[derive(Args)]
#[command(
    after_help = "It sends no notices. If it is interrupted, run it again: it goes on from where it was.

Example:
  hookbook backfill stripe"
)]
pub(crate) struct Backfill {
    /// The endpoint's name
    endpoint: EndpointName,
}

impl Backfill {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Secrets).await?;
        say_which_provider_key(&deployment.engine, &self.endpoint).await?;
        let done = backfill(&deployment.engine, &self.endpoint, &Spinner::start()).await?;
        options.show(&done, || describe(&done))?;
        for kind in &done.absent {
            eprintln!("The account's API version has no {kind} objects.");
        }
        let exit = name_left_undone(&done.left);
        Ok(exit.max(Exit::problem_if(done.failed > 0)))
    }
}

fn describe(done: &Backfilled) -> String {
    let mut counts: Vec<_> = done
        .loaded
        .iter()
        .map(|(kind, count)| Field::new(kind, count))
        .collect();
    counts.push(Field::new("failed", done.failed));

    let advice = if done.without_reference.is_empty() {
        ""
    } else {
        "These are entitled but have no reference. Give them one with `hookbook link`.\n"
    };
    let row = |lacking: &Unreferenced| {
        [
            or_dash(lacking.customer.as_ref()),
            lacking.subscription.to_string(),
        ]
    };
    let unreferenced = table_or(
        ["customer", "subscription"],
        done.without_reference.iter().map(row),
        "Every entitled subscription has a reference.",
    );
    format!("{}\n\n{advice}{unreferenced}", field_list(counts))
}
