//! `catalog.yaml`. It is edited by lines, so that comments and keys that smith does not know survive.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Project, cache::cached};
use crate::{
    builtin,
    error::{Error, Kind, Result},
    files::{self, Batch},
    spec::{default_version, is_spec_name},
    yaml::{self, Document, Node, Shape},
};

const INDENT: &str = "  ";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub name: String,
    pub version: String,
    pub description: String,
    pub spec_path: String,
    pub implementation: String,
    pub image: String,
    pub status: String,
    pub tags: Vec<String>,
    pub capabilities: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Catalog {
    version: String,
    tools: Vec<Entry>,
}

pub struct Index<'a>(pub(super) &'a Project);

impl Entry {
    /// The built-in tools as a catalog would list them. Only the top of each spec is decoded, which is all that an entry needs.
    pub fn built_in() -> Vec<Self> {
        let with_version =
            |entry: Self| if entry.version.is_empty() { Self { version: default_version(), ..entry } } else { entry };
        builtin::decode_all().map(with_version).collect()
    }
}

impl Index<'_> {
    pub fn path(&self) -> PathBuf {
        self.0.path("catalog.yaml")
    }

    /// Every entry that smith can work with. A name becomes part of paths, so a strange one is passed over.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let text = self.text()?;
        let mut entries = cached(&self.0.state.join("catalog-cache.json"), &text, || Ok(self.parse(&text)?.1))?;
        entries.retain(|entry| is_spec_name(&entry.name));
        Ok(entries)
    }

    pub fn get(&self, name: &str) -> Result<Option<Entry>> {
        Ok(self.entries()?.into_iter().find(|entry| entry.name == name))
    }

    pub fn contains(&self, name: &str) -> Result<bool> {
        let written_by_smith = String::from_utf8_lossy(&self.text()?).contains(&format!("\n{INDENT}- name: {name}\n"));
        Ok(is_spec_name(name) && (written_by_smith || self.get(name)?.is_some()))
    }

    /// Sets the entry of `name`, or removes it. The caller holds [`Project::lock`].
    pub fn stage(&self, batch: &mut Batch, name: &str, entry: Option<&Entry>) -> Result<()> {
        let text = self.text()?;
        // The common case, an unchanged tool, costs no parse.
        if let Some(entry) = entry
            && let Some((_, after)) =
                String::from_utf8_lossy(&text).split_once(&format!("\n{}", block(&json!(entry), INDENT)))
            && (after.is_empty() || after.starts_with(&format!("{INDENT}- ")))
        {
            return Ok(());
        }

        let mut parsed = self.parse(&text)?;
        if parsed.1.iter().find(|other| other.name == name) == entry {
            return Ok(());
        }
        if let Some(completed) = with_required_keys(&parsed.0)? {
            parsed = self.parse(completed.as_bytes())?;
        }
        let edited = Self::edited(parsed, name, entry.map(|entry| json!(entry)))?;
        // smith can write its own keys again, but not a comment, or what else a person has put into a removed entry.
        let marks = |text: &[u8]| text.iter().filter(|byte| **byte == b'#').count();
        if entry.is_none() || marks(edited.as_bytes()) < marks(&text) {
            batch.back_up(&self.path())?;
        }
        batch.write(&self.path(), edited)
    }

    /// Changes the name in the entry of `old`, if it has one, and nothing else. The caller holds [`Project::lock`].
    pub fn stage_renamed(&self, batch: &mut Batch, old: &str, new: &str) -> Result<()> {
        let (document, entries) = self.parse(&self.text()?)?;
        let Some(position) = entries.iter().position(|entry| entry.name == old) else { return Ok(()) };
        let position = position.to_string();
        let change = |path: &[&str], text: &str| match path {
            ["tools", at, "name"] if *at == position => new.into(),
            ["tools", at, "spec_path" | "implementation" | "image"] if *at == position => {
                text.replacen(&format!("/{old}"), &format!("/{new}"), 1)
            }
            _ => text.into(),
        };
        let edited = yaml::with_texts(&document, &change).ok_or_else(|| {
            let error = Kind::Usage.error(format!("the name cannot be changed in place in {}", document.label));
            error.hint("write the name out wherever an alias stands for it")
        })?;
        batch.replace(&self.path(), Some(edited.as_bytes()))
    }

    /// The text with the keys of `entry` set for `name`, or without `name`.
    pub(super) fn edited(
        (document, entries): (Document, Vec<Entry>),
        name: &str,
        entry: Option<Value>,
    ) -> Result<String> {
        let position = entries.iter().position(|other| other.name == name);
        let slot =
            position.or_else(|| entries.iter().position(|other| other.name.as_str() > name)).unwrap_or(entries.len());
        let old = position.and_then(|position| Map::deserialize(items(&document).get(position)?).ok());
        let new = entry.map(|entry| {
            let mut merged = old.unwrap_or_default();
            merged.extend(entry.as_object().cloned().unwrap_or_default());
            Value::from(merged)
        });
        let replaced = slot..slot + usize::from(position.is_some());
        splice(&document, &replaced, new.as_ref()).map_or_else(|| rewrite(&document, replaced, new), Ok)
    }

    pub(super) fn text(&self) -> Result<Vec<u8>> {
        let empty =
            || format!("version: \"1.0.0\"\nlast_updated: \"{}\"\nrunning_containers: []\ntools: []\n", today()).into();
        Ok(files::read(&self.path())?.filter(|text| !text.trim_ascii().is_empty()).unwrap_or_else(empty))
    }

    pub(super) fn parse(&self, text: &[u8]) -> Result<(Document, Vec<Entry>)> {
        let path = self.path();
        let damaged = |error: Error| {
            error.hint(match yaml::conflict_line(&String::from_utf8_lossy(text)) {
                Some(_) => "run `smith sync`, which keeps the tools of both sides",
                None => "repair the catalog, or restore it from git; smith has not changed it",
            })
        };
        let document = Document::parse(&self.0.label(&path), text).map_err(damaged)?;
        let Catalog { version, tools } = document.decode::<Option<Catalog>>().map_err(damaged)?.unwrap_or_default();
        if !matches!(version.split('.').next(), Some("" | "0" | "1")) {
            return Err(files::too_new(&path, version));
        }
        Ok((document, tools))
    }
}

