//! Reading a manifest of any format: what is asked of it, what it gives, and why it may be refused.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{
    text,
    yaml::{self, Fault},
};

pub const AT: &str = "docker.dependencies_from";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dependencies {
    /// In the syntax of `docker.dependencies`.
    pub direct: Vec<String>,
    /// The versions to keep, as pip's constraints or as npm's lock file. Empty if there are none.
    pub pins: String,
    /// More keys for `package.json`: `overrides` and `optionalDependencies`.
    pub npm_keys: Map<String, Value>,
    /// By a Python package's normal name, the SHA-256 of each file that the lock allows for it.
    pub(super) checksums: BTreeMap<String, Vec<String>>,
}

/// Gives a file of the project, or `None` if there is none.
pub type ReadFile<'a> = &'a mut dyn FnMut(&str) -> Result<Option<Vec<u8>>, String>;

/// The optional parts of a manifest that a spec asks for.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    pub groups: &'a [String],
    pub extras: &'a [String],
}

impl Dependencies {
    /// Whether a Python package's file is one that the project's lock knows, if that has checksums for the package.
    pub fn allows(&self, package: &str, sha256: &str) -> bool {
        self.checksums.get(&normal(package)).is_none_or(|known| known.iter().any(|one| one == sha256))
    }
}

impl Wanted<'_> {
    /// Refuses a group or an extra that the manifest lacks.
    pub fn check(self, path: &str, groups: &[&str], extras: &[&str]) -> Result<(), Fault> {
        for (key, noun, wanted, known) in
            [("groups", "group", self.groups, groups), ("extras", "extra", self.extras, extras)]
        {
            if let Some(name) = wanted.iter().find(|name| known.iter().all(|known| normal(known) != normal(name))) {
                let hint = text::suggest(name, known.iter().copied());
                return Err(Fault::at(format!("{AT}.{key}"), format!("{path} has no {noun} `{name}`"), hint));
            }
        }
        Ok(())
    }
}

/// Python compares the names of packages, groups and extras in this form.
pub fn normal(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

pub fn read_text(path: &str, read_file: ReadFile) -> Result<String, Fault> {
    let content = read_file(path).and_then(|found| found.ok_or_else(|| format!("the project has no file {path}")));
    let content = content.map_err(|message| Fault::at(AT, message, "name files inside the project"))?;
    yaml::check_size(&content, !path.ends_with(".json"))
        .map_err(|problem| Fault::at(AT, format!("{path} {problem}"), "list `docker.dependencies` in its place"))?;
    yaml::decode_text(&content).map_err(|_| Fault::at(AT, format!("{path} is not UTF-8 text"), "save it as UTF-8"))
}

pub fn damaged(path: &str, cause: impl std::fmt::Display) -> Fault {
    Fault::at(AT, format!("{path} cannot be read: {}", cause.to_string().trim_end()), "repair that file")
}

pub fn cannot_use(path: &str, what: impl std::fmt::Display) -> Fault {
    let hint = "name a lock file or an exported requirements.txt without that, or list `docker.dependencies`";
    Fault::at(AT, format!("{path} has {what}, which smith cannot use"), hint)
}

/// Another package of the same name, from this machine's index, could be anyone's.
pub fn names_an_index(path: &str) -> Fault {
    let hint =
        "smith installs from one index: set `pip_index_url` in its config.yaml, and name a file that chooses none";
    Fault::at(AT, format!("{path} chooses where its packages come from"), hint)
}
