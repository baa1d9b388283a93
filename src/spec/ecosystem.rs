//! The registries that dependencies come from, and how each writes one.

use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ecosystem {
    Npm,
    Pypi,
}

impl Ecosystem {
    pub fn lock_file(self) -> &'static str {
        match self {
            Self::Npm => "package-lock.json",
            Self::Pypi => "requirements.txt",
        }
    }

    /// A dependency's name, and the rest of it: a range, a tag or a URL.
    pub fn split(self, dependency: &str) -> (&str, &str) {
        let end = match self {
            Self::Npm => dependency.char_indices().skip(1).find(|(_, c)| *c == '@').map(|(at, _)| at),
            Self::Pypi => dependency.find(|c: char| !(c.is_ascii_alphanumeric() || "._-".contains(c))),
        };
        let (name, rest) = dependency.split_at(end.unwrap_or(dependency.len()));
        (name, if self == Self::Npm { rest.strip_prefix('@').unwrap_or(rest) } else { rest })
    }

    /// Whether it comes from anywhere but the registry.
    pub fn is_from_url(self, dependency: &str) -> bool {
        let (_, rest) = self.split(dependency);
        match (self, rest.strip_prefix("npm:")) {
            (Self::Npm, Some(aliased)) => self.is_from_url(aliased),
            _ => rest.contains([':', '/', '@']),
        }
    }

    pub fn is_well_formed(self, dependency: &str) -> bool {
        let (name, rest) = self.split(dependency);
        let plain = |part| text::is_word(part, "._-");
        let named = match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
            Some((scope, name)) => plain(scope) && plain(name),
            None => plain(name),
        };
        let continues = self == Self::Npm
            || rest.is_empty()
            || rest.trim_start().starts_with(['[', '=', '<', '>', '~', '!', ';', '(', '@']);
        named && continues && !rest.contains(char::is_control) && !rest.contains(" -") && !rest.starts_with("file:")
    }
}
