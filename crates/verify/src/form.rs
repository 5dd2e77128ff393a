//! Decodes and sorts a URL-encoded form in little memory.

use serde::{Serialize, Serializer};

pub(crate) const CONTENT_TYPE: &str = "application/x-www-form-urlencoded";

/// A decoded form.
///
/// A body of 4 MiB can hold two million fields, so they share one buffer and each costs 12 bytes.
pub(crate) struct Form {
    /// Every name and value, end to end.
    text: String,
    fields: Vec<Field>,
}

/// The offsets of one field in [`Form::text`].
struct Field {
    name_start: u32,
    value_start: u32,
    end: u32,
}

impl Field {
    fn name<'a>(&self, text: &'a str) -> &'a str {
        &text[self.name_start as usize..self.value_start as usize]
    }

    fn value<'a>(&self, text: &'a str) -> &'a str {
        &text[self.value_start as usize..self.end as usize]
    }

    fn name_and_value<'a>(&self, text: &'a str) -> (&'a str, &'a str) {
        (self.name(text), self.value(text))
    }
}

impl Form {
    /// Decodes a form. Any bytes are a form, so this fails only if the text reaches 4 GiB.
    pub(crate) fn parse(body: &[u8]) -> Option<Self> {
        // Growing by doubling could hold the old and the new allocation at once.
        let field_count = body
            .split(|&byte| byte == b'&')
            .filter(|field| !field.is_empty())
            .count();
        let mut fields = Vec::with_capacity(field_count);
        let mut text = String::with_capacity(body.len());
        for (name, value) in form_urlencoded::parse(body) {
            let name_start = text.len().try_into().ok()?;
            text.push_str(&name);
            let value_start = text.len().try_into().ok()?;
            text.push_str(&value);
            let end = text.len().try_into().ok()?;
            fields.push(Field {
                name_start,
                value_start,
                end,
            });
        }
        Some(Self { text, fields })
    }

    /// Returns the value of the form's only field, if there is just one and it has this name.
    pub(crate) fn sole_value(&self, name: &str) -> Option<&str> {
        match self.fields.as_slice() {
            [field] if field.name(&self.text) == name => Some(field.value(&self.text)),
            _ => None,
        }
    }

    /// Sorts the fields by name and then by value, drops exact repeats, and joins the rest with
    /// nothing in between.
    pub(crate) fn into_sorted_text(self) -> String {
        let Self { text, mut fields } = self;
        fields.sort_unstable_by_key(|field| field.name_and_value(&text));
        fields.dedup_by_key(|field| field.name_and_value(&text));

        let mut sorted = String::with_capacity(text.len());
        for field in fields {
            sorted.push_str(field.name(&text));
            sorted.push_str(field.value(&text));
        }
        sorted
    }

    /// Turns the form into an object whose keys are sorted. A repeated name has the list of its
    /// values, in the order in which they were sent.
    pub(crate) fn into_object(mut self) -> impl Serialize {
        self.fields.sort_by_key(|field| field.name(&self.text));
        Object { sorted: self }
    }
}

/// Serialises a form that is sorted by name as a map.
struct Object {
    sorted: Form,
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Form { text, fields } = &self.sorted;
        let entries = fields
            .chunk_by(|left, right| left.name(text) == right.name(text))
            .map(|fields| (fields[0].name(text), Values { text, fields }));
        serializer.collect_map(entries)
    }
}

/// Serialises the values of one name: one as a string, and several as a list.
struct Values<'a> {
    text: &'a str,
    fields: &'a [Field],
}

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.fields {
            [field] => serializer.serialize_str(field.value(self.text)),
            fields => serializer.collect_seq(fields.iter().map(|field| field.value(self.text))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorted_text_is_ordered_by_name_then_value_without_exact_repeats() {
        let form = Form::parse(b"b=2&ab=0&a=z&b=1&%62=2").unwrap();
        assert_eq!(form.into_sorted_text(), "azab0b1b2");
    }
}
