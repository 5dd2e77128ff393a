//! Lists events, the latest arrival first.

use hookbook_books::EndpointName;
use hookbook_store::{ReceiptKey, ReceiptState};
use jiff::Timestamp;

use crate::columns::{Queries, json, text};
use crate::{Page, PersonKey, Result, Snapshot, Window};

/// Which events to list. By default that is all of them.
#[derive(Default, PartialEq)]
pub struct EventFilter {
    /// The earliest time of arrival.
    pub since: Option<Timestamp>,
    /// The latest time of arrival.
    pub until: Option<Timestamp>,
    /// The state that they are in.
    pub state: Option<ReceiptState>,
    /// The endpoint that they arrived at.
    pub endpoint: Option<EndpointName>,
    /// Their type, or the start of it followed by `*`.
    pub kind: Option<String>,
    /// Whom they are about. Only a processed event is about anyone.
    pub about: Option<Someone>,
}

/// A way to say who is meant.
#[derive(PartialEq)]
pub enum Someone {
    /// This very person.
    Exactly(PersonKey),
    /// Whomever this [finds](Snapshot::find_persons).
    FoundBy(String),
}

/// An event in a list. Times are Unix seconds.
pub struct ListedEvent {
    /// Names its receipt.
    pub key: ReceiptKey,
    /// Its type, if it says.
    pub kind: Option<String>,
    /// What has become of it.
    pub state: ReceiptState,
    /// When it was created, if it says.
    pub created: Option<i64>,
    /// When it arrived.
    pub received: i64,
}

impl Snapshot {
    /// Lists the events that match. Damaged ones are not among them, and each answer names those.
    pub fn events(&self, filter: &EventFilter, window: Window) -> Result<Page<ListedEvent>> {
        let persons = match &filter.about {
            Some(Someone::Exactly(person)) => Some(vec![person.clone()]),
            Some(Someone::FoundBy(query)) => Some(self.find_person_keys(query)?),
            None => None,
        };
        let objects = persons
            .map(|persons| self.objects_of(&persons))
            .transpose()?;
        let sql = format!(
            "SELECT endpoint, id, variant, type, state, created, arrived / 1000000 AS received
             FROM receipts
             WHERE arrived BETWEEN ?1 AND ?2
               AND (?3 IS NULL OR state = ?3)
               AND (?4 IS NULL OR endpoint = ?4)
               AND (?5 IS NULL OR is_of_type(type, ?5))
               AND (?6 IS NULL OR number IN
                   (SELECT receipt FROM statements WHERE object IN (SELECT value FROM json_each(?6))))
             ORDER BY arrived DESC, number DESC {}",
            window.clause()
        );
        let parameters = (
            filter.since.unwrap_or(Timestamp::MIN).as_microsecond(),
            filter.until.unwrap_or(Timestamp::MAX).as_microsecond(),
            text(filter.state),
            text(filter.endpoint.as_ref()),
            &filter.kind,
            objects.as_ref().map(json),
        );
        let events = self.file.select(&sql, parameters, |row| {
            Ok(ListedEvent {
                key: row.receipt_key()?,
                kind: row.get("type")?,
                state: row.word("state")?,
                created: row.get("created")?,
                received: row.get("received")?,
            })
        })?;
        Ok(window.page(events))
    }

    /// Names the other events in the books that tell of the payments, refunds and disputes that this one does.
    pub fn other_events_of_its_money(&self, event: &ReceiptKey) -> Result<Vec<ReceiptKey>> {
        let sql = "
            SELECT DISTINCT other.endpoint, other.id, other.variant
            FROM receipts AS this
            JOIN statements AS own ON own.receipt = this.number
            JOIN statements AS others ON others.object = own.object AND others.receipt != this.number
            JOIN receipts AS other ON other.number = others.receipt
            WHERE (this.endpoint, this.id, this.variant) = (?, ?, ?)
              AND EXISTS (SELECT 1 FROM entries WHERE object = own.object)
            ORDER BY other.id";
        Ok(self
            .file
            .select(sql, crate::file::columns_of(event), |row| row.receipt_key())?)
    }

    /// Lists the types of the latest events, for a reader to choose from.
    pub fn recent_event_types(&self) -> Result<Vec<String>> {
        let sql =
            "SELECT DISTINCT type FROM (SELECT type FROM receipts ORDER BY arrived DESC LIMIT 2000)
                   WHERE type IS NOT NULL ORDER BY type";
        Ok(self.file.select(sql, [], |row| row.get("type"))?)
    }
}
