//! The local instance's data folder: its table, its secrets, and a note of where it is running.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use hookbook_config::DEFAULT_CONFIG;
use hookbook_functions::CONFIG_PARAMETER;
use hookbook_store::{Parameters, StoreError};
use jiff::SignedDuration;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::cli::Options;
use crate::embedded::{Embedded, Ports};

const INSTANCE: &str = "instance.json";
const TABLE: &str = "table.db";

pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    source: Source,
}

/// Where the settings come from.
#[derive(Clone, Serialize, Deserialize)]
struct Source {
    file: PathBuf,
    /// A file that was named must exist. Without the usual one, the defaults apply.
    named: bool,
    forward: Option<Url>,
}

/// Written by whichever process holds the folder, and true for as long as it does.
#[derive(Serialize, Deserialize)]
pub(crate) struct Instance {
    pub(crate) ports: Ports,
    pub(crate) url: Option<String>,
    source: Source,
    /// The names of the variables that it takes secrets from.
    variables: Vec<String>,
}

impl Folder {
    pub(crate) const SETTINGS_LAG: SignedDuration = SignedDuration::from_secs(1);

    pub(crate) fn new(options: &Options, forward: Option<Url>) -> Self {
        let file = options
            .config
            .clone()
            .unwrap_or_else(|| "hookbook.toml".into());
        let source = Source {
            file: std::path::absolute(&file).unwrap_or(file),
            named: options.config.is_some(),
            forward,
        };
        Self {
            path: options.data.clone().unwrap_or_else(|| ".hookbook".into()),
            source,
        }
    }

    /// With the settings that `dev` last ran with, unless others are named.
    pub(crate) fn as_last_run(options: &Options) -> Self {
        let mut folder = Self::new(options, None);
        if let (None, Ok(Some(Instance { source, .. }))) = (&options.config, folder.read(INSTANCE))
            && (source.file.exists() || !folder.source.file.exists())
        {
            folder.source = source;
        }
        folder
    }

    pub(crate) fn secrets_file(&self) -> PathBuf {
        self.path.join("secrets.json")
    }

    /// `None` if another process has it. The lock goes with the process, however that ends.
    pub(crate) fn lock(&self) -> Result<Option<File>> {
        self.create()?;
        let file = File::create(self.path.join("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context("cannot lock the data folder"),
        }
    }

    /// For the holder of the lock.
    pub(crate) async fn serve(
        &self,
        url: Option<String>,
        variables: Vec<String>,
    ) -> Result<(Instance, Embedded)> {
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
        Ok((instance, embedded))
    }

    pub(super) async fn join_or_serve(&self) -> Result<(Instance, Option<(Embedded, File)>)> {
        let path = self.path.display();
        ensure!(
            self.path.is_dir(),
            "there is no local instance in {path}; run `hookbook dev`, or pass --data or --stack"
        );
        match self.lock()? {
            Some(lock) => self
                .serve(None, Vec::new())
                .await
                .map(|(instance, embedded)| (instance, Some((embedded, lock)))),
            None => Ok((
                self.read(INSTANCE)?
                    .context("the local instance is still starting")?,
                None,
            )),
        }
    }

    /// A command that lacks one of `dev`'s variables sees other secrets than `dev` does.
    pub(crate) fn warn_of_missing_variables(&self) -> Result<()> {
        if let Some(Instance { variables, .. }) = self.read(INSTANCE)?
            && self.lock()?.is_none()
        {
            for name in variables
                .iter()
                .filter(|name| std::env::var_os(name).is_none())
            {
                eprintln!(
                    "`dev` runs with {name}, which overrides what is stored and is not set here."
                );
            }
        }
        Ok(())
    }

    pub(crate) fn config_text(&self) -> Result<String> {
        let Source {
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
            let types = r#"["subscription.changed", "ledger.changed", "event.received"]"#;
            text += &format!(
                "\n[destinations.forward]\nurl = {}\ntypes = {types}\n",
                serde_json::json!(url)
            );
        }
        Ok(text)
    }

    /// Stores the secret under this parameter name, or removes it.
    pub(crate) fn store_secret(&self, name: &str, value: Option<&str>) -> Result<()> {
        let mut secrets = self.secrets()?;
        match value {
            Some(value) => secrets.insert(name.into(), value.into()),
            None => secrets.remove(name),
        };
        self.create()?;
        self.write("secrets.json", &secrets)
    }

    fn secrets(&self) -> Result<BTreeMap<String, String>> {
        Ok(self.read("secrets.json")?.unwrap_or_default())
    }

    fn create(&self) -> Result<()> {
        // It holds secrets and events, and usually lies inside a repository.
        let created = fs::create_dir_all(&self.path).and_then(|()| {
            match File::create_new(self.path.join(".gitignore")) {
                Ok(mut file) => std::io::Write::write_all(
                    &mut file,
                    b"/.gitignore\n/lock\n/instance.json\n/secrets.json\n/table.db*\n",
                ),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
                Err(error) => Err(error),
            }
        });
        created.with_context(|| format!("cannot create the data folder {}", self.path.display()))
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let file = self.path.join(name);
        let parse = || {
            serde_json::from_str(&read_text(&file)?)
                .with_context(|| format!("{} is damaged", file.display()))
        };
        file.exists().then(parse).transpose()
    }

    /// Whole or not at all, and readable by its owner alone.
    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let file = tempfile::NamedTempFile::new_in(&self.path)?;
        serde_json::to_writer_pretty(&file, value)?;
        file.persist(self.path.join(name))?;
        Ok(())
    }
}

#[async_trait]
impl Parameters for Folder {
    async fn folder(&self, folder: &str) -> hookbook_store::Result<BTreeMap<String, String>> {
        let parameters = match folder {
            "config" => self
                .config_text()
                .map(|text| [(CONFIG_PARAMETER.into(), text)].into()),
            _ => self.secrets(),
        };
        parameters.map_err(|error| StoreError::Other(format!("{error:#}")))
    }
}

/// A text file, without the byte-order mark that Windows programs put first.
pub(crate) fn read_text(file: &Path) -> Result<String> {
    let text = fs::read_to_string(file)
        .with_context(|| format!("cannot read {} as UTF-8 text", file.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
