//! Makes a verified image the project's tool, or leaves it waiting behind an approved one.

use serde::Serialize;
use serde_json::Value;

use super::{
    Job, Reason,
    attempt::Attempt,
    data::{self, Succession},
    image,
};
use crate::{
    error::Result,
    files::Batch,
    revision::{Draft, Origin},
    sandbox::{Access, Program},
    search::Similar,
    store::{Entry, Implementation, Project, Record, keep_up},
    trust::{Ask, Halt, Purpose},
};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Created,
    /// The same image was registered already.
    Reused,
}

/// The answer to `create`.
#[derive(Serialize)]
pub struct Created {
    pub name: String,
    pub version: String,
    pub revision: String,
    pub origin: &'static str,
    pub image: String,
    /// Where a pulled tool came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    pub spec: String,
    pub status: Status,
    pub approved: bool,
    /// The question for the user, while it is not approved.
    #[serde(skip)]
    pub ask: Option<Ask>,
    /// The command that answers it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approve: Option<String>,
    /// Set if an earlier, approved revision goes on serving until this one is approved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pending: bool,
    pub permissions: Access,
    pub run: String,
    /// What the engine cannot enforce.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    pub tools: Vec<Value>,
    /// A whole JSON-RPC request.
    pub example: Value,
    pub tests: Tally,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// A tool that was registered before this new one, and seems to do the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub similar: Option<Similar>,
}

#[derive(Serialize)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    /// The live tests among those that passed, which were not run again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed_earlier: Vec<String>,
}

/// Where a verified image has come from.
#[derive(PartialEq)]
pub enum Source {
    Built,
    /// With the names that it is known to have.
    Reused {
        tags: Vec<String>,
    },
}

impl Source {
    fn has_tag(&self, tag: &str) -> bool {
        matches!(self, Self::Reused { tags } if tags.iter().any(|known| known == tag))
    }
}

/// Each step changes nothing if it has been done, so a killed run is finished by the next.
pub async fn register(attempt: &Attempt<'_>, verified: Record, source: Source) -> Result<Created, Halt> {
    let Attempt { job, draft, .. } = attempt;
    let Job { cx, progress, reason, .. } = **job;
    let engine = cx.engine().await?;
    let project = &cx.project;
    let own_image = verified.own_image(project);
    if !source.has_tag(&own_image) {
        engine.tag(&verified.verified.image_id, &own_image).await?;
    }
    if source == Source::Built {
        image::drop_draft_tag(cx, draft).await;
    }

    if verified.keeps_data() {
        project.claim_data(progress).await?;
    }
    let succession = data::succession(attempt, &verified).await?;

    let lock = project.lock().await?;
    let moves_data_unasked = matches!(succession, Succession::Move { .. }) && attempt.consent.is_none();
    let about_data = moves_data_unasked.then(|| Ask { purpose: Purpose::TakeOverData, ..Ask::about(&draft.revision) });
    let ask = attempt.decide()?.ask().or(about_data);
    let current = project.records().get_unless_damaged(draft.name())?;
    let record = succeeding(current.as_ref(), verified, reason);
    let is_approved = |current: &Record| cx.decide(current).is_ok_and(|decision| decision.is_authorized());
    let pending = ask.is_some() && (reason == Reason::Edit || current.as_ref().is_some_and(is_approved));
    let is_reused = source != Source::Built && current.as_ref().is_some_and(|current| current.hash == record.hash);
    if pending {
        attempt.leave_waiting(Some(&record))?;
    } else if let (Some(ask), Succession::Move { .. }) = (&ask, &succession) {
        // Once it was registered, any grant would let it start without its data.
        attempt.leave_waiting(Some(&record))?;
        return Err(ask.clone().into());
    } else {
        succession.around(attempt, || store(attempt, &record, current.as_ref(), &source)).await?;
    }
    let is_public = !pending && (source.has_tag(&record.public_image()) || tag_publicly(job, &record).await?);
    drop(lock);
    keep_up(&cx.host, source == Source::Built && current.is_some());

    let image = if is_public { record.public_image() } else { own_image };
    let revision = &draft.revision;
    let is_approved = ask.is_none();
    Ok(Created {
        name: revision.name.clone(),
        revision: revision.id.clone(),
        origin: revision.origin.name(),
        digest: draft.profile.pulled.clone(),
        spec: project.label(&project.specs().path(draft.name())),
        status: if is_reused { Status::Reused } else { Status::Created },
        approved: is_approved,
        approve: ask.as_ref().map(Ask::command),
        ask,
        pending,
        permissions: revision.access.clone(),
        run: cx.run_line(&record, &revision.access, is_approved),
        warning: engine.warning(),
        image,
        example: record.example_request(),
        tests: Tally { passed: record.verified.tests.len(), failed: 0, passed_earlier: record.verified.passed_earlier },
        tools: record.verified.tools,
        version: record.version,
        instructions: record.instructions,
        similar: None,
    })
}

/// Gives `record` with what it takes over from the `current` one.
pub fn succeeding(current: Option<&Record>, mut record: Record, reason: Reason) -> Record {
    record.is_pinned = reason == Reason::Rollback;
    let Some(current) = current else { return record };
    record.is_pinned |= reason == Reason::Rebuild && current.is_pinned;

    // Neither an edit's build nor another of the same revision may pass for approving what its server lists now.
    let approves_nothing = reason == Reason::Edit || current.revision_id() == record.revision_id();
    if approves_nothing && current.verified.offer.is_some() && record.profile.program.is_wrapped() {
        let listed = std::mem::replace(&mut record.verified.tools, current.verified.tools.clone());
        if reason != Reason::Edit && !current.speaks_protocol() && record.profile.program == Program::Package {
            take_rewritten_schemas(&mut record.verified.tools, listed);
        }
    }
    record
}

