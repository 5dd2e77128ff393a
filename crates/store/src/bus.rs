//! EventBridge.

use aws_sdk_eventbridge::types::{PutEventsRequestEntry, PutEventsResultEntry};

use crate::{SdkConfig, StoreError};

pub struct BusEvent {
    pub bus: String,
    pub detail_type: String,
    /// A JSON object of at most [`Bus::MAX_DETAIL_BYTES`].
    pub detail: String,
}

#[derive(Clone)]
pub struct Bus(aws_sdk_eventbridge::Client);

impl Bus {
    /// So that the ten entries of one call stay under its 1 MB.
    pub const MAX_DETAIL_BYTES: usize = 96 << 10;
    const ENTRIES_PER_CALL: usize = 10;

    pub fn new(sdk: &SdkConfig) -> Self {
        Self(aws_sdk_eventbridge::Client::new(sdk))
    }

    /// Fails if there is no such bus. `publish` would not: EventBridge takes its events and loses them.
    pub async fn check(&self, bus: &str) -> crate::Result<()> {
        self.0.describe_event_bus().name(bus).send().await?;
        Ok(())
    }

    /// One result for each event, in order: a call that succeeds can still refuse single entries.
    pub async fn publish(&self, events: &[BusEvent]) -> Vec<Result<(), String>> {
        let mut results = Vec::new();
        for events in events.chunks(Self::ENTRIES_PER_CALL) {
            let answer = self
                .0
                .put_events()
                .set_entries(Some(events.iter().map(entry).collect()))
                .send()
                .await;
            let answer = answer.map_err(|error| StoreError::from(error).to_string());
            results.extend(
                (0..events.len()).map(|index| outcome(answer.as_ref()?.entries().get(index))),
            );
        }
        results
    }
}

fn entry(event: &BusEvent) -> PutEventsRequestEntry {
    let entry = PutEventsRequestEntry::builder()
        .source("hookbook")
        .event_bus_name(&event.bus);
    entry
        .detail_type(&event.detail_type)
        .detail(&event.detail)
        .build()
}

fn outcome(entry: Option<&PutEventsResultEntry>) -> Result<(), String> {
    let entry = entry.ok_or("EventBridge did not answer for this entry")?;
    entry.error_code().map_or(Ok(()), |code| {
        Err(format!(
            "{code}: {}",
            entry.error_message().unwrap_or_default()
        ))
    })
}
