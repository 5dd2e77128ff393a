//! Withdraws the notices that hold personal data.

use futures::StreamExt;
use hookbook_books::{ObjectKey, RecordKind, Reference};
use hookbook_config::NoticeType;
use hookbook_store::{Notice, NoticeKey, Payload, RecordKey};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Erasure;
use crate::Result;
use crate::notify::{Change, send_notice_of};

impl Erasure<'_> {
    /// Counts only the notices made before `until`, since the erasure itself makes some.
    pub(super) async fn withdraw_notices(&mut self, until: Timestamp) -> Result<()> {
        let table = &self.engine.table;
        let mut of_access = Vec::new();
        let mut notices = table.scan_notices();
        while let Some(notice) = notices.next().await {
            let Some(notice) = self.left.unless_damaged(notice)? else {
                continue;
            };
            if !self.is_told_of_in(&notice).await? {
                continue;
            }
            let counted = usize::from(notice.created < until);
            if notice.delivered.is_some() {
                table.delete_notice(&notice.key).await?;
                self.forgotten_notices += counted;
                continue;
            }
            let shown = personal_record_in(&notice).filter(|record| self.records.contains(record));
            match (&notice.payload, shown) {
                (Payload::Access { .. }, _) => of_access.push(notice),
                (Payload::Receipt(_), _) => table.delete_notice(&notice.key).await?,
                (_, Some(record)) => self.replace_notice(&notice.key, &record).await?,
                // It names none of them, but the app's answers to it may.
                (_, None) => {
                    self.scrub_notice(&notice.key, |_| {}).await?;
                    continue;
                }
            }
            self.withdrawn_notices += counted;
        }
        self.withdraw_access_notices(&of_access).await
    }

    /// Tells whether a notice, or what the app has answered to it, may tell of the subjects.
    async fn is_told_of_in(&self, notice: &Notice) -> Result<bool> {
        let user = match &notice.payload {
            Payload::Access { reference, .. } => Some(reference.as_str()),
            _ => notice.data().and_then(|data| data["reference"].as_str()),
        };
        let is_of_user = user.is_some_and(|user| self.users.contains(&Reference::from(user)));
        let is_of_event = notice
            .event()
            .is_some_and(|event| self.receipts.contains(event));
        let record = notice.payload.record().cloned();
        Ok(match record.or_else(|| personal_record_in(notice)) {
            _ if is_of_user || is_of_event => true,
            Some(record) if self.records.contains(&record) => true,
            // A run that was cut off may have scrubbed a grant, which nothing then leads to.
            Some(record) if record.object.kind == RecordKind::Grant => {
                self.engine.table.is_erased(&record).await?
            }
            _ => false,
        })
    }

    /// Puts a notice of the record's scrubbed state in the place of this one.
    async fn replace_notice(&self, key: &NoticeKey, record: &RecordKey) -> Result<()> {
        let table = &self.engine.table;
        let scrubbed = table.record(record).await?;
        // Its record has been voided, so it has no present state, and the app must still hear that.
        if scrubbed.record.view().is_none() {
            return self.scrub_notice(key, blank_personal_fields).await;
        }

        let settings = self.engine.settings().await?;
        if let Some(destination) = settings.config.destinations.get(&key.destination) {
            let replacement = send_notice_of(self.engine, scrubbed, |stored| {
                let now = self.engine.now();
                let draft = Change::none(stored, stored.version).state(None, now)?;
                draft.notice_for(destination, now)
            });
            // A replacement of the same version has the same key, and has overwritten the notice.
            if replacement.await?.as_ref() == Some(key) {
                return Ok(());
            }
        }
        Ok(table.delete_notice(key).await?)
    }

    /// Takes the app's answers out of a notice where it is, and edits its `data`. One that has been
    /// delivered meanwhile is deleted.
    async fn scrub_notice(&self, key: &NoticeKey, edit: fn(&mut Value)) -> Result<()> {
        let table = &self.engine.table;
        while let Some(stored) = table.notice(key).await? {
            if stored.notice.delivered.is_some() {
                return Ok(table.delete_notice(key).await?);
            }
            let mut notice = stored.notice.clone();
            notice.reason = None;
            for tried in &mut notice.tries {
                tried.answer.clear();
            }
            if let Payload::Data(data) = &mut notice.payload {
                edit(data);
            }
            if table.update_notice(&stored, &notice).await? {
                break;
            }
        }
        Ok(())
    }
}

fn blank_personal_fields(data: &mut Value) {
    for (name, blank) in [
        ("reference", Value::Null),
        ("metadata", json!({})),
        ("previous", Value::Null),
    ] {
        if let Some(field) = data.get_mut(name) {
            *field = blank;
        }
    }
}

/// Names the record that a notice shows, unless the notice holds only ids and amounts.
fn personal_record_in(notice: &Notice) -> Option<RecordKey> {
    let Payload::Data(data) = &notice.payload else {
        return None;
    };
    let kind = if notice.kind == NoticeType::SubscriptionChanged.to_string() {
        RecordKind::Subscription
    } else if data["reference"].is_string() {
        data["kind"].as_str()?.parse().ok()?
    } else {
        return None;
    };
    let endpoint = data["endpoint"].as_str()?.into();
    let object = ObjectKey::new(kind, data["id"].as_str()?);
    Some(RecordKey { endpoint, object })
}
