//! Parameter Store, which holds the settings and the secrets under one prefix.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_ssm::config::retry::RetryConfig;
use aws_sdk_ssm::types::{ParameterTier, ParameterType};

use crate::{Result, SdkConfig, StoreError};

/// This is what one parameter of the advanced tier holds.
const MAX_VALUE_BYTES: usize = 8192;
/// An account may read only about 40 times a second, which a burst of cold starts uses up. These
/// spread their retries over about two seconds.
const MAX_ATTEMPTS: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(300);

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
        let retries = RetryConfig::standard()
            .with_max_attempts(MAX_ATTEMPTS)
            .with_initial_backoff(FIRST_BACKOFF);
        let config = aws_sdk_ssm::config::Builder::from(sdk).retry_config(retries);
        Self {
            client: aws_sdk_ssm::Client::from_conf(config.build()),
            prefix: format!("{}/", prefix.trim_end_matches('/')),
        }
    }

    /// Fails, with the reason, if Parameter Store would refuse this value.
    pub fn check_value(value: &str) -> Result<()> {
        let bytes = value.len();
        let after_opening = value.split_once("{{").map(|(_, rest)| rest);
        let why = if bytes > MAX_VALUE_BYTES {
            format!(
                "it has {bytes} bytes, comments included, and Parameter Store holds {MAX_VALUE_BYTES}"
            )
        } else if after_opening.is_some_and(|rest| rest.contains("}}")) {
            "it has `{{` and then `}}`, which Parameter Store refuses even in a comment".into()
        } else {
            return Ok(());
        };
        Err(StoreError::Other(why))
    }

    /// Stores a value, encrypted. One over 4 KB moves to the advanced tier.
    pub async fn put(&self, name: &str, value: &str) -> Result<()> {
        Self::check_value(value)?;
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
