//! The whole system in one process: the real handlers and SDK adapters, on an embedded DynamoDB and SQS.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Result;
use axum::body::Bytes;
use hookbook_functions::courier::{ATTEMPT_TIMEOUT, Courier};
use hookbook_functions::{Context, SettingsCache, Telemetry, api, receiver, worker};
use hookbook_local::{Dynamo, Sqs, Task};
use hookbook_store::{Bus, Queues, Table, sdk_for_loopback};
use http::{Request, Response};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

const WORKERS: usize = 2;
const COURIERS: usize = 64;
const WORKER_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_WAIT_FOR_A_LULL: Duration = Duration::from_millis(250);

/// Has a subscriber for each delivery that is being answered.
static UNANSWERED: LazyLock<watch::Sender<()>> = LazyLock::new(watch::Sender::default);

pub struct Embedded {
    pub ports: Ports,
    pub sqs: Sqs,
    _dynamo: Dynamo,
}

/// How to reach the emulators, from this process or another.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ports {
    pub table: u16,
    pub queues: u16,
    pub receipts_queue: String,
    pub notices_queue: String,
}

impl Embedded {
    /// With the table in this file, or in memory.
    pub async fn start(file: Option<&Path>) -> Result<Self> {
        let (dynamo, sqs) = (Dynamo::start(file).await?, Sqs::start().await?);
        let (receipts_queue, notices_queue) = (
            sqs.create_queue("receipts").await?,
            sqs.create_queue("notices").await?,
        );
        Ok(Self {
            ports: Ports {
                table: dynamo.port,
                queues: sqs.port,
                receipts_queue,
                notices_queue,
            },
            sqs,
            _dynamo: dynamo,
        })
    }

    /// Feeds the worker and the courier until the tasks are dropped.
    pub fn drain_queues(&self, context: &Context) -> Result<[Task; 2]> {
        // There is no local EventBridge: this port refuses its calls, and such notices wait.
        let bus = Bus::new(&sdk_for_loopback(self.ports.queues));
        let (courier, context) = (
            Arc::new(Courier::new(context.clone(), bus, ATTEMPT_TIMEOUT)?),
            context.clone(),
        );
        let workers = self
            .sqs
            .poll(&self.ports.receipts_queue, WORKERS, move |event| {
                let context = context.clone();
                async move { worker::work(&context, event, context.now() + WORKER_TIMEOUT).await }
            });
        let couriers = self
            .sqs
            .poll(&self.ports.notices_queue, COURIERS, move |event| {
                let courier = courier.clone();
                async move { courier.deliver(event).await }
            });
        Ok([workers, couriers])
    }
}

impl Ports {
    pub fn context(&self, settings: SettingsCache, telemetry: Telemetry) -> Context {
        let (receipts, notices) = (
            Some(self.receipts_queue.clone()),
            Some(self.notices_queue.clone()),
        );
        Context {
            table: Table::new(&sdk_for_loopback(self.table), Dynamo::TABLE),
            queues: Queues::new(
                &sdk_for_loopback(self.queues),
                hookbook_store::QueueUrls { receipts, notices },
            ),
            settings: Arc::new(settings),
            clock: Arc::new(Timestamp::now),
            telemetry,
        }
    }
}

/// The template's routes.
pub async fn route(context: &Context, request: &Request<Bytes>) -> Response<String> {
    if api::serves(request.uri().path()) {
        return api::respond(context, request).await;
    }
    let _unanswered = UNANSWERED.subscribe();
    let (response, afterwards) = receiver::receive(context, request).await;
    let context = context.clone();
    tokio::spawn(async move {
        // On AWS, what follows a reply competes with no other reply. Here it waits for a lull.
        let _ = tokio::time::timeout(LONGEST_WAIT_FOR_A_LULL, UNANSWERED.closed()).await;
        afterwards.run(&context).await;
    });
    response
}
