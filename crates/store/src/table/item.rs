//! What all items share: a key, a format version, and a few types of attribute.

use std::collections::HashMap;
use std::str::FromStr;

use aws_sdk_dynamodb::types::AttributeValue;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ItemKey;
use crate::{Result, StoreError};

/// Every item carries this as `v`, so that a later release can tell what it has found.
pub const FORMAT_VERSION: u32 = 2;

pub(super) type Attributes = HashMap<String, AttributeValue>;

/// One item of the table, as DynamoDB has it.
pub(super) struct Item(pub(super) Attributes);

impl Item {
    /// Starts an item that has only its key and the format version.
    pub(super) fn new(key: &ItemKey) -> Self {
        Self(key.to_attributes()).with("v", number(FORMAT_VERSION))
    }

    /// Takes an item that was read, unless a newer release wrote it. Writing such an item back
    /// could lose what this release does not know of.
    pub(super) fn of_known_format(attributes: Attributes) -> Result<Self> {
        let item = Self(attributes);
        match item.number::<u32>("v") {
            Some(version) if version > FORMAT_VERSION => Err(StoreError::Other(format!(
                "the table holds format version {version}; this release reads {FORMAT_VERSION}"
            ))),
            _ => Ok(item),
        }
    }

    pub(super) fn with(mut self, name: &str, value: AttributeValue) -> Self {
        self.0.insert(name.into(), value);
        self
    }

    /// Sets `doc`, which is JSON that no expression looks into.
    pub(super) fn with_doc(self, value: &impl Serialize) -> Self {
        let json = serde_json::to_string(value).expect("plain data has string keys");
        self.with("doc", text(json))
    }

    pub(super) fn key(&self) -> ItemKey {
        ItemKey {
            pk: self.text("pk").unwrap_or_default().into(),
            sk: self.text("sk").unwrap_or_default().into(),
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_s().ok().map(String::as_str)
    }

    pub(super) fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.0.get(name)?.as_n().ok()?.parse().ok()
    }

    pub(super) fn time(&self, name: &str) -> Option<Timestamp> {
        Timestamp::from_microsecond(self.number(name)?).ok()
    }

    pub(super) fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name)?.as_b().ok().map(AsRef::as_ref)
    }

    pub(super) fn doc_text(&self) -> &str {
        self.text("doc").unwrap_or_default()
    }

    pub(super) fn doc<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.doc_text()).map_err(|error| {
            // Only the position is given, since serde's message can quote the text.
            let why = format!("`doc` is wrong at column {}", error.column());
            StoreError::damaged(self.key(), why)
        })
    }
}

pub(super) fn text(text: impl Into<String>) -> AttributeValue {
    AttributeValue::S(text.into())
}

pub(super) fn number(number: impl ToString) -> AttributeValue {
    AttributeValue::N(number.to_string())
}

/// Writes a time as Unix microseconds.
pub(super) fn time(at: Timestamp) -> AttributeValue {
    number(at.as_microsecond())
}

/// Tells serde to leave a field out, since every stored byte is paid for.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
