//! Parameter Store, which holds the settings and the secrets under one prefix.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_ssm::types::{ParameterTier, ParameterType};

use crate::{Result, SdkConfig};

/// Named texts. Names are relative, such as `signing/stripe/3fa1c2d4`.
#[async_trait]
pub trait Parameters: Send + Sync {
    /// Everything below a folder such as `signing`. A role may read only its own folders.
    async fn folder(&self, folder: &str) -> Result<BTreeMap<String, String>>;
}

pub struct ParameterStore {
    client: aws_sdk_ssm::Client,
    prefix: String,
}

impl ParameterStore {
    pub fn new(sdk: &SdkConfig, prefix: &str) -> Self {
        Self {
            client: aws_sdk_ssm::Client::new(sdk),
            prefix: format!("{}/", prefix.trim_end_matches('/')),
        }
    }

    /// A value over 4 KB moves to the advanced tier by itself, where 8 KB fit.
    pub async fn put(&self, name: &str, value: &str) -> Result<()> {
        let put = self
            .client
            .put_parameter()
            .name(format!("{}{name}", self.prefix))
            .value(value)
            .overwrite(true);
        put.r#type(ParameterType::SecureString)
            .tier(ParameterTier::IntelligentTiering)
            .send()
            .await?;
        Ok(())
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        self.client
            .delete_parameter()
            .name(format!("{}{name}", self.prefix))
            .send()
            .await?;
        Ok(())
    }
}

#[async_trait]
impl Parameters for ParameterStore {
    async fn folder(&self, folder: &str) -> Result<BTreeMap<String, String>> {
        let request = self
            .client
            .get_parameters_by_path()
            .path(format!("{}{folder}", self.prefix));
        let pages = request
            .recursive(true)
            .with_decryption(true)
            .into_paginator()
            .send()
            .try_collect()
            .await?;
        let parameters = pages.iter().flat_map(|page| page.parameters());
        let named = parameters.filter_map(|parameter| {
            parameter
                .name()?
                .strip_prefix(&self.prefix)
                .zip(parameter.value())
        });
        Ok(named
            .map(|(name, value)| (name.into(), value.into()))
            .collect())
    }
}
