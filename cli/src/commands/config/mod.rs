//! `hookbook config`

mod check;
mod destinations;
mod plans;
mod stored;

use anyhow::{Result, anyhow};
use clap::Subcommand;
use hookbook_config::Config;
use hookbook_reports::Zone;
use hookbook_store::ParameterStore;

use crate::cli::{Exit, Options};
use crate::deployment::Folder;

#[derive(Subcommand)]
pub(crate) enum ConfigCommand {
    /// Check hookbook.toml, and show the endpoints, the event types that each needs, and the plans
    Check,
    /// Show how hookbook.toml differs from a stack's settings, and exit with 1 if it does
    #[command(
        after_help = "Example:\n  hookbook config diff --stack hookbook --config production.toml"
    )]
    Diff,
    /// Store hookbook.toml in a stack's Parameter Store, and show what that changes
    #[command(after_help = "Example:\n  hookbook config push --stack hookbook")]
    Push,
    /// Write a stack's settings to hookbook.toml
    #[command(
        after_help = "Example:\n  hookbook config pull --stack hookbook --config production.toml"
    )]
    Pull,
}

impl ConfigCommand {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let text = || Folder::new(options).config_text();
        match self {
            Self::Check => check::run(options, &text()?),
            Self::Diff => stored::diff(options, &text()?).await,
            Self::Push => stored::push(options, &text()?).await,
            Self::Pull => stored::pull(options).await,
        }
    }
}

/// Checks what the functions would, and also what only the commands look up.
fn parse(text: &str) -> Result<Config> {
    let config: Config = text.parse()?;
    if config.stack.is_some() {
        ParameterStore::check_value(text)?;
    }
    Zone::of_settings(&config).map_err(|error| anyhow!("in [reports]: {error}"))?;
    Ok(config)
}
