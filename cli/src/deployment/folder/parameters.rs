//! The data folder as a stand-in for Parameter Store.

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use hookbook_engine::CONFIG_PARAMETER;
use hookbook_store::{Parameters, StoreError};

use super::{Folder, SECRETS};

impl Folder {
    /// Returns the settings that are in force here, which in the demo's folder are more than the user's.
    fn config_in_force(&self) -> Result<String> {
        let mut text = self.config_text()?;
        if let Some(demo) = self.demo()? {
            demo.add_to(&mut text);
        }
        Ok(text)
    }

    /// Stores a secret under the name that its parameter would have on a stack.
    pub(crate) fn put_secret(&self, name: &str, value: &str) -> Result<()> {
        let mut secrets = self.secrets()?;
        secrets.insert(name.into(), value.into());
        self.write(SECRETS, &secrets)
    }

    pub(crate) fn delete_secret(&self, name: &str) -> Result<()> {
        let mut secrets = self.secrets()?;
        secrets.remove(name);
        self.write(SECRETS, &secrets)
    }

    fn secrets(&self) -> Result<BTreeMap<String, String>> {
        Ok(self.read(SECRETS)?.unwrap_or_default())
    }
}

#[async_trait]
impl Parameters for Folder {
    async fn folder(&self, folder: &str) -> hookbook_store::Result<BTreeMap<String, String>> {
        let parameters = match folder {
            "config" => self
                .config_in_force()
                .map(|text| BTreeMap::from([(CONFIG_PARAMETER.into(), text)])),
            _ => self.secrets(),
        };
        parameters.map_err(|error| StoreError::Other(format!("{error:#}")))
    }
}
