//! Reads a type from a syntax tree, with serde's complaints as values and not as sentences.

use std::fmt::{self, Display};

use jsonc_parser::ast::Value;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeSeed, Expected, IntoDeserializer, MapAccess, Unexpected, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_path_to_error::{Segment, Track};

use crate::model::{Error, Result};

/// An error has the path of the value at fault as its key.
pub fn read<'de, S: DeserializeSeed<'de>>(
    tree: &'de Value<'de>,
    seed: S,
    most_depth: usize,
) -> Result<S::Value> {
    if nests_deeper(tree, most_depth) {
        return Err(too_deep(most_depth));
    }
    let mut track = Track::new();
    let read = seed.deserialize(serde_path_to_error::Deserializer::new(Node(tree), &mut track));
    read.map_err(|Mismatch(error)| {
        track.path().iter().rev().fold(error, |error, step| match step {
            Segment::Seq { index } => error.within(index),
            Segment::Map { key } | Segment::Enum { variant: key } => error.within(key),
            Segment::Unknown => error,
        })
    })
}

fn nests_deeper(value: &Value<'_>, levels: usize) -> bool {
    let below = |child| nests_deeper(child, levels - 1);
    match value {
        Value::Array(list) => levels == 0 || list.elements.iter().any(below),
        Value::Object(object) => levels == 0 || object.properties.iter().map(|entry| &entry.value).any(below),
        _ => false,
    }
}

pub fn too_deep(most_depth: usize) -> Error {
    Error::limit(format!("values are nested more than {most_depth} deep"))
}

#[derive(Debug)]
struct Mismatch(Error);

impl Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl std::error::Error for Mismatch {}

impl de::Error for Mismatch {
    fn custom<T: Display>(cause: T) -> Self {
        Self(Error::new(cause))
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        // A number says what it expects by the name of its Rust type.
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "u64" => "a whole number of zero or more",
            "u32" => "a whole number from 0 to 4294967295",
            "i64" | "i32" => "a whole number",
            "f64" => "a number",
            other => other,
        };
        let found = match found {
            Unexpected::Unit => Unexpected::Other("null"),
            Unexpected::Seq => Unexpected::Other("a list"),
            Unexpected::Map => Unexpected::Other("an object"),
            other => other,
        };
        Self::custom(format_args!("expected {expected}, not {found}"))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(value: &str, known: &'static [&'static str]) -> Self {
        Self(Error::new(format!("unknown value `{value}`")).expecting(value, known.iter().copied()))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self(Error::new(format!("unknown key `{key}`")).expecting(key, known.iter().copied()))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format_args!("missing key `{key}`"))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::custom(format_args!("repeated key `{key}`"))
    }
}

struct Node<'de>(&'de Value<'de>);

impl<'de> Node<'de> {
    fn entries(self) -> MapDeserializer<'de, impl Iterator<Item = (&'de str, Self)>, Mismatch> {
        let entries = self.0.as_object().into_iter().flat_map(|object| &object.properties);
        MapDeserializer::new(entries.map(|entry| (entry.name.as_str(), Self(&entry.value))))
    }
}

impl<'de> IntoDeserializer<'de, Mismatch> for Node<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Node<'de> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::NullKeyword(_) => visitor.visit_unit(),
            Value::BooleanLit(truth) => visitor.visit_bool(truth.value),
            Value::StringLit(text) => visitor.visit_borrowed_str(&text.value),
            Value::NumberLit(number) => {
                match (number.value.parse(), number.value.parse(), number.value.parse::<f64>()) {
                    (Ok(whole), ..) => visitor.visit_u64(whole),
                    (_, Ok(negative), _) => visitor.visit_i64(negative),
                    (.., Ok(fraction)) if fraction.is_finite() => visitor.visit_f64(fraction),
                    _ => Err(de::Error::custom("this number is too large")),
                }
            }
            Value::Array(list) => {
                SeqDeserializer::new(list.elements.iter().map(Self)).deserialize_any(visitor)
            }
            Value::Object(_) => {
                let mut entries = self.entries();
                let value = visitor.visit_map(&mut entries)?;
                // Only an enum stops before the object's end.
                entries.next_key::<String>()?.map_or(Ok(value), |key| {
                    Err(de::Error::custom(format_args!(
                        "`{key}` cannot stand here: this object takes one key, which names its kind and holds its settings"
                    )))
                })
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if let Value::NullKeyword(_) = self.0 { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::StringLit(name) => visitor.visit_enum(name.value.as_ref().into_deserializer()),
            Value::Object(_) => visitor.visit_enum(MapAccessDeserializer::new(self.entries())),
            _ => self.deserialize_any(visitor),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier ignored_any
    }
}
