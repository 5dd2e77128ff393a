//! Lets serde fill a struct from [`Json`].
//!
//! serde_json's own deserializer would not do. Its errors quote the value, which may be personal
//! data; they cannot say what an absent field should have held; and its lists have no limit.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Error as _, IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::Error;

use super::{Json, field};

/// Bounds the memory that one event can take. Providers' own pages hold at most a few hundred.
const MAX_LIST_ELEMENTS: usize = 5000;

impl<'de> Deserializer<'de> for Json<'de> {
    type Error = Error;

    /// Hands over exactly the declared fields, with null for each that is absent.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let values = self.at_each(fields);
        visitor.visit_map(MapDeserializer::new(fields.iter().copied().zip(values)))
    }

    /// Reads a list, within the limit on its length. An absent list is empty.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let elements = match self.elements(MAX_LIST_ELEMENTS + 1) {
            Some(elements) => elements,
            None if self.is_null() => Vec::new(),
            None => return Err(Error::custom(field::invalid("a list"))),
        };
        if elements.len() > MAX_LIST_ELEMENTS {
            let expected = format!("a list of at most {MAX_LIST_ELEMENTS} elements");
            return Err(Error::custom(field::invalid(&expected)));
        }
        visitor.visit_seq(SeqDeserializer::new(elements.into_iter()))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    /// Hands the raw text to a shape in [`field`].
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.text.deserialize_newtype_struct(name, visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("was declared without a shape"))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Error> for Json<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
