//! The local services, for functions that run as processes of their own.

use std::path::Path;

use anyhow::Result;
use aws_lambda_events::sqs::{SqsEvent, SqsMessage};
use axum::Router;
use hookbook::embedded::Embedded;
use hookbook_local::{Function, Task, loopback};
use serde_json::json;

use crate::binaries::offline_command;
use crate::events::SECRET;

/// An empty table, two queues, and the settings.
pub(crate) struct Account {
    pub(crate) embedded: Embedded,
    parameters_port: u16,
    _parameters: Task,
}

impl Account {
    /// Only the endpoint of this name gets a signing secret.
    pub(crate) async fn start(config: &str, endpoint: &str) -> Result<Self> {
        let parameters = json!({"Parameters": [
            {"Name": "/bench/config/hookbook.toml", "Value": config},
            {"Name": format!("/bench/signing/{endpoint}/1"), "Value": SECRET},
        ]});
        // Every call gets all the parameters, whichever folder it asks for.
        let answer = parameters.to_string();
        let routes = Router::new().fallback(async move || answer);
        let (listener, parameters_port) = loopback().await?;

        Ok(Self {
            embedded: Embedded::start(None).await?,
            parameters_port,
            _parameters: Task::spawn(axum::serve(listener, routes).into_future()),
        })
    }

    pub(crate) async fn start_function(&self, binary: &Path) -> Result<Function> {
        self.start_function_on(self.embedded.ports.table, binary)
            .await
    }

    /// Does as [`start_function`](Self::start_function), with the table behind another port.
    pub(crate) async fn start_function_on(&self, table: u16, binary: &Path) -> Result<Function> {
        let ports = &self.embedded.ports;
        let url = |port| format!("http://127.0.0.1:{port}");
        let mut command = offline_command(binary, &url(self.parameters_port));
        command
            .env("AWS_ENDPOINT_URL_DYNAMODB", url(table))
            .env("AWS_ENDPOINT_URL_SQS", url(ports.queues))
            .env("HOOKBOOK_QUEUE_URL", &ports.receipts_queue)
            .env("HOOKBOOK_NOTICE_QUEUE_URL", &ports.notices_queue);
        Function::start(&mut command).await
    }
}

/// Takes `count` new messages from a queue.
pub(crate) async fn new_messages(
    embedded: &Embedded,
    queue: &str,
    count: usize,
) -> Result<Vec<SqsMessage>> {
    let mut messages = Vec::new();
    while messages.len() < count {
        let mut received = embedded.sqs.receive(queue).await?.records;
        // Nothing deletes a message here, so those of earlier calls come round again.
        received.retain(|message| message.attributes["ApproximateReceiveCount"] == "1");
        messages.extend(received);
    }
    Ok(messages)
}

pub(crate) fn in_batches(messages: &[SqsMessage], size: usize) -> Vec<SqsEvent> {
    let batch_of = |records: &[SqsMessage]| {
        let mut batch = SqsEvent::default();
        batch.records = records.to_vec();
        batch
    };
    messages.chunks(size).map(batch_of).collect()
}
