//! Bringing a machine, or a clone, into line with the project's specs.

use std::collections::HashSet;

use futures::StreamExt;

use super::{approve, built_in};
use crate::{
    context::Context,
    error::Result,
    factory::{self, Created, Job, Reason, catalog_entry, image},
    progress::Progress,
    revision::Origin,
    store::{Entry, Implementation},
    tool_state::ToolState,
    trust::Halt,
};

/// A build mostly waits, for a registry or for a container.
const PARALLEL_BUILDS: usize = 4;

/// Creates every tool of the catalog. One that fails does not stop the others.
/// With `grant`, the user has agreed in advance to what each spec asks for.
pub async fn sync(job: &Job<'_>, grant: bool) -> Result<Vec<(String, Result<Created, Halt>)>> {
    let Job { cx, progress, .. } = *job;
    mend_catalog(cx, progress).await?;
    let create = |Entry { name, .. }| async move {
        let created = async {
            let submission = cx.project.specs().require(&name)?.into();
            let consent = if grant {
                approve::consent_in_advance(cx, &submission)
            } else {
                built_in::consent_to_upgrade(cx, &submission)
            }?;
            factory::create(&Job { progress: &progress.about(&name), ..job.clone() }, &submission, consent).await
        }
        .await;
        (name, created)
    };
    let tools = futures::stream::iter(cx.project.index().entries()?);
    let mut outcomes: Vec<_> = tools.map(create).buffer_unordered(PARALLEL_BUILDS).collect().await;
    outcomes.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(outcomes)
}

/// Settles a merge conflict, and lists the tools again that were lost when someone settled one by taking a side.
async fn mend_catalog(cx: &Context, progress: &Progress) -> Result<()> {
    let (project, index) = (&cx.project, cx.project.index());
    if !index.path().exists() && Implementation::names(project).next().is_none() {
        return Ok(());
    }
    let (_lock, mut batch) = (project.lock().await?, project.batch_with_backup(progress)?);
    // `remove` leaves a spec, and takes what was rendered. A spec without a handler may have nothing rendered.
    let still_exists = |name: &str| match project.specs().get(name) {
        Ok(None) => false,
        Ok(Some(source)) if source.spec.has_handler() => is_registered(cx, name).unwrap_or(true),
        _ => true,
    };
    if let Some(left_out) = index.stage_merged(&mut batch, still_exists)? {
        for name in left_out.iter().filter(|name| project.specs().path(name).exists()) {
            progress.note(&format!(
                "{name} is left out, as one side seems to have removed it; `smith create {name}` adds it"
            ));
        }
        progress.note(&format!("settled the merge conflict in {}; `git add` it", project.label(&index.path())));
    }
    batch.commit()?;
    for name in unlisted(cx)? {
        // One whose spec cannot be read is listed all the same, and `sync` then reports it.
        let draft = cx.draft_in_project(&name).ok().flatten();
        let entry = draft.map_or_else(
            || Entry { name: name.clone(), ..Entry::default() },
            |draft| catalog_entry(project, &draft, None),
        );
        let mut batch = project.batch_with_backup(progress)?;
        index.stage(&mut batch, &name, Some(&entry))?;
        batch.commit()?;
    }
    let mut batch = project.batch();
    if project.gitignore().is_lean()? {
        project.gitignore().stage(&mut batch, None)?;
    }
    batch.commit()
}

/// The tools that the project's other files show as registered, and that its catalog lacks.
pub fn unlisted(cx: &Context) -> Result<Vec<String>> {
    let (project, mut names) = (&cx.project, Vec::new());
    let listed: HashSet<_> = project.index().entries()?.into_iter().map(|entry| entry.name).collect();
    for name in Implementation::names(project).filter(|name| !listed.contains(name)) {
        if project.specs().path(&name).exists() && is_registered(cx, &name)? {
            names.push(name);
        }
    }
    Ok(names)
}

fn is_registered(cx: &Context, name: &str) -> Result<bool> {
    Implementation::open(&cx.project, name).map(|implementation| implementation.stamps.is_registered())
}

/// What `sync` would have to mend in a tool. Never having been built on this machine is no fault, as on a CI runner.
pub async fn staleness(cx: &Context, entry: &Entry) -> Result<Option<String>> {
    let Some(finding) = first_finding(cx, entry).await? else { return Ok(None) };
    let waits =
        cx.submitted(&entry.name).map(|draft| format!("its changes wait for `{}`", draft.revision.approve_command()));
    let changed = ToolState::read(cx, &entry.name).changed_file(cx).map(|path| format!("{path} has changed"));
    Ok(Some([changed.unwrap_or(finding.into())].into_iter().chain(waits).collect::<Vec<_>>().join(", and ")))
}

async fn first_finding(cx: &Context, entry: &Entry) -> Result<Option<&'static str>> {
    let (project, name) = (&cx.project, &entry.name);
    let Some(draft) = cx.draft_in_project(name)? else { return Ok(Some("its spec is missing")) };
    let implementation = Implementation::open(project, name)?;
    let own_lock = |requirements| implementation.lock(requirements).map(|lock| lock.map(|lock| lock.made_for));
    let should_be_rendered = draft.build.origin != Origin::HandWritten
        && (!implementation.stamps.is_empty() || !project.gitignore().is_lean()?);
    Ok(
        if let Some(requirements) = &draft.plan.requirements
            && own_lock(requirements)? != Some(requirements.digest())
        {
            Some("its lock file is missing or out of date")
        } else if should_be_rendered && !implementation.holds(&draft.plan)? {
            Some("its rendered files differ from what its spec gives")
        } else if project.gitignore().hides(&draft)? {
            Some("git ignores its lock or some of its hand-written files")
        } else if project.records().get(name).is_err() {
            Some("this machine's record of it cannot be read")
        } else if catalog_entry(project, &draft, Some(entry)) != *entry {
            Some("its catalog entry differs from its spec")
        } else {
            match (project.records().get(name)?, cx.engine().await) {
                (Some(record), _) if record.hash != draft.hash() => Some("it has changed since it was built here"),
                (Some(_), Ok(_)) if image::reusable(cx, Reason::Rebuild, &draft).await?.is_none() => {
                    Some("its image is gone or its base has changed")
                }
                _ => None,
            }
        },
    )
}
