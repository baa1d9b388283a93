//! What can be wrong with a document, and where.

use std::fmt;

use serde::de::{self, Expected, Unexpected};

use crate::{
    error::{Error, Kind},
    text,
};

/// Deeper than any real schema, and shallow enough for every recursive walk over the result.
pub const MAX_DEPTH: usize = 64;
/// What aliases may copy in all. It defuses a file whose aliases multiply.
pub const MAX_ALIAS_BYTES: usize = 16 << 20;

/// A problem in a document, before it is tied to a file.
#[derive(Clone, Debug, derive_more::Display, derive_more::Error)]
#[display("{message}")]
pub struct Fault {
    /// Keys and indexes joined by dots, such as `inputs.0.type`.
    pub(super) path: String,
    pub(super) line: Option<usize>,
    pub(super) message: String,
    pub(super) hint: Option<String>,
}

/// For a value that has come with no document.
impl From<Fault> for Error {
    fn from(Fault { path, message, hint, .. }: Fault) -> Self {
        Self { hint, ..Kind::Usage.error(format!("{path}: {message}")) }
    }
}

impl Fault {
    pub fn at(path: impl Into<String>, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { path: path.into(), line: None, message: message.into(), hint: Some(hint.into()) }
    }

    /// For a path that no longer leads to its line.
    pub fn with_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub(super) fn on_line(line: usize, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::at("", message, hint).with_line(line)
    }

    pub(super) fn syntax(line: usize, cause: impl fmt::Display) -> Self {
        let hint =
            "indent with spaces, close every bracket and quote, and quote text that holds `: ` or starts with a symbol";
        Self::on_line(line, format!("invalid YAML: {cause}"), hint)
    }

    pub(super) fn too_deep(line: usize) -> Self {
        Self::on_line(line, format!("values are nested more than {MAX_DEPTH} deep"), "flatten the structure")
    }

    pub(super) fn too_many_aliases(line: usize) -> Self {
        let message = format!("aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20);
        Self::on_line(line, message, "use fewer aliases inside anchored values")
    }

    /// Called on the way out of each level, so the innermost line is kept and the path grows leftward.
    pub(super) fn within(mut self, step: &str, line: usize) -> Self {
        self.line.get_or_insert(line);
        self.path = [step, &self.path].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
        self
    }
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { path: String::new(), line: None, message: message.to_string(), hint: None }
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Seq => "a list".into(),
            Unexpected::Map => "a map".into(),
            Unexpected::Unit => "nothing".into(),
            other => text::head(&other.to_string(), 60).into_owned(),
        };
        Self::at("", format!("expected {expected}, found {found}"), format!("write {expected} here"))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::at("", format!("`{name}` is not known here"), text::suggest(name, known.iter().copied()))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::at("", format!("unknown key `{key}`"), text::suggest(key, known.iter().copied()))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::at("", format!("the key `{key}` is missing"), format!("add `{key}:` with a value"))
    }
}
