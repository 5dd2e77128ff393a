//! All that a function is given.

use std::env::var;
use std::sync::Arc;
use std::time::Duration;

use hookbook_store::{ItemKey, ParameterStore, Queues, StoreError, Table, sdk_from_env};
use jiff::Timestamp;

use crate::{LogEvent, SettingsCache, Telemetry};

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

#[derive(Clone)]
pub struct Context {
    pub table: Table,
    pub queues: Queues,
    pub settings: Arc<SettingsCache>,
    pub clock: Clock,
    pub telemetry: Telemetry,
}

impl Context {
    /// In Lambda. `folders` are the parameters that the function's role may read.
    pub fn from_env(folders: &'static [&'static str]) -> Result<Self, lambda_runtime::Error> {
        let table = var("HOOKBOOK_TABLE").map_err(|_| "HOOKBOOK_TABLE is not set")?;
        let store = var("HOOKBOOK_PARAMETERS")
            .ok()
            .map(|prefix| Arc::new(ParameterStore::new(&sdk_from_env("SSM"), &prefix)) as _);
        let stack = var("HOOKBOOK_STACK").unwrap_or_else(|_| "hookbook".into());
        Ok(Self {
            table: Table::new(&sdk_from_env("DYNAMODB"), &table),
            queues: Queues::new(
                &sdk_from_env("SQS"),
                hookbook_store::QueueUrls {
                    receipts: var("HOOKBOOK_QUEUE_URL").ok(),
                    notices: var("HOOKBOOK_NOTICE_QUEUE_URL").ok(),
                },
            ),
            settings: Arc::new(SettingsCache::new(store, folders, SettingsCache::MAX_AGE)),
            clock: Arc::new(Timestamp::now),
            telemetry: Arc::new(move |report| {
                println!("{}", report.log_line(&stack, Timestamp::now()))
            }),
        })
    }

    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    pub fn log(&self, report: LogEvent) {
        (self.telemetry)(&report);
    }

    /// Tells a queue of a waiting item. A failure is only counted: the sweeper will find the item.
    pub async fn enqueue(&self, key: &ItemKey, delay: Duration, patience: Duration) {
        let sent = tokio::time::timeout(patience, self.queues.enqueue(key, delay)).await;
        if let Err(error) =
            sent.unwrap_or_else(|_| Err(StoreError::Call("SQS did not answer in time".into())))
        {
            self.log(LogEvent::NotEnqueued {
                key: key.to_string(),
                error: error.to_string(),
            });
        }
    }
}
