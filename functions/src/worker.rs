//! Drains the receipts queue. A batch is taken one message at a time, so that its events never race each other and
//! a receipt that kills the process is known.

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use jiff::{SignedDuration, Timestamp};

use crate::batch::{failing, key_in, receive_count};
use crate::pipeline::{ApplyError, Bookkeeper, Try};
use crate::{Context, LogEvent};

pub const FOLDERS: &[&str] = &["config", "provider"];

/// No message is begun with less time left than this.
pub const TIME_FOR_ONE_MESSAGE: SignedDuration = SignedDuration::from_secs(20);

/// A message that meets trouble is handed back to SQS once; after that the sweeper has it. So only a worker that died
/// makes a message come a third time, and an outage of the store can never use up a receipt's attempts.
const LAST_INNOCENT_RECEIVE: u32 = 2;

pub async fn work(context: &Context, event: SqsEvent, deadline: Timestamp) -> SqsBatchResponse {
    let may_come_again = |message: &&SqsMessage| receive_count(message) < LAST_INNOCENT_RECEIVE;
    let keeper = match Bookkeeper::open(context).await {
        Ok(keeper) => keeper,
        Err(error) => {
            context.log(LogEvent::trouble("starting a batch", error));
            return failing(event.records.iter().filter(may_come_again));
        }
    };

    let (mut poison, mut unfinished) = (Vec::new(), Vec::new());
    for message in &event.records {
        let Some(key) = key_in(context, message) else {
            poison.push(message);
            continue;
        };
        if deadline.duration_since(context.now()) < TIME_FOR_ONE_MESSAGE {
            unfinished.push(message);
            continue;
        }
        let manner = if receive_count(message) > LAST_INNOCENT_RECEIVE {
            Try::AfterADeath
        } else {
            Try::Normal
        };
        match keeper.apply(&key, manner).await {
            // The rebuild that holds the pause nudges whatever waits when it ends.
            Ok(_) | Err(ApplyError::Paused) => {}
            Err(error) => {
                context.log(LogEvent::trouble(
                    "applying a receipt",
                    format!("{} {}: {error}", key.endpoint, key.id),
                ));
                unfinished.push(message);
            }
        }
    }
    failing(unfinished.into_iter().filter(may_come_again).chain(poison))
}
