//! The commands, and the options that they share.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::commands::reports::{customer, metrics, revenue, sql, subscriptions};
use crate::commands::{
    access, backfill, config, console, doctor, erase, events, explain, export, grant, lab, link,
    notices, rebuild, reconcile, secret, send, status, subscription, trigger, verify,
};
use crate::dev;
use crate::output::{print_json, print_line};

const EXAMPLES: &str = "\
Examples:
  hookbook dev --demo                              run locally, and watch the books fill
  hookbook trigger subscribe --reference user_1    play a subscription, with no provider
  hookbook events list --state failed
  hookbook customer ada@example.com
  hookbook revenue --month 2026-11 --json
  hookbook status --stack hookbook                 act on AWS

Exit status: 0 fine, 1 a problem was found, 2 could not run.";

/// A webhook receiver that keeps the books.
#[derive(Parser)]
#[command(name = "hookbook", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub(crate) struct Options {
    /// The local instance's data folder [default: .hookbook]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) data: Option<PathBuf>,
    /// Act on this CloudFormation stack, with the usual AWS profile and region [env: HOOKBOOK_STACK]
    #[arg(long, global = true, value_name = "NAME", conflicts_with = "data")]
    pub(crate) stack: Option<String>,
    /// The AWS profile for --stack
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) profile: Option<String>,
    /// The AWS region for --stack
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) region: Option<String>,
    /// The settings file [default: hookbook.toml]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Print JSON, not a table
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Do not ask before voiding by filter, or before destroying or faking data on a stack
    #[arg(long, short, global = true)]
    pub(crate) yes: bool,
}

#[derive(Subcommand)]
enum Command {
    Dev(dev::Dev),
    Send(send::Send),
    Trigger(trigger::Trigger),
    /// Show what waits, what failed, and each endpoint's last delivery
    Status {
        /// Hold every subscription and grant against the plans, however long that takes
        #[arg(long)]
        thorough: bool,
    },
    /// List, show, retry or void events
    #[command(subcommand)]
    Events(events::Events),
    Access(access::ShowAccess),
    Grant(grant::Grant),
    Revoke(grant::Revoke),
    /// Show a subscription as the read API gives it
    Subscription(subscription::Which),
    Explain(explain::Explain),
    Customer(customer::Customer),
    Subscriptions(subscriptions::Subscriptions),
    Revenue(revenue::Revenue),
    Metrics(metrics::Metrics),
    Sql(sql::Sql),
    /// Write the ledger or the events to standard output
    #[command(subcommand)]
    Export(export::Export),
    Reconcile(reconcile::Reconcile),
    Backfill(backfill::Backfill),
    Link(link::Link),
    Rebuild(rebuild::Rebuild),
    Erase(erase::Erase),
    /// List, retry or replay what the app is told
    #[command(subcommand)]
    Notices(notices::Notices),
    Verify(verify::Verify),
    /// Check the settings, or compare, store or fetch those of a stack
    #[command(subcommand)]
    Config(config::ConfigCommand),
    /// Add, list or remove secrets
    #[command(subcommand)]
    Secret(secret::SecretCommand),
    /// Check a deployment from end to end, and name the fix for each fault
    Doctor,
    Console(console::Console),
    /// Give three receivers the same deliveries, and audit each against the provider
    Lab,
    /// Print the OpenAPI document of the read API and the notices
    Openapi,
    /// Print a completion script
    #[command(after_help = "Example:\n  source <(hookbook completions bash)")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// All is well, and the exit status is 0.
    Fine,
    /// The output names a problem, and the exit status is 1.
    Problem,
}

impl Exit {
    pub(crate) fn problem_if(found: bool) -> Self {
        if found { Self::Problem } else { Self::Fine }
    }
}

impl Cli {
    /// Runs the command. An error means that it could not run to its end.
    pub async fn run(self) -> Result<Exit> {
        let options = &self.options;
        match self.command {
            Command::Dev(dev) => dev.run(options).await,
            Command::Send(send) => send.run(options).await,
            Command::Trigger(trigger) => trigger.run(options).await,
            Command::Status { thorough } => status::run(options, thorough).await,
            Command::Events(events) => events.run(options).await,
            Command::Access(access) => access.run(options).await,
            Command::Grant(grant) => grant.run(options).await,
            Command::Revoke(revoke) => revoke.run(options).await,
            Command::Subscription(which) => subscription::run(options, which).await,
            Command::Explain(explain) => explain.run(options).await,
            Command::Customer(customer) => customer.run(options).await,
            Command::Subscriptions(subscriptions) => subscriptions.run(options).await,
            Command::Revenue(revenue) => revenue.run(options).await,
            Command::Metrics(metrics) => metrics.run(options).await,
            Command::Sql(sql) => sql.run(options).await,
            Command::Export(export) => export.run(options).await,
            Command::Reconcile(reconcile) => reconcile.run(options).await,
            Command::Backfill(backfill) => backfill.run(options).await,
            Command::Link(link) => link.run(options).await,
            Command::Rebuild(rebuild) => rebuild.run(options).await,
            Command::Erase(erase) => erase.run(options).await,
            Command::Notices(notices) => notices.run(options).await,
            Command::Verify(verify) => verify.run(options).await,
            Command::Config(config) => config.run(options).await,
            Command::Secret(secret) => secret.run(options).await,
            Command::Doctor => doctor::run(options).await,
            Command::Console(console) => console.run(options).await,
            Command::Lab => lab::run(options).await,
            Command::Openapi => print_openapi(),
            Command::Completions { shell } => print_completions(shell),
        }
    }
}

fn print_openapi() -> Result<Exit> {
    print_json(&hookbook_functions::api::openapi())?;
    Ok(Exit::Fine)
}

fn print_completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hookbook", &mut script);
    print_line(String::from_utf8(script)?)?;
    Ok(Exit::Fine)
}
