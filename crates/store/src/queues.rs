//! The two queues. The table is the truth: a message only says where to look, so losing one costs only time.

use std::time::Duration;

use crate::{ItemKey, NoticeKey, Result, SdkConfig, StoreError};

#[derive(Clone)]
pub struct Queues {
    client: aws_sdk_sqs::Client,
    receipts: Option<String>,
    notices: Option<String>,
}

impl Queues {
    /// Takes the URLs of the queues that this process sends to.
    pub fn new(sdk: &SdkConfig, receipts: Option<String>, notices: Option<String>) -> Self {
        Self {
            client: aws_sdk_sqs::Client::new(sdk),
            receipts,
            notices,
        }
    }

    /// Sends the key, as JSON, to the queue for its kind of item.
    pub async fn enqueue(&self, key: &ItemKey, delay: Duration) -> Result<()> {
        // Grouping by destination turns on fair queuing, so that one with a backlog does not delay the others.
        let destination = NoticeKey::try_from(key)
            .ok()
            .map(|notice| notice.destination);
        let url = if destination.is_some() {
            &self.notices
        } else {
            &self.receipts
        };
        let url = url
            .as_ref()
            .ok_or_else(|| StoreError::Other("no queue URL is set".into()))?;
        let body = serde_json::to_string(key).expect("two strings");
        let delay = i32::try_from(delay.as_secs())
            .ok()
            .filter(|&seconds| seconds > 0);
        let message = self.client.send_message().queue_url(url).message_body(body);
        message
            .set_message_group_id(destination)
            .set_delay_seconds(delay)
            .send()
            .await?;
        Ok(())
    }
}
