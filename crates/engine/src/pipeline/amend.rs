//! Changes one folio: read it, work out the next state, and write that if nobody else has written meanwhile.

use std::time::Duration;

use hookbook_books::{Fact, Record};
use hookbook_store::{Commit, CommitOutcome, RecordKey, StoredRecord};

use super::{ApplyError, Audience, Bookkeeper, notices_of_change};

const MAX_RACES: u64 = 12;

impl Bookkeeper<'_> {
    /// Merges a fact into its folio, and passes the result on to the folios that inherit from it.
    pub async fn learn(
        &self,
        endpoint: &hookbook_books::EndpointName,
        fact: &Fact,
        audience: Audience,
    ) -> Result<Record, ApplyError> {
        let key = fact.key();
        let folio = self
            .amend(&RecordKey::new(endpoint, key.clone()), audience, |folio| {
                folio.with_fact(fact.clone())
            })
            .await?;
        // Even if the fact was no news: the try that wrote it may have died before it got this far.
        if let Some(pointer) = hookbook_books::LookupKey::of_children(&key) {
            for heir in self.context.table.look_up(endpoint, &pointer).await? {
                self.amend(&heir, audience, |heir| heir.inheriting_from(&folio))
                    .await?;
            }
        }
        Ok(folio)
    }

    /// `edit` may be called again, on a newer folio. An edit that changes nothing costs no write.
    pub async fn amend(
        &self,
        target: &RecordKey,
        audience: Audience,
        edit: impl Fn(Record) -> Record,
    ) -> Result<Record, ApplyError> {
        let table = &self.context.table;
        for race in 1..=MAX_RACES {
            let old = table.record(target).await?.intact()?;
            let mut new = edit(old.record.clone());
            let mut parent = None;
            if let Some(key) = new
                .parent()
                .filter(|key| Some(key) != old.record.parent().as_ref())
            {
                let read = parent.insert(
                    table
                        .record(&RecordKey::new(&target.endpoint, key.clone()))
                        .await?
                        .intact()?,
                );
                new = new.inheriting_from(&read.record);
            }
            if new == old.record || self.replace(&old, &new, parent.as_ref(), audience).await? {
                return Ok(new);
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..race * race * 4))).await;
        }
        Err(ApplyError::Contended)
    }

    /// Writes `new` over `old`, with the notices of what the app can see of that. False if another writer was first.
    pub async fn replace(
        &self,
        old: &StoredRecord,
        new: &Record,
        parent: Option<&StoredRecord>,
        audience: Audience,
    ) -> Result<bool, ApplyError> {
        self.check_pause(&old.endpoint).await?;
        let (id, now) = (&old.record.key().id, self.context.now());
        let (version, notices) = if new.view() == old.record.view() {
            (old.version, Vec::new())
        } else {
            // The time keeps versions growing even after the table is restored to an earlier state.
            let version = (old.version + 1).max(now.as_millisecond());
            (
                version,
                notices_of_change(
                    self.settings.config.destinations.values(),
                    old,
                    new,
                    version,
                    audience,
                    now,
                ),
            )
        };
        match self
            .context
            .table
            .commit(Commit {
                old,
                new,
                version,
                parent,
                notices: &notices,
            })
            .await?
        {
            CommitOutcome::Committed => self.send_off(&notices).await,
            CommitOutcome::LostRace => return Ok(false),
            CommitOutcome::TooLarge => {
                let kind = old.record.key().kind;
                return Err(ApplyError::Permanent(format!(
                    "{kind} {id} would outgrow what one item and one transaction can hold"
                )));
            }
        }
        Ok(true)
    }
}
