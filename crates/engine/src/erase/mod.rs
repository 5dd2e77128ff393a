//! Removes customers' personal data.
//!
//! Ids and amounts stay, so duplicates are still known and the books still add up. Every step can
//! be repeated, so an erasure that was cut off is finished by running it again.
//!
//! The order of the steps is what wins every race. Once the marks are stored, whoever begins to
//! write scrubs what they write. A new turn then shuts out whoever began before. So nothing adds
//! personal data while the receipts, the records and last the notices are cleared of it.

mod access;
mod grants;
mod late;
mod notices;
mod receipts;

use std::collections::BTreeSet;

use hookbook_books::{
    CustomerId, DestinationName, EndpointName, GrantId, LookupKey, RecordKind, Reference,
};
use hookbook_store::{ReceiptKey, RecordKey, StoreError, Turn};
use serde::Serialize;

pub use late::remove_body_if_erased;
pub(crate) use late::spread;

use crate::apply::{ApplyError, Edit, Writer};
use crate::endpoints::{self, Endpoints};
use crate::{Engine, LeftUndone, Progress, Result, Workers};

/// Whose data is to go.
#[derive(Clone, Copy)]
pub struct Subjects<'a> {
    /// These customers, and the grants of their users.
    pub customers: &'a [CustomerId],
    /// These grants, whose user may be no customer.
    pub grants: &'a [GrantId],
}

impl<'a> Subjects<'a> {
    /// Names these customers, and no further grant.
    pub fn customers(customers: &'a [CustomerId]) -> Self {
        Self {
            customers,
            grants: &[],
        }
    }
}

/// How much an erasure has removed.
#[derive(Debug, Default, Serialize)]
pub struct Erased {
    /// The receipts that lost their bodies.
    pub receipts: usize,
    /// The notices that were withdrawn or replaced.
    pub notices: usize,
    /// The delivered notices that were taken out of the history.
    #[serde(rename = "deliveredNotices")]
    pub delivered_notices: usize,
    /// The subscriptions, customers and grants that lost their metadata and references.
    pub records: usize,
    /// The destinations that did not take in time the notice that an erased user's access has ended.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub untold: BTreeSet<DestinationName>,
    /// What may still hold the customers' data.
    #[serde(skip_serializing_if = "LeftUndone::is_empty")]
    pub left: LeftUndone,
}

/// Erases the subjects at every endpoint, or at the one that `only` names. An error means that
/// nothing has been written.
pub async fn erase(
    engine: &Engine,
    only: Option<&EndpointName>,
    subjects: Subjects<'_>,
    workers: Workers,
    progress: &dyn Progress,
) -> Result<Erased> {
    let mut endpoints = endpoints::select(engine, only).await?;
    if only.is_none() {
        endpoints::add_those_that_wait(engine, &mut endpoints).await?;
    }
    let mut erasure = Erasure {
        engine,
        endpoints,
        subjects,
        workers,
        progress,
        users: BTreeSet::new(),
        marked: BTreeSet::new(),
        receipts: BTreeSet::new(),
        records: BTreeSet::new(),
        withdrawn_notices: 0,
        forgotten_notices: 0,
        untold: BTreeSet::new(),
        left: LeftUndone::default(),
    };

    erasure.name_subjects();
    // Once the marks are stored, any writer may scrub these.
    let references = erasure.references().await?;
    erasure.follow_all_links().await?;
    if let Err(stop) = erasure.remove_all(references).await {
        let Stop { remaining, cause } = stop;
        let what = format!("it stopped with {remaining} left, so run it again: {cause}");
        erasure.left.add(what);
    }
    let kinds = erasure.records.iter().map(|key| key.object.kind);
    let is_counted = |kind: &_| {
        matches!(
            kind,
            RecordKind::Subscription | RecordKind::Customer | RecordKind::Grant
        )
    };
    Ok(Erased {
        receipts: erasure.receipts.len(),
        notices: erasure.withdrawn_notices,
        delivered_notices: erasure.forgotten_notices,
        records: kinds.filter(is_counted).count(),
        untold: erasure.untold,
        left: erasure.left,
    })
}