/// The same package lists the same tools, but another supervisor may put their schemas differently.
fn take_rewritten_schemas(approved: &mut [Value], listed: Vec<Value>) {
    for new in listed {
        let is_same = |old: &&mut Value| ["name", "description", "annotations"].iter().all(|key| old[key] == new[key]);
        if let Some(old) = approved.iter_mut().find(is_same) {
            *old = new;
        }
    }
}

/// Writes all that changes when `record` takes the place of `current`, together.
fn store(attempt: &Attempt, record: &Record, current: Option<&Record>, source: &Source) -> Result<()> {
    let Attempt { job, draft, consent, .. } = attempt;
    let Job { cx, progress, reason, .. } = **job;
    let project = &cx.project;
    let name = draft.name();
    // What `rollback` brings back is copied like the rest, but to say so would only be noise.
    let replaced = current.map(Record::revision_id).filter(|id| *id != draft.revision.id);
    let in_history = replaced.and_then(|id| project.history().get(name, id).ok()??.submission().ok());
    let unremarkable = in_history.map(|kept| project.specs().files_as_in(&kept.source)).unwrap_or_default();
    let mut batch = project.batch().backed_up_in(project.backup(progress)?.silent_about(unremarkable));
    if reason != Reason::Rebuild {
        stage_authors_files(attempt, &mut batch)?;
    }
    // The grant comes before the record, so that a crash cannot leave a tool without the grant that it was given.
    // The restrictions come before both.
    cx.stage_restrictions(&mut batch, record, consent.as_ref().and_then(|consent| consent.destructive))?;
    if let Some(consent) = consent {
        cx.grants().stage_consent(&mut batch, consent)?;
    }
    project.history().stage(&mut batch, draft, record)?;
    project.records().stage_report(&mut batch, record)?;
    project.records().stage(&mut batch, record)?;
    if reason == Reason::Rebuild {
        return batch.commit();
    }
    let spec = &draft.written.spec;
    let existing = if spec.has_handler() && !spec.tests.is_empty() { None } else { project.index().get(name)? };
    project.index().stage(&mut batch, name, Some(&catalog_entry(project, draft, existing.as_ref())))?;

    // Confirming the registered revision must not throw away another that waits.
    let supersedes =
        reason == Reason::Submitted && current.is_none_or(|current| current.revision_id() != record.revision_id());
    if supersedes || project.waiting().get(name)?.is_some_and(|waiting| waiting.is_settled_by(draft)) {
        project.waiting().stage_removal(&mut batch, name);
    }
    if supersedes || *source == Source::Built {
        project.failed().stage_removal(&mut batch, name);
    }
    batch.commit()
}

/// Stages the spec and its implementation.
fn stage_authors_files(Attempt { job, submission, draft, .. }: &Attempt, batch: &mut Batch) -> Result<()> {
    let project = &job.cx.project;
    let implementation = Implementation::open(project, draft.name())?;
    let is_lean = project.gitignore().is_lean_with(draft)?;
    if is_lean {
        project.gitignore().stage(batch, Some(draft))?;
    } else {
        project.gitignore().stage_lock_exception(batch, draft)?;
    }
    match (&draft.build.origin, &submission.build) {
        // They were read from the project, and may have been edited since.
        (Origin::HandWritten, None) => {}
        (Origin::HandWritten, Some(_)) => implementation.stage_hand_written(batch, &draft.build.files)?,
        _ => implementation.stage_rendered(batch, draft, is_lean)?,
    }
    project.specs().stage(batch, &draft.written)
}

/// Tells whether the image now has the public tag.
/// Two projects may want that tag, so smith itself runs the image that it tested and never the tag.
async fn tag_publicly(job: &Job<'_>, record: &Record) -> Result<bool> {
    let engine = job.cx.engine().await?;
    let image_id = &record.verified.image_id;
    if !job.moves_public_tag
        && let Some(holder) = engine.image_id(&record.public_image()).await?
    {
        return Ok(holder == *image_id);
    }
    engine.tag(image_id, &record.public_image()).await.map(|()| true)
}

/// MCPSmith wrote its entries by hand, and they may say more than their specs, so those keep their words.
pub fn catalog_entry(project: &Project, draft: &Draft, existing: Option<&Entry>) -> Entry {
    let (name, spec) = (draft.name(), &draft.source.spec);
    let version = spec.version.clone();
    let image = draft.profile.pulled.clone().unwrap_or_else(|| format!("aiwg-mcp/{name}:{version}"));
    if let Some(existing) =
        existing.filter(|existing| !draft.written.spec.has_handler() && !existing.description.is_empty())
    {
        return Entry { version, image, ..existing.clone() };
    }
    Entry {
        name: name.into(),
        version,
        description: spec.description.trim().into(),
        spec_path: format!("tools/{}", project.specs().path(name).file_name().unwrap_or_default().display()),
        implementation: format!("implementations/{name}/"),
        image,
        status: "available".into(),
        tags: spec.tags.clone(),
        capabilities: spec.capabilities.clone(),
    }
}
