//! The lab's three receivers. The first two are wrong on purpose, as receivers in the wild are.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use hookbook_console::lab::Belief;
use hookbook_engine::query::{self, Selection};
use hookbook_engine::{Engine, SettingsCache, events};
use hookbook_functions::{receiver, worker};
use hookbook_verify::{Delivery, Signed};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::provider::{Provider, Request, SUBSCRIPTION};
use crate::embedded::Embedded;

/// What a receiver made of one request.
pub(super) struct Step {
    /// The status of its reply.
    pub(super) reply: u16,
    /// Its books afterwards.
    pub(super) belief: Belief,
}

/// Believes every request.
pub(super) fn trusting(provider: &Provider) -> Vec<Step> {
    let mut belief = Belief::default();
    let receive = |request: &Request| {
        take_at_its_word(&mut belief, &parsed(&request.signed));
        Step {
            reply: 200,
            belief: belief.clone(),
        }
    };
    provider.requests.iter().map(receive).collect()
}

/// Checks signatures and ids, but behind JSON middleware, where the bytes that were signed are
/// gone.
pub(super) fn reserialising(provider: &Provider) -> Vec<Step> {
    let secrets = std::slice::from_ref(&provider.secret);
    let mut belief = Belief::default();
    let mut seen = HashSet::new();
    let receive = |request: &Request| {
        let event = parsed(&request.signed);
        let body = event.to_string();
        let delivery = Delivery {
            body: body.as_bytes(),
            ..request.signed.delivery()
        };
        let is_verified = provider
            .scheme
            .verify(delivery, secrets, Timestamp::now())
            .is_ok();
        if is_verified && seen.insert(event["id"].to_string()) {
            take_at_its_word(&mut belief, &event);
        }
        Step {
            reply: if is_verified { 200 } else { 401 },
            belief: belief.clone(),
        }
    };
    provider.requests.iter().map(receive).collect()
}

fn parsed(request: &Signed) -> Value {
    serde_json::from_slice(&request.body).unwrap_or_default()
}

/// Applies an event naively: whatever arrives last is the state, and every payment is added.
fn take_at_its_word(belief: &mut Belief, event: &Value) {
    let status = if event["type"] == "invoice.paid" {
        "active"
    } else {
        "canceled"
    };
    belief.status = Some(status.into());
    belief.revenue += event["data"]["amount"].as_i64().unwrap_or(0);
}

/// Runs the real receiver, queue and worker, on a table in memory.
pub(super) async fn hookbook(provider: &Provider) -> Result<Vec<Step>> {
    let embedded = Embedded::start(None).await?;
    let variables = BTreeMap::from([(
        "HOOKBOOK_SECRET_PAYMENTS".into(),
        provider.secret.expose().into(),
    )]);
    let settings = SettingsCache::new(None, &[], SettingsCache::MAX_AGE).with_variables(variables);
    let engine = embedded.ports.engine(settings, Arc::new(|_| ()));

    let mut steps = Vec::new();
    for request in &provider.requests {
        let answer = receiver::receive(&engine, &request.signed.request()?).await;
        let reply = answer.response.status().as_u16();
        answer.afterwards.run(&engine).await;
        work_until_nothing_waits(&embedded, &engine).await?;
        steps.push(Step {
            reply,
            belief: books_of(&engine).await?,
        });
    }
    Ok(steps)
}

async fn books_of(engine: &Engine) -> Result<Belief> {
    let subscription = query::subscription(engine, &SUBSCRIPTION.into(), None)
        .await
        .ok();
    let report = query::revenue(engine, &Selection::default()).await?;
    Ok(Belief {
        status: subscription.map(|found| found.view.status.to_string()),
        revenue: report.totals.iter().map(|total| total.net).sum(),
    })
}

async fn work_until_nothing_waits(embedded: &Embedded, engine: &Engine) -> Result<()> {
    while !events::waiting(engine).await?.is_empty() {
        let batch = embedded.sqs.receive(&embedded.ports.receipts_queue).await?;
        ensure!(!batch.records.is_empty(), "the lab's queue lost a message");
        worker::work(engine, batch, engine.now() + SignedDuration::from_mins(1)).await;
    }
    Ok(())
}
