//! The whole system in one process: the real handlers and SDK adapters, on an embedded DynamoDB and
//! SQS.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Result;
use aws_lambda_events::sqs::SqsMessage;
use axum::body::Bytes;
use hookbook_books::DestinationName;
use hookbook_engine::deliver::{ATTEMPT_TIMEOUT, Courier};
use hookbook_engine::{Engine, SettingsCache, Telemetry};
use hookbook_functions::{api, courier, receiver, worker};
use hookbook_local::{Dynamo, Sqs, Task};
use hookbook_store::{Bus, ItemKey, NoticeKey, QueueUrls, Queues, Table, sdk_for_loopback};
use http::{Request, Response};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

const WORKERS: usize = 2;
const COURIERS_FOR_EACH_DESTINATION: usize = 32;
const WORKER_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_WAIT_FOR_A_LULL: Duration = Duration::from_millis(250);

/// This has a subscriber for each delivery that is being answered.
static UNANSWERED: LazyLock<watch::Sender<()>> = LazyLock::new(watch::Sender::default);

/// The emulators, which run until this is dropped.
pub struct Embedded {
    /// How to reach them.
    pub ports: Ports,
    /// The queues, for taking batches by hand.
    pub sqs: Sqs,
    pub(crate) dynamo: Dynamo,
}

/// How to reach the emulators, from this process or another.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ports {
    /// DynamoDB's port on loopback.
    pub table: u16,
    /// SQS's port on loopback.
    pub queues: u16,
    /// The URL of the worker's queue.
    pub receipts_queue: String,
    /// The URL of the courier's queue.
    pub notices_queue: String,
}

impl Embedded {
    /// Starts the emulators. The table is kept in this file, or else in memory.
    pub async fn start(file: Option<&Path>) -> Result<Self> {
        let dynamo = Dynamo::start(file).await?;
        let sqs = Sqs::start().await?;
        let ports = Ports {
            table: dynamo.port,
            queues: sqs.port,
            receipts_queue: sqs.create_queue("receipts").await?,
            notices_queue: sqs.create_queue("notices").await?,
        };
        Ok(Self { ports, sqs, dynamo })
    }

    /// Feeds the worker and the courier until the tasks are dropped.
    pub fn drain_queues(&self, engine: &Engine) -> Result<[Task; 2]> {
        Ok([
            self.feed_workers(engine.clone()),
            self.feed_couriers(engine.clone())?,
        ])
    }

    fn feed_workers(&self, engine: Engine) -> Task {
        self.sqs
            .poll(&self.ports.receipts_queue, WORKERS, move |batch| {
                let engine = engine.clone();
                async move { worker::work(&engine, batch, engine.now() + WORKER_TIMEOUT).await }
            })
    }

    fn feed_couriers(&self, engine: Engine) -> Result<Task> {
        // There is no local EventBridge. This port refuses its calls, and so such notices wait.
        let bus = Bus::new(&sdk_for_loopback(self.ports.queues));
        let courier = Arc::new(Courier::new(engine, bus, ATTEMPT_TIMEOUT)?);
        let deliver = move |batch| {
            let courier = courier.clone();
            async move { courier::deliver(&courier, batch).await }
        };
        let queue = &self.ports.notices_queue;
        Ok(self.sqs.poll_fairly(
            queue,
            COURIERS_FOR_EACH_DESTINATION,
            destination_of,
            deliver,
        ))
    }
}

fn destination_of(message: &SqsMessage) -> Option<DestinationName> {
    let key: ItemKey = serde_json::from_str(message.body.as_deref()?).ok()?;
    Some(NoticeKey::try_from(&key).ok()?.destination)
}

impl Ports {
    /// Makes an engine that works on the emulators.
    pub fn engine(&self, settings: SettingsCache, telemetry: Telemetry) -> Engine {
        let table = Table::new(&sdk_for_loopback(self.table), Dynamo::TABLE);
        let urls = QueueUrls {
            receipts: Some(self.receipts_queue.clone()),
            notices: Some(self.notices_queue.clone()),
        };
        let queues = Queues::new(&sdk_for_loopback(self.queues), urls);
        Engine::new(table, queues, settings, telemetry)
    }
}

/// Hands a request to the read API or to the receiver, as the template's routes do.
pub async fn route(engine: &Engine, request: &Request<Bytes>) -> Response<String> {
    if api::serves(request.uri().path()) {
        return api::respond(engine, request).await;
    }
    let _unanswered = UNANSWERED.subscribe();
    let answer = receiver::receive(engine, request).await;
    let engine = engine.clone();
    tokio::spawn(async move {
        // On AWS, what follows a reply competes with no other reply. Here it waits for a lull.
        let _ = tokio::time::timeout(LONGEST_WAIT_FOR_A_LULL, UNANSWERED.closed()).await;
        answer.afterwards.run(&engine).await;
    });
    answer.response
}
