//! Takes notices to the app. It has a queue of its own, so a slow app delays neither the door nor the books.

mod post;
mod settle;

use std::collections::HashMap;
use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use futures::future::join_all;
use hookbook_config::Address;
use hookbook_store::{Bus, BusEvent, Notice, NoticeKey, Payload, Receipt, StoreError};
use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::Mutex;

use self::settle::Miss;
use crate::batch::{failing, key_in};
use crate::pipeline::EventReceived;
use crate::{Context, LogEvent, Settings};

pub const FOLDERS: &[&str] = &["config", "destination"];

pub const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Courier {
    context: Context,
    http: reqwest::Client,
    bus: Bus,
    attempt_timeout: Duration,
    resting_until: Mutex<HashMap<String, Timestamp>>,
}

/// A notice that is ready to go.
struct Parcel<'a> {
    message: &'a SqsMessage,
    notice: Notice,
    address: Option<&'a Address>,
    body: String,
}

impl Courier {
    pub fn new(context: Context, bus: Bus, attempt_timeout: Duration) -> reqwest::Result<Self> {
        Ok(Self {
            context,
            http: hookbook_providers::http_client()?,
            bus,
            attempt_timeout,
            resting_until: Mutex::default(),
        })
    }

    /// The notices of a batch go side by side. Only trouble with the store hands a message back to SQS.
    pub async fn deliver(&self, event: SqsEvent) -> SqsBatchResponse {
        let trouble = |error: &dyn ToString| {
            self.context
                .log(LogEvent::trouble("delivering notices", error.to_string()))
        };
        let Ok(settings) = self
            .context
            .settings()
            .await
            .inspect_err(|error| trouble(error))
        else {
            return failing(&event.records);
        };
        let (mut failed, mut parcels) = (Vec::new(), Vec::new());
        for (message, packed) in event.records.iter().zip(
            join_all(
                event
                    .records
                    .iter()
                    .map(|message| self.pack(message, &settings)),
            )
            .await,
        ) {
            match packed.inspect_err(|error| trouble(error)) {
                Ok(parcel) => parcels.extend(parcel),
                Err(_) => failed.push(message),
            }
        }

        let (by_bus, by_post): (Vec<_>, Vec<_>) = parcels
            .into_iter()
            .partition(|parcel| matches!(parcel.address, Some(Address::EventBus(_))));
        let posts = join_all(
            by_post
                .iter()
                .map(|parcel| self.post_and_settle(parcel, &settings)),
        );
        let (published, posted) = futures::join!(self.publish_and_settle(&by_bus), posts);
        for (parcel, settled) in by_bus
            .iter()
            .zip(published)
            .chain(by_post.iter().zip(posted))
        {
            failed.extend(
                settled
                    .inspect_err(|error| trouble(error))
                    .err()
                    .map(|_| parcel.message),
            );
        }
        failing(failed)
    }

    /// `None` if the notice has been delivered or has failed since the message was sent.
    async fn pack<'a>(
        &self,
        message: &'a SqsMessage,
        settings: &'a Settings,
    ) -> Result<Option<Parcel<'a>>, StoreError> {
        let key: NoticeKey = key_in(&self.context, message)
            .ok_or(StoreError::Other("the message is poison".into()))?;
        let Some(notice) = self
            .context
            .table
            .notice(&key)
            .await?
            .filter(|notice| notice.due.is_some())
        else {
            return Ok(None);
        };
        let address = settings
            .config
            .destinations
            .get(&key.destination)
            .map(|destination| &destination.address);
        let body = match &notice.payload {
            Payload::Data(data) => envelope(&notice, data),
            Payload::Receipt(key) => {
                let Some(receipt) = self.context.table.receipt(key).await? else {
                    return Ok(None);
                };
                let room = if matches!(address, Some(Address::EventBus(_))) {
                    Bus::MAX_DETAIL_BYTES - 4096
                } else {
                    usize::MAX
                };
                envelope(&notice, &self.event_received(receipt, room).await?)
            }
        };
        Ok(Some(Parcel {
            message,
            notice,
            address,
            body,
        }))
    }

    async fn event_received(
        &self,
        receipt: Receipt,
        room: usize,
    ) -> Result<EventReceived, StoreError> {
        let bytes = self.context.table.body(&receipt).await?;
        let payload = bytes
            .as_ref()
            .and_then(|bytes| hookbook_verify::payload(bytes, receipt.is_form).ok());
        let payload = payload
            .filter(|json| json.get().len() <= room)
            .map(std::borrow::Cow::into_owned);
        let Receipt {
            key, kind, headers, ..
        } = receipt;
        Ok(EventReceived {
            endpoint: key.endpoint,
            id: key.id,
            r#type: kind,
            headers,
            payload_omitted: payload.is_none(),
            payload,
        })
    }

    async fn publish_and_settle(&self, parcels: &[Parcel<'_>]) -> Vec<Result<(), StoreError>> {
        let event = |parcel: &Parcel| match parcel.address? {
            Address::EventBus(bus) => Some(BusEvent {
                bus: bus.clone(),
                detail_type: parcel.notice.kind.clone(),
                detail: parcel.body.clone(),
            }),
            Address::Url(_) => None,
        };
        let results = self
            .bus
            .publish(&parcels.iter().filter_map(event).collect::<Vec<_>>())
            .await;
        join_all(parcels.iter().zip(results).map(|(parcel, result)| {
            self.settle(&parcel.notice, result.map(|()| None).map_err(Miss::because))
        }))
        .await
    }

    async fn post_and_settle(
        &self,
        parcel: &Parcel<'_>,
        settings: &Settings,
    ) -> Result<(), StoreError> {
        let result = match parcel.address {
            Some(Address::Url(url)) => self.post(parcel, url, settings).await.map(Some),
            _ => Err(Miss::because("the destination is not in the settings")),
        };
        self.settle(&parcel.notice, result).await
    }
}

fn envelope(notice: &Notice, data: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Envelope<'a, T> {
        r#type: &'a str,
        timestamp: String,
        /// The same as `webhook-id`, for EventBridge, which has no such header.
        id: &'a str,
        data: T,
    }
    let envelope = Envelope {
        r#type: &notice.kind,
        timestamp: format!("{:.3}", notice.created),
        id: &notice.key.id,
        data,
    };
    serde_json::to_string(&envelope).expect("plain data with string keys")
}
