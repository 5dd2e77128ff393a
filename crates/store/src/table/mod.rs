//! The one DynamoDB table. Each kind of item has a file, and docs/table.md lays them all out.

mod batch;
mod body;
mod commit;
mod control;
mod erasure;
mod index;
mod item;
mod jobs;
mod key;
mod lookup;
mod notice;
mod read;
mod receipt;
mod record;
mod rehearsal;
mod schema;
mod totals;
mod turn;
mod vitals;
mod weight;
mod write;

use std::sync::Arc;

pub use body::{Body, Removal};
pub use commit::{Commit, CommitOutcome};
pub use control::{Control, PinnedRules};
pub use index::{ALL_TIME, IndexEntry, List, Order, RECORDING_MARGIN};
pub use item::FORMAT_VERSION;
pub use jobs::Job;
pub use key::{ItemKey, NoticeKey, ReceiptKey, RecordKey};
pub use lookup::{Children, StoredLookup};
pub use notice::{Delivered, Notice, Payload, StoredNotice, Try};
pub use read::Listing;
pub use receipt::{Origin, Receipt, ReceiptState, Recorded, Retry};
pub use record::StoredRecord;
pub use totals::{ALL_DAYS, Shard, Shards};
pub use turn::{Fence, Premise, Turn};
pub use vitals::{RefusalCause, Refusals, Vitals};
pub use weight::Weight;
pub use write::wait_after_losing;

use crate::SdkConfig;

/// A client for the table. Whatever it reads by key is strongly consistent.
#[derive(Clone)]
pub struct Table {
    client: aws_sdk_dynamodb::Client,
    name: String,
    /// Where this process adds to the totals.
    shards: Arc<Shards>,
}

impl Table {
    /// Makes a client for the table of this name. No request is sent until it is used.
    pub fn new(sdk: &SdkConfig, name: &str) -> Self {
        Self {
            client: aws_sdk_dynamodb::Client::new(sdk),
            name: name.into(),
            shards: Arc::default(),
        }
    }
}
