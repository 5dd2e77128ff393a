//! The local instance's data folder: its table, its secrets, and a note of where it is running.

mod demo;
mod locks;
mod parameters;
mod settings_file;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anstream::eprintln;
use anyhow::{Context, Result, ensure};
use hookbook_engine::log_trouble;
use jiff::SignedDuration;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

pub(crate) use demo::DemoNote;
pub(crate) use locks::Role;
use locks::{Gate, GuestLock, HostLock};
use settings_file::SettingsFile;

use crate::cli::Options;
use crate::embedded::{Embedded, Ports};
use crate::text_file::read_text;

const DEMO: &str = "demo.json";
const INSTANCE: &str = "instance.json";
const SECRETS: &str = "secrets.json";
const TABLE: &str = "table.db";
/// The folder holds secrets and events, and usually lies inside a repository.
const GITIGNORE: &str =
    "/.gitignore\n/lock\n/demo.json\n/instance.json\n/secrets.json\n/table.db*\n";

pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    settings: Mutex<SettingsFile>,
    /// Whether the user has been told that the settings file is away.
    has_warned: AtomicBool,
}

/// The note that a process writes when it takes the folder. It is true while that process lives.
#[derive(Serialize, Deserialize)]
pub(super) struct Instance {
    pub(super) ports: Ports,
    /// Where `dev` takes webhooks. Any other command serves only the table.
    pub(super) url: Option<String>,
    /// The settings that `dev` runs with, or last ran with.
    source: SettingsFile,
    /// The names of the variables that it takes secrets from.
    variables: Vec<String>,
}

/// The emulators on the folder's table, which run until this is dropped.
pub(crate) struct Hosting {
    pub(crate) embedded: Embedded,
    lock: HostLock,
}

/// A command's use of the folder's table, which lasts until this is dropped.
pub(super) enum Stay {
    Host(Hosting),
    Guest { _lock: GuestLock },
}

impl Drop for Stay {
    fn drop(&mut self) {
        if let Self::Host(hosting) = self
            && let Err(error) = hosting.lock.wait_for_guests()
        {
            log_trouble("waiting for other commands", error);
        }
    }
}

impl Folder {
    const DEFAULT_PATH: &str = ".hookbook";
    /// How long `dev` keeps its copy of the settings.
    pub(crate) const SETTINGS_LAG: SignedDuration = SignedDuration::from_secs(1);

    /// Names the folder and the settings that the options give.
    pub(crate) fn new(options: &Options) -> Self {
        Self {
            path: options
                .data
                .clone()
                .unwrap_or_else(|| Self::DEFAULT_PATH.into()),
            settings: Mutex::new(SettingsFile::new(options.config.clone())),
            has_warned: AtomicBool::new(false),
        }
    }

    /// Adds to the settings a destination that gets every notice.
    pub(crate) fn forward_to(&self, url: Url) {
        self.settings().forward = Some(url);
    }

    /// Does as [`new`](Self::new), but takes the settings that `dev` last ran with, unless others
    /// are named.
    pub(crate) fn as_last_run(options: &Options) -> Self {
        let folder = Self::new(options);
        if options.config.is_none() {
            *folder.settings() = folder.last_settings();
        }
        folder
    }

    /// Returns the settings that `dev` last ran with, or else the usual ones.
    fn last_settings(&self) -> SettingsFile {
        let usual = SettingsFile::new(None);
        let Ok(last) = self.instance() else {
            return usual;
        };
        // The project may have moved since, with its settings and its data folder.
        let has_moved = !last.source.file.exists() && usual.file.exists();
        if has_moved { usual } else { last.source }
    }

    fn settings(&self) -> MutexGuard<'_, SettingsFile> {
        self.settings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns what to add to a command for it to use this folder.
    pub(crate) fn as_option(&self) -> String {
        if self.path.as_os_str() == Self::DEFAULT_PATH {
            return String::new();
        }
        format!(" --data {}", self.path.display())
    }

    pub(crate) fn secrets_file(&self) -> PathBuf {
        self.path.join(SECRETS)
    }

    /// Waits until this process may take a role in the folder.
    pub(crate) fn enter(&self) -> Result<Gate> {
        self.create()?;
        Gate::enter(&self.path).context("cannot lock the data folder")
    }

    /// Starts the emulators for `dev`, and leaves a note by which commands find them.
    pub(crate) async fn host_dev(
        &self,
        lock: HostLock,
        url: String,
        variables: Vec<String>,
    ) -> Result<Hosting> {
        let hosting = self.host(lock).await?;
        hosting.embedded.dynamo.delete_expired()?;
        let instance = Instance {
            ports: hosting.embedded.ports.clone(),
            url: Some(url),
            source: self.settings().clone(),
            variables,
        };
        self.write(INSTANCE, &instance)?;
        Ok(hosting)
    }

