//! A serde deserializer over the tree. The type that is wanted decides how a scalar is read.

use serde::de::{
    self, DeserializeSeed, IntoDeserializer, Unexpected, Visitor,
    value::{MapAccessDeserializer, StrDeserializer},
};
use serde_json::Number;

use super::{Fault, Node, Shape, shapes::AS_WRITTEN};

impl Node {
    fn mismatch(&self, expected: &str) -> Fault {
        let found = match &self.shape {
            Shape::List(_) => Unexpected::Seq,
            Shape::Map(_) => Unexpected::Map,
            Shape::Scalar { .. } => self.text().map_or(Unexpected::Unit, Unexpected::Str),
        };
        de::Error::invalid_type(found, &expected)
    }

    /// The entries of a map, less those of `optional` keys that were left empty.
    fn entries(&self, optional: &'static [&'static str]) -> Result<impl de::MapAccess<'_, Error = Fault>, Fault> {
        let Shape::Map(entries) = &self.shape else {
            let example = optional.first().unwrap_or(&"key");
            return Err(self.mismatch(&format!("a map such as `{example}: …`")));
        };
        let given = entries.iter().filter(|(key, (_, value))| !(value.is_null() && optional.contains(&key.as_str())));
        Ok(Entries { rest: given.map(|(key, (line, value))| (key.as_str(), *line, value)), current: None })
    }
}

/// The number that `text` spells, with all its digits. YAML also has `+1`, `.5` and `5.`, which JSON lacks.
fn number(text: &str) -> Option<Number> {
    text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let (sign, unsigned) = text.split_at(text.starts_with(['-', '+']).into());
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let zero_if = |is_missing| if is_missing { "0" } else { "" };
    let (before, after) = (zero_if(mantissa.starts_with('.')), zero_if(mantissa.ends_with('.')));
    // JSON has no `007` either, which is more likely an identifier than a seven.
    [sign.trim_start_matches('+'), before, mantissa, after, exponent].concat().parse().ok()
}

fn visit_rounded<'de, V: Visitor<'de>>(number: &Number, visitor: V) -> Result<V::Value, Fault> {
    match (number.as_u64(), number.as_i64()) {
        (Some(unsigned), _) => visitor.visit_u64(unsigned),
        (_, Some(signed)) => visitor.visit_i64(signed),
        _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
    }
}

macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            visit_rounded(&self.text().and_then(number).ok_or_else(|| self.mismatch("a number"))?, visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &'de Node {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.shape {
            Shape::List(_) => self.deserialize_seq(visitor),
            Shape::Map(_) => self.deserialize_map(visitor),
            Shape::Scalar { .. } if self.is_null() => visitor.visit_unit(),
            Shape::Scalar { text, typed: false } => visitor.visit_str(text),
            Shape::Scalar { text, typed: true } => match text.as_str() {
                "true" | "True" | "TRUE" => visitor.visit_bool(true),
                "false" | "False" | "FALSE" => visitor.visit_bool(false),
                _ => match number(text) {
                    Some(number) => number.deserialize_any(visitor).map_err(de::Error::custom),
                    None => visitor.visit_str(text),
                },
            },
        }
    }

    numbers!(deserialize_u16 deserialize_u32 deserialize_u64 deserialize_i64 deserialize_f64);

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.text().map(str::to_lowercase).as_deref() {
            Some("true" | "yes" | "on") => visitor.visit_bool(true),
            Some("false" | "no" | "off") => visitor.visit_bool(false),
            _ => Err(self.mismatch("true or false")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_str(self.text().ok_or_else(|| self.mismatch("text"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Fault> {
        match self.text() {
            Some(text) if name == AS_WRITTEN => visitor.visit_str(text),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let Shape::List(items) = &self.shape else { return Err(self.mismatch("a list, such as [a, b]")) };
        visitor.visit_seq(Items(items.iter().enumerate()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_map(self.entries(&[])?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_map(self.entries(keys)?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match &self.shape {
            Shape::Scalar { text, .. } => visitor.visit_enum(StrDeserializer::new(text)),
            Shape::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(self.entries(&[])?))
            }
            _ => Err(self.mismatch(&format!("exactly one of: {}", names.join(", ")))),
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i128 u8 u128 f32 char str bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'de>(std::iter::Enumerate<std::slice::Iter<'de, Node>>);

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        let Some((index, item)) = self.0.next() else { return Ok(None) };
        seed.deserialize(item).map(Some).map_err(|fault| fault.within(&index.to_string(), item.line))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

type Entry<'de> = (&'de str, usize, &'de Node);

struct Entries<'de, I> {
    rest: I,
    current: Option<Entry<'de>>,
}

impl<'de, I: Iterator<Item = Entry<'de>>> de::MapAccess<'de> for Entries<'de, I> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        self.current = self.rest.next();
        let Some((key, line, _)) = self.current else { return Ok(None) };
        seed.deserialize(key.into_deserializer()).map(Some).map_err(|fault: Fault| fault.within("", line))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let (key, line, value) =
            self.current.take().ok_or_else(|| <Fault as de::Error>::custom("a value has no key"))?;
        seed.deserialize(value).map_err(|fault| fault.within(key, line))
    }
}
