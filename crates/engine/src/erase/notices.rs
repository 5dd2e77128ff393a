//! Withdraws the notices that hold personal data.

use futures::StreamExt;
use hookbook_books::{ObjectKey, RecordKind, Reference};
use hookbook_config::NoticeType;
use hookbook_store::{Notice, NoticeKey, Payload, RecordKey};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Erasure;
use crate::Result;
use crate::notices::send_present_state;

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
            if notice.delivered.is_some() {
                self.forget_if_theirs(&notice, until).await?;
                continue;
            }
            if self.names_erased_user(&notice).await? {
                of_access.push(notice.clone());
            } else if notice
                .payload
                .record()
                .is_some_and(|record| self.records.contains(record))
            {
                // It names nobody, but the app's last answer to it may.
                self.scrub_notice(&notice.key).await?;
                continue;
            } else if let Payload::Receipt(key) = &notice.payload
                && self.receipts.contains(key)
            {
                table.delete_notice(&notice.key).await?;
            } else if let Some(record) = personal_record_in(&notice)
                && self.records.contains(&record)
            {
                self.replace_notice(&notice.key, &record).await?;
            } else {
                continue;
            }
            if notice.created < until {
                self.withdrawn_notices += 1;
            }
        }
        self.withdraw_access_notices(&of_access).await
    }

    /// Takes a delivered notice out of the history, if it or the app's answer may tell of the subjects.
    async fn forget_if_theirs(&mut self, notice: &Notice, until: Timestamp) -> Result<()> {
        let record = notice
            .payload
            .record()
            .cloned()
            .or_else(|| personal_record_in(notice));
        let user = match &notice.payload {
            Payload::Access { reference, .. } => Some(reference.as_str()),
            _ => notice.data().and_then(|data| data["reference"].as_str()),
        };
        let is_theirs = record.is_some_and(|record| self.records.contains(&record))
            || notice
                .event()
                .is_some_and(|event| self.receipts.contains(event))
            || user.is_some_and(|user| self.users.contains(&Reference::from(user)));
        if is_theirs {
            self.engine.table.delete_notice(&notice.key).await?;
            self.forgotten_notices += usize::from(notice.created < until);
        }
        Ok(())
    }

    /// Puts a notice of the record's scrubbed state in the place of this one.
    async fn replace_notice(&self, key: &NoticeKey, record: &RecordKey) -> Result<()> {
        let table = &self.engine.table;
        let scrubbed = table.record(record).await?;
        // Its record has been voided, so it has no present state, and the app must still hear that.
        if scrubbed.record.view().is_none() {
            return self.scrub_notice(key).await;
        }

        let settings = self.engine.settings().await?;
        if let Some(destination) = settings.config.destinations.get(&key.destination) {
            let replacement = send_present_state(self.engine, destination, scrubbed).await?;
            // A replacement of the same version has the same key, and has overwritten the notice.
            if replacement.as_ref() == Some(key) {
                return Ok(());
            }
        }
        Ok(table.delete_notice(key).await?)
    }

    /// Scrubs a notice where it is, or deletes it if it has been delivered meanwhile.
    async fn scrub_notice(&self, key: &NoticeKey) -> Result<()> {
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
            if table.update_notice(&stored, &notice).await? {
                break;
            }
        }
        Ok(())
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
