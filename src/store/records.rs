//! What this machine has verified and registered.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Offer, Project, Shelf};
use crate::{
    error::{Error, Kind, Result},
    files::{self, Batch},
    protocol,
    revision::Draft,
    sandbox::{Access, Profile, Program, data_volumes},
    spec::is_spec_name,
};

/// Version 2 added `revision`, and left smith's defaults out of `fingerprint`. Version 3 added `protocol` and `is_pinned`.
/// Version 4 added rules for hosts, and the requests of `http` operations.
const FORMAT: u32 = 4;

#[derive(derive_more::Deref)]
pub struct Records<'a>(pub(super) &'a Project, #[deref] pub(super) Shelf);

/// A built and tested revision. It holds all that running needs, so editing the spec cannot change what runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub version: String,
    /// Format 1 had none. Read it through [`Self::revision_id`].
    pub revision: Option<String>,
    /// Of all that went into the build, smith's own part included.
    pub hash: String,
    /// Of the spec and its files as they were written.
    pub fingerprint: String,
    /// The IDs that the base images had.
    pub bases: BTreeMap<String, String>,
    pub profile: Profile,
    pub instructions: Option<String>,
    /// The parameters of a `tools/call` that works.
    pub example: Value,
    pub verified: TestReport,
    /// Its name by digest in the registry that it was pushed to or pulled from.
    pub published: Option<String>,
    /// What the published image is for.
    pub architecture: Option<String>,
    /// The version of the protocol that its supervisor speaks. It is 0 before format 3.
    #[serde(default)]
    pub protocol: u32,
    /// Whether `rollback` has chosen it, so that it stays in use whatever the project's files say.
    #[serde(default)]
    pub is_pinned: bool,
    /// Whether its revision covers all that the project's installer reads. One from before installers does not.
    #[serde(default)]
    pub has_companions: bool,
}

/// What an image passed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestReport {
    pub image_id: String,
    /// As `tools/list` gave them.
    pub tools: Vec<Value>,
    /// The names of the protocol checks.
    pub checks: Vec<String>,
    /// The names of the spec's tests that passed.
    pub tests: Vec<String>,
    /// The live ones among those that passed for an earlier image, and were not run again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_earlier: Vec<String>,
    /// The names of its live tests that were not run, and have yet to pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// What a wrapped server offered beside its tools. Read it through [`Record::offer`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offer: Option<Offer>,
}

impl Record {
    pub fn name(&self) -> &str {
        &self.profile.name
    }

    /// Format 1 gave its grants to the hash, so that stands in until the record is upgraded.
    pub fn revision_id(&self) -> &str {
        self.revision.as_ref().unwrap_or(&self.hash)
    }

    /// The same build, as the record of `draft`.
    pub fn for_draft(self, draft: &Draft) -> Self {
        let (revision, fingerprint) = (Some(draft.revision.id.clone()), draft.written.fingerprint());
        let has_companions = !draft.written.project_files().predate_installers;
        Self { revision, fingerprint, profile: draft.profile.clone(), has_companions, ..self }
    }

    /// `None` unless it wraps a server.
    pub fn offer(&self) -> Option<Offer> {
        Some(Offer { tools: self.verified.tools.clone(), ..self.verified.offer.clone()? })
    }

    pub fn keeps_data(&self) -> bool {
        self.profile.program == Program::Package
    }

    /// Whether this smith can talk to its image. One that it cannot is built again.
    pub fn speaks_protocol(&self) -> bool {
        self.protocol == protocol::VERSION || !self.profile.program.is_supervised()
    }

    /// The volume that holds a wrapped package's data folder.
    pub fn data_volume(&self, project: &Project, access: &Access) -> Option<String> {
        let [granted, ungranted] = self.keeps_data().then(|| data_volumes(&project.data_id(), self.name()))?;
        Some(if access.is_empty() { ungranted } else { granted })
    }

    /// The name for people. Another project may hold it.
    pub fn public_image(&self) -> String {
        format!("aiwg-mcp/{}:{}", self.name(), self.version)
    }

