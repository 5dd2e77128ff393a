//! The values in a page's address, or in a form that was sent.

use std::fmt::Display;
use std::str::FromStr;

use hookbook_books::{Currency, Month, ObjectKey, RecordKind};
use hookbook_engine::query::MAX_LOOKUP_BYTES;
use hookbook_reports::{Window, or_empty};
use hookbook_store::{ReceiptKey, RecordKey};
use jiff::civil::Date;

use crate::trouble::{Result, Trouble};

pub(crate) const ROWS_A_PAGE: u32 = 50;

/// Names and their values. A form sends its empty fields too, and those count as absent.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Params(Vec<(String, String)>);

impl Params {
    pub(crate) fn decode(encoded: &[u8]) -> Self {
        let pairs = form_urlencoded::parse(encoded);
        pairs.fold(Self::default(), |params, (name, value)| {
            params.with(&name, value)
        })
    }

    /// Refuses a value that is too long to name anything. A reason has a limit of its own.
    pub(crate) fn ensure_short(&self) -> Result<()> {
        match self
            .0
            .iter()
            .find(|(name, value)| name != "reason" && value.len() > MAX_LOOKUP_BYTES)
        {
            Some((name, _)) => Err(Trouble::bad_input(format!(
                "“{name}” is longer than anything that Hookbook keeps."
            ))),
            None => Ok(()),
        }
    }

    /// Sets a value, in place of any earlier one.
    pub(crate) fn with(self, name: &str, value: impl Display) -> Self {
        let mut params = self.without(name);
        let value = value.to_string();
        if !value.is_empty() {
            params.0.push((name.into(), value));
        }
        params
    }

    pub(crate) fn with_any(self, name: &str, value: Option<impl Display>) -> Self {
        self.with(name, or_empty(value))
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.0.retain(|(known, _)| known != name);
        self
    }

    /// Returns the address of a page with these values, relative to any other page.
    pub(crate) fn href(&self, page: &str) -> String {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.0)
            .finish();
        match (page, query.as_str()) {
            ("", "") => "./".into(),
            (_, "") => page.into(),
            _ => format!("{page}?{query}"),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn pairs(&self) -> &[(String, String)] {
        &self.0
    }

    /// Returns a value exactly as it came.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(known, _)| known == name)?;
        Some(value)
    }

    /// Returns what a person has typed, without the spaces around it.
    pub(crate) fn typed(&self, name: &str) -> Option<&str> {
        self.text(name)
            .map(str::trim)
            .filter(|text| !text.is_empty())
    }

    pub(crate) fn id<'a, T: From<&'a str>>(&'a self, name: &str) -> Option<T> {
        self.text(name).map(T::from)
    }

    pub(crate) fn required<'a, T: From<&'a str>>(&'a self, name: &str) -> Result<T> {
        self.id(name)
            .ok_or_else(|| Trouble::bad_input(format!("No {name} was given.")))
    }

    /// Reads a value. `expected` says what would do, as in "a month such as 2026-11".
    pub(crate) fn parsed<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>> {
        let parse = |text: &str| {
            let fault = format!("“{text}” will not do for “{name}”: expected {expected}.");
            text.parse().map_err(|_| Trouble::bad_input(fault))
        };
        self.typed(name).map(parse).transpose()
    }

    pub(crate) fn day(&self, name: &str) -> Result<Option<Date>> {
        self.parsed(name, "a day such as 2026-01-31")
    }

    pub(crate) fn month(&self, name: &str) -> Result<Option<Month>> {
        self.parsed(name, "a month such as 2026-01")
    }

    /// Reads the currency, in any letter case.
    pub(crate) fn currency(&self) -> Option<Currency> {
        self.typed("currency")
            .map(|code| code.to_lowercase().into())
    }

    pub(crate) fn required_currency(&self) -> Result<Currency> {
        self.currency()
            .ok_or_else(|| Trouble::bad_input("No currency was given."))
    }

    /// Returns the rows of the page whose number has this name.
    pub(crate) fn window(&self, name: &str) -> Result<Window> {
        let number: u32 = self.parsed(name, "a page number")?.unwrap_or(1);
        Ok(Window {
            skip: number.saturating_sub(1).saturating_mul(ROWS_A_PAGE),
            take: ROWS_A_PAGE,
        })
    }

    pub(crate) fn receipt_key(&self) -> Result<ReceiptKey> {
        Ok(ReceiptKey {
            endpoint: self.required("endpoint")?,
            id: self.required("id")?,
            variant: self.id("variant"),
        })
    }

    pub(crate) fn record_key(&self, kind: RecordKind) -> Result<RecordKey> {
        let object = ObjectKey::new(kind, self.required("id")?);
        Ok(RecordKey::new(&self.required("endpoint")?, object))
    }
}

impl From<&ReceiptKey> for Params {
    fn from(key: &ReceiptKey) -> Self {
        Self::default()
            .with("endpoint", &key.endpoint)
            .with("id", &key.id)
            .with_any("variant", key.variant.as_ref())
    }
}
