//! An API's description, with the files that its `$ref`s lead to.

use std::{collections::HashMap, ops::Index, path::Path};

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::{
    error::{Error, Kind, OnPath, Result},
    files,
    json::as_text,
    yaml::{self, Document},
};

/// For all files together. GitHub's largest description, with every reference written out, has 80 MiB.
const MAX_BYTES: u64 = 128 << 20;
/// Likewise. That description has five million.
const MAX_VALUES: usize = 6_000_000;
/// A longer chain of references is taken for a circle.
const MAX_HOPS: usize = 32;

pub struct Api {
    pub root: Value,
    /// By their paths from the document's folder, each with its content or why there is none.
    /// Every `$ref` has been rewritten to begin with such a path, or with `#` for the document itself.
    files: HashMap<String, Result<Value, String>>,
}

/// An object and those that its `$ref` leads to. The first that has a key gives its value.
#[derive(Clone)]
pub struct Resolved<'a>(Vec<&'a Value>);

impl Api {
    pub fn read(path: &Path) -> Result<Self> {
        let mut budget = Budget { bytes: MAX_BYTES, values: MAX_VALUES };
        let mut root = parse(path, &path.display().to_string(), &mut budget)?;
        check_version(&root, path)?;

        let absolute = std::path::absolute(path).on("read", path)?;
        let folder = absolute.parent().unwrap_or(&absolute).canonicalize().on("read", path)?;
        let no_url = |()| Kind::Usage.error(format!("{} is not a file's path", path.display()));
        let mut links = Links {
            folder: Url::from_directory_path(&folder).map_err(no_url)?,
            root: Url::from_file_path(folder.join(path.file_name().unwrap_or_default())).map_err(no_url)?,
            found: IndexMap::new(),
        };
        links.rewrite(&mut root, &links.root.clone());

        let mut files = HashMap::new();
        while let Some((name, url)) = links.found.pop() {
            files.entry(name).or_insert_with_key(|name| {
                let file =
                    url.to_file_path().map_err(|()| format!("{name} is not a file; save it beside the document"))?;
                let file = file.canonicalize().ok().filter(|file| file.starts_with(&folder) && file.is_file());
                let file =
                    file.ok_or_else(|| format!("there is no file {name} in the document's folder or below it"))?;
                let mut content = parse(&file, name, &mut budget).map_err(|error| error.message)?;
                links.rewrite(&mut content, &url);
                Ok(content)
            });
        }
        Ok(Self { root, files })
    }

    pub fn is_swagger(&self) -> bool {
        self.root.get("swagger").is_some()
    }

    pub fn resolve<'a>(&'a self, node: &'a Value) -> Result<Resolved<'a>, String> {
        self.resolve_within(node, &mut { MAX_HOPS })
    }

    /// For a list or a map. OpenAPI allows no `$ref` there, but split documents have them.
    pub fn follow<'a>(&'a self, node: &'a Value) -> Result<&'a Value, String> {
        self.resolve(node).map(|resolved| resolved.last())
    }

    /// The value at a list of keys from the top of the document, or null.
    pub fn at(&self, keys: &[&str]) -> Result<Resolved<'_>, String> {
        keys.iter().try_fold(Resolved(vec![&self.root]), |node, key| self.resolve(node.get(key)))
    }

    /// What a reference names, which may be a reference again.
    pub fn target(&self, reference: &str) -> Result<&Value, String> {
        self.target_within(reference, &mut { MAX_HOPS })
    }

    fn resolve_within<'a>(&'a self, mut node: &'a Value, hops: &mut usize) -> Result<Resolved<'a>, String> {
        let mut chain = vec![node];
        while let Some(reference) = node["$ref"].as_str() {
            node = self.target_within(reference, hops)?;
            chain.push(node);
        }
        Ok(Resolved(chain))
    }

    fn target_within(&self, reference: &str, hops: &mut usize) -> Result<&Value, String> {
        *hops = hops.checked_sub(1).ok_or_else(|| format!("the reference {reference} leads in a circle"))?;
        let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let top = self.files.get(file).map_or(Ok(&self.root), |content| content.as_ref().map_err(String::clone))?;
        let nothing = || format!("the reference {reference} leads to nothing");
        let pointer = percent_decode_str(pointer).decode_utf8_lossy();
        let mut steps = pointer.split('/');
        steps.next().filter(|anchor| anchor.is_empty()).ok_or_else(nothing)?;
        steps.try_fold(top, |node, step| {
            let step = format!("/{step}");
            match node.pointer(&step) {
                Some(child) => Ok(child),
                None => self.resolve_within(node, hops)?.last().pointer(&step).ok_or_else(nothing),
            }
        })
    }
}

