//! A deployed stack, which is known by its outputs and reached with the operator's own credentials.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region};
use aws_sdk_cloudwatch::types::{MetricAlarm, StateValue};
use hookbook_engine::{Engine, SettingsCache, Telemetry};
use hookbook_store::{
    Bus, ParameterStore, QueueUrls, Queues, SdkConfig, StoreError, Table, https_client,
};

use crate::cli::Options;

/// This is longer than a function's, since an operator's line may be slow and a page of a scan is
/// 1 MB.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Stack {
    pub(crate) name: String,
    pub(crate) region: String,
    pub(crate) parameters: Arc<ParameterStore>,
    sdk: SdkConfig,
    outputs: BTreeMap<String, String>,
}

pub(crate) struct Alarm {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) is_firing: bool,
    pub(crate) is_muted: bool,
}

impl From<&MetricAlarm> for Alarm {
    fn from(alarm: &MetricAlarm) -> Self {
        Self {
            name: alarm.alarm_name().unwrap_or_default().into(),
            description: alarm.alarm_description().unwrap_or_default().into(),
            is_firing: alarm.state_value() == Some(&StateValue::Alarm),
            is_muted: alarm.actions_enabled() == Some(false),
        }
    }
}

impl Stack {
    pub(super) async fn find(name: String, options: &Options) -> Result<Self> {
        let sdk = load_sdk(options).await;
        let region = sdk
            .region()
            .context("no AWS region is set; pass --region or set AWS_REGION")?
            .to_string();
        let outputs = outputs_of(&sdk, &name)
            .await
            .with_context(|| format!("cannot find stack {name} in {region}"))?;
        let prefix = outputs.get("ParameterPrefix").with_context(|| {
            format!("stack {name} is not Hookbook's, or has not finished deploying")
        })?;
        let parameters = Arc::new(ParameterStore::new(&sdk, prefix));
        Ok(Self {
            name,
            region,
            parameters,
            sdk,
            outputs,
        })
    }

    pub(super) fn output(&self, name: &str) -> Result<String> {
        let output = self.outputs.get(name).cloned();
        output.with_context(|| format!("stack {} has no output {name}", self.name))
    }

    fn table(&self) -> Result<Table> {
        Ok(Table::new(&self.sdk, &self.output("TableName")?))
    }

    pub(super) fn engine(&self, settings: SettingsCache, telemetry: Telemetry) -> Result<Engine> {
        let table = self.table()?;
        let urls = QueueUrls {
            receipts: Some(self.output("QueueUrl")?),
            notices: Some(self.output("NoticeQueueUrl")?),
        };
        Ok(Engine::new(
            table,
            Queues::new(&self.sdk, urls),
            settings,
            telemetry,
        ))
    }

    /// Returns the ARN of whoever's credentials are in use.
    pub(super) async fn caller(&self) -> Result<String> {
        let request = aws_sdk_sts::Client::new(&self.sdk).get_caller_identity();
        let identity = request.send().await.map_err(StoreError::from)?;
        identity.arn.context("AWS did not say who is calling")
    }

    /// Tells whether the table can be restored to an earlier moment.
    pub(crate) async fn has_point_in_time_recovery(&self) -> Result<bool> {
        Ok(self.table()?.has_point_in_time_recovery().await?)
    }

    /// Fails unless the bus exists and the courier may publish on it.
    pub(crate) async fn check_bus(&self, bus: &str) -> Result<()> {
        let allowed = self.output("EventBus")?;
        ensure!(bus == allowed, "the courier may only use bus `{allowed}`");
        Ok(Bus::new(&self.sdk).check(bus).await?)
    }

    pub(crate) async fn alarms(&self) -> Result<Vec<Alarm>> {
        let topic = self.output("AlarmTopic")?;
        let client = aws_sdk_cloudwatch::Client::new(&self.sdk);
        let request = client
            .describe_alarms()
            .alarm_name_prefix(format!("{}-", self.name));
        let pages = request
            .into_paginator()
            .send()
            .try_collect()
            .await
            .map_err(StoreError::from)?;

        // Another stack's name may begin with this one's, so the topic tells which alarms are ours.
        let alarms = pages.iter().flat_map(|page| page.metric_alarms());
        let ours = alarms.filter(|alarm| alarm.alarm_actions().contains(&topic));
        Ok(ours.map(Alarm::from).collect())
    }

    /// Tells whether anyone has a confirmed subscription to the alarms.
    pub(crate) async fn has_alarm_listener(&self) -> Result<bool> {
        let client = aws_sdk_sns::Client::new(&self.sdk);
        let request = client
            .list_subscriptions_by_topic()
            .topic_arn(self.output("AlarmTopic")?);
        let listed = request.send().await.map_err(StoreError::from)?;
        // Until a subscription is confirmed, it has other words in the place of its ARN.
        let mut arns = listed
            .subscriptions()
            .iter()
            .filter_map(|subscription| subscription.subscription_arn());
        Ok(arns.any(|arn| arn.starts_with("arn:")))
    }
}

async fn load_sdk(options: &Options) -> SdkConfig {
    let timeouts = TimeoutConfig::builder()
        .operation_attempt_timeout(ATTEMPT_TIMEOUT)
        .build();
    let mut loader = aws_config::defaults(BehaviorVersion::v2026_12_14())
        .http_client(https_client())
        .timeout_config(timeouts);
    if let Some(profile) = &options.profile {
        loader = loader.profile_name(profile);
    }
    if let Some(region) = &options.region {
        loader = loader.region(Region::new(region.clone()));
    }
    loader.load().await
}

async fn outputs_of(sdk: &SdkConfig, stack: &str) -> Result<BTreeMap<String, String>, StoreError> {
    let client = aws_sdk_cloudformation::Client::new(sdk);
    let described = client.describe_stacks().stack_name(stack).send().await?;
    let mut outputs = BTreeMap::new();
    for output in described.stacks().iter().flat_map(|stack| stack.outputs()) {
        if let (Some(key), Some(value)) = (output.output_key(), output.output_value()) {
            outputs.insert(key.into(), value.into());
        }
    }
    Ok(outputs)
}
