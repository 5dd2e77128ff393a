//! The local instance's data folder: its table, its secrets, and a note of where it is running.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use hookbook_config::DEFAULT_CONFIG;
use hookbook_engine::CONFIG_PARAMETER;
use hookbook_store::{Parameters, StoreError};
use jiff::SignedDuration;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::cli::Options;
use crate::embedded::{Embedded, Ports};
use crate::text_file::read_text;

const INSTANCE: &str = "instance.json";
const LOCK: &str = "lock";
const SECRETS: &str = "secrets.json";
const TABLE: &str = "table.db";
/// The folder holds secrets and events, and usually lies inside a repository.
const GITIGNORE: &str = "/.gitignore\n/lock\n/instance.json\n/secrets.json\n/table.db*\n";

pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    source: ConfigSource,
}

/// Where the settings come from.
#[derive(Clone, Serialize, Deserialize)]
struct ConfigSource {
    file: PathBuf,
    /// A file that was named must exist. Without the usual one, the defaults apply.
    named: bool,
    /// The URL of the destination that `dev --forward` adds.
    forward: Option<Url>,
}

/// The note that a process writes when it takes the folder. It is true while that process lives.
#[derive(Serialize, Deserialize)]
pub(super) struct Instance {
    pub(super) ports: Ports,
    /// Where `dev` takes webhooks. Any other command serves only the table.
    pub(super) url: Option<String>,
    source: ConfigSource,
    /// The names of the variables that it takes secrets from.
    variables: Vec<String>,
}

/// The right to open the folder's table. It goes with the process, however that ends.
pub(crate) struct Lock {
    _file: File,
}

/// The emulators on the folder's table, which run until this is dropped.
pub(crate) struct Hosting {
    pub(crate) embedded: Embedded,
    _lock: Lock,
}

impl Folder {
    /// How long `dev` keeps its copy of the settings.
    pub(crate) const SETTINGS_LAG: SignedDuration = SignedDuration::from_secs(1);

    /// Names the folder and the settings that the options give.
    pub(crate) fn new(options: &Options) -> Self {
        let file = options
            .config
            .clone()
            .unwrap_or_else(|| "hookbook.toml".into());
        let source = ConfigSource {
            file: std::path::absolute(&file).unwrap_or(file),
            named: options.config.is_some(),
            forward: None,
        };
        Self {
            path: options.data.clone().unwrap_or_else(|| ".hookbook".into()),
            source,
        }
    }

    /// Adds to the settings a destination that gets every notice.
    pub(crate) fn forward_to(&mut self, url: Url) {
        self.source.forward = Some(url);
    }

    /// Does as [`new`](Self::new), but takes the settings that `dev` last ran with, unless others
    /// are named.
    pub(crate) fn as_last_run(options: &Options) -> Self {
        let mut folder = Self::new(options);
        if options.config.is_none()
            && let Ok(last) = folder.instance()
        {
            // The project may have moved since, with its settings and its data folder.
            let has_moved = !last.source.file.exists() && folder.source.file.exists();
            if !has_moved {
                folder.source = last.source;
            }
        }
        folder
    }

    pub(crate) fn secrets_file(&self) -> PathBuf {
        self.path.join(SECRETS)
    }

    /// Takes the folder, or returns `None` if another process has it.
    pub(crate) fn lock(&self) -> Result<Option<Lock>> {
        self.create()?;
        let file = File::create(self.path.join(LOCK))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context("cannot lock the data folder"),
        }
    }

    /// Starts the emulators, and leaves a note by which other commands find them.
    pub(crate) async fn host(
        &self,
        lock: Lock,
        url: Option<String>,
        variables: Vec<String>,
    ) -> Result<Hosting> {
        let embedded = Embedded::start(Some(&self.path.join(TABLE)))
            .await
            .context("cannot open the local table")?;
        let instance = Instance {
            ports: embedded.ports.clone(),
            url,
            source: self.source.clone(),
            variables,
        };
        self.write(INSTANCE, &instance)?;
        Ok(Hosting {
            embedded,
            _lock: lock,
        })
    }

    /// Serves the table for the length of one command, unless another process is serving it.
    pub(super) async fn host_unless_running(&self) -> Result<Option<Hosting>> {
        let path = self.path.display();
        ensure!(
            self.path.is_dir(),
            "there is no local instance in {path}; run `hookbook dev`, or pass --data or --stack"
        );
        let Some(lock) = self.lock()? else {
            return Ok(None);
        };
        self.host(lock, None, Vec::new()).await.map(Some)
    }

    /// Reads the note of the process that has the folder, or that had it last.
    pub(super) fn instance(&self) -> Result<Instance> {
        self.read(INSTANCE)?
            .context("the local instance is still starting")
    }

    /// Names the variables that a running `dev` has and this process lacks. A command that lacks
    /// one of `dev`'s variables sees other secrets than `dev` does.
    pub(crate) fn warn_of_missing_variables(&self) -> Result<()> {
        let Some(Instance { variables, .. }) = self.read(INSTANCE)? else {
            return Ok(());
        };
        let is_running = self.lock()?.is_none();
        for name in variables {
            if is_running && std::env::var_os(&name).is_none() {
                eprintln!(
                    "`dev` runs with {name}, which overrides what is stored and is not set here."
                );
            }
        }
        Ok(())
    }

    /// Returns the text of the settings.
    pub(crate) fn config_text(&self) -> Result<String> {
        let ConfigSource {
            file,
            named,
            forward,
        } = &self.source;
        let mut text = if *named || file.exists() {
            read_text(file)?
        } else {
            DEFAULT_CONFIG.into()
        };
        if let Some(url) = forward {
            // A JSON string is a TOML string too.
            let url = serde_json::json!(url);
            let types = r#"["subscription.changed", "ledger.changed", "event.received"]"#;
            text += &format!("\n[destinations.forward]\nurl = {url}\ntypes = {types}\n");
        }
        Ok(text)
    }

    /// Stores a secret under the name that its parameter would have on a stack.
    pub(crate) fn put_secret(&self, name: &str, value: &str) -> Result<()> {
        let mut secrets = self.secrets()?;
        secrets.insert(name.into(), value.into());
        self.write(SECRETS, &secrets)
    }

    pub(super) fn delete_secret(&self, name: &str) -> Result<()> {
        let mut secrets = self.secrets()?;
        secrets.remove(name);
        self.write(SECRETS, &secrets)
    }

    fn secrets(&self) -> Result<BTreeMap<String, String>> {
        Ok(self.read(SECRETS)?.unwrap_or_default())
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

/// The folder stands in for Parameter Store.
#[async_trait]
impl Parameters for Folder {
    async fn folder(&self, folder: &str) -> hookbook_store::Result<BTreeMap<String, String>> {
        let parameters = match folder {
            "config" => self
                .config_text()
                .map(|text| BTreeMap::from([(CONFIG_PARAMETER.into(), text)])),
            _ => self.secrets(),
        };
        parameters.map_err(|error| StoreError::Other(format!("{error:#}")))
    }
}
