//! Parameter Store, which holds the settings and the secrets under one prefix.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_ssm::types::{ParameterTier, ParameterType};

use crate::{Result, SdkConfig};

/// A source of named texts. Names are relative, such as `signing/payments/3fa1c2d4`.
#[async_trait]
pub trait Parameters: Send + Sync {
    /// Returns everything below a folder such as `signing`. A role may read only its own folders.
    async fn folder(&self, folder: &str) -> Result<BTreeMap<String, String>>;
}

/// The parameters of one stack.
pub struct ParameterStore {
    client: aws_sdk_ssm::Client,
    /// Ends with a slash.
    prefix: String,
}

impl ParameterStore {
    /// Makes a client for the parameters under `prefix`. No request is sent until it is used.
    pub fn new(sdk: &SdkConfig, prefix: &str) -> Self {
        Self {
            client: aws_sdk_ssm::Client::new(sdk),
            prefix: format!("{}/", prefix.trim_end_matches('/')),
        }
    }

    /// Stores a value, encrypted. One over 4 KB moves to the advanced tier, where 8 KB fit.
    pub async fn put(&self, name: &str, value: &str) -> Result<()> {
        self.client
            .put_parameter()
            .name(self.path_of(name))
            .value(value)
            .overwrite(true)
            .r#type(ParameterType::SecureString)
            .tier(ParameterTier::IntelligentTiering)
            .send()
            .await?;
        Ok(())
    }

    /// Removes a parameter, which must exist.
    pub async fn delete(&self, name: &str) -> Result<()> {
        let request = self.client.delete_parameter().name(self.path_of(name));
        request.send().await?;
        Ok(())
    }

    fn path_of(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

#[async_trait]
impl Parameters for ParameterStore {
    async fn folder(&self, folder: &str) -> Result<BTreeMap<String, String>> {
        let request = self
            .client
            .get_parameters_by_path()
            .path(self.path_of(folder))
            .recursive(true)
            .with_decryption(true);
        let pages = request.into_paginator().send().try_collect().await?;

        let mut values = BTreeMap::new();
        for parameter in pages.iter().flat_map(|page| page.parameters()) {
            if let Some(path) = parameter.name()
                && let Some(name) = path.strip_prefix(&self.prefix)
                && let Some(value) = parameter.value()
            {
                values.insert(name.to_owned(), value.to_owned());
            }
        }
        Ok(values)
    }
}