impl<'a> Resolved<'a> {
    pub fn get(&self, key: &str) -> &'a Value {
        self.0.iter().find_map(|node| node.get(key)).unwrap_or(&Value::Null)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.0.clone().into_iter().filter_map(Value::as_object).flatten().filter(|(key, _)| *key != "$ref")
    }

    /// The end of the chain.
    pub fn last(&self) -> &'a Value {
        self.0.last().copied().unwrap_or(&Value::Null)
    }
}

impl Index<&str> for Resolved<'_> {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key)
    }
}

struct Links {
    folder: Url,
    root: Url,
    /// The files that are still to be read.
    found: IndexMap<String, Url>,
}

impl Links {
    /// Makes each reference in `node`, which was read from `base`, mean the same from anywhere.
    fn rewrite(&mut self, node: &mut Value, base: &Url) {
        if let Some(Value::String(reference)) = node.get_mut("$ref") {
            let (written, pointer) = reference.split_once('#').unwrap_or((reference, ""));
            let url = base.join(written).unwrap_or_else(|_| self.folder.clone());
            let mut name = "";
            if url != self.root {
                let below = url.as_str().strip_prefix(self.folder.as_str());
                name = below.filter(|name| !name.is_empty()).unwrap_or(written);
                self.found.entry(name.into()).or_insert_with(|| url.clone());
            }
            *reference = if pointer.is_empty() { name.into() } else { format!("{name}#{pointer}") };
        }
        match node {
            Value::Array(items) => items.iter_mut().for_each(|item| self.rewrite(item, base)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.rewrite(field, base)),
            _ => {}
        }
    }
}

/// What may still be read.
struct Budget {
    bytes: u64,
    values: usize,
}

fn parse(path: &Path, label: &str, budget: &mut Budget) -> Result<Value> {
    let refusal = |problem: String| {
        let error = Kind::Usage.error(format!("{label} {problem} for an API description"));
        error.hint("cut it down to the paths that you need")
    };
    let read = files::read_within(path, &mut budget.bytes).on("read", Path::new(label));
    let content = read.map_err(|error| Error { kind: Kind::Usage, ..error })?;
    let content = content.ok_or_else(|| refusal(format!("is over the limit of {} MiB", MAX_BYTES >> 20)))?;
    let mut spend = |values| {
        let left = budget.values.checked_sub(values).ok_or_else(|| refusal(yaml::over_the_limit(MAX_VALUES)));
        left.map(|left| budget.values = left)
    };
    spend(yaml::values_in_text(&content))?;
    if let Ok(json) = serde_json::from_slice(&content) {
        return Ok(json);
    }
    // YAML is held twice: with its lines, and as JSON.
    let document = Document::parse(label, &content)?;
    spend(document.root.values())?;
    document.decode()
}

fn check_version(document: &Value, path: &Path) -> Result<()> {
    let (problem, hint) = match document.get("openapi").or(document.get("swagger")).map(as_text) {
        Some(version) if version.starts_with(['2', '3']) => return Ok(()),
        Some(version) => (format!("has version {version}"), "smith reads OpenAPI 3 and Swagger 2.0"),
        None => ("is not an API description".into(), "it needs an `openapi` or `swagger` key at the top"),
    };
    Err(Kind::Usage.error(format!("{} {problem}", path.display())).hint(hint))
}
