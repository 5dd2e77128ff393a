//! Calls the functions' handlers in this process.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use aws_lambda_events::sqs::SqsEvent;
use hookbook::embedded::Ports;
use hookbook_config::DEFAULT_CONFIG;
use hookbook_engine::apply::Applier;
use hookbook_engine::deliver::{ATTEMPT_TIMEOUT, Courier};
use hookbook_engine::{CONFIG_PARAMETER, Engine, LogEvent, SettingsCache, Telemetry};
use hookbook_functions::logs::log_line;
use hookbook_functions::{api, courier, receiver, worker};
use hookbook_store::{Bus, Parameters, ReceiptKey, sdk_for_loopback};
use http::Request;
use jiff::Timestamp;

use crate::events::{SECRET, signed};

pub(crate) struct Handlers {
    pub(crate) engine: Engine,
}

impl Handlers {
    /// Uses the default settings, and logs nothing.
    pub(crate) fn new(ports: &Ports) -> Self {
        Self::with_telemetry(ports, "", Arc::new(|_| ()))
    }

    /// Adds `more_config` to the default settings, and hands each line of the log to `log`.
    pub(crate) fn logging(
        ports: &Ports,
        more_config: &str,
        log: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        let telemetry = move |event: &LogEvent| log(&log_line(event, "hookbook", Timestamp::now()));
        Self::with_telemetry(ports, more_config, Arc::new(telemetry))
    }

    fn with_telemetry(ports: &Ports, more_config: &str, telemetry: Telemetry) -> Self {
        let parameters = Arc::new(FixedParameters {
            config: format!("{DEFAULT_CONFIG}{more_config}"),
        });
        let settings = SettingsCache::new(Some(parameters), &["all"], SettingsCache::MAX_AGE);
        Self {
            engine: ports.engine(settings, telemetry),
        }
    }

    /// Signs a Stripe event and hands it to the receiver, which records and enqueues it.
    pub(crate) async fn receive(&self, body: &str) -> Result<()> {
        let afterwards = record(&self.engine, body).await?;
        afterwards.run(&self.engine).await;
        Ok(())
    }

    /// Hands batches of receipts to the worker.
    pub(crate) async fn work(&self, batches: Vec<SqsEvent>) {
        for batch in batches {
            worker::work(&self.engine, batch, Timestamp::MAX).await;
        }
    }

    /// Hands batches of notices to the courier.
    pub(crate) async fn deliver(&self, batches: Vec<SqsEvent>) -> Result<()> {
        // No destination here is an event bus, so this is never called.
        let bus = Bus::new(&sdk_for_loopback(0));
        let courier = Courier::new(self.engine.clone(), bus, ATTEMPT_TIMEOUT)?;
        for batch in batches {
            courier::deliver(&courier, batch).await;
        }
        Ok(())
    }

    /// Asks the read API for a path.
    pub(crate) async fn get(&self, path: &str) -> Result<String> {
        let request = Request::get(path)
            .header("authorization", format!("Bearer {SECRET}"))
            .body(())?;
        let reply = api::respond(&self.engine, &request).await;
        ensure!(reply.status() == 200, "{path}: {}", reply.body());
        Ok(reply.into_body())
    }

    pub(crate) async fn without_queue(&self) -> Result<WithoutQueue<'_>> {
        Ok(WithoutQueue {
            engine: &self.engine,
            applier: Applier::for_worker(&self.engine).await?,
        })
    }
}

/// The receiver and the worker's step, with no queue between them.
pub(crate) struct WithoutQueue<'a> {
    engine: &'a Engine,
    applier: Applier<'a>,
}

impl WithoutQueue<'_> {
    /// Records and applies a Stripe event, whose first member must be its id.
    pub(crate) async fn store(&self, body: &str) -> Result<()> {
        let _never_enqueued = record(self.engine, body).await?;
        // Parsing the body here would add to the time that is measured.
        let id = body.split('"').nth(3).context("the id must come first")?;
        let key = ReceiptKey::new("stripe".into(), id.into());
        self.applier.apply(&key).await?;
        Ok(())
    }
}

async fn record(engine: &Engine, body: &str) -> Result<receiver::Afterwards> {
    let request = signed(body)?.request()?;
    let receiver::Answer {
        response: reply,
        afterwards,
    } = receiver::receive(engine, &request).await;
    ensure!(reply.status() == 200, "{}", reply.body());
    Ok(afterwards)
}

/// Gives these settings and every secret that the benchmark needs, whichever folder is asked for.
struct FixedParameters {
    config: String,
}

#[async_trait]
impl Parameters for FixedParameters {
    async fn folder(&self, _: &str) -> hookbook_store::Result<BTreeMap<String, String>> {
        Ok(BTreeMap::from([
            (CONFIG_PARAMETER.into(), self.config.clone()),
            ("signing/stripe/1".into(), SECRET.into()),
            ("destination/app/1".into(), SECRET.into()),
            ("api/1".into(), SECRET.into()),
        ]))
    }
}
