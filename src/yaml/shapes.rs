//! Values with a short and a long spelling. Unlike serde's untagged enums, these choose by shape,
//! so an error inside the value keeps its own message and line.

use std::{borrow::Cow, fmt, marker::PhantomData};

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

/// For the JSON Schema only: where text is wanted, an unquoted number or boolean is read as written.
#[derive(JsonSchema)]
#[schemars(inline, description = "", extend("type" = ["string", "number", "boolean"]))]
pub struct Scalar;

/// `Long` if the value is a map, and `Short` otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline, description = "")]
pub enum Or<Short, Long> {
    Short(Short),
    Long(Long),
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Deserialize<'de> for Or<S, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(AS_WRITTEN, ByShape { long: Collection::Map, gives: PhantomData })
    }
}

/// A list, or its only item alone.
#[derive(Clone, Debug, PartialEq, Serialize, derive_more::Deref)]
#[deref(forward)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let by_shape = ByShape { long: Collection::List, gives: PhantomData };
        match deserializer.deserialize_newtype_struct(AS_WRITTEN, by_shape)? {
            Or::Short(item) => Ok(Self(vec![item])),
            Or::Long(items) => Ok(Self(items)),
        }
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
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

#[derive(PartialEq)]
enum Collection {
    List,
    Map,
}

/// Reads one kind of collection as `L`, and any other value as `S`.
struct ByShape<S, L> {
    long: Collection,
    gives: PhantomData<Or<S, L>>,
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> ByShape<S, L> {
    fn read<D: Deserializer<'de>>(self, found: Collection, value: D) -> Result<Or<S, L>, D::Error> {
        if found == self.long { L::deserialize(value).map(Or::Long) } else { S::deserialize(value).map(Or::Short) }
    }
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Visitor<'de> for ByShape<S, L> {
    type Value = Or<S, L>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        S::deserialize(StrDeserializer::new(text)).map(Or::Short)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        self.read(Collection::List, SeqAccessDeserializer::new(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        self.read(Collection::Map, MapAccessDeserializer::new(entries))
    }
}
