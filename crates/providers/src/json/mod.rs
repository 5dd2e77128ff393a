//! Reads the fields that a provider declares out of an event, and nothing else of it.
//!
//! A provider declares a struct with `#[derive(Deserialize)]`, gives each field a shape from
//! [`field`], and calls [`Object::parse`]. A field's name may be a dotted path. An absent field
//! reads as null, so its shape decides whether that is an error.
//!
//! A bad value must fail an event only if it is needed. So a field whose need depends on another is
//! not declared, and is read by itself with [`Object::field`] or [`Object::either`].
//!
//! A tree of a whole body would take up to 200 times the body's size, so none is ever built.

mod deserializer;
pub(crate) mod field;
mod text;

use std::fmt::Display;

use serde::Deserialize;

pub(crate) use text::Json;

/// An event that no retry can read, until Hookbook or its settings change.
///
/// The message names the field and what it should hold, and never quotes personal data.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub(crate) String);

pub(crate) type Result<T, E = Unreadable> = std::result::Result<T, E>;

/// One of the functions in [`field`].
type Shape<'a, T> = fn(Json<'a>) -> serde_json::Result<T>;

/// An object that has not been parsed yet, and its place in the document.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub(crate) json: Json<'a>,
    /// Empty for the document itself.
    path: &'static str,
    /// When set, the object is not the one at `path`, but an element of one of its lists.
    element: Option<Element>,
}

#[derive(Clone, Copy)]
struct Element {
    list: &'static str,
    index: usize,
}

impl<'a> Object<'a> {
    pub(crate) fn root(document: &'a str) -> Result<Self> {
        match serde_json::from_str(document) {
            Ok(json) => Ok(Self {
                json,
                path: "",
                element: None,
            }),
            Err(error) => Err(Unreadable(format!(
                "the body is not JSON that can be read: {error}"
            ))),
        }
    }

    /// Returns the object that an event wraps. `path` starts at the root of the document.
    pub(crate) fn wrapped_at(self, path: &'static str) -> Self {
        Self {
            json: self.json.at(path),
            path,
            element: None,
        }
    }

    /// Returns this object as it is after `changes` have been made to it.
    pub(crate) fn with_changes(self, changes: Json<'a>) -> Self {
        Self {
            json: changes.laid_over(self.json),
            ..self
        }
    }

    /// Hands `read` the same object, made quick for reading many fields one by one.
    pub(crate) fn indexed<T>(self, read: impl FnOnce(Object) -> T) -> T {
        self.json.indexed(|json| read(Object { json, ..self }))
    }

    /// Looks at a field that cannot be wrong, since whatever it holds has a meaning.
    pub(crate) fn at(self, path: &str) -> Json<'a> {
        self.json.at(path)
    }

    /// Tells whether the object has a field of this name, even one that is null.
    pub(crate) fn has(self, name: &str) -> bool {
        self.json.has(name)
    }

    /// Reads the fields that `T` declares.
    pub(crate) fn parse<T: Deserialize<'a>>(self) -> Result<T> {
        serde_path_to_error::deserialize(self.json)
            .map_err(|error| self.fault(error.path(), error.inner()))
    }

    /// Reads one field.
    pub(crate) fn field<T>(self, path: &str, shape: Shape<'a, T>) -> Result<T> {
        shape(self.at(path)).map_err(|error| self.fault(path, error))
    }

    /// Reads one of two fields that mean the same, and leaves the other unread.
    pub(crate) fn either<T>(
        self,
        preferred: &str,
        fallback: &str,
        shape: Shape<'a, T>,
    ) -> Result<T> {
        self.field(self.choose(preferred, fallback), shape)
    }

    /// Returns the path `preferred`, unless only `fallback` holds anything.
    pub(crate) fn choose<'p>(self, preferred: &'p str, fallback: &'p str) -> &'p str {
        if self.at(preferred).is_null() && !self.at(fallback).is_null() {
            fallback
        } else {
            preferred
        }
    }

    /// Returns the elements of a list, unparsed. An absent list is empty.
    pub(crate) fn list(self, list: &'static str) -> Result<Vec<Self>> {
        debug_assert!(self.element.is_none(), "an error can name only one list");
        let elements: Vec<Json> = self.field(list, Vec::deserialize)?;
        let objects = elements.into_iter().enumerate().map(|(index, json)| Self {
            json,
            path: self.path,
            element: Some(Element { list, index }),
        });
        Ok(objects.collect())
    }

    /// Reads the object's own id.
    pub(crate) fn id<T: From<String>>(self) -> Result<T> {
        self.field("id", field::id)
    }

    fn fault(self, field: impl Display, what: impl Display) -> Unreadable {
        let field = match self.element {
            Some(Element { list, index }) => format!("{list}[{index}].{field}"),
            None => field.to_string(),
        };
        match self.path {
            "" => Unreadable(format!("`{field}` {what}")),
            object => Unreadable(format!("`{object}.{field}` {what}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Deserialize, PartialEq)]
    struct Bill {
        #[serde(rename = "lines.data")]
        lines: Vec<Line>,
    }

    #[derive(Debug, Deserialize, PartialEq)]
    struct Line {
        #[serde(deserialize_with = "field::integer")]
        amount: i64,
    }

    fn bill(json: &str) -> Result<Bill> {
        Object::root(&format!(r#"{{"data": {json}}}"#))?
            .wrapped_at("data")
            .parse()
    }

    fn fault(json: &str) -> String {
        bill(json).unwrap_err().to_string()
    }

    #[test]
    fn a_bad_field_is_named_by_its_whole_path_and_never_quoted() {
        assert_eq!(
            fault(r#"{"lines": {"data": [{"amount": 1}, {"amount": "PRIVATE"}]}}"#),
            "`data.lines.data[1].amount` is invalid: expected a whole number"
        );
        assert_eq!(
            fault(r#"{"lines": {"data": ["PRIVATE"]}}"#),
            "`data.lines.data[0].amount` is missing: expected a whole number"
        );
        assert_eq!(
            fault(r#"{"lines": {"data": "PRIVATE"}}"#),
            "`data.lines.data` is invalid: expected a list"
        );
    }

    #[test]
    fn an_absent_list_is_empty() {
        assert_eq!(bill("null"), Ok(Bill { lines: Vec::new() }));
    }

    #[test]
    fn a_list_that_is_too_long_is_refused_by_name() {
        let with_lines = |count| {
            format!(
                r#"{{"lines": {{"data": [{}]}}}}"#,
                vec![r#"{"amount": 1}"#; count].join(",")
            )
        };
        assert_eq!(bill(&with_lines(5000)).unwrap().lines.len(), 5000);
        assert_eq!(
            fault(&with_lines(5001)),
            "`data.lines.data` is invalid: expected a list of at most 5000 elements"
        );
    }
}
