//! Takes events and objects out of a provider's reply.

use hookbook_books::ObjectId;
use jiff::Timestamp;
use serde_json::Value;

use super::{Fetched, ProviderError, Result};

/// It leaves room for the time that is added to a fetched object's id to name its receipt.
const MAX_ID_BYTES: usize = 200;

pub(crate) struct Reply {
    pub(crate) json: Value,
    /// A time by the provider's clock that is surely before the reply was made.
    pub(super) seen: Timestamp,
}

/// What a provider calls the fields that every event or object has.
pub(crate) struct FieldNames {
    pub(crate) id: &'static str,
    pub(crate) event_type: &'static str,
    pub(crate) created: &'static str,
    /// A JSON pointer to the id of an event's object.
    pub(crate) object: &'static str,
}

impl Reply {
    /// Returns the list that has this name.
    pub(crate) fn list(&self, name: &str) -> Result<&Vec<Value>> {
        let list = self.json[name].as_array();
        list.ok_or_else(|| ProviderError::Refused("the reply is not a list".into()))
    }

    /// Returns the events or objects in the list that has this name.
    pub(crate) fn items(&self, name: &str, fields: &FieldNames) -> Result<Vec<Fetched>> {
        let items = self.list(name)?.iter();
        items.map(|item| self.item(item, fields)).collect()
    }

    /// Returns one event or object that came in this reply.
    pub(crate) fn item(&self, item: &Value, fields: &FieldNames) -> Result<Fetched> {
        let id = item[fields.id].as_str().unwrap_or_default();
        if !(1..=MAX_ID_BYTES).contains(&id.len()) {
            return Err(ProviderError::Refused(
                "the reply holds an object with no usable id".into(),
            ));
        }
        Ok(Fetched {
            id: id.into(),
            event_type: item[fields.event_type].as_str().unwrap_or_default().into(),
            object: item
                .pointer(fields.object)
                .and_then(Value::as_str)
                .map(ObjectId::from),
            created: time(&item[fields.created]).unwrap_or(self.seen),
            seen: self.seen,
            json: item.to_string(),
        })
    }
}

fn time(value: &Value) -> Option<Timestamp> {
    match value {
        Value::String(text) => text.parse().ok(),
        seconds => Timestamp::from_second(seconds.as_i64()?).ok(),
    }
}
