//! Keys. Each part of one is percent-encoded, so no id can run into another or out of its
//! endpoint, and every key is plain ASCII.

use std::fmt;

use hookbook_books::{DestinationName, EndpointName, EventId, NoticeId, ObjectKey};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::item::{Attributes, text};
use crate::{Result, StoreError};

const ESCAPED: &AsciiSet = &CONTROLS.add(b'#').add(b'%');

/// The sort key of an item that is alone in its partition.
pub(super) const ONLY: &str = "-";

/// Encodes the parts of a key, and joins them with `#`.
pub(super) fn join(parts: &[&str]) -> String {
    let encoded: Vec<_> = parts
        .iter()
        .map(|part| utf8_percent_encode(part, ESCAPED).to_string())
        .collect();
    encoded.join("#")
}

/// Undoes [`join`]. Returns `None` if the key has another number of parts.
pub(super) fn split<const N: usize>(key: &str) -> Option<[String; N]> {
    let parts: Vec<_> = key
        .split('#')
        .map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned())
        .collect();
    parts.try_into().ok()
}

/// The key of any item, as the table and the queues have it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ItemKey {
    pub(super) pk: String,
    pub(super) sk: String,
}

impl ItemKey {
    pub(super) fn new(pk: &[&str], sk: &[&str]) -> Self {
        Self {
            pk: join(pk),
            sk: join(sk),
        }
    }

    pub(super) fn to_attributes(&self) -> Attributes {
        Attributes::from([("pk".into(), text(&self.pk)), ("sk".into(), text(&self.sk))])
    }

    /// Returns the two parts of the partition key that follow `letter`, which names a kind of item.
    pub(super) fn pk_parts_after(&self, letter: &str) -> Result<[String; 2]> {
        match split(&self.pk) {
            Some([kind, first, second]) if kind == letter => Ok([first, second]),
            _ => Err(self.unexpected()),
        }
    }

    pub(super) fn sk_parts<const N: usize>(&self) -> Result<[String; N]> {
        split(&self.sk).ok_or_else(|| self.unexpected())
    }

    pub(super) fn unexpected(&self) -> StoreError {
        StoreError::damaged(self.clone(), "its key is not of the kind expected")
    }
}

impl fmt::Display for ItemKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} / {}", self.pk, self.sk)
    }
}

/// Names a receipt.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReceiptKey {
    /// The endpoint that the event arrived at.
    pub endpoint: EndpointName,
    /// The event's id.
    pub id: EventId,
    /// If the id came again with other bytes, this is the hash of those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
}

impl ReceiptKey {
    /// Names the first receipt with this id.
    pub fn new(endpoint: EndpointName, id: EventId) -> Self {
        Self {
            endpoint,
            id,
            variant: None,
        }
    }

    pub(super) fn sort_key(&self) -> &str {
        self.variant.as_deref().unwrap_or(ONLY)
    }
}

/// Writes the key as the commands take it.
impl fmt::Display for ReceiptKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.endpoint, self.id)?;
        match &self.variant {
            Some(hash) => write!(f, " --variant {hash}"),
            None => Ok(()),
        }
    }
}

impl From<&ReceiptKey> for ItemKey {
    fn from(key: &ReceiptKey) -> Self {
        Self::new(
            &["R", key.endpoint.as_str(), key.id.as_str()],
            &[key.sort_key()],
        )
    }
}

impl TryFrom<&ItemKey> for ReceiptKey {
    type Error = StoreError;

    fn try_from(key: &ItemKey) -> Result<Self> {
        let [endpoint, id] = key.pk_parts_after("R")?;
        Ok(Self {
            endpoint: endpoint.into(),
            id: id.into(),
            variant: (key.sk != ONLY).then(|| key.sk.clone()),
        })
    }
}

/// Names a notice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NoticeKey {
    /// Where the notice goes.
    pub destination: DestinationName,
    /// The id that is sent as `webhook-id`.
    pub id: NoticeId,
}

impl From<&NoticeKey> for ItemKey {
    fn from(key: &NoticeKey) -> Self {
        Self::new(&["N", key.destination.as_str(), key.id.as_str()], &[ONLY])
    }
}

impl TryFrom<&ItemKey> for NoticeKey {
    type Error = StoreError;

    fn try_from(key: &ItemKey) -> Result<Self> {
        let [destination, id] = key.pk_parts_after("N")?;
        Ok(Self {
            destination: destination.into(),
            id: id.into(),
        })
    }
}

/// Names a record in one endpoint's books.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecordKey {
    /// Whose books hold the record.
    pub endpoint: EndpointName,
    /// The object that the record is of.
    pub object: ObjectKey,
}

impl RecordKey {
    /// Names the record of this object in this endpoint's books.
    pub fn new(endpoint: &EndpointName, object: ObjectKey) -> Self {
        Self {
            endpoint: endpoint.clone(),
            object,
        }
    }

    /// Returns the partition key of an object's records. The endpoint is the sort key, so that one
    /// query finds an object in every endpoint's books.
    pub(super) fn partition(object: &ObjectKey) -> String {
        join(&["F", &object.kind.to_string(), object.id.as_str()])
    }
}

impl From<&RecordKey> for ItemKey {
    fn from(key: &RecordKey) -> Self {
        Self {
            pk: RecordKey::partition(&key.object),
            sk: join(&[key.endpoint.as_str()]),
        }
    }
}

impl TryFrom<&ItemKey> for RecordKey {
    type Error = StoreError;

    fn try_from(key: &ItemKey) -> Result<Self> {
        let [kind, id] = key.pk_parts_after("F")?;
        let kind = kind.parse().map_err(|_| key.unexpected())?;
        Ok(Self {
            endpoint: key.sk.as_str().into(),
            object: ObjectKey::new(kind, &id),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_separator_within_a_part_stays_in_that_part() {
        let parts = ["a#b", "%23", "é"];
        assert_eq!(join(&parts), "a%23b#%2523#%C3%A9");
        assert_eq!(split::<3>(&join(&parts)).unwrap(), parts);
    }

    #[test]
    fn the_key_of_a_notice_is_not_taken_for_that_of_a_receipt() {
        let notice = NoticeKey {
            destination: "app".into(),
            id: "msg_1".into(),
        };
        let key = ItemKey::from(&notice);
        assert_eq!(NoticeKey::try_from(&key).unwrap(), notice);
        assert!(ReceiptKey::try_from(&key).is_err());
    }
}
