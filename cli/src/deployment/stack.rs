//! A deployed stack, known by its outputs and reached with the operator's own credentials.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region};
use hookbook_functions::{Context, SettingsCache, Telemetry};
use hookbook_store::{Bus, ParameterStore, Queues, SdkConfig, StoreError, Table, https_client};
use jiff::Timestamp;

use crate::cli::Options;

/// Longer than a function's, since an operator's line may be slow and a page of a scan is 1 MB.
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
    pub(crate) firing: bool,
    pub(crate) muted: bool,
}

impl Stack {
    pub(super) async fn find(name: String, options: &Options) -> Result<Self> {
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
        let sdk = loader.load().await;
        let region = sdk
            .region()
            .context("no AWS region is set; pass --region or set AWS_REGION")?
            .to_string();

        let described = aws_sdk_cloudformation::Client::new(&sdk)
            .describe_stacks()
            .stack_name(&name)
            .send()
            .await;
        let described = described
            .map_err(StoreError::from)
            .with_context(|| format!("cannot find stack {name} in {region}"))?;
        let outputs = described.stacks().iter().flat_map(|stack| stack.outputs());
        let outputs: BTreeMap<_, _> = outputs
            .filter_map(|output| output.output_key.clone().zip(output.output_value.clone()))
            .collect();
        let prefix = outputs.get("ParameterPrefix").with_context(|| {
            format!("stack {name} is not Hookbook's, or has not finished deploying")
        })?;
        Ok(Self {
            parameters: Arc::new(ParameterStore::new(&sdk, prefix)),
            name,
            region,
            sdk,
            outputs,
        })
    }

    pub(crate) fn output(&self, name: &str) -> Result<String> {
        self.outputs
            .get(name)
            .cloned()
            .with_context(|| format!("stack {} has no output {name}", self.name))
    }

    pub(super) fn context(&self, settings: SettingsCache, telemetry: Telemetry) -> Result<Context> {
        Ok(Context {
            table: Table::new(&self.sdk, &self.output("TableName")?),
            queues: Queues::new(
                &self.sdk,
                hookbook_store::QueueUrls {
                    receipts: Some(self.output("QueueUrl")?),
                    notices: Some(self.output("NoticeQueueUrl")?),
                },
            ),
            settings: Arc::new(settings),
            clock: Arc::new(Timestamp::now),
            telemetry,
        })
    }

    pub(super) async fn caller(&self) -> Result<String> {
        let identity = aws_sdk_sts::Client::new(&self.sdk)
            .get_caller_identity()
            .send()
            .await
            .map_err(StoreError::from)?;
        identity.arn.context("AWS did not say who is calling")
    }

    pub(crate) async fn check_bus(&self, bus: &str) -> Result<()> {
        let allowed = self.output("EventBus")?;
        anyhow::ensure!(bus == allowed, "the courier may only use bus `{allowed}`");
        Ok(Bus::new(&self.sdk).check(bus).await?)
    }

    pub(crate) async fn alarms(&self) -> Result<Vec<Alarm>> {
        let (client, topic) = (
            aws_sdk_cloudwatch::Client::new(&self.sdk),
            self.output("AlarmTopic")?,
        );
        let request = client
            .describe_alarms()
            .alarm_name_prefix(format!("{}-", self.name));
        let pages = request
            .into_paginator()
            .send()
            .try_collect()
            .await
            .map_err(StoreError::from)?;
        // Another stack's name may begin with this one's.
        let ours = pages
            .iter()
            .flat_map(|page| page.metric_alarms())
            .filter(|alarm| alarm.alarm_actions().contains(&topic));
        let alarms = ours.map(|alarm| Alarm {
            name: alarm.alarm_name().unwrap_or_default().into(),
            description: alarm.alarm_description().unwrap_or_default().into(),
            firing: alarm.state_value() == Some(&aws_sdk_cloudwatch::types::StateValue::Alarm),
            muted: alarm.actions_enabled() == Some(false),
        });
        Ok(alarms.collect())
    }

    /// A subscription that has not been confirmed has no ARN yet, and hears nothing.
    pub(crate) async fn has_alarm_listener(&self) -> Result<bool> {
        let request = aws_sdk_sns::Client::new(&self.sdk)
            .list_subscriptions_by_topic()
            .topic_arn(self.output("AlarmTopic")?);
        let listed = request.send().await.map_err(StoreError::from)?;
        Ok(listed.subscriptions().iter().any(|subscription| {
            subscription
                .subscription_arn()
                .is_some_and(|arn| arn.starts_with("arn:"))
        }))
    }
}
