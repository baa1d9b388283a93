//! What this machine has verified, and the drafts that did not make it.

use std::{collections::BTreeMap, path::PathBuf};

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Project;
use crate::{
    error::{Error, Kind, Result},
    files::{self, Batch},
    sandbox::Profile,
    spec::{Folder, Pulled, Source, is_spec_name},
    verify::Verified,
};

/// A registered tool. It holds all that running needs, so editing the spec cannot change what runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub version: String,
    /// Covers the spec, its files, locks, templates and the base's name.
    pub hash: String,
    /// Of the spec as it was written, to tell when that has been edited since.
    pub fingerprint: String,
    /// The IDs that the base images had.
    pub bases: BTreeMap<String, String>,
    pub profile: Profile,
    pub instructions: Option<String>,
    /// The parameters of a `tools/call` that works.
    pub example: Value,
    pub verified: Verified,
    /// Its name by digest in the registry that it was pushed to or pulled from.
    pub published: Option<String>,
}

impl Record {
    pub fn name(&self) -> &str {
        &self.profile.name
    }

    /// The name for people. Another project may hold it.
    pub fn public_image(&self) -> String {
        format!("aiwg-mcp/{}:{}", self.name(), self.version)
    }

    pub fn http_port(&self) -> Result<u16> {
        let hint = format!("add `docker: {{ transport: http }}` to its spec, and run `smith create {}`", self.name());
        self.profile.http_port.ok_or_else(|| Kind::Usage.error(format!("{} serves only stdio", self.name())).hint(hint))
    }
}

/// Where a spec is kept that is not the registered one.
#[derive(Clone, Copy)]
pub enum Shelf {
    /// It waits for `smith approve`.
    Pending,
    /// It failed to build or to pass.
    Failed,
}

#[derive(Serialize, Deserialize)]
pub struct Shelved {
    pub spec: String,
    /// In base64.
    files: BTreeMap<String, String>,
    /// Whether it was the project's own file, which then stays the one to read.
    in_project: bool,
    pulled: Option<Pulled>,
    pub error: Option<Error>,
}

impl Project {
    pub fn record(&self, name: &str) -> Result<Option<Record>> {
        if is_spec_name(name) { files::load(&self.record_path(name)) } else { Ok(None) }
    }

    /// The name that only this project's revision of a tool has.
    pub fn own_image(&self, name: &str, hash: &str) -> String {
        format!("aiwg-mcp/{name}:{}-{}", self.id, &hash[..12])
    }

    /// Also writes `images/<name>.json`, which is for people and is never read back.
    pub fn stage_record(&self, batch: &mut Batch, record: &Record) -> Result<()> {
        let Record { hash, verified, .. } = record;
        let report = json!({
            "image": record.public_image(),
            "image_id": verified.image_id(),
            "hash": hash,
            "tools": verified.tools(),
            "passed": { "protocol": verified.checks(), "tests": verified.tests() },
        });
        batch.write_derived(&self.path("images/.gitignore"), "*\n")?;
        if let Some(path) = self.report_path(record.name()) {
            batch.write_derived(&path, files::stored(&report))?;
        }
        batch.write_private(&self.record_path(record.name()), files::stored(record))
    }

    pub fn stage_forgetting(&self, batch: &mut Batch, name: &str) {
        batch.remove(self.record_path(name));
        self.report_path(name).into_iter().for_each(|path| batch.remove(path));
        self.stage_clearing_shelves(batch, name);
    }

    pub fn shelve(&self, shelf: Shelf, source: &Source, error: Option<&Error>) -> Result<()> {
        let shelved = Shelved {
            spec: source.document.text.clone(),
            files: source.files.iter().map(|(path, content)| (path.clone(), BASE64_STANDARD.encode(content))).collect(),
            in_project: self.holds(source),
            pulled: source.pulled.clone(),
            error: error.cloned(),
        };
        files::write_private(&self.shelf_path(shelf, &source.spec.name), files::stored(&shelved))
    }

    pub fn shelved(&self, shelf: Shelf, name: &str) -> Result<Option<Shelved>> {
        if is_spec_name(name) { files::load(&self.shelf_path(shelf, name)) } else { Ok(None) }
    }

    /// The revision of `name` that waits for approval.
    pub fn pending(&self, name: &str) -> Result<Option<Source>> {
        match self.shelved(Shelf::Pending, name)? {
            None => Ok(None),
            Some(Shelved { in_project: true, .. }) => self.source(name),
            Some(Shelved { spec, files, pulled, .. }) => {
                let files =
                    files.into_iter().filter_map(|(path, content)| Some((path, BASE64_STANDARD.decode(content).ok()?)));
                Source::parse(&format!("pending {name}.yaml"), spec.as_bytes(), &Folder::Memory(files.collect()))
                    .map(|source| Some(Source { pulled, ..source }))
            }
        }
    }

    /// Whether what waits was the project's own file, and so is gone once that file holds something approved.
    pub fn is_pending_in_place(&self, name: &str) -> Result<bool> {
        Ok(self.shelved(Shelf::Pending, name)?.is_some_and(|shelved| shelved.in_project))
    }

    pub fn pending_names(&self) -> Vec<String> {
        super::specs::stems(&self.state.join("pending"), &["json"])
    }

    pub fn stage_clearing_shelves(&self, batch: &mut Batch, name: &str) {
        for shelf in [Shelf::Pending, Shelf::Failed] {
            batch.remove(self.shelf_path(shelf, name));
        }
    }

    /// `None` if MCPSmith's own file is there, which may be in git and is not smith's to change.
    fn report_path(&self, name: &str) -> Option<PathBuf> {
        Some(self.path(&format!("images/{name}.json"))).filter(|path| files::load::<Value>(path).is_ok())
    }

    fn record_path(&self, name: &str) -> PathBuf {
        self.state.join("tools").join(format!("{name}.json"))
    }

    fn shelf_path(&self, shelf: Shelf, name: &str) -> PathBuf {
        let folder = match shelf {
            Shelf::Pending => "pending",
            Shelf::Failed => "failed",
        };
        self.state.join(folder).join(format!("{name}.json"))
    }
}
