//! The lab's three receivers. The first two are wrong on purpose, in the ways that receivers in the wild are.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use hookbook_functions::api::{self, RevenueQuery, Scope};
use hookbook_functions::{SettingsCache, receiver, worker};
use hookbook_verify::{Delivery, Signed};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::Belief;
use super::provider::{Provider, SUBSCRIPTION};
use crate::embedded::Embedded;

/// The status of each reply, and the books at the end.
type Outcome = (Vec<u16>, Belief);

impl Belief {
    /// Whatever arrives last is the state, and every payment is added.
    fn take_at_its_word(&mut self, event: &Value) {
        self.status = Some(
            if event["type"] == "invoice.paid" {
                "active"
            } else {
                "canceled"
            }
            .into(),
        );
        self.revenue += event["data"]["amount"].as_i64().unwrap_or(0);
    }
}

fn parsed(request: &Signed) -> Value {
    serde_json::from_slice(&request.body).unwrap_or_default()
}

pub(super) fn trusting(provider: &Provider) -> Outcome {
    let mut belief = Belief::default();
    provider
        .requests
        .iter()
        .for_each(|request| belief.take_at_its_word(&parsed(request)));
    (vec![200; provider.requests.len()], belief)
}

/// Checks signatures and ids, but behind JSON middleware, where the bytes that were signed are gone.
pub(super) fn reserialising(provider: &Provider) -> Outcome {
    let (mut belief, mut seen) = (Belief::default(), HashSet::new());
    let answer = |request: &Signed| {
        let event = parsed(request);
        let body = event.to_string();
        let delivery = Delivery {
            body: body.as_bytes(),
            ..request.delivery()
        };
        if provider
            .scheme
            .verify(
                delivery,
                std::slice::from_ref(&provider.secret),
                Timestamp::now(),
            )
            .is_err()
        {
            return 401;
        }
        if seen.insert(event["id"].to_string()) {
            belief.take_at_its_word(&event);
        }
        200
    };
    (provider.requests.iter().map(answer).collect(), belief)
}

/// The real door, queue, worker and read API, on a table in memory.
pub(super) async fn hookbook(provider: &Provider) -> Result<Outcome> {
    let embedded = Embedded::start(None).await?;
    let variables = [(
        "HOOKBOOK_SECRET_PAYMENTS".into(),
        provider.secret.expose().into(),
    )]
    .into();
    let settings = SettingsCache::new(None, &[], SettingsCache::MAX_AGE).with_variables(variables);
    let context = embedded.ports.context(settings, Arc::new(|_| ()));

    let mut replies = Vec::new();
    for signed in &provider.requests {
        let (response, afterwards) = receiver::receive(&context, &signed.request()?).await;
        afterwards.run(&context).await;
        replies.push(response.status().as_u16());
        while !crate::operations::events::waiting(&context)
            .await?
            .is_empty()
        {
            let batch = embedded.sqs.receive(&embedded.ports.receipts_queue).await?;
            anyhow::ensure!(!batch.records.is_empty(), "the lab's queue lost a message");
            worker::work(
                &context,
                batch,
                context.now() + SignedDuration::from_mins(1),
            )
            .await;
        }
    }
    let status = api::subscription(&context.table, SUBSCRIPTION, &Scope::default())
        .await
        .ok()
        .map(|found| found.view.status.to_string());
    let revenue = api::revenue(&context.table, &RevenueQuery::default())
        .await?
        .totals
        .iter()
        .map(|total| total.net)
        .sum();
    Ok((replies, Belief { status, revenue }))
}
