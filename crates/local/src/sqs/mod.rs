//! An embedded SQS, and a poller that feeds a handler as Lambda's event source mapping does.

mod queue;
mod server;

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use aws_sdk_sqs::Client;
use aws_sdk_sqs::config::timeout::TimeoutConfig;
use aws_sdk_sqs::types::QueueAttributeName;
use hookbook_store::sdk_for_loopback;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use self::queue::Queue;
use crate::{Task, loopback, serve_to_programs};

const VISIBILITY_TIMEOUT_SECONDS: &str = "30";
const BATCHES_SORTED_AT_ONCE: usize = 4;
const PAUSE_AFTER_FAILED_POLL: Duration = Duration::from_millis(100);

/// A running SQS emulator. Its messages live in memory, and it stops when this is dropped.
pub struct Sqs {
    /// The loopback port on which it answers.
    pub port: u16,
    client: Client,
    _server: Task,
}

impl Sqs {
    /// Starts an emulator that has no queues yet.
    pub async fn start() -> Result<Self> {
        let (listener, port) = loopback().await?;
        let server = Task::spawn(serve_to_programs(listener, server::routes(port)));
        // Long polls outlast the timeouts that suit everything else.
        let without_timeouts = sdk_for_loopback(port)
            .into_builder()
            .timeout_config(TimeoutConfig::disabled())
            .build();
        Ok(Self {
            port,
            client: Client::new(&without_timeouts),
            _server: server,
        })
    }

    /// Creates a standard queue, and returns its URL.
    pub async fn create_queue(&self, name: &str) -> Result<String> {
        let reply = self
            .client
            .create_queue()
            .queue_name(name)
            .attributes(
                QueueAttributeName::VisibilityTimeout,
                VISIBILITY_TIMEOUT_SECONDS,
            )
            .send()
            .await?;
        reply.queue_url.context("SQS gave no queue URL")
    }

    /// Returns the next batch from the queue at this URL, or an empty one after a few seconds.
    pub async fn receive(&self, queue: &str) -> Result<SqsEvent> {
        Queue::new(&self.client, queue).receive().await
    }

    /// Hands batches from the queue at this URL to `handler`, up to `concurrency` at a time, and
    /// deletes the messages that it does not report as failed.
    ///
    /// Polling stops when the task is dropped. A batch that is under way still runs to its end.
    pub fn poll<F>(
        &self,
        queue: &str,
        concurrency: usize,
        mut handler: impl FnMut(SqsEvent) -> F + Send + 'static,
    ) -> Task
    where
        F: Future<Output = SqsBatchResponse> + Send + 'static,
    {
        let queue = Queue::new(&self.client, queue);
        let permits = Arc::new(Semaphore::new(concurrency));
        Task::spawn(async move {
            while let Ok(permit) = permits.clone().acquire_owned().await {
                let Ok(batch) = queue.receive().await else {
                    sleep(PAUSE_AFTER_FAILED_POLL).await;
                    continue;
                };
                if batch.records.is_empty() {
                    continue;
                }
                let queue = queue.clone();
                let messages = batch.records.clone();
                let invocation = handler(batch);
                tokio::spawn(async move {
                    let response = invocation.await;
                    // A message that is not deleted comes again, which every handler must bear.
                    let _ = queue.delete_handled(messages, &response).await;
                    drop(permit);
                });
            }
        })
    }

    /// Stands in for fair queuing: `handler` gets one message at a time, and up to `concurrency`
    /// of each group side by side, so that a slow group holds up no other.
    ///
    /// A message is deleted as soon as it is taken, so one that `handler` hands back is lost.
    pub fn poll_fairly<G, F>(
        &self,
        queue: &str,
        concurrency: usize,
        group_of: fn(&SqsMessage) -> G,
        handler: impl Fn(SqsEvent) -> F + Send + 'static,
    ) -> Task
    where
        G: Ord + Send + 'static,
        F: Future<Output = SqsBatchResponse> + Send + 'static,
    {
        let mut permits_by_group = BTreeMap::new();
        self.poll(queue, BATCHES_SORTED_AT_ONCE, move |batch| {
            for message in batch.records {
                let permits = permits_by_group
                    .entry(group_of(&message))
                    .or_insert_with(|| Arc::new(Semaphore::new(concurrency)))
                    .clone();
                let mut alone = SqsEvent::default();
                alone.records.push(message);
                let invocation = handler(alone);
                tokio::spawn(async move {
                    let _permit = permits.acquire().await;
                    invocation.await
                });
            }
            ready(SqsBatchResponse::default())
        })
    }
}