    /// Keeps `dev`'s note up to date: with its last good settings, for commands that find the file
    /// away, and with the variables that those have a use for.
    pub(crate) fn note_settings(&self, variables: Vec<String>) -> Result<()> {
        let mut instance = self.instance()?;
        let source = self.settings().clone();
        if instance.source.last_good != source.last_good || instance.variables != variables {
            instance.source = source;
            instance.variables = variables;
            self.write(INSTANCE, &instance)?;
        }
        Ok(())
    }

    /// Joins the process that serves the table, or serves it for the length of one command.
    pub(super) async fn join_or_host(&self) -> Result<Stay> {
        let path = self.path.display();
        ensure!(
            self.path.is_dir(),
            "there is no local instance in {path}; run `hookbook dev`, or pass --data or --stack"
        );
        let gate = self.enter()?;
        let hosting = match gate.take_role()? {
            Role::Guest(lock) => return Ok(Stay::Guest { _lock: lock }),
            Role::Host(lock) => self.host(lock).await?,
        };
        let instance = Instance {
            ports: hosting.embedded.ports.clone(),
            url: None,
            // A command's own `--config` holds for that command alone.
            source: self.last_settings(),
            variables: Vec::from_iter(self.variables_of_dev()),
        };
        self.write(INSTANCE, &instance)?;
        Ok(Stay::Host(hosting))
    }

    async fn host(&self, lock: HostLock) -> Result<Hosting> {
        let embedded = Embedded::start(Some(&self.path.join(TABLE)))
            .await
            .context("cannot open the local table")?;
        Ok(Hosting { embedded, lock })
    }

    /// Reads the note of the process that has the folder, or that had it last.
    pub(super) fn instance(&self) -> Result<Instance> {
        self.read(INSTANCE)?
            .context("the local instance is still starting")
    }

    /// Names the variables that `dev` takes secrets from, or did when it last ran.
    pub(super) fn variables_of_dev(&self) -> BTreeSet<String> {
        let last = self.instance().map(|instance| instance.variables);
        BTreeSet::from_iter(last.unwrap_or_default())
    }

    /// Names the variables that a running `dev` has and this process lacks. A command that lacks
    /// one of `dev`'s variables sees other secrets than `dev` does.
    pub(crate) fn warn_of_missing_variables(&self) -> Result<()> {
        let Some(Instance {
            variables,
            url: Some(_),
            ..
        }) = self.read(INSTANCE)?
        else {
            return Ok(());
        };
        let gate = self.enter()?;
        let is_running = matches!(gate.take_role()?, Role::Guest(_));
        for name in variables {
            if is_running && std::env::var_os(&name).is_none() {
                eprintln!(
                    "`dev` runs with {name}, which overrides what is stored and is not set here."
                );
            }
        }
        Ok(())
    }

    /// Returns the text of the settings. If their file is away, it says so once.
    pub(crate) fn config_text(&self) -> Result<String> {
        let mut settings = self.settings();
        let is_away = settings.is_away();
        let has_warned = self.has_warned.swap(is_away, Relaxed);
        if is_away && !has_warned {
            let file = settings.file.display();
            let advice = "put it back, or start `dev` again to go by the defaults";
            log_trouble(
                "keeping the last good settings",
                format!("{file} is gone; {advice}"),
            );
        }
        settings.read()
    }

    /// Returns the demo's note, if the demo has been played into this folder.
    pub(crate) fn demo(&self) -> Result<Option<DemoNote>> {
        self.read(DEMO)
    }

    pub(crate) fn note_demo(&self, note: &DemoNote) -> Result<()> {
        self.write(DEMO, note)
    }

    /// Creates the folder and its `.gitignore`, unless they are there.
    fn create(&self) -> Result<()> {
        let create = || {
            fs::create_dir_all(&self.path)?;
            match File::create_new(self.path.join(".gitignore")) {
                Ok(mut file) => file.write_all(GITIGNORE.as_bytes()),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
                Err(error) => Err(error),
            }
        };
        create().with_context(|| format!("cannot create the data folder {}", self.path.display()))
    }

    /// Reads one of the folder's JSON files, if it is there.
    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let file = self.path.join(name);
        if !file.exists() {
            return Ok(None);
        }
        let value = serde_json::from_str(&read_text(&file)?);
        value
            .map(Some)
            .with_context(|| format!("{} is damaged", file.display()))
    }

    /// Writes a JSON file whole or not at all. Only its owner can read it.
    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.create()?;
        let file = tempfile::NamedTempFile::new_in(&self.path)?;
        serde_json::to_writer_pretty(&file, value)?;
        file.persist(self.path.join(name))?;
        Ok(())
    }
}
