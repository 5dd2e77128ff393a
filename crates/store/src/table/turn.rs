//! Turns: how the table itself shuts out a writer who has been overtaken.
//!
//! Each endpoint has one item that holds a random number. A [`Fence`] is the condition that the
//! number is still the one that a writer read, so whoever draws a new one shuts out every write that
//! was planned before. No clock has a say in that.

use aws_sdk_dynamodb::types::TransactWriteItem;
use hookbook_books::EndpointName;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::control::PARTITION;
use super::item::{Item, number};
use super::key::ONLY;
use super::write::Condition;
use super::{Control, ItemKey, PinnedRules, Receipt, Table};
use crate::Result;

/// Where the mending of an endpoint's books stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    /// A random number that is drawn anew for each write.
    holder: u64,
    /// When anyone may end the pause, in case its holder has died.
    until: Timestamp,
    #[serde(default)]
    phase: Phase,
    /// When it was taken, if a rebuild took it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Phase {
    Mending,
    /// An item without a phase is a pause.
    #[default]
    Paused,
    Finished,
}

/// The condition that nobody has taken a turn at an endpoint since this was read.
#[derive(Clone, Debug, PartialEq)]
pub struct Fence {
    /// Whose books it guards.
    pub endpoint: EndpointName,
    holder: Option<u64>,
}

/// A change to what the books are worked out from. It is written together with a new turn, so that
/// nobody goes on from what was true before.
pub enum Premise<'a> {
    /// The receipt as it is to be. Nobody else may have written it since it was read.
    Receipt(&'a mut Receipt),
    /// The endpoint's new rules.
    Rules(&'a PinnedRules),
}

impl Turn {
    /// Starts a turn in which the books are being mended while workers run.
    pub fn mending() -> Self {
        Self::new(Phase::Mending, Timestamp::UNIX_EPOCH)
    }

    /// Starts a turn in which workers keep off the books.
    pub fn paused(until: Timestamp) -> Self {
        Self::new(Phase::Paused, until)
    }

    /// Starts a turn in which nothing is left to mend.
    pub fn finished() -> Self {
        Self::new(Phase::Finished, Timestamp::UNIX_EPOCH)
    }

    fn new(phase: Phase, until: Timestamp) -> Self {
        Self {
            holder: fastrand::u64(..),
            until,
            phase,
            taken: None,
        }
    }

    fn to_item(&self, endpoint: &EndpointName) -> Item {
        // A condition cannot look into `doc`, so `holder` and `rev` repeat who and until when.
        Item::new(&turn_key(endpoint))
            .with_doc(self)
            .with("holder", number(self.holder))
            .with("rev", number(self.until.as_second()))
    }
}

impl Control {
    /// Returns the fence for writes that are planned from now on.
    pub fn fence(&self, endpoint: &EndpointName) -> Fence {
        Fence {
            endpoint: endpoint.clone(),
            holder: self.turns.get(endpoint).map(|turn| turn.holder),
        }
    }

    /// Returns when the endpoint's pause lapses, if it has one that nobody has ended.
    pub fn pause_lapses(&self, endpoint: &EndpointName) -> Option<Timestamp> {
        let turn = self.turns.get(endpoint)?;
        (turn.phase == Phase::Paused).then_some(turn.until)
    }

    /// Tells whether the endpoint has a pause that has not lapsed.
    pub fn is_paused(&self, endpoint: &EndpointName, now: Timestamp) -> bool {
        self.pause_lapses(endpoint).is_some_and(|until| now < until)
    }

    /// Tells whether a rebuild has begun to mend the endpoint's books, and none has finished.
    pub fn is_half_mended(&self, endpoint: &EndpointName) -> bool {
        self.turns
            .get(endpoint)
            .is_some_and(|turn| turn.phase != Phase::Finished)
    }
}

impl Fence {
    fn condition(&self) -> Condition {
        match self.holder {
            Some(holder) => Condition::new("holder = :read").with(":read", number(holder)),
            None => Condition::is_absent(),
        }
    }
}

impl Table {
    /// Begins the next turn, and returns its fence. Returns `None`, and writes nothing, if someone
    /// else has taken a turn since `fence`, or has written the premise's receipt.
    pub async fn take_turn(
        &self,
        fence: &Fence,
        turn: &Turn,
        premise: Option<Premise<'_>>,
    ) -> Result<Option<Fence>> {
        let endpoint = &fence.endpoint;
        let mut writes = vec![self.transact_put_if(turn.to_item(endpoint), fence.condition())?];
        match premise {
            Some(Premise::Rules(rules)) => writes.push(self.transact_put(rules.to_item(endpoint))?),
            Some(Premise::Receipt(receipt)) => {
                let (item, is_unchanged) = receipt.next_item()?;
                writes.push(self.transact_put_if(item, is_unchanged)?);
            }
            None => {}
        }
        let is_taken = self.transact_patiently(writes).await?;
        Ok(is_taken.then(|| Fence {
            endpoint: endpoint.clone(),
            holder: Some(turn.holder),
        }))
    }

    /// Describes a fence, for a transaction.
    pub(super) fn transact_fence(&self, fence: &Fence) -> Result<TransactWriteItem> {
        self.transact_check(&turn_key(&fence.endpoint), fence.condition())
    }
}

fn turn_key(endpoint: &EndpointName) -> ItemKey {
    ItemKey::new(&[PARTITION], &["pause", endpoint.as_str(), ONLY])
}