/// Adds what MCPSmith's validator wants to a catalog that an earlier smith began.
/// `last_updated` is never moved on, since every two branches would conflict on it.
fn with_required_keys(document: &Document) -> Result<Option<String>> {
    if !matches!(&document.root.shape, Shape::Map(keys) if keys.keys().eq(["version", "tools"])) {
        return Ok(None);
    }
    let mut keys: Value = document.decode()?;
    (keys["last_updated"], keys["running_containers"]) = (today().into(), json!([]));
    Ok(Some(yaml::updated(&document.text, &keys)))
}

fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

pub(super) fn items(document: &Document) -> &[Node] {
    match document.root.child("tools").map(|(_, tools)| &tools.shape) {
        Some(Shape::List(items)) => items,
        _ => &[],
    }
}

fn block(entry: &Value, indent: &str) -> String {
    yaml::to_string(&json!([entry])).lines().map(|line| format!("{indent}{line}\n")).collect()
}

/// Replaces the lines of some items. `None` if the file is not laid out as a plain block list.
fn splice(document: &Document, replaced: &std::ops::Range<usize>, new: Option<&Value>) -> Option<String> {
    let Shape::Map(keys) = &document.root.shape else { return None };
    let lines: Vec<_> = document.text.lines().collect();
    let (items, key) = (items(document), keys.get("tools")?.0 - 1);
    let indent = items.first().map_or(Some(INDENT), |first| Some(lines.get(first.line - 1)?.split_once("- ")?.0))?;
    let is_item = |item: &Node| {
        lines
            .get(item.line - 1)
            .is_some_and(|line| line.strip_prefix(indent).is_some_and(|rest| rest.starts_with("- ")))
    };
    let (opening, comment) = lines.get(key)?.split_at(lines[key].find(" #").unwrap_or(lines[key].len()));
    if !matches!(opening.trim_end(), "tools:" | "tools: []") || !indent.trim().is_empty() || !items.iter().all(is_item)
    {
        return None;
    }

    let list_end = keys.values().map(|(line, _)| line - 1).filter(|&line| line > key).min().unwrap_or(lines.len());
    // An item ends before the comments that introduce whatever follows it.
    let end_of = |count: usize| {
        let next = items.get(count).map_or(list_end, |item| item.line - 1);
        let is_between =
            |line: &&&str| line.trim().is_empty() || line.strip_prefix(indent).unwrap_or(line).starts_with('#');
        next - lines[key + 1..next].iter().rev().take_while(is_between).count()
    };
    let end = end_of(replaced.end);
    let start = if replaced.is_empty() { end } else { items[replaced.start].line - 1 };
    let opening = format!("tools:{}{comment}", if new.is_none() && items.len() == replaced.len() { " []" } else { "" });

    let join = |lines: &[&str]| lines.iter().flat_map(|line| [line, "\n"]).collect::<String>();
    let new = new.map(|entry| block(entry, indent)).unwrap_or_default();
    let edited =
        [join(&lines[..key]), join(&[&opening]), join(&lines[key + 1..start]), new, join(&lines[end..])].concat();
    // The replaced lines may have held an anchor, and the list may end at a document marker.
    let is_plain = !document.text.contains('&') && !lines.iter().any(|line| matches!(*line, "..." | "---"));
    (is_plain || Document::parse("", edited.as_bytes()).is_ok()).then_some(edited)
}

fn rewrite(document: &Document, replaced: std::ops::Range<usize>, new: Option<Value>) -> Result<String> {
    let mut index = document.decode::<Option<Map<String, Value>>>()?.unwrap_or_default();
    let mut tools = index.get("tools").and_then(Value::as_array).cloned().unwrap_or_default();
    tools.splice(replaced, new);
    index.entry("version").or_insert("1.0.0".into());
    index.insert("tools".into(), tools.into());
    Ok(yaml::to_string(&index.into()))
}
