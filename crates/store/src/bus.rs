//! EventBridge.

use aws_sdk_eventbridge::types::{PutEventsRequestEntry, PutEventsResultEntry};

use crate::{Result, SdkConfig, StoreError};

const ENTRIES_PER_CALL: usize = 10;

/// An event to publish.
pub struct BusEvent {
    /// The name of the bus.
    pub bus: String,
    /// The type that rules match on.
    pub detail_type: String,
    /// A JSON object of at most [`Bus::MAX_DETAIL_BYTES`].
    pub detail: String,
}

/// A client for the event buses of one account.
#[derive(Clone)]
pub struct Bus(aws_sdk_eventbridge::Client);

impl Bus {
    /// The largest detail with which the ten entries of one call stay under its 1 MB.
    pub const MAX_DETAIL_BYTES: usize = 96 << 10;

    /// Makes a client. No request is sent until it is used.
    pub fn new(sdk: &SdkConfig) -> Self {
        Self(aws_sdk_eventbridge::Client::new(sdk))
    }

    /// Fails if there is no such bus. Publishing would not: EventBridge takes such events and
    /// loses them.
    pub async fn check(&self, bus: &str) -> Result<()> {
        self.0.describe_event_bus().name(bus).send().await?;
        Ok(())
    }

    /// Returns one result for each event, in order, since a call that succeeds can still refuse
    /// single entries.
    pub async fn publish(&self, events: &[BusEvent]) -> Vec<Result<()>> {
        let mut results = Vec::new();
        for events in events.chunks(ENTRIES_PER_CALL) {
            match self.put_events(events).await {
                Ok(answers) => {
                    results.extend((0..events.len()).map(|index| result_of(answers.get(index))));
                }
                Err(error) => results.extend(vec![Err(error); events.len()]),
            }
        }
        results
    }

    async fn put_events(&self, events: &[BusEvent]) -> Result<Vec<PutEventsResultEntry>> {
        let entries = events.iter().map(BusEvent::to_entry).collect();
        let request = self.0.put_events().set_entries(Some(entries));
        Ok(request.send().await?.entries.unwrap_or_default())
    }
}

impl BusEvent {
    fn to_entry(&self) -> PutEventsRequestEntry {
        PutEventsRequestEntry::builder()
            .source("hookbook")
            .event_bus_name(&self.bus)
            .detail_type(&self.detail_type)
            .detail(&self.detail)
            .build()
    }
}

fn result_of(answer: Option<&PutEventsResultEntry>) -> Result<()> {
    let Some(answer) = answer else {
        return Err(StoreError::Other(
            "EventBridge did not answer for this entry".into(),
        ));
    };
    let Some(code) = answer.error_code() else {
        return Ok(());
    };
    let message = answer.error_message().unwrap_or_default();
    Err(StoreError::Other(format!("{code}: {message}")))
}
