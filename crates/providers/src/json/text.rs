//! Finds values in JSON text without parsing the values around them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The text of one JSON value. A value that is absent is the same as null.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a> {
    pub(super) text: &'a RawValue,
    /// An object that supplies whatever members `text` does not name.
    base: Option<&'a RawValue>,
    /// The members of `text`, if they have been looked up once and for all.
    index: Option<&'a [Member<'a>]>,
}

type Member<'a> = (Cow<'a, str>, &'a RawValue);

/// No provider's object has more members. One that has is searched anew each time.
const MAX_INDEXED: usize = 256;

impl<'a> From<&'a RawValue> for Json<'a> {
    fn from(text: &'a RawValue) -> Self {
        Self {
            text,
            base: None,
            index: None,
        }
    }
}

impl<'de> Deserialize<'de> for Json<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(Self::from)
    }
}

impl<'a> Json<'a> {
    const NULL: Self = Self {
        text: RawValue::NULL,
        base: None,
        index: None,
    };

    pub(crate) fn is_null(self) -> bool {
        self.text.get() == "null"
    }

    pub(crate) fn is_object(self) -> bool {
        self.text.get().starts_with('{')
    }

    /// Returns the value as a string, number or boolean, if it is of that type.
    pub(crate) fn scalar<T: Deserialize<'a>>(self) -> Option<T> {
        T::deserialize(self.text).ok()
    }

    /// Returns the string here, to match on. Any other value gives `""`.
    pub(crate) fn word(self) -> String {
        self.scalar().unwrap_or_default()
    }

    /// Follows a dotted path.
    pub(crate) fn at(self, path: &str) -> Self {
        path.split('.').fold(self, Self::member)
    }

    /// Follows several dotted paths, in one pass over this object.
    pub(super) fn at_each(self, paths: &[&str]) -> Vec<Self> {
        let first_names: Vec<_> = paths
            .iter()
            .map(|path| path.split('.').next().unwrap_or(path))
            .collect();
        let members = self.members(&first_names).into_iter().zip(paths);
        members
            .map(|(member, path)| path.split('.').skip(1).fold(member, Self::member))
            .collect()
    }

    /// Returns the member of this name, which may hold a dot.
    pub(crate) fn member(self, name: &str) -> Self {
        self.members(&[name])[0]
    }

    pub(super) fn has(self, wanted: &str) -> bool {
        let mut is_found = false;
        self.for_each_member(|name, _| is_found |= name == wanted);
        is_found
    }

    /// Returns every member, for an object whose names are not known beforehand.
    pub(crate) fn all_members(self) -> BTreeMap<Cow<'a, str>, &'a RawValue> {
        let mut members = BTreeMap::new();
        for object in self.base.into_iter().chain([self.text]) {
            for_each_member(object, |name, value| {
                members.insert(name, value);
            });
        }
        members
    }

    /// Returns the first `limit` elements, or `None` if this is not a list.
    pub(super) fn elements(self, limit: usize) -> Option<Vec<Self>> {
        self.text.deserialize_seq(FirstElements { limit }).ok()
    }

    /// Does as [`elements`](Self::elements), for a list that the provider keeps this short. Anything
    /// but a list is empty.
    pub(crate) fn short_list(self, limit: usize) -> Vec<Self> {
        self.elements(limit).unwrap_or_default()
    }

    /// Returns `base` as changed by this value: an object changes the members that it names, and
    /// anything else takes the place of `base` whole.
    pub(super) fn laid_over(self, base: Self) -> Self {
        let base = (self.is_object() && base.is_object()).then_some(base.text);
        Self { base, ..self }
    }

    /// Hands `read` the same object, in which a member is found without passing over the others.
    pub(super) fn indexed<T>(self, read: impl FnOnce(Json) -> T) -> T {
        let mut members = Vec::new();
        for_each_member(self.text, |name, value| {
            if members.len() <= MAX_INDEXED {
                members.push((name, value));
            }
        });
        let index = Some(members.as_slice()).filter(|all| all.len() <= MAX_INDEXED);
        read(Json { index, ..self })
    }

    fn for_each_member(self, mut visit: impl FnMut(&str, &'a RawValue)) {
        match self.index {
            Some(members) => members.iter().for_each(|(name, value)| visit(name, value)),
            None => for_each_member(self.text, |name, value| visit(&name, value)),
        }
    }

    fn members(self, names: &[&str]) -> Vec<Self> {
        let in_base = match self.base {
            Some(base) => Self::from(base).members(names),
            None => vec![Self::NULL; names.len()],
        };
        let mut found = in_base.clone();
        self.for_each_member(|name, value| {
            for (index, wanted) in names.iter().enumerate() {
                if name == *wanted {
                    found[index] = Self::from(value).laid_over(in_base[index]);
                }
            }
        });
        found
    }
}

fn for_each_member<'a>(object: &'a RawValue, visit: impl FnMut(Cow<'a, str>, &'a RawValue)) {
    // The text is valid JSON, so an error only means that it is not an object, and has no members.
    let _ = object.deserialize_map(EachMember(visit));
}

struct EachMember<F>(F);

impl<'de, F: FnMut(Cow<'de, str>, &'de RawValue)> Visitor<'de> for EachMember<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        #[derive(Deserialize)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some((Name(name), value)) = map.next_entry()? {
            (self.0)(name, value);
        }
        Ok(())
    }
}

struct FirstElements {
    limit: usize,
}

impl<'de> Visitor<'de> for FirstElements {
    type Value = Vec<Json<'de>>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = list.next_element()? {
            if elements.len() < self.limit {
                elements.push(element);
            }
        }
        Ok(elements)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &str) -> Json<'_> {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn names_are_unescaped_and_the_last_of_two_counts() {
        let object = json(r#"{"a": 1, "\u0061": 3}"#);
        assert_eq!(object.at("a").scalar(), Some(3));
    }

    #[test]
    fn changes_replace_members_one_by_one_and_lists_whole() {
        let base = json(r#"{"kept": 1, "cleared": 2, "inner": {"a": 3, "b": 4}, "list": [5, 6]}"#);
        let changed = json(r#"{"cleared": null, "inner": {"b": 7}, "list": [8]}"#).laid_over(base);
        let texts = ["kept", "cleared", "inner.a", "inner.b", "list"]
            .map(|path| changed.at(path).text.get());
        assert_eq!(texts, ["1", "null", "3", "7", "[8]"]);
        assert_eq!(changed.at("inner").all_members().len(), 2);
    }
}
