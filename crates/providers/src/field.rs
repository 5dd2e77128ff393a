//! Reads JSON by shape. An error names the field and what it should hold, and never quotes personal data.

use jiff::Timestamp;
use serde_json::Value;

/// Stripe's own limit is twelve digits. It leaves room to add nine million of them without overflow.
const MAX_AMOUNT: i64 = 999_999_999_999;
const MAX_ID_BYTES: usize = 255;
const MAX_REFERENCE_BYTES: usize = 500;

/// An event that no retry can read, until Hookbook or its settings change.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub(crate) String);

pub(crate) type Result<T, E = Unreadable> = std::result::Result<T, E>;

/// A place in a document, which may be empty. Null and absent are alike.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    pub(crate) value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    pub(crate) fn root(value: &'a Value) -> Self {
        Self {
            value,
            path: String::new(),
        }
    }

    /// Follows a dotted path.
    pub(crate) fn at(&self, path: &str) -> Self {
        path.split('.')
            .fold(self.clone(), |field, key| field.key(key))
    }

    pub(crate) fn key(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self {
            value: &self.value[key],
            path: format!("{}{dot}{key}", self.path),
        }
    }

    /// This field, or where another version of the API keeps it.
    pub(crate) fn or(self, other: Self) -> Self {
        if self.is_absent() && !other.is_absent() {
            other
        } else {
            self
        }
    }

    pub(crate) fn is_absent(&self) -> bool {
        self.value.is_null()
    }

    pub(crate) fn is(&self, value: impl Into<Value>) -> bool {
        *self.value == value.into()
    }

    /// The text here, or nothing. For words that select, where an unknown one means "no effect".
    pub(crate) fn word(&self) -> &'a str {
        self.value.as_str().unwrap_or_default()
    }

    pub(crate) fn optional<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        if self.is_absent() {
            Ok(None)
        } else {
            read(self).map(Some)
        }
    }

    pub(crate) fn expected(&self, shape: &str) -> Unreadable {
        let fault = if self.is_absent() {
            "is missing"
        } else {
            "is invalid"
        };
        Unreadable(format!("`{}` {fault}: expected {shape}", self.path))
    }

    /// A word from a closed list that is not on it.
    pub(crate) fn unknown(&self, what: &str) -> Unreadable {
        match self.value.as_str() {
            Some(word) if word.len() <= 40 => {
                Unreadable(format!("`{}` is {word:?}, not a known {what}", self.path))
            }
            _ => self.expected(&format!("a known {what}")),
        }
    }

    /// The elements of a list; none if it is absent.
    pub(crate) fn list(&self) -> Result<impl Iterator<Item = Self> + use<'a>> {
        let elements = match self.value {
            Value::Null => &[][..],
            value => value.as_array().ok_or_else(|| self.expected("a list"))?,
        };
        let path = self.path.clone();
        Ok(elements.iter().enumerate().map(move |(index, value)| Self {
            value,
            path: format!("{path}[{index}]"),
        }))
    }

    /// An id, or the id of an object that was expanded in its place.
    pub(crate) fn id(&self) -> Result<String> {
        let id = self.value.get("id").unwrap_or(self.value).as_str();
        let id = id.filter(|id| (1..=MAX_ID_BYTES).contains(&id.len()));
        id.map(Into::into)
            .ok_or_else(|| self.expected(&format!("a string of 1 to {MAX_ID_BYTES} bytes")))
    }

    pub(crate) fn optional_id(&self) -> Result<Option<String>> {
        self.optional(Self::id)
    }

    /// The app's own user id. Metadata is free-form, so whatever cannot be an id is none.
    pub(crate) fn reference(&self) -> Option<String> {
        let text = self
            .value
            .as_str()
            .map(Into::into)
            .or_else(|| self.value.as_number().map(ToString::to_string));
        text.filter(|text: &String| (1..=MAX_REFERENCE_BYTES).contains(&text.len()))
    }

    pub(crate) fn integer(&self) -> Result<i64> {
        self.value
            .as_i64()
            .ok_or_else(|| self.expected("a whole number"))
    }

    pub(crate) fn amount(&self) -> Result<i64> {
        self.within_limits(self.value.as_i64(), "a whole number")
    }

    /// Paddle writes amounts as strings.
    pub(crate) fn amount_in_text(&self) -> Result<i64> {
        self.within_limits(
            self.word().parse().ok(),
            "a string that holds a whole number",
        )
    }

    fn within_limits(&self, amount: Option<i64>, form: &str) -> Result<i64> {
        let amount = amount.filter(|amount| (0..=MAX_AMOUNT).contains(amount));
        amount
            .ok_or_else(|| self.expected(&format!("{form} of minor units, from 0 to {MAX_AMOUNT}")))
    }

    pub(crate) fn currency(&self) -> Result<String> {
        let code = self.word();
        let is_code =
            (3..=5).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_code
            .then(|| code.to_ascii_lowercase())
            .ok_or_else(|| self.expected("a currency code such as \"usd\""))
    }

    pub(crate) fn time(&self) -> Result<Timestamp> {
        let time = match self.value.as_i64() {
            Some(seconds) => Timestamp::from_second(seconds).ok(),
            None => self.word().parse().ok(),
        };
        let time = time.filter(|time| *time >= Timestamp::UNIX_EPOCH);
        time.ok_or_else(|| {
            self.expected("Unix seconds or an RFC 3339 time with an offset, from 1970 to 9999")
        })
    }

    pub(crate) fn optional_time(&self) -> Result<Option<Timestamp>> {
        self.optional(Self::time)
    }
}