struct Erasure<'a> {
    engine: &'a Engine,
    endpoints: Endpoints,
    subjects: Subjects<'a>,
    workers: Workers,
    progress: &'a dyn Progress,
    /// The references that only these customers have.
    users: BTreeSet<Reference>,
    /// The subjects, and the objects that their events name.
    marked: BTreeSet<RecordKey>,
    /// The receipts whose bodies have been removed.
    receipts: BTreeSet<ReceiptKey>,
    /// The records that may hold personal data from those receipts.
    records: BTreeSet<RecordKey>,
    withdrawn_notices: usize,
    forgotten_notices: usize,
    untold: BTreeSet<DestinationName>,
    left: LeftUndone,
}

/// Why an erasure stopped halfway.
struct Stop {
    /// What it had not got through.
    remaining: &'static str,
    cause: crate::Error,
}

impl Erasure<'_> {
    async fn remove_all(&mut self, references: BTreeSet<Reference>) -> Result<(), Stop> {
        let with = |remaining| move |cause| Stop { remaining, cause };

        self.shut_out_writers().await.map_err(with("everything"))?;
        self.find_users(references)
            .await
            .map_err(with("everything"))?;
        self.remove_bodies()
            .await
            .map_err(with("some bodies, the records and the notices"))?;
        let scrubbing_began = self.engine.now();
        self.scrub_records()
            .await
            .map_err(with("some records and the notices"))?;
        self.withdraw_notices(scrubbing_began)
            .await
            .map_err(with("some notices"))
    }

    fn name_subjects(&mut self) {
        for endpoint in self.endpoints.keys() {
            for customer in self.subjects.customers {
                self.marked
                    .insert(RecordKey::new(endpoint, customer.into()));
            }
            for grant in self.subjects.grants {
                self.marked.insert(RecordKey::new(endpoint, grant.into()));
            }
        }
    }

    /// Stores the marks, and makes sure that nobody writes who has not seen them.
    async fn shut_out_writers(&self) -> Result<()> {
        let table = &self.engine.table;
        for key in &self.marked {
            table.mark_erased(key, self.engine.now()).await?;
        }
        let mut has_ended_pause = false;
        for endpoint in self.endpoints.keys() {
            has_ended_pause |= self.overtake(endpoint).await?;
        }
        if has_ended_pause {
            self.workers.wake(self.engine).await?;
        }
        self.workers.drain().await;
        Ok(())
    }

    /// Takes a turn, whoever has the present one. Returns true if that ended a pause.
    async fn overtake(&self, endpoint: &EndpointName) -> Result<bool> {
        let table = &self.engine.table;
        loop {
            let control = table.control().await?;
            let turn = if control.is_half_mended(endpoint) {
                Turn::mending()
            } else {
                Turn::finished()
            };
            let fence = control.fence(endpoint);
            if table.take_turn(&fence, &turn, None).await?.is_some() {
                return Ok(control.pause_lapses(endpoint).is_some());
            }
        }
    }

    /// Scrubs the records and their descendants, which may have inherited a reference. Parents go
    /// first, so that no child can inherit one again.
    async fn scrub_records(&mut self) -> Result<()> {
        let settings = self.engine.settings().await?;
        let writer = Writer::for_erasure(self.engine, &settings);

        let by_generation = |key: RecordKey| (key.object.kind.generation(), key);
        let mut to_scrub: BTreeSet<_> = self.records.iter().cloned().map(by_generation).collect();
        while let Some((_, key)) = to_scrub.pop_first() {
            match writer.edit(&key, Edit::Scrub).await {
                Err(ApplyError::Store(damage @ StoreError::Damaged { .. })) => {
                    self.left.add(damage);
                }
                result => result?,
            }
            to_scrub.extend(self.children_of(&key).await?.into_iter().map(by_generation));
            self.records.insert(key);
        }
        Ok(())
    }

    async fn children_of(&self, parent: &RecordKey) -> Result<Vec<RecordKey>> {
        let mut children = Vec::new();
        for by in LookupKey::of_children(&parent.object) {
            children.extend(self.engine.table.look_up_everywhere(&by).await?);
        }
        children.retain(|child| child.endpoint == parent.endpoint);
        Ok(children)
    }
}
