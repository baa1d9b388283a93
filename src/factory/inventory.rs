//! The tools that a project has: their state, and getting one ready to run.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Factory, Order, approval::needs_approval};
use crate::{
    catalog::{Record, Shelf, builtin},
    error::Result,
    progress::Progress,
    sandbox::{Access, run_line},
    spec::Tool,
};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Available,
    /// An existing server whose spec has no tests.
    ProtocolOnly,
    NeedsApproval,
    /// It has a spec, and this machine has not verified it.
    NotBuilt,
    BuiltIn,
}

/// A tool that is approved and whose image is there.
pub struct Runnable {
    pub record: Record,
    pub access: Access,
}

impl Factory {
    pub async fn runnable(&self, name: &str, order: Order, progress: &Progress) -> Result<Runnable> {
        // Before the engine is asked, so that a missing grant is reported even without one.
        self.project.record(name)?.map(|record| self.approved(record)).transpose()?;
        self.approved(self.built(name, order, progress).await?)
    }

    /// A tool of the catalog, which is built now if this machine has not built it or its image is gone.
    pub(super) async fn built(&self, name: &str, order: Order, progress: &Progress) -> Result<Record> {
        if !self.project.has_entry(name)? {
            return Err(self.project.unknown(name));
        }
        if let Some(record) = self.project.record(name)?
            && self.engine().await?.image_id(record.verified.image_id()).await?.is_some()
        {
            return Ok(record);
        }
        let source = self.project.source(name)?.ok_or_else(|| self.project.unknown(name))?;
        let created = self.create(&source, order, progress).await?;
        self.project
            .record(name)?
            .filter(|_| !created.pending)
            .ok_or_else(|| needs_approval(name, "run", &created.permissions))
    }

    fn approved(&self, record: Record) -> Result<Runnable> {
        match self.standing(&record)? {
            (access, true) => Ok(Runnable { record, access }),
            (access, false) => Err(needs_approval(record.name(), "run", &access)),
        }
    }

    pub fn state(&self, record: Option<&Record>) -> Result<State> {
        Ok(match record {
            None => State::NotBuilt,
            Some(record) if !self.standing(record)?.1 => State::NeedsApproval,
            Some(record) if record.verified.tests().is_empty() => State::ProtocolOnly,
            Some(_) => State::Available,
        })
    }

    /// Whether the project's spec has been edited since it was registered.
    pub fn is_stale(&self, record: &Record) -> bool {
        self.project
            .source(record.name())
            .map_or(true, |source| source.is_some_and(|source| source.fingerprint() != record.fingerprint))
    }

    /// All that is known about a tool without the engine.
    pub fn show(&self, name: &str) -> Result<Value> {
        let project = &self.project;
        let record = if project.has_entry(name)? { project.record(name)? } else { None };
        let (own, pending) = (project.source(name), project.pending(name));
        let is_builtin = matches!(own, Ok(None)) && record.is_none() && !matches!(pending, Ok(Some(_)));
        let (source, problem) = match if is_builtin { builtin::source(name) } else { own } {
            Ok(source) => (source, None),
            Err(problem) => (None, Some(problem)),
        };
        let failed = project.shelved(Shelf::Failed, name)?;
        let pending = pending.ok().flatten();
        if record.is_none() && source.is_none() && pending.is_none() && failed.is_none() {
            return Err(problem.unwrap_or_else(|| project.unknown(name)));
        }

        let asked_by = |source| self.draft(source, &Progress::silent()).map(|draft| draft.access);
        let spec = source.as_ref().or(pending.as_ref()).map(|source| &source.spec);
        let (access, approved) = match &record {
            Some(record) => self.standing(record)?,
            None => (source.as_ref().or(pending.as_ref()).map(asked_by).transpose()?.unwrap_or_default(), false),
        };
        let declared = || spec.map(|spec| spec.tools().iter().map(Tool::listing).collect()).unwrap_or_default();
        let mut shown = json!({
            "name": name,
            "version": record.as_ref().map(|record| &record.version).or(spec.map(|spec| &spec.version)),
            "description": spec.map(|spec| spec.description.trim()),
            "status": if is_builtin && source.is_some() { State::BuiltIn } else { self.state(record.as_ref())? },
            "approved": approved || access.is_empty(),
            "permissions": access,
            "asks": access.describe(),
            "instructions": spec.and_then(|spec| spec.instructions.as_ref()),
            "tools": record.as_ref().map_or_else(declared, |record| record.verified.tools().to_vec()),
            "spec": project.spec_path(name).exists().then(|| project.label(&project.spec_path(name))),
            "spec_text": source.as_ref().map(|source| &source.document.text),
            "spec_error": problem,
            "pending": pending.as_ref().map(|source| json!({ "asks": asked_by(source).unwrap_or_default().describe(), "spec_text": source.document.text })),
            "failed_draft": failed.map(|failed| json!({ "spec_text": failed.spec, "error": failed.error })),
        });
        if let Some(record) = &record {
            let image = project.own_image(name, &record.hash);
            shown["image"] = record.public_image().into();
            shown["image_id"] = record.verified.image_id().into();
            shown["run"] = run_line(&image, &access, &self.host, &project.root).into();
            shown["example"] = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": record.example });
            shown["tests"] =
                json!({ "passed": record.verified.tests().len(), "failed": 0, "names": record.verified.tests() });
            shown["stale"] = self.is_stale(record).into();
        }
        if let Some(fields) = shown.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        Ok(shown)
    }
}