    /// The name that only this build in this project has.
    pub fn own_image(&self, project: &Project) -> String {
        format!("aiwg-mcp/{}:{}-{}", self.name(), project.id, &self.hash[..12])
    }

    /// A whole JSON-RPC request that works.
    pub fn example_request(&self) -> Value {
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": self.example })
    }

    /// For running it as a service, with no smith beside it.
    pub fn http_port(&self) -> Result<u16> {
        if !self.profile.permissions.tools.is_empty() {
            let error = Kind::Usage.error(format!("{} calls other tools, which needs a running smith", self.name()));
            return Err(error.hint("use `smith serve --http`"));
        }
        let hint = format!("add `docker: {{ transport: http }}` to its spec, and run `smith create {}`", self.name());
        self.profile.http_port.ok_or_else(|| Kind::Usage.error(format!("{} serves only stdio", self.name())).hint(hint))
    }
}

impl Records<'_> {
    pub fn get(&self, name: &str) -> Result<Option<Record>> {
        if !is_spec_name(name) {
            return Ok(None);
        }
        let mut record: Option<Record> = files::load_up_to(FORMAT, &self.path(name)).map_err(|error| {
            if is_damage(&error) { error.hint(format!("run `smith create {name}`, which replaces it")) } else { error }
        })?;
        // Before format 3, only the history told of a rollback, and only a drift of the tools that were approved.
        if let Some(record) = record.as_mut().filter(|record| record.protocol == 0) {
            let entries = self.0.history().entries(name).unwrap_or_default();
            record.is_pinned = matches!(&entries[..], [.., left, _] if left.rolled_back);
            if let Some(drift) = self.0.drifts().get(name, record.revision_id()) {
                record.verified.tools = drift.approved;
            }
        }
        Ok(record)
    }

    /// For making the tool again, which replaces a damaged record.
    pub fn get_unless_damaged(&self, name: &str) -> Result<Option<Record>> {
        self.get(name).or_else(|error| if is_damage(&error) { Ok(None) } else { Err(error) })
    }

    pub(super) fn servers_with_data(&self) -> impl Iterator<Item = Record> {
        self.names().into_iter().filter_map(|name| self.get(&name).ok()?).filter(Record::keeps_data)
    }

    pub fn stage(&self, batch: &mut Batch, record: &Record) -> Result<()> {
        batch.write_private(&self.path(record.name()), files::stored_as(FORMAT, record))
    }

    /// Writes `images/<name>.json`, which is for people.
    pub fn stage_report(&self, batch: &mut Batch, record: &Record) -> Result<()> {
        let Record { hash, verified, .. } = record;
        let report = json!({
            "image": record.public_image(),
            "image_id": verified.image_id,
            "hash": hash,
            "tools": verified.tools,
            "passed": { "protocol": verified.checks, "tests": verified.tests },
        });
        let stage = |file: String| self.0.stage_ignored(batch, &file, files::stored(&report));
        self.report_file(record.name()).map_or(Ok(()), stage)
    }

    pub(super) fn has_report_of(&self, record: &Record) -> bool {
        let report =
            self.report_file(record.name()).and_then(|file| files::load::<Value>(&self.0.ignored_path(&file)).ok()?);
        report.is_some_and(|report| report["image_id"] == record.verified.image_id)
    }

    pub fn stage_removal(&self, batch: &mut Batch, name: &str) {
        let report = self.report_file(name).map(|file| self.0.ignored_path(&file));
        [self.path(name)].into_iter().chain(report).for_each(|path| batch.remove(path));
    }

    /// `None` if MCPSmith's own file is there, which may be in git and is not smith's to change.
    fn report_file(&self, name: &str) -> Option<String> {
        Some(format!("{name}.json")).filter(|file| files::load::<Value>(&self.0.ignored_path(file)).is_ok())
    }
}

fn is_damage(error: &Error) -> bool {
    error.cause_of_type::<serde_json::Error>().is_some()
}
