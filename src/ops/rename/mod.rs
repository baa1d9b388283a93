//! Gives a tool another name, and takes its files, history, grants, data and callers along.
//!
//! The tool and its callers are built and tested under the new name before any file changes. One batch then registers
//! them all, and only after that is the old name removed.

mod grants;
mod layout;
mod names;
mod plan;
mod stored;

use grants::Ids;
use layout::Layout;
use plan::{Kept, Plan};
use serde::Serialize;
use stored::Stored;

use super::{cleanup, service};
use crate::{
    context::Context,
    error::{Error, Kind, Result},
    factory::{self, Attempt, Job, LiveTests, Reason, image},
    files,
    restriction::Restrictions,
    revision::Submission,
    store::{KeptRevision, Record},
    tool_state::ToolState,
    trust::Halt,
};

#[derive(Serialize)]
pub struct Renamed {
    pub name: String,
    pub was: String,
    pub spec: String,
    /// As `list` gives it.
    pub status: &'static str,
    /// The tools whose files now have the new name.
    pub callers: Vec<String>,
}

/// An image that has passed. Its attempt keeps other builds from the tool, and `prune` from the image.
struct Tested<'a> {
    attempt: Attempt<'a>,
    record: Record,
}

pub async fn rename(job: &Job<'_>, old: &str, new: &str) -> Result<Renamed> {
    let Job { cx, progress, .. } = *job;
    let project = &cx.project;
    // It is checked first, since the name becomes part of the lock's path.
    project.specs().require(old)?;
    let old_lock = project.lock_tool(old, progress).await?;
    let plan = Plan::read(cx, old, new)?;
    Layout::of(project, &plan)?;
    if service::is_running(cx, old).await? {
        let error = Kind::Usage.error(format!("{old} is serving HTTP"));
        return Err(error.hint(format!("run `smith stop {old}` first, and `smith start {new}` afterwards")));
    }
    let stored = Stored::find(cx, &plan).await?;
    if let Err(error) = Box::pin(carry(job, &plan, &stored)).await {
        if let Err(left) = stored.take_back(cx, job.progress).await {
            progress.note(&format!("a copy of the data or login of {old} is left under {new}: {left}"));
        }
        return Err(Error { message: format!("{old} is not renamed: {error}"), ..error });
    }
    drop(old_lock);

    let removal = async {
        stored.remove_old_logins(cx, job.progress).await?;
        cleanup::remove(cx, old, true, progress).await
    };
    removal.await.map_err(|error| {
        let message = format!("{new} is in place, and some of {old} is left: {error}");
        Error { message, ..error }.hint(format!("run `smith remove {old} --purge`"))
    })?;
    Ok(report(job, &plan))
}

async fn carry(job: &Job<'_>, plan: &Plan<'_>, stored: &Stored) -> Result<()> {
    let cx = job.cx;
    let trial = job.because(Reason::Trial);
    let submission_of = |Kept { change, .. }: &Kept| Submission {
        source: change.after.written.clone(),
        build: Some(change.after.build.clone()),
    };
    let submissions: Vec<_> = plan.to_build().map(submission_of).collect();
    let mut tested = Vec::new();
    let carried = async {
        stored.copy_logins(cx, job.progress).await?;
        for (registered, submission) in plan.to_build().zip(&submissions) {
            tested.push(test(&trial, registered, submission).await?);
        }
        stored.copy_volumes(cx).await?;
        register(job, plan, &tested).await
    }
    .await;
    for Tested { attempt, .. } in &tested {
        image::drop_draft_tag(cx, &attempt.draft).await;
    }
    carried
}

/// The live tests count as they did, since only a name has changed.
async fn test<'a>(job: &'a Job<'a>, Kept { change, record }: &Kept, submission: &'a Submission) -> Result<Tested<'a>> {
    let name = change.before.name();
    let grants = job.cx.grants().of_tool(name)?;
    let consent = grants.iter().find_map(|grant| grant.carried_over(&change.before.revision, &change.after.revision));
    let testing = async {
        let attempt = Attempt::begin(job, submission, consent).await?;
        let live_tests = LiveTests::as_in(&record.verified, &attempt.draft);
        let verified = factory::make(&attempt, None, &live_tests, |_, _| ()).await?;
        // A server's changed tools must not pass for approved, and a rollback must hold.
        let record = factory::succeeding(Some(&record.clone().for_draft(&attempt.draft)), verified, Reason::Rebuild);
        Ok(Tested { attempt, record })
    };
    testing.await.map_err(|halt| match halt {
        Halt::NeedsApproval(_) => Kind::NeedsApproval
            .error(format!("{name} is not approved, and cannot be built and checked again without that"))
            .hint(format!("the user runs `{}` first", change.before.revision.approve_command())),
        Halt::Failed(error) if error.kind == Kind::Test => error
            .hint(format!("`smith test {name}` tells whether it passes now; if so, it needs the old name somewhere")),
        halt => halt.into(),
    })
}

