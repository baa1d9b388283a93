//! Finds the revision that an approval is about, and registers it once the user has consented.

use serde::Serialize;

use crate::{
    context::Context,
    error::{Error, Kind, Result},
    exec::RUN_NAME,
    factory::{self, Job, Reason, data},
    restriction::{Level, Restriction},
    revision::{Revision, Submission},
    sandbox::Access,
    store::{Drift, WaitingRun},
    text,
    tool_state::ToolState,
    trust::{Ask, Consent, Halt, Purpose, Scope},
};

pub struct Candidate {
    pub revision: Revision,
    version: String,
    /// `None` for a run, and for a registered revision that the project's files no longer hold.
    submission: Option<Submission>,
    /// If so, an earlier grant does not stand in for a yes.
    may_take_over_data: bool,
}

#[derive(Serialize)]
pub struct Approved {
    pub name: String,
    pub version: String,
    pub revision: String,
    pub approved: bool,
    pub permissions: Access,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub restrictions: Vec<Restriction>,
}

/// The revision with `id`. Without one, the revision that waits, or else the project's.
pub fn select(cx: &Context, name: &str, id: Option<&str>) -> Result<Candidate> {
    if name == RUN_NAME {
        return select_run(cx, id);
    }
    let project = &cx.project;
    let of = |submission: Submission| {
        let draft = cx.draft(&submission)?;
        Ok(Candidate {
            may_take_over_data: data::may_take_over(cx, &draft),
            revision: draft.revision,
            version: draft.source.spec.version.clone(),
            submission: Some(submission),
        })
    };
    let waiting = project.waiting().submission(name).transpose().map(|submission| of(submission?));
    let own = || of(project.specs().require(name)?.into());
    let Some(id) = id else { return waiting.unwrap_or_else(own) };

    let registered = project.records().get(name)?.map(|record| {
        Ok(Candidate {
            revision: cx.revision_of(&record)?,
            version: record.version,
            submission: None,
            may_take_over_data: false,
        })
    });
    let mut candidates: Vec<Result<_>> = waiting.into_iter().chain([own()]).chain(registered).collect();
    let found = candidates.iter().position(|candidate| candidate.as_ref().is_ok_and(|one| one.revision.id == id));
    match found {
        Some(position) => candidates.swap_remove(position),
        None => Err(replaced(name, id, &candidates.swap_remove(0)?.revision)),
    }
}

fn select_run(cx: &Context, id: Option<&str>) -> Result<Candidate> {
    let unknown = || {
        Kind::NotFound.error("no such run waits for approval").hint("run it again, and use the command that it prints")
    };
    let WaitingRun { run, outside } = cx.project.runs().waiting(id)?.ok_or_else(unknown)?;
    let revision = cx.revision_of_run(&run, &outside)?;
    Ok(Candidate { revision, version: String::new(), submission: None, may_take_over_data: false })
}

fn replaced(name: &str, id: &str, newest: &Revision) -> Error {
    Kind::NotFound
        .error(format!("{name} has no revision `{}` that waits or is registered", text::head(id, 80)))
        .hint(format!("it was replaced, or this is not its whole ID; the newest is {}", newest.label()))
}

impl Candidate {
    /// `None` if a yes with `scope` would add nothing. A grant of its own outlasts one to any tool, and so adds something.
    pub fn ask(&self, cx: &Context, scope: Scope) -> Result<Option<Ask>> {
        let has_own_grant = cx.grants().of_tool(&self.revision.name)?.iter().any(|grant| grant.covers(&self.revision));
        let adds_nothing = self.revision.access.is_empty()
            || (scope == Scope::ThisRevision && has_own_grant && !self.may_take_over_data);
        Ok((!adds_nothing).then(|| Ask::about(&self.revision)))
    }

    /// It may still need approval, as when its lock asks for more.
    pub async fn register(self, job: &Job<'_>, consent: Option<Consent>) -> Result<Approved, Halt> {
        let cx = job.cx;
        let Some(submission) = self.submission else {
            if let Some(consent) = consent {
                grant(cx, &consent).await?;
            }
            cx.grants().decide(&self.revision, None)?.require(Purpose::Run)?;
            let Revision { name, id, access, .. } = self.revision;
            return Ok(Approved {
                name,
                version: self.version,
                revision: id,
                approved: true,
                permissions: access,
                restrictions: Vec::new(),
            });
        };
        // A rollback that had to wait for this approval is still one.
        let is_rollback =
            submission.build.is_some() && cx.project.history().get(&self.revision.name, &self.revision.id)?.is_some();
        let job = job.because(if is_rollback { Reason::Rollback } else { Reason::Submitted });
        let created = factory::create(&job, &submission, consent).await?;
        let factory::Created { name, version, revision, approved, permissions, ask, .. } = created;
        let permissions = Access { project_files: self.revision.access.project_files, ..permissions };
        ask.map_or(Ok(Approved { name, version, revision, approved, permissions, restrictions: Vec::new() }), |ask| {
            Err(ask.into())
        })
    }
}

/// Stores a consent to a revision that is registered already.
pub async fn grant(cx: &Context, consent: &Consent) -> Result<()> {
    let _lock = cx.project.lock_state().await?;
    let mut batch = cx.project.batch();
    let Revision { name, id, .. } = consent.revision();
    if let Some(record) = cx.project.records().get(name)?.filter(|record| record.revision_id() == id) {
        cx.stage_restrictions(&mut batch, &record, consent.destructive)?;
    }
    cx.grants().stage_consent(&mut batch, consent)?;
    batch.commit()
}

/// Makes the tools that the user was shown in `drift` the approved ones. With a `level`, the destructive ones get that.
pub async fn accept(cx: &Context, revision: &Revision, drift: Drift, level: Option<Level>) -> Result<()> {
    let project = &cx.project;
    let _lock = project.lock().await?;
    let record = project.records().get(&revision.name)?;
    let Some(mut record) = record.filter(|record| record.revision_id() == revision.id) else { return Ok(()) };
    record.verified.tools = drift.current;
    let mut batch = project.batch();
    cx.stage_restrictions(&mut batch, &record, level)?;
    project.records().stage(&mut batch, &record)?;
    project.drifts().stage_removal(&mut batch, &revision.name);
    batch.commit()
}

/// The consent of `--grant`: to what `submission` asks for as it stands, and not to what locking may add.
pub fn consent_in_advance(cx: &Context, submission: &Submission) -> Result<Option<Consent>> {
    let draft = cx.draft(submission)?;
    let is_needed = !cx.grants().decide(&draft.revision, None)?.is_authorized() || data::may_take_over(cx, &draft);
    Ok(is_needed.then(|| Ask::about(&draft.revision).consent(Scope::ThisRevision)))
}

/// The tools that wait for approval, or may once they are built.
pub fn waiting_names(cx: &Context) -> Result<Vec<String>> {
    let mut names = cx.project.waiting().names();
    for entry in cx.project.index().entries()? {
        let state = ToolState::read(cx, &entry.name);
        let has_unapproved_edit = state.in_use().is_none() && state.waiting(cx, &entry.name)?.is_some();
        if (!state.is_approved() || has_unapproved_edit) && !names.contains(&entry.name) {
            names.push(entry.name);
        }
    }
    Ok(names)
}
