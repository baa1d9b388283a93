//! Reads the project's manifests, locks and settings. Each file that is found becomes part of the revision.

use std::{collections::BTreeSet, fmt::Display};

use globset::GlobBuilder;
use serde_json::Value;

use super::{
    formats::{decode, parse},
    settings,
};
use crate::{
    spec::{beside, dependencies_from::AT, folder_of, repository::Reader},
    yaml::Fault,
};

pub struct Manifests<'a, 'r>(pub &'a mut Reader<'r>);

impl Manifests<'_, '_> {
    pub fn bytes(&mut self, path: &str) -> Result<Option<Vec<u8>>, Fault> {
        self.0.read(path).map_err(unreadable)
    }

    pub fn text(&mut self, path: &str) -> Result<Option<String>, Fault> {
        self.bytes(path)?.map(|content| decode(path, &content)).transpose()
    }

    pub fn required(&mut self, path: &str) -> Result<String, Fault> {
        self.text(path)?.ok_or_else(|| unreadable(format!("the project has no file {path}")))
    }

    pub fn value(&mut self, path: &str) -> Result<Option<Value>, Fault> {
        self.text(path)?.map(|text| parse(path, &text)).transpose()
    }

    /// Gives only the settings that decide what is installed. No credential is kept, not even with the revision.
    pub fn settings(&mut self, path: &str) -> Result<Option<String>, Fault> {
        let Some(content) = self.0.peek_at_credentials(path).map_err(unreadable)? else { return Ok(None) };
        let kept = settings::for_installing(path, &decode(path, &content)?)?;
        if !kept.is_empty() {
            self.0.files.entry(path.into()).or_insert_with(|| kept.clone().into());
        }
        Ok(Some(kept).filter(|kept| !kept.is_empty()))
    }

    /// A lock that git ignores is one machine's own, and a teammate would get other versions.
    pub fn shared_locks<'n>(&self, folder: &str, names: &[&'n str]) -> Vec<&'n str> {
        names.iter().copied().filter(|name| self.0.repository.is_shared(&format!("{folder}{name}"))).collect()
    }

    /// Gives the folders below `root` that match the `globs` of a workspace and have a manifest of this `name`.
    pub fn members(&self, root: &str, globs: &[String], name: &str) -> Result<BTreeSet<String>, Fault> {
        let (excluded, included): (Vec<_>, Vec<_>) = globs.iter().partition(|glob| glob.starts_with('!'));
        let pattern = |glob: &str| beside(root, &format!("{}/{name}", glob.trim_start_matches('!')));
        let mut found = BTreeSet::new();
        for pattern in included.into_iter().filter_map(|glob| pattern(glob)) {
            found.extend(self.0.repository.expand(&pattern).map_err(unreadable)?);
        }
        for pattern in excluded.into_iter().filter_map(|glob| pattern(glob)) {
            let glob = GlobBuilder::new(&pattern).literal_separator(true).build().map_err(unreadable)?;
            let matcher = glob.compile_matcher();
            found.retain(|path| !matcher.is_match(path));
        }
        let own = found.iter().filter(|path| !path.contains("node_modules/"));
        Ok(own.map(|path| folder_of(path).into()).collect())
    }
}

/// Gives `folder`, and then each folder above it.
pub fn upward(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| folder.strip_suffix('/').map(folder_of))
}

/// Gives the folder that `path` names from inside `folder`, unless that lies outside the project.
pub fn folder_at(folder: &str, path: &str) -> Option<String> {
    beside(folder, &format!("{path}/file")).map(|file| folder_of(&file).into())
}

fn unreadable(problem: impl Display) -> Fault {
    Fault::at(AT, problem.to_string(), "name files inside the project")
}
