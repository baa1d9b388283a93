//! Returns a tool to a revision that passed before.

use super::service;
use crate::{
    error::{Kind, Result},
    factory::{self, Created, Job, Reason},
    spec::is_settings_file,
    text,
    tool_state::ToolState,
};

/// Registers the revision with `id`, or else the one before the registered one. Its spec and files go back too.
/// Repeated, it goes further back.
pub async fn rollback(job: &Job<'_>, name: &str, id: Option<&str>) -> Result<Created> {
    let Job { cx, progress, .. } = *job;
    let project = &cx.project;
    let history = project.history();
    let current = project.records().get(name)?.ok_or_else(|| project.unknown(name))?;
    let entries = history.entries(name)?;
    let previous = entries.iter().rfind(|entry| !entry.rolled_back && entry.revision != current.revision_id());
    let kept = id.or(previous.map(|entry| entry.revision.as_str())).map(|id| history.get(name, id)).transpose()?;
    let kept = kept.flatten().ok_or_else(|| {
        let which = id.map_or("earlier revision".into(), |id| format!("revision {}", text::head(id, 80)));
        let error = Kind::NotFound.error(format!("{name} has no {which} to return to"));
        error.hint(format!("`smith show {name}` lists the revisions that are kept"))
    })?;

    let submission = kept.submission()?;
    let files = submission.source.project_files();
    let credentials = project.credentials();
    // An installer's settings are kept without their credentials.
    let is_cleaned = |path: &String| is_settings_file(path) && files.companions.contains(path);
    let mut paths = files.files.keys().filter(|path| !files.are_copies && !is_cleaned(path));
    if let Some(path) = paths.find(|path| credentials.are_in(&project.root.join(path))) {
        return Err(Kind::Usage
            .error(format!("that revision of {name} holds the credential file {path}, which must not go into an image"))
            .hint("return to another revision, or `git add` the file if it is harmless"));
    }

    let created = factory::create(&job.because(Reason::Rollback), &submission, None).await?;
    if let Some(ask) = created.ask.clone().filter(|_| created.pending) {
        return Err(ask.into());
    }
    if created.revision != current.revision_id() {
        let (_lock, mut batch) = (project.lock().await?, project.batch());
        history.stage_rolled_back(&mut batch, name, current.revision_id())?;
        batch.commit()?;
    }
    if ToolState::read(cx, name).is_stale() {
        progress.note(&format!("{name} runs its earlier copies of the project's files, which are left as they are"));
    }
    if service::is_running(cx, name).await? {
        progress.note(&format!("the {name} that serves HTTP is unchanged until `smith start {name}`"));
    }
    Ok(created)
}
