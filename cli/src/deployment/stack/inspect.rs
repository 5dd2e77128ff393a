//! What `doctor` asks AWS about a stack.

use anyhow::{Context, Result, ensure};
use aws_sdk_cloudwatch::types::{MetricAlarm, StateValue};
use hookbook_store::{Bus, StoreError, Table};
use jiff::Timestamp;

use super::Stack;

/// Lambda allows this many requests a second for each execution that an account may run at once.
const REQUESTS_PER_EXECUTION: u32 = 10;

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
    /// Returns how many functions may run at once, of those that have no share set aside.
    pub(crate) async fn concurrency(&self) -> Result<u32> {
        let request = aws_sdk_lambda::Client::new(&self.sdk).get_account_settings();
        let settings = request.send().await.map_err(StoreError::from)?;
        let limit = settings
            .account_limit()
            .and_then(|limit| limit.unreserved_concurrent_executions());
        Ok(limit.context("AWS did not say")?.try_into()?)
    }

    /// Returns how many functions must be able to run at once, for the stack to do all that its
    /// parameters allow.
    pub(crate) fn concurrency_needed(&self) -> Result<u32> {
        let input = |name: &str| {
            let value = self
                .inputs
                .get(name)
                .and_then(|value| value.parse::<f32>().ok());
            value
                .map(|number| number.ceil() as u32)
                .with_context(|| format!("the stack has no parameter {name}"))
        };
        let for_requests =
            (input("DoorRate")? + input("ReadRate")?).div_ceil(REQUESTS_PER_EXECUTION);
        let for_scheduler = 1;
        Ok(for_requests
            + input("WorkerConcurrency")?
            + input("CourierConcurrency")?
            + for_scheduler)
    }

    /// Names the stack's earlier tables whose books began before those of its present one. A
    /// restored table's books began when its source's did, so that source is not among them.
    pub(crate) async fn tables_left_with_books(&self) -> Result<Vec<String>> {
        let table = self.table()?;
        let ours_began = start_of_books(&table).await?.unwrap_or(Timestamp::MAX);
        let mut left = Vec::new();
        for name in table.others_named(&format!("{}-Table-", self.name)).await? {
            let theirs_began = start_of_books(&Table::new(&self.sdk, &name)).await?;
            if theirs_began.is_some_and(|began| began < ours_began) {
                left.push(name);
            }
        }
        Ok(left)
    }

    /// Tells whether the table can be restored to an earlier moment.
    pub(crate) async fn has_point_in_time_recovery(&self) -> Result<bool> {
        Ok(self.table()?.has_point_in_time_recovery().await?)
    }

    pub(crate) async fn is_table_protected(&self) -> Result<bool> {
        Ok(self.table()?.is_protected().await?)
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

async fn start_of_books(table: &Table) -> Result<Option<Timestamp>> {
    let pinned = table.control().await?.pinned;
    Ok(pinned.values().map(|rules| rules.since).min())
}
