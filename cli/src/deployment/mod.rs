//! What a command acts on: the local instance, or a stack on AWS.

mod folder;
mod place;
mod stack;

use std::io::IsTerminal;
use std::sync::Arc;

use anstream::eprintln;
use anyhow::{Context, Result, ensure};
use hookbook_engine::inert::printable;
use hookbook_engine::{Engine, Telemetry, Workers};

use folder::Stay;
pub(crate) use folder::{DemoNote, Folder, Role};
pub(crate) use place::{Needs, Place};
pub(crate) use stack::{FIRST_VERSION, Stack};

use crate::cli::Options;
use crate::trouble::{self, Trouble};

/// A place, with an engine that works on its table and queues.
pub(crate) struct Deployment {
    pub(crate) engine: Engine,
    pub(crate) place: Place,
    /// Where its receiver and read API are served, if they are running.
    url: Option<String>,
    has_yes: bool,
    /// Keeps the local table served for as long as the command runs.
    _stay: Option<Stay>,
}

impl Deployment {
    pub(crate) async fn open(options: &Options, needs: Needs) -> Result<Self> {
        trouble::show_with(|Trouble { during, error }| {
            eprintln!("trouble {during}: {}", printable(error))
        })?;
        let place = Place::of(options).await?;
        let settings = place.settings(needs);
        // A command prints its own result, and has no use for a line on each event.
        let telemetry: Telemetry = Arc::new(|_| ());

        match &place {
            Place::Stack(stack) => Ok(Self {
                engine: stack.engine(settings, telemetry)?,
                url: Some(stack.output("Url")?),
                place,
                has_yes: options.yes,
                _stay: None,
            }),
            Place::Local(folder) => {
                if needs == Needs::Secrets {
                    folder.warn_of_missing_variables()?;
                }
                let stay = folder.join_or_host().await?;
                let instance = folder.instance()?;
                Ok(Self {
                    engine: instance.ports.engine(settings, telemetry),
                    url: instance.url,
                    place,
                    has_yes: options.yes,
                    _stay: Some(stay),
                })
            }
        }
    }

    /// Returns where the receiver and the read API are served.
    pub(crate) fn url(&self) -> Result<&str> {
        self.url
            .as_deref()
            .context("the local instance is not running; start it with `hookbook dev`")
    }

    pub(crate) fn workers(&self) -> Workers {
        if self.url.is_some() {
            Workers::Running
        } else {
            Workers::Stopped
        }
    }

    /// Asks before going on, if this is a stack. `action` ends the sentence "This will …".
    pub(crate) fn confirm(&self, action: &str) -> Result<()> {
        match self.place {
            Place::Stack(_) => self.confirm_anywhere(action),
            Place::Local(_) => Ok(()),
        }
    }

    /// Does as [`confirm`](Self::confirm), on the local instance too.
    pub(crate) fn confirm_anywhere(&self, action: &str) -> Result<()> {
        let warning = format!("This will {} on {}.", printable(action), self.place);
        if self.has_yes {
            Ok(())
        } else {
            ask_to_go_ahead(&warning)
        }
    }
}

/// Fails unless a person at the terminal agrees.
pub(crate) fn ask_to_go_ahead(warning: &str) -> Result<()> {
    ensure!(
        std::io::stdin().is_terminal(),
        "{warning} Pass --yes to go ahead."
    );
    let question = dialoguer::Confirm::new()
        .with_prompt(format!("{warning} Go ahead?"))
        .default(false);
    ensure!(question.interact()?, "nothing was done");
    Ok(())
}