async fn register(job: &Job<'_>, planned: &Plan<'_>, tested: &[Tested<'_>]) -> Result<()> {
    let Job { cx, progress, .. } = *job;
    let project = &cx.project;
    let engine = cx.engine().await?;
    let _lock = project.lock().await?;
    // The builds took time, and what has been written meanwhile must not be overwritten.
    let plan = Plan::read(cx, planned.names.old, planned.names.new)?;
    let built = tested.iter().map(|one| &one.attempt.draft.revision.id);
    if !plan.to_build().map(|kept| &kept.change.after.revision.id).eq(built) {
        return Err(Kind::Usage.error("a caller was registered meanwhile").hint("run the command again"));
    }
    let layout = Layout::of(project, &plan)?;
    let mut batch = project.batch_with_backup(progress)?;
    for tool in plan.tools() {
        let kept = tool.kept.iter().map(|kept| (kept.record.revision_id(), kept_afterwards(kept, tested)));
        project.history().stage_rewritten(&mut batch, tool.in_project.before.name(), kept.collect())?;
    }
    let mut restrictions = Restrictions::load(project)?;
    restrictions.rename(plan.names.old, plan.names.new, |operation| plan.names.operation(operation).into());
    restrictions.stage(project, &mut batch)?;
    grants::stage(&cx.grants(), &mut batch, plan.names, &ids(&plan))?;
    for Tested { record, .. } in tested {
        engine.tag(&record.verified.image_id, &record.own_image(project)).await?;
        project.records().stage_report(&mut batch, record)?;
        project.records().stage(&mut batch, record)?;
    }
    // A client's config holds the port and the token of the last `start`.
    if let Some(last_start) = files::read(&service::path(cx, plan.names.old))? {
        batch.write_private(&service::path(cx, plan.names.new), last_start)?;
    }
    layout.commit(project, &plan, batch)?;
    tag_publicly(job.cx, tested).await.unwrap_or_else(|error| progress.note(&error.in_one_line()));
    Ok(())
}

/// smith itself does not need these names, so a failure undoes nothing.
async fn tag_publicly(cx: &Context, tested: &[Tested<'_>]) -> Result<()> {
    for Tested { record, .. } in tested {
        cx.engine().await?.tag(&record.verified.image_id, &record.public_image()).await?;
    }
    Ok(())
}

/// An earlier revision keeps the hash of its old image, so that a rollback builds and tests a new one.
fn kept_afterwards(Kept { change, record }: &Kept, tested: &[Tested]) -> KeptRevision {
    let draft = &change.after;
    let rebuilt = tested.iter().map(|one| &one.record).find(|one| one.revision_id() == draft.revision.id);
    let record = rebuilt.unwrap_or(record).clone().for_draft(draft);
    KeptRevision { source: (&draft.written).into(), build: draft.build.clone(), record }
}

fn ids(plan: &Plan) -> Ids {
    let changes = plan.tools().flat_map(|tool| tool.changes());
    changes.map(|change| (change.before.revision.id.clone(), change.after.revision.id.clone())).collect()
}

fn report(Job { cx, progress, .. }: &Job, Plan { names, callers, .. }: &Plan) -> Renamed {
    let changed = callers.iter().map(|caller| &caller.in_project).filter(|change| change.is_another_revision());
    let callers: Vec<_> = changed.map(|change| &change.after).collect();
    for caller in callers.iter().filter(|caller| names.is_quoted_in(&caller.written)) {
        progress.note(&format!("the code of {} still quotes {}; check that it is no call", caller.name(), names.old));
    }
    Renamed {
        name: names.new.into(),
        was: names.old.into(),
        spec: cx.project.label(&cx.project.specs().path(names.new)),
        status: ToolState::read(cx, names.new).status(),
        callers: callers.iter().map(|caller| caller.name().into()).collect(),
    }
}
