//! What a command acts on: the local instance, or a stack on AWS.

mod folder;
mod stack;

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use hookbook_functions::{Context, LogEvent, Settings, SettingsCache};
use hookbook_store::Parameters;
use jiff::SignedDuration;

pub(crate) use folder::{Folder, read_text};
pub(crate) use stack::Stack;

use crate::cli::Options;
use crate::embedded::Embedded;
use crate::output::printable;

/// The parameters that a command needs. An operator who may only read is not allowed the secrets.
#[derive(Clone, Copy)]
pub(crate) enum Needs {
    Settings,
    Secrets,
}

pub(crate) struct Deployment {
    pub(crate) context: Context,
    pub(crate) place: Place,
    /// Where its door and read API are served, if they are running.
    pub(crate) url: Option<String>,
    may_skip_asking: bool,
    /// When `dev` is not running, the command serves the table itself.
    _own: Option<(Embedded, std::fs::File)>,
}

pub(crate) enum Place {
    Local(Arc<Folder>),
    Stack(Box<Stack>),
}

impl Place {
    /// Finds the place and says which it is.
    pub(crate) async fn of(options: &Options) -> Result<Self> {
        let from_env = || {
            std::env::var("HOOKBOOK_STACK")
                .ok()
                .filter(|name| !name.is_empty() && options.data.is_none())
        };
        let place = match options.stack.clone().or_else(from_env) {
            Some(name) => Self::Stack(Box::new(Stack::find(name, options).await?)),
            None => Self::Local(Arc::new(Folder::as_last_run(options))),
        };
        eprintln!("target: {place}");
        Ok(place)
    }

    pub(crate) fn settings(&self, needs: Needs) -> SettingsCache {
        let folders = match needs {
            Needs::Settings => &["config"],
            Needs::Secrets => SettingsCache::ALL_FOLDERS,
        };
        let store: Arc<dyn Parameters> = match self {
            Self::Local(folder) => folder.clone(),
            Self::Stack(stack) => stack.parameters.clone(),
        };
        SettingsCache::new(Some(store), folders, SignedDuration::from_secs(10))
    }

    pub(crate) async fn put_parameter(&self, name: &str, value: Option<&str>) -> Result<()> {
        match (self, value) {
            (Self::Local(folder), value) => folder.store_secret(name, value),
            (Self::Stack(stack), Some(value)) => Ok(stack.parameters.put(name, value).await?),
            (Self::Stack(stack), None) => Ok(stack.parameters.delete(name).await?),
        }
    }

    /// How long the functions may go on using the settings that they have.
    pub(crate) fn settings_lag(&self) -> SignedDuration {
        match self {
            Self::Local(_) => Folder::SETTINGS_LAG,
            Self::Stack(_) => SettingsCache::MAX_AGE,
        }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Local(folder) => write!(f, "local instance in {}", folder.path.display()),
            Self::Stack(stack) => write!(f, "stack {} in {}", stack.name, stack.region),
        }
    }
}

impl Deployment {
    pub(crate) async fn open(options: &Options, needs: Needs) -> Result<Self> {
        let place = Place::of(options).await?;
        let telemetry = Arc::new(|report: &LogEvent| {
            if let LogEvent::Trouble { during, error } = report {
                eprintln!("trouble {during}: {}", printable(error));
            }
        });
        let (context, url, own) = match &place {
            Place::Stack(stack) => (
                stack.context(place.settings(needs), telemetry)?,
                Some(stack.output("Url")?),
                None,
            ),
            Place::Local(folder) => {
                if let Needs::Secrets = needs {
                    folder.warn_of_missing_variables()?;
                }
                let (instance, own) = folder.join_or_serve().await?;
                (
                    instance.ports.context(place.settings(needs), telemetry),
                    instance.url,
                    own,
                )
            }
        };
        Ok(Self {
            context,
            place,
            url,
            may_skip_asking: options.yes,
            _own: own,
        })
    }

    pub(crate) async fn settings(&self) -> Result<Arc<Settings>> {
        Ok(self.context.settings().await?)
    }

    pub(crate) fn url(&self) -> Result<&str> {
        self.url
            .as_deref()
            .context("the local instance is not running; start it with `hookbook dev`")
    }

    /// How long to wait for workers that have not yet seen a pause or an erasure.
    pub(crate) fn drain_time(&self) -> std::time::Duration {
        if self.url.is_some() {
            hookbook_functions::pipeline::DRAIN_TIME
        } else {
            std::time::Duration::ZERO
        }
    }

    /// On a stack, asks before doing `what`.
    pub(crate) fn confirm(&self, what: &str) -> Result<()> {
        if self.may_skip_asking || matches!(self.place, Place::Local(_)) {
            return Ok(());
        }
        let question = format!("This will {} on {}.", printable(what), self.place);
        ensure!(
            std::io::stdin().is_terminal(),
            "{question} Pass --yes to go ahead."
        );
        ensure!(
            dialoguer::Confirm::new()
                .with_prompt(format!("{question} Go ahead?"))
                .default(false)
                .interact()?,
            "nothing was done"
        );
        Ok(())
    }

    pub(crate) async fn operator(&self) -> Result<String> {
        match &self.place {
            Place::Stack(stack) => stack.caller().await,
            Place::Local(_) => Ok(std::env::var("USER")
                .or(std::env::var("USERNAME"))
                .unwrap_or_else(|_| "a local user".into())),
        }
    }
}
