//! Makes every write of a rebuild, each behind the fence of its turn.

use std::time::Duration;

use hookbook_books::{Change, EndpointName, Lookup, LookupKey, Record};
use hookbook_store::{
    CommitOutcome, Fence, Notice, PinnedRules, Premise, Receipt, ReceiptKey, RecordKey,
    StoredRecord, Turn,
};
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::Rebuild;
use crate::notify::{self, Audience, access_changed, commit_of};
use crate::workers::{DRAIN_TIME, LONGEST_PAUSE};
use crate::{Engine, Error, Result, Settings, Stage};

/// One command never holds an endpoint's workers up for longer than this, over all its rounds.
const MAX_PAUSED_IN_ALL: Duration = Duration::from_secs(30);
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// Waits for as long as another's pause can last. It writes nothing, so a command that is refused
/// here leaves nothing behind.
pub(super) async fn wait_for_pauses(engine: &Engine, endpoints: &[EndpointName]) -> Result<()> {
    let deadline = Instant::now() + LONGEST_PAUSE.unsigned_abs() + ASK_AGAIN_AFTER;
    loop {
        let control = engine.table.control().await?;
        let now = engine.now();
        if !endpoints.iter().any(|name| control.is_paused(name, now)) {
            return Ok(());
        }
        if Instant::now() >= deadline {
            return Err(Error::RebuildRunning);
        }
        sleep(ASK_AGAIN_AFTER).await;
    }
}

/// Writes to one endpoint's books. Each method fails with [`Error::TurnLost`] once someone else has
/// taken a turn there.
pub(super) struct Mender<'a> {
    rebuild: &'a Rebuild<'a>,
    fence: Fence,
    /// Whether the present turn is this mender's own.
    has_turn: bool,
}

impl<'a> Mender<'a> {
    /// Takes no turn until there is something to write.
    pub(super) fn new(rebuild: &'a Rebuild<'a>, fence: Fence) -> Self {
        Self {
            rebuild,
            fence,
            has_turn: false,
        }
    }

    pub(super) async fn ensure_not_overtaken(&self) -> Result<()> {
        let control = self.rebuild.engine.table.control().await?;
        if control.fence(&self.fence.endpoint) != self.fence {
            return Err(Error::TurnLost);
        }
        Ok(())
    }

    pub(super) async fn adopt_rules(&mut self, rules: &PinnedRules) -> Result<()> {
        self.take_turn(Turn::mending(), Some(Premise::Rules(rules)))
            .await
    }

    /// Passes a receipt through `edit`, and again if a worker writes it meanwhile.
    pub(super) async fn rewrite_receipt(
        &mut self,
        key: &ReceiptKey,
        edit: impl Fn(&mut Receipt),
    ) -> Result<()> {
        while let Some(mut receipt) = self.rebuild.engine.table.receipt(key).await? {
            edit(&mut receipt);
            let premise = Some(Premise::Receipt(&mut receipt));
            match self.take_turn(Turn::mending(), premise).await {
                Err(Error::TurnLost) => self.ensure_not_overtaken().await?,
                result => return result,
            }
        }
        Ok(())
    }

    /// Writes `rebuilt` over `stored`, with the notices and the derived rows that follow.
    pub(super) async fn replace_record(
        &mut self,
        stored: StoredRecord,
        rebuilt: Record,
        audience: Audience,
    ) -> Result<CommitOutcome> {
        self.ensure_turn().await?;
        let engine = self.rebuild.engine;
        let settings = engine.settings().await?;
        let commit = commit_of(&settings, stored, rebuilt, audience, engine.now());

        let outcome = engine.table.commit_in_parts(&commit, &self.fence).await?;
        match outcome {
            CommitOutcome::Committed => notify::enqueue_all(engine, &commit.notices).await,
            CommitOutcome::LostRace => self.ensure_not_overtaken().await?,
            CommitOutcome::TooLarge => {}
        }
        Ok(outcome)
    }

    /// Changes derived rows. Returns false if the record that they follow from has changed.
    pub(super) async fn correct(
        &mut self,
        changes: &[Change],
        follow_from: Option<&StoredRecord>,
    ) -> Result<bool> {
        self.ensure_turn().await?;
        let engine = self.rebuild.engine;
        let settings = engine.settings().await?;
        let notices = notices_of(&settings, &self.fence.endpoint, changes, engine.now());
        let is_done = engine
            .table
            .correct(changes, &notices, follow_from, &self.fence)
            .await?;
        if is_done {
            notify::enqueue_all(engine, &notices).await;
        } else {
            self.ensure_not_overtaken().await?;
        }
        Ok(is_done)
    }

    /// Keeps the workers off the books, and waits until none can be writing.
    pub(super) async fn pause(&mut self, paused_before: Duration) -> Result<()> {
        let allowed = MAX_PAUSED_IN_ALL.saturating_sub(paused_before);
        if allowed <= DRAIN_TIME {
            return Err(Error::PausedTooLong(self.fence.endpoint.clone()));
        }
        self.rebuild.progress.begin(Stage::Pausing);
        let until = self.rebuild.engine.now() + allowed.min(LONGEST_PAUSE.unsigned_abs());
        self.take_turn(Turn::paused(until), None).await?;
        self.rebuild.workers.drain().await;
        Ok(())
    }

    /// Ends the pause. That fails if a worker has ended it first, and so tells that what was read
    /// during the pause cannot be relied on.
    pub(super) async fn resume(&mut self) -> Result<()> {
        self.take_turn(Turn::mending(), None).await?;
        self.rebuild.progress.begin(Stage::Resuming);
        Ok(self.rebuild.workers.wake(self.rebuild.engine).await?)
    }

    /// Notes that the books are right, whoever began to mend them, and gives them any new pin.
    pub(super) async fn finish(&mut self, pin: Option<&PinnedRules>) -> Result<()> {
        self.take_turn(Turn::finished(), pin.map(Premise::Rules))
            .await
    }

    async fn ensure_turn(&mut self) -> Result<()> {
        if !self.has_turn {
            self.take_turn(Turn::mending(), None).await?;
        }
        Ok(())
    }

    async fn take_turn(&mut self, mut turn: Turn, premise: Option<Premise<'_>>) -> Result<()> {
        turn.taken = Some(self.rebuild.engine.now());
        let table = &self.rebuild.engine.table;
        let fence = table.take_turn(&self.fence, &turn, premise).await?;
        self.fence = fence.ok_or(Error::TurnLost)?;
        self.has_turn = true;
        Ok(())
    }
}

/// Returns an `access.changed` for each user who gets back a lookup, and with that a record.
fn notices_of(
    settings: &Settings,
    endpoint: &EndpointName,
    changes: &[Change],
    now: Timestamp,
) -> Vec<Notice> {
    let mut notices = Vec::new();
    for change in changes {
        if let Change::AddLookup(Lookup { by, target }) = change
            && let LookupKey::Reference(user) = by
        {
            let draft = access_changed(RecordKey::new(endpoint, target.clone()), user.clone(), now);
            let destinations = settings.config.destinations.values();
            notices
                .extend(destinations.filter_map(|destination| draft.notice_for(destination, now)));
        }
    }
    notices
}
