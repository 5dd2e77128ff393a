//! The two queues. The table is the truth and a message only names an item, so losing a message
//! costs only time.

use std::time::Duration;

use jiff::SignedDuration;

use crate::{ItemKey, NoticeKey, Result, SdkConfig, StoreError};

/// How long a message is given to arrive before the sweeper sends another.
pub const QUEUE_GRACE: SignedDuration = SignedDuration::from_secs(60);

/// The queues that a process sends to. A function knows only those that its role allows.
#[derive(Clone)]
pub struct QueueUrls {
    /// The worker's queue.
    pub receipts: Option<String>,
    /// The courier's queue.
    pub notices: Option<String>,
}

/// A client for the two queues.
#[derive(Clone)]
pub struct Queues {
    client: aws_sdk_sqs::Client,
    urls: QueueUrls,
}

impl Queues {
    /// Makes a client. No request is sent until it is used.
    pub fn new(sdk: &SdkConfig, urls: QueueUrls) -> Self {
        Self {
            client: aws_sdk_sqs::Client::new(sdk),
            urls,
        }
    }

    /// Sends the key, as JSON, to the queue for its kind of item.
    pub async fn enqueue(&self, key: &ItemKey, delay: Duration) -> Result<()> {
        let notice = NoticeKey::try_from(key).ok();
        let url = match notice {
            Some(_) => &self.urls.notices,
            None => &self.urls.receipts,
        };
        let Some(url) = url else {
            return Err(StoreError::Other("no queue URL is set".into()));
        };
        // Groups turn on fair queuing, so that a destination with a backlog delays no other.
        let group = notice.map(|notice| notice.destination.to_string());
        let delay_seconds = i32::try_from(delay.as_secs()).ok();

        self.client
            .send_message()
            .queue_url(url)
            .message_body(serde_json::to_string(key).expect("a key is two strings"))
            .set_message_group_id(group)
            .set_delay_seconds(delay_seconds.filter(|&seconds| seconds > 0))
            .send()
            .await?;
        Ok(())
    }
}
