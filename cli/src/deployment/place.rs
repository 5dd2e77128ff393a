//! Where a deployment is, and the settings and secrets that are stored there.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anstream::eprintln;
use anyhow::Result;
use etcetera::{BaseStrategy, choose_base_strategy};
use hookbook_engine::SettingsCache;
use hookbook_reports::ReportFile;
use hookbook_store::Parameters;
use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::{Folder, Stack};
use crate::cli::Options;

/// How long a command keeps its copy of the settings. That matters to the console, which stays up.
const SETTINGS_MAX_AGE: SignedDuration = SignedDuration::from_secs(10);

/// The parameters that a command needs. An operator who may only read is not allowed the secrets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    Settings,
    Secrets,
}

pub(crate) enum Place {
    Local(Arc<Folder>),
    Stack(Box<Stack>),
}

impl Place {
    /// Finds the place that the options name, and says on standard error which it is.
    pub(crate) async fn of(options: &Options) -> Result<Self> {
        let place = match stack_name(options) {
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
        // A stack's functions have no variable that gives a secret.
        let variables = match self {
            Self::Local(folder) => folder.variables_of_dev(),
            Self::Stack(_) => BTreeSet::new(),
        };
        SettingsCache::new(Some(store), folders, SETTINGS_MAX_AGE).beside_functions_with(variables)
    }

    /// Names the person who is running the command.
    pub(crate) async fn operator(&self) -> Result<String> {
        match self {
            Self::Stack(stack) => stack.caller().await,
            Self::Local(_) => {
                let user = std::env::var("USER").or_else(|_| std::env::var("USERNAME"));
                Ok(user.unwrap_or_else(|_| "a local user".into()))
            }
        }
    }

    /// Opens the report file. A scheduled job may have no home folder to write to, and then the file
    /// is in the temporary folder that is returned with it.
    pub(crate) fn report_file(&self) -> Result<(ReportFile, Option<TempDir>)> {
        let usual = || anyhow::Ok(ReportFile::in_folder(self.report_folder()?)?);
        match usual() {
            Ok(file) => Ok((file, None)),
            Err(error) => {
                eprintln!("note: {error:#}; making one for this command alone");
                let folder = TempDir::new()?;
                Ok((
                    ReportFile::in_folder(folder.path().join("reports"))?,
                    Some(folder),
                ))
            }
        }
    }

    /// Returns the folder of the report file. A stack's is in the user's cache.
    pub(crate) fn report_folder(&self) -> Result<PathBuf> {
        match self {
            Self::Local(folder) => Ok(folder.path.join("reports")),
            Self::Stack(stack) => {
                let table = format!("{}.{}", stack.region, stack.output("TableName")?);
                Ok(choose_base_strategy()?
                    .cache_dir()
                    .join("hookbook")
                    .join(table))
            }
        }
    }

    pub(crate) async fn put_parameter(&self, name: &str, value: &str) -> Result<InForce> {
        match self {
            Self::Local(folder) => folder.put_secret(name, value)?,
            Self::Stack(stack) => stack.parameters.put(name, value).await?,
        }
        Ok(self.in_force())
    }

    pub(crate) async fn delete_parameter(&self, name: &str) -> Result<InForce> {
        match self {
            Self::Local(folder) => folder.delete_secret(name)?,
            Self::Stack(stack) => stack.parameters.delete(name).await?,
        }
        Ok(self.in_force())
    }

    fn in_force(&self) -> InForce {
        let lag = match self {
            Self::Local(_) => Folder::SETTINGS_LAG,
            Self::Stack(_) => SettingsCache::MAX_AGE,
        };
        // The time is shown in whole seconds, and must not be early.
        InForce {
            at: Timestamp::now() + lag + SignedDuration::from_secs(1),
            lag,
        }
    }
}

/// Returns the name of the chosen stack, if any. Both `--stack` and `--data` outrank the variable.
fn stack_name(options: &Options) -> Option<String> {
    if options.stack.is_some() || options.data.is_some() {
        return options.stack.clone();
    }
    std::env::var("HOOKBOOK_STACK")
        .ok()
        .filter(|name| !name.is_empty())
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Local(folder) => write!(formatter, "local instance in {}", folder.path.display()),
            Self::Stack(stack) => write!(formatter, "stack {} in {}", stack.name, stack.region),
        }
    }
}

/// When every function will have seen a change that has just been stored.
pub(crate) struct InForce {
    pub(crate) at: Timestamp,
    /// How long a function may go on with the settings that it has.
    pub(crate) lag: SignedDuration,
}

impl fmt::Display for InForce {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let time = self.at.strftime("%T");
        let seconds = self.lag.as_secs();
        write!(
            formatter,
            "It is in force everywhere by {time} UTC, in {seconds} s."
        )
    }
}
