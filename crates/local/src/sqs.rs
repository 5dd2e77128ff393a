//! An embedded SQS, and a poller that feeds a handler as Lambda's event source mapping does.
//! Messages live in memory only.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use aws_sdk_sqs::config::timeout::TimeoutConfig;
use aws_sdk_sqs::types::{
    DeleteMessageBatchRequestEntry, Message, MessageSystemAttributeName, QueueAttributeName,
};
use axum::body::Bytes;
use hookbook_store::sdk_for_loopback;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustack_sqs_core::config::SqsConfig;
use rustack_sqs_core::handler::RustackSqsHandler;
use rustack_sqs_core::provider::RustackSqs;
use rustack_sqs_http::body::SqsResponseBody;
use rustack_sqs_http::dispatch::SqsHandler;
use rustack_sqs_http::service::{SqsHttpConfig, SqsHttpService};
use rustack_sqs_model::{error::SqsError, operations::SqsOperation};
use serde_json::{Map, Value};
use tokio::sync::Semaphore;

use crate::{Task, loopback};

pub struct Sqs {
    pub port: u16,
    client: aws_sdk_sqs::Client,
    _server: Task,
}

impl Sqs {
    pub async fn start() -> Result<Self> {
        let (listener, port) = loopback().await?;
        let queues = RustackSqs::new(SqsConfig {
            host: "127.0.0.1".into(),
            port,
            ..SqsConfig::default()
        });
        let handler = WithoutGroups(RustackSqsHandler::new(Arc::new(queues)));
        let service = SqsHttpService::new(Arc::new(handler), SqsHttpConfig::default());
        let server = Task::spawn(async move {
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    continue;
                };
                let (service, _) = (service.clone(), stream.set_nodelay(true));
                let http = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
                tokio::spawn(
                    async move { http.serve_connection(TokioIo::new(stream), service).await },
                );
            }
        });
        // Long polls outlast the timeouts that suit everything else.
        let patient = sdk_for_loopback(port)
            .into_builder()
            .timeout_config(TimeoutConfig::disabled())
            .build();
        Ok(Self {
            port,
            client: aws_sdk_sqs::Client::new(&patient),
            _server: server,
        })
    }

    /// Returns its URL.
    pub async fn create_queue(&self, name: &str) -> Result<String> {
        let create = self
            .client
            .create_queue()
            .queue_name(name)
            .attributes(QueueAttributeName::VisibilityTimeout, "30");
        create
            .send()
            .await?
            .queue_url
            .context("SQS gave no queue URL")
    }

    /// The next batch, once there is one or a few seconds have passed.
    pub async fn receive(&self, queue: &str) -> Result<SqsEvent> {
        receive(&self.client, queue).await
    }

    /// Hands batches to `handler`, `concurrency` at a time, and deletes the messages that it does not report as failed.
    pub fn poll<F>(
        &self,
        queue: &str,
        concurrency: usize,
        handler: impl Fn(SqsEvent) -> F + Send + 'static,
    ) -> Task
    where
        F: Future<Output = SqsBatchResponse> + Send + 'static,
    {
        let (client, queue, places) = (
            self.client.clone(),
            queue.to_owned(),
            Arc::new(Semaphore::new(concurrency)),
        );
        Task::spawn(async move {
            while let Ok(place) = places.clone().acquire_owned().await {
                let Ok(event) = receive(&client, &queue).await else {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                if event.records.is_empty() {
                    continue;
                }
                let (client, queue, messages, work) = (
                    client.clone(),
                    queue.clone(),
                    event.records.clone(),
                    handler(event),
                );
                tokio::spawn(async move {
                    // A message that is not deleted comes again, which every handler must bear anyway.
                    let _ = delete_handled(&client, &queue, messages, work.await).await;
                    drop(place);
                });
            }
        })
    }
}

async fn receive(client: &aws_sdk_sqs::Client, queue: &str) -> Result<SqsEvent> {
    let request = client
        .receive_message()
        .queue_url(queue)
        .max_number_of_messages(10)
        .wait_time_seconds(5);
    let reply = request
        .message_system_attribute_names(MessageSystemAttributeName::All)
        .send()
        .await?;
    let mut event = SqsEvent::default();
    event.records = reply
        .messages
        .into_iter()
        .flatten()
        .map(as_record)
        .collect();
    Ok(event)
}

fn as_record(message: Message) -> SqsMessage {
    let mut record = SqsMessage::default();
    (record.message_id, record.receipt_handle, record.body) =
        (message.message_id, message.receipt_handle, message.body);
    record.attributes = message
        .attributes
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.as_str().into(), value))
        .collect();
    record
}

async fn delete_handled(
    client: &aws_sdk_sqs::Client,
    queue: &str,
    messages: Vec<SqsMessage>,
    response: SqsBatchResponse,
) -> Result<()> {
    let failed = |id: &String| {
        response
            .batch_item_failures
            .iter()
            .any(|failure| failure.item_identifier == *id)
    };
    let entry = |(index, message): (usize, SqsMessage)| {
        DeleteMessageBatchRequestEntry::builder()
            .id(index.to_string())
            .set_receipt_handle(message.receipt_handle)
            .build()
    };
    let handled = messages
        .into_iter()
        .filter(|message| !message.message_id.as_ref().is_some_and(failed));
    let entries = handled
        .enumerate()
        .map(entry)
        .collect::<Result<Vec<_>, _>>()?;
    if !entries.is_empty() {
        client
            .delete_message_batch()
            .queue_url(queue)
            .set_entries(Some(entries))
            .send()
            .await?;
    }
    Ok(())
}

/// The emulator has no fair queues, and refuses the `MessageGroupId` that asks a standard queue for them.
struct WithoutGroups(RustackSqsHandler);

impl SqsHandler for WithoutGroups {
    fn handle_operation(
        &self,
        operation: SqsOperation,
        body: Bytes,
    ) -> Pin<Box<dyn Future<Output = Result<axum::http::Response<SqsResponseBody>, SqsError>> + Send>>
    {
        let mut request: Map<String, Value> = serde_json::from_slice(&body).unwrap_or_default();
        let ungrouped = request
            .remove("MessageGroupId")
            .map(|_| Value::from(request).to_string().into());
        self.0
            .handle_operation(operation, ungrouped.unwrap_or(body))
    }
}
