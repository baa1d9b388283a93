//! Reads YAML with serde_yaml, and keeps what its own `Value` forgets: lines, repeated keys, and `1.10` as `1.10`.
//!
//! serde_yaml gives a scalar's type or its text, but not both at once, so a second pass asks for the texts.
//! It lends those as slices of the input, and a slice's address tells its line.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use super::fault::{Fault, MAX_ALIAS_BYTES, MAX_DEPTH};

pub struct Raw {
    /// For a list or a map, the line of its first scalar.
    pub line: usize,
    pub kind: Kind,
}

pub enum Kind {
    Scalar { text: String, typed: bool },
    List(Vec<Raw>),
    Map(Vec<(Raw, Raw)>),
}

pub fn documents(text: &str) -> Result<Vec<Raw>, Fault> {
    // Without aliases, no value takes less than a byte of the text.
    let mut limits = Limits { bytes_left: text.len() * size_of::<Raw>() + MAX_ALIAS_BYTES, exceeded: None };
    let mut documents = Vec::new();
    for document in serde_yaml::Deserializer::from_str(text) {
        let shape = ShapePass { limits: &mut limits, depth: 0 }.deserialize(document);
        documents.push(shape.map_err(|cause| fault(&cause, limits.exceeded))?);
    }
    let mut lines = Lines::of(text);
    for (raw, document) in documents.iter_mut().zip(serde_yaml::Deserializer::from_str(text)) {
        TextPass { raw, lines: &mut lines }.deserialize(document).map_err(|cause| fault(&cause, None))?;
    }
    Ok(documents)
}

fn fault(cause: &serde_yaml::Error, exceeded: Option<fn(usize) -> Fault>) -> Fault {
    let line = cause.location().map_or(1, |location| location.line());
    exceeded.map_or_else(|| Fault::syntax(line, cause), |limit| limit(line))
}

struct Limits {
    bytes_left: usize,
    /// Makes the fault for the limit that stopped the reading, since serde_yaml's error carries only text.
    exceeded: Option<fn(usize) -> Fault>,
}

/// The first pass, which learns where the lists, the maps and the typed scalars are.
struct ShapePass<'a> {
    limits: &'a mut Limits,
    depth: usize,
}

impl ShapePass<'_> {
    fn child(&mut self) -> ShapePass<'_> {
        ShapePass { limits: self.limits, depth: self.depth + 1 }
    }

    fn charge<E: de::Error>(&mut self, bytes: usize) -> Result<(), E> {
        match self.limits.bytes_left.checked_sub(size_of::<Raw>() + bytes) {
            _ if self.depth > MAX_DEPTH => self.limits.exceeded = Some(Fault::too_deep),
            None => self.limits.exceeded = Some(Fault::too_many_aliases),
            Some(left) => self.limits.bytes_left = left,
        }
        self.limits.exceeded.map_or(Ok(()), |_| Err(E::custom("over a limit")))
    }

    fn scalar<E: de::Error>(mut self, bytes: usize, typed: bool) -> Result<Raw, E> {
        self.charge(bytes).map(|()| Raw { line: 0, kind: Kind::Scalar { text: String::new(), typed } })
    }
}

impl<'de> DeserializeSeed<'de> for ShapePass<'_> {
    type Value = Raw;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Raw, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! typed_scalars {
    ($($method:ident($($value:ty)?))*) => {$(
        fn $method<E: de::Error>(self $(, _: $value)?) -> Result<Raw, E> {
            self.scalar(0, true)
        }
    )*};
}

impl<'de> Visitor<'de> for ShapePass<'_> {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    typed_scalars!(visit_unit() visit_none() visit_bool(bool) visit_f64(f64));
    typed_scalars!(visit_u64(u64) visit_i64(i64) visit_u128(u128) visit_i128(i128));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Raw, E> {
        self.scalar(text.len(), false)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<Raw, A::Error> {
        self.charge(0)?;
        let items = std::iter::from_fn(|| access.next_element_seed(self.child()).transpose());
        Ok(Raw { line: 0, kind: Kind::List(items.collect::<Result<_, _>>()?) })
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Raw, A::Error> {
        self.charge(0)?;
        let mut pairs = Vec::new();
        while let Some(key) = access.next_key_seed(self.child())? {
            pairs.push((key, access.next_value_seed(self.child())?));
        }
        Ok(Raw { line: 0, kind: Kind::Map(pairs) })
    }

    /// A value with a `!tag`, which means nothing to smith.
    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<Raw, A::Error> {
        access.variant::<de::IgnoredAny>()?.1.newtype_variant_seed(self)
    }
}

struct Lines<'a> {
    text: &'a str,
    /// The offset at which each line begins.
    starts: Vec<usize>,
    /// Of the last value that was found in the text.
    offset: usize,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { text, starts, offset: 0 }
    }

    fn current(&self) -> usize {
        self.starts.partition_point(|&start| start <= self.offset)
    }

    fn go_to(&mut self, slice: &str) {
        self.offset = slice.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
    }

    /// An empty list or map lends no text, so this looks for its closing bracket.
    fn go_to_empty(&mut self, opening: char, closing: char) -> usize {
        let rest = self.text.get(self.offset..).unwrap_or_default();
        let found =
            rest.match_indices(closing).take(MAX_DEPTH).find(|(at, _)| rest[..*at].trim_end().ends_with(opening));
        self.offset += found.map_or(0, |(at, _)| at + 1);
        self.current()
    }
}

/// The second pass, which fills in texts and lines.
struct TextPass<'a, 'text> {
    raw: &'a mut Raw,
    lines: &'a mut Lines<'text>,
}

impl<'de> DeserializeSeed<'de> for TextPass<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.raw.kind {
            Kind::Scalar { .. } => deserializer.deserialize_str(self),
            Kind::List(_) => deserializer.deserialize_seq(self),
            Kind::Map(_) => deserializer.deserialize_map(self),
        }
    }
}

impl<'de> Visitor<'de> for TextPass<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("what the first pass found")
    }

    fn visit_borrowed_str<E: de::Error>(self, slice: &'de str) -> Result<(), E> {
        self.lines.go_to(slice);
        self.visit_str(slice)
    }

    /// Text with escapes or line breaks is not lent, and takes the line of the scalar before it.
    fn visit_str<E: de::Error>(self, found: &str) -> Result<(), E> {
        if let Kind::Scalar { text, .. } = &mut self.raw.kind {
            found.clone_into(text);
        }
        self.raw.line = self.lines.current();
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        let (Raw { line, kind: Kind::List(items) }, lines) = (self.raw, self.lines) else { return Ok(()) };
        for raw in items.iter_mut() {
            access.next_element_seed(TextPass { raw, lines })?;
        }
        *line = items.first().map_or_else(|| lines.go_to_empty('[', ']'), |first| first.line);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        let (Raw { line, kind: Kind::Map(pairs) }, lines) = (self.raw, self.lines) else { return Ok(()) };
        for (key, value) in pairs.iter_mut() {
            access.next_key_seed(TextPass { raw: key, lines })?;
            access.next_value_seed(TextPass { raw: value, lines })?;
        }
        *line = pairs.first().map_or_else(|| lines.go_to_empty('{', '}'), |(first, _)| first.line);
        Ok(())
    }
}
