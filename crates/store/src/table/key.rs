//! Keys. Each part is percent-encoded, so no id can run into another or out of its endpoint, and keys are plain ASCII.

use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::{Item, text, text_in};
use crate::StoreError;

const ESCAPED: &AsciiSet = &CONTROLS.add(b'#').add(b'%');
/// The sort key of an item that is alone in its partition.
pub(super) const ONLY: &str = "-";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ItemKey {
    pub(super) pk: String,
    pub(super) sk: String,
}

pub(super) fn join(parts: &[&str]) -> String {
    parts
        .iter()
        .map(|part| utf8_percent_encode(part, ESCAPED).to_string())
        .collect::<Vec<_>>()
        .join("#")
}

pub(super) fn split<const N: usize>(key: &str) -> Option<[String; N]> {
    let parts = key
        .split('#')
        .map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
    parts.collect::<Vec<_>>().try_into().ok()
}

impl ItemKey {
    pub(super) fn new(pk: &[&str], sk: &[&str]) -> Self {
        Self {
            pk: join(pk),
            sk: join(sk),
        }
    }

    pub(super) fn of(item: &Item) -> Self {
        let part = |name| text_in(item, name).unwrap_or_default().into();
        Self {
            pk: part("pk"),
            sk: part("sk"),
        }
    }

    pub(super) fn item(&self) -> Item {
        Item::from([("pk".into(), text(&self.pk)), ("sk".into(), text(&self.sk))])
    }

    pub(super) fn unexpected(&self) -> StoreError {
        StoreError::damaged(self, "its key is not of the kind expected")
    }
}

impl fmt::Display for ItemKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} / {}", self.pk, self.sk)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReceiptKey {
    pub endpoint: String,
    pub id: String,
    /// For an id that came again with other bytes, the hash of those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
}

impl ReceiptKey {
    pub fn new(endpoint: &str, id: &str) -> Self {
        Self {
            endpoint: endpoint.into(),
            id: id.into(),
            variant: None,
        }
    }
}

impl From<&ReceiptKey> for ItemKey {
    fn from(key: &ReceiptKey) -> Self {
        Self::new(
            &["R", &key.endpoint, &key.id],
            &[key.variant.as_deref().unwrap_or(ONLY)],
        )
    }
}

impl TryFrom<&ItemKey> for ReceiptKey {
    type Error = StoreError;

    fn try_from(key: &ItemKey) -> Result<Self, StoreError> {
        let [_, endpoint, id] = split(&key.pk)
            .filter(|[kind, _, _]| kind == "R")
            .ok_or_else(|| key.unexpected())?;
        Ok(Self {
            endpoint,
            id,
            variant: Some(key.sk.clone()).filter(|sk| sk != ONLY),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NoticeKey {
    pub destination: String,
    /// Sent as `webhook-id`.
    pub id: String,
}

impl From<&NoticeKey> for ItemKey {
    fn from(key: &NoticeKey) -> Self {
        Self::new(&["N", &key.destination, &key.id], &[ONLY])
    }
}

impl TryFrom<&ItemKey> for NoticeKey {
    type Error = StoreError;

    fn try_from(key: &ItemKey) -> Result<Self, StoreError> {
        let [_, destination, id] = split(&key.pk)
            .filter(|[kind, _, _]| kind == "N")
            .ok_or_else(|| key.unexpected())?;
        Ok(Self { destination, id })
    }
}
