//! Writes specs for what already exists: an API's description, an MCP server, a client's config, a script or
//! a repository's commands.

mod asks;
mod bindings;
pub mod commands;
pub mod config;
mod credentials;
mod harmless;
pub mod openapi;
pub mod package;
mod reference;
pub mod script;
#[cfg(test)]
mod tests;
pub mod url;

use std::path::Path;

pub use asks::{Asks, parse_mount};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{
    context::Context,
    error::{Error, Kind, Result},
    files::real_path,
    spec::{Folder, MAX_FILES_BYTES, MAX_NAME_LENGTH, Repository, Source, relative_path},
    text, yaml,
};

/// A spec that has passed `check`.
pub struct Imported {
    pub source: Source,
    /// What `source` was written from.
    spec: Value,
    /// What was left out or assumed.
    pub notes: Vec<String>,
    /// Those that the spec names in place of credentials, each with its value if that was given.
    pub secrets: IndexMap<String, Option<String>>,
}

impl Imported {
    fn new(spec: Value, notes: Vec<String>, hint: &str) -> Result<Self> {
        Self::written_by(yaml::to_string, spec, notes, hint)
    }

    fn written_by(write: fn(&Value) -> String, spec: Value, notes: Vec<String>, hint: &str) -> Result<Self> {
        let spec = pruned(spec);
        let yaml = write(&spec);
        let source = Source::parse("the imported spec", yaml.as_bytes(), &Folder::Memory(Default::default()));
        Ok(Self { source: source.map_err(|error: Error| error.hint(hint))?, spec, notes, secrets: IndexMap::new() })
    }
}

/// Gives the path from the project's root of a `file` that the user has named.
pub fn project_path(file: &Path, cx: &Context) -> Result<String> {
    let real = real_path(&cx.host.working_dir.join(file));
    real.strip_prefix(&cx.project.root).ok().and_then(|path| relative_path(path.to_str()?)).ok_or_else(|| {
        let message = format!("{} is not inside the project {}", file.display(), cx.project.root.display());
        Kind::Usage.error(message).hint("move it into the project, or choose another one with --project")
    })
}

fn read_text(repository: &Repository, path: &str) -> Option<String> {
    let content = repository.read(path, &mut { MAX_FILES_BYTES }).ok()??;
    Some(yaml::decode_text(&content).unwrap_or_else(|_| String::from_utf8_lossy(&content).into()))
}

/// Drops the keys that say nothing, so that the spec reads as if a person had written it.
fn pruned(value: Value) -> Value {
    let fields = match value {
        Value::Array(items) => return items.into_iter().map(pruned).collect(),
        Value::Object(fields) => fields,
        scalar => return scalar,
    };
    // These hold data, in which an empty value means something.
    let is_data = |key: &str| matches!(key, "input" | "json" | "body" | "enum");
    let is_empty = |value: &Value| *value == json!([]) || *value == json!({});
    let fields = fields.into_iter().map(|(key, value)| if is_data(&key) { (key, value) } else { (key, pruned(value)) });
    fields.filter(|(key, value)| !value.is_null() && (!is_empty(value) || key == "json" || key == "body")).collect()
}

/// The letters and digits of `text`, in words joined by `separator`.
fn slug(text: &str, separator: &str) -> String {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(separator)
}

fn spec_name(title: &str) -> String {
    let name: String = slug(title, "-").to_lowercase().chars().take(MAX_NAME_LENGTH).collect();
    if name.is_empty() { "api".into() } else { name.trim_end_matches('-').into() }
}

/// The first paragraph on one line, which is what a model needs to choose a tool.
fn summary(description: &Value) -> Option<String> {
    let paragraph = description.as_str()?.trim().split("\n\n").next()?.split_whitespace().collect::<Vec<_>>().join(" ");
    (!paragraph.is_empty()).then(|| text::head(&paragraph, 300).into())
}
