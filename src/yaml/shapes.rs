//! Values with a short and a long spelling. Unlike serde's untagged enums, these choose by shape,
//! so an error inside the value keeps its own message and line.

use std::{borrow::Cow, fmt, marker::PhantomData, ops::Deref};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{
        self, Visitor,
        value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer},
    },
};

/// The newtype name that asks the YAML deserializer for a scalar's text, whatever it looks like.
pub const AS_WRITTEN: &str = "AsWritten";

/// `Long` if the value is a map, and `Short` otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Or<Short, Long> {
    Short(Short),
    Long(Long),
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Deserialize<'de> for Or<S, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(AS_WRITTEN, ByShape(PhantomData))
    }
}

/// A list, or its only item alone.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(AS_WRITTEN, ByShape(PhantomData))
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: JsonSchema> JsonSchema for List<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("List_of_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<Vec<T>>()] })
    }
}

enum Found {
    Text,
    List,
    Map,
}

trait FromShape<'de>: Sized {
    fn read<D: Deserializer<'de>>(found: Found, value: D) -> Result<Self, D::Error>;
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> FromShape<'de> for Or<S, L> {
    fn read<D: Deserializer<'de>>(found: Found, value: D) -> Result<Self, D::Error> {
        match found {
            Found::Map => L::deserialize(value).map(Self::Long),
            Found::Text | Found::List => S::deserialize(value).map(Self::Short),
        }
    }
}

impl<'de, T: Deserialize<'de>> FromShape<'de> for List<T> {
    fn read<D: Deserializer<'de>>(found: Found, value: D) -> Result<Self, D::Error> {
        match found {
            Found::List => Vec::deserialize(value).map(Self),
            Found::Text | Found::Map => T::deserialize(value).map(|item| Self(vec![item])),
        }
    }
}

struct ByShape<T>(PhantomData<T>);

impl<'de, T: FromShape<'de>> Visitor<'de> for ByShape<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        T::read(Found::Text, StrDeserializer::new(text))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
        T::read(Found::List, SeqAccessDeserializer::new(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<T, A::Error> {
        T::read(Found::Map, MapAccessDeserializer::new(entries))
    }
}
