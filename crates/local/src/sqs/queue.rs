//! Receives and deletes a queue's messages, in the form in which Lambda passes them.

use anyhow::Result;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::{DeleteMessageBatchRequestEntry, Message, MessageSystemAttributeName};

const MAX_BATCH_MESSAGES: i32 = 10;
const LONG_POLL_SECONDS: i32 = 5;

#[derive(Clone)]
pub(super) struct Queue {
    client: Client,
    url: String,
}

impl Queue {
    pub(super) fn new(client: &Client, url: &str) -> Self {
        Self {
            client: client.clone(),
            url: url.to_owned(),
        }
    }

    pub(super) async fn receive(&self) -> Result<SqsEvent> {
        let reply = self
            .client
            .receive_message()
            .queue_url(&self.url)
            .max_number_of_messages(MAX_BATCH_MESSAGES)
            .wait_time_seconds(LONG_POLL_SECONDS)
            .message_system_attribute_names(MessageSystemAttributeName::All)
            .send()
            .await?;
        let messages = reply.messages.unwrap_or_default();

        let mut batch = SqsEvent::default();
        batch.records = messages.into_iter().map(as_lambda_message).collect();
        Ok(batch)
    }

    /// Deletes the messages that `response` does not report as failed.
    pub(super) async fn delete_handled(
        &self,
        mut messages: Vec<SqsMessage>,
        response: &SqsBatchResponse,
    ) -> Result<()> {
        messages.retain(|message| !has_failed(message, response));
        if messages.is_empty() {
            return Ok(());
        }
        let mut request = self.client.delete_message_batch().queue_url(&self.url);
        for (index, message) in messages.into_iter().enumerate() {
            let entry = DeleteMessageBatchRequestEntry::builder()
                .id(index.to_string())
                .set_receipt_handle(message.receipt_handle)
                .build()?;
            request = request.entries(entry);
        }
        request.send().await?;
        Ok(())
    }
}

fn as_lambda_message(message: Message) -> SqsMessage {
    let mut converted = SqsMessage::default();
    converted.message_id = message.message_id;
    converted.receipt_handle = message.receipt_handle;
    converted.body = message.body;
    for (name, value) in message.attributes.unwrap_or_default() {
        converted.attributes.insert(name.as_str().into(), value);
    }
    converted
}

fn has_failed(message: &SqsMessage, response: &SqsBatchResponse) -> bool {
    response
        .batch_item_failures
        .iter()
        .any(|failure| message.message_id.as_ref() == Some(&failure.item_identifier))
}
