//! Reads receipts into statements, on other threads than the one that writes the file.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::{Stream, StreamExt, stream};
use hookbook_books::{EndpointName, ObjectKey};
use hookbook_engine::{ReadError, reading_of};
use hookbook_store::{Listing, PinnedRules, Receipt, ReceiptKey, ReceiptState, StoreError, Table};
use tokio::sync::mpsc;

use crate::Result;
use crate::columns::json;

const RECEIPTS_A_TASK: usize = 100;
const TASKS_AHEAD: usize = 8;

pub(super) type Pins = BTreeMap<EndpointName, PinnedRules>;

/// What a receipt means for the file.
pub(super) enum Outcome {
    /// It is processed, and says this of each object, as JSON.
    Counts(Receipt, Vec<(ObjectKey, String)>),
    /// It has no effect, since it is in this state.
    Idle(Receipt, ReceiptState),
    /// What it said is lost, for this reason.
    Damaged(ReceiptKey, String),
}

/// Returns the outcomes in batches. Waiting for the table, reading and writing the file all overlap.
pub(super) fn outcomes(
    receipts: Listing<'static, Receipt>,
    table: &Table,
    pins: &Pins,
) -> impl Stream<Item = Result<Vec<Outcome>>> + use<> {
    let reader = Arc::new(Reader {
        table: table.clone(),
        pins: pins.clone(),
    });
    let (sender, tasks) = mpsc::channel(TASKS_AHEAD);
    let feeder = tokio::spawn(async move {
        let mut batches = receipts.chunks(RECEIPTS_A_TASK);
        while let Some(batch) = batches.next().await {
            let task = tokio::spawn(reader.clone().read_all(batch));
            if sender.send(task).await.is_err() {
                break;
            }
        }
    });
    stream::unfold((tasks, feeder), async |(mut tasks, feeder)| {
        let Some(task) = tasks.recv().await else {
            // The channel would close just the same if the listing had been cut off by a panic.
            feeder.await.expect("a listing does not panic");
            return None;
        };
        let batch = task.await.expect("reading does not panic");
        Some((batch, (tasks, feeder)))
    })
}

struct Reader {
    table: Table,
    pins: Pins,
}

impl Reader {
    async fn read_all(
        self: Arc<Self>,
        batch: Vec<Result<Receipt, StoreError>>,
    ) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for listed in batch {
            match listed {
                Ok(receipt) if receipt.is_probe() => {}
                Ok(receipt) => outcomes.push(self.read(receipt).await?),
                Err(StoreError::Damaged { key, why }) => {
                    let nameless =
                        |_| ReceiptKey::new(EndpointName::default(), key.to_string().into());
                    let key = ReceiptKey::try_from(&key).unwrap_or_else(nameless);
                    outcomes.push(Outcome::Damaged(key, why));
                }
                Err(trouble) => return Err(trouble.into()),
            }
        }
        Ok(outcomes)
    }

    async fn read(&self, receipt: Receipt) -> Result<Outcome> {
        let rules = match (receipt.state, self.pins.get(&receipt.key.endpoint)) {
            (ReceiptState::Processed, Some(pin)) => &pin.rules,
            // Its books have begun since this update did, so it waits for the next.
            (ReceiptState::Processed, None) => {
                return Ok(Outcome::Idle(receipt, ReceiptState::Received));
            }
            (state, _) => return Ok(Outcome::Idle(receipt, state)),
        };
        match reading_of(&self.table, &receipt, rules).await {
            Ok(reading) => {
                let statements = reading.into_statements(rules).into_iter();
                let statements = statements.map(|(key, statement)| (key, json(&statement)));
                Ok(Outcome::Counts(receipt, statements.collect()))
            }
            Err(ReadError::Damaged(why) | ReadError::Unreadable(why)) => {
                Ok(Outcome::Damaged(receipt.key, why))
            }
            Err(not_its_fault) => Err(not_its_fault.into()),
        }
    }
}
