//! A project's copy of a built-in tool, beside the version that this smith has.

use crate::{
    builtin::{self, Release, is_older},
    context::Context,
    error::{Kind, Result},
    progress::Progress,
    revision::{Draft, Submission},
    spec::Source,
    store::Record,
    text,
    trust::Consent,
};

/// What `list` says of a copy that is behind.
#[derive(serde::Serialize)]
pub struct Newer {
    pub version: String,
    pub command: String,
}

impl Newer {
    pub fn describe(&self, name: &str) -> String {
        format!("`{}` upgrades {name} to the newer built-in version {}", self.command, self.version)
    }
}

/// A spec to create, with the grant that it takes over from the copy that it replaces.
pub struct Upgraded {
    pub submission: Submission,
    pub consent: Option<Consent>,
}

/// Gives smith's own version in place of an older copy that nobody has edited, and any other `source` as it is.
pub fn upgraded_if_unedited(cx: &Context, source: Source, progress: &Progress) -> Result<Upgraded> {
    let name = &source.spec.name.clone();
    let is_copy = cx.project.specs().holds(&source);
    let source = match Release::copied_as(&source) {
        Some(release) if is_copy && release.is_superseded() => builtin::source(name)?.unwrap_or(source),
        Some(_) => source,
        None => {
            newer(cx, name).filter(|_| is_copy).inspect(|newer| progress.note(&newer.describe(name)));
            source
        }
    };
    let submission = source.into();
    Ok(Upgraded { consent: consent_to_upgrade(cx, &submission)?, submission })
}

/// Gives the grant of an earlier release, if `submission` is smith's own newest, as after a teammate's upgrade.
pub fn consent_to_upgrade(cx: &Context, submission: &Submission) -> Result<Option<Consent>> {
    if Release::copied_as(&submission.source).is_none_or(|release| release.is_superseded()) {
        return Ok(None);
    }
    let is_earlier = |source: &Source| Release::copied_as(source).is_some_and(|release| release.is_superseded());
    carried_over(cx, submission, is_earlier)
}

/// Gives smith's own version of `name`, whatever has been done to the project's copy, unless that is newer.
pub fn upgraded(cx: &Context, name: &str) -> Result<Upgraded> {
    let newest = builtin::source(name)?.ok_or_else(|| {
        let error = Kind::Usage.error(format!("there is no built-in tool `{}` to upgrade to", text::head(name, 80)));
        error.hint("leave out --upgrade, or name one of `smith list --all`")
    })?;
    let copy = cx.project.specs().get(name).ok().flatten();
    let version = &newest.spec.version;
    if let Some(later) = copy.as_ref().map(|copy| &copy.spec.version).filter(|other| is_older(version, other)) {
        let error = Kind::Usage.error(format!("the project has {name} {later}, and this smith only {version}"));
        return Err(error.hint(format!("upgrade smith, or run `smith remove {name} --purge` and create it again")));
    }
    let submission = Submission::from(newest);
    Ok(Upgraded { consent: carried_over(cx, &submission, |_| true)?, submission })
}

/// Looks for a grant to the project's copy or to the registered revision, where that `counts`.
/// The newer revision is built with the project's lock and templates, so the grant must cover those as they are now.
fn carried_over(cx: &Context, newer: &Submission, counts: impl Fn(&Source) -> bool) -> Result<Option<Consent>> {
    let name = &newer.source.spec.name;
    let registered = || {
        let record = cx.project.records().get(name).ok()??;
        Some(cx.project.history().get(name, record.revision_id()).ok()??.submission().ok()?.source)
    };
    let sources = cx.project.specs().get(name).ok().flatten().into_iter().chain(registered());
    let mut earlier = sources.filter(counts).filter_map(|source| cx.draft(&source.into()).ok());
    let newer = cx.draft(newer)?.revision;
    let grants = cx.grants().of_tool(name)?;
    Ok(earlier.find_map(|earlier| grants.iter().find_map(|grant| grant.carried_over(&earlier.revision, &newer))))
}

/// Gives nothing for a tool of the user's that only shares the name.
pub fn newer(cx: &Context, name: &str) -> Option<Newer> {
    let newest = builtin::source(name).ok()??.spec;
    let copy = cx.project.specs().get(name).ok()??;
    let is_behind = if let Some(release) = Release::copied_as(&copy) {
        let record = cx.project.records().get(name).ok().flatten();
        let registered = record.and_then(|record| Release::with_fingerprint(&record.fingerprint));
        release.is_superseded() || registered.is_some_and(|release| release.is_superseded())
    } else {
        let is_derived = copy.spec.description == newest.description
            || copy.spec.capabilities.iter().any(|capability| newest.capabilities.contains(capability));
        is_derived && is_older(&copy.spec.version, &newest.version)
    };
    is_behind.then(|| Newer { version: newest.version.clone(), command: command_for(cx, name, Some(&copy)) })
}

/// Refuses a version that is known to give wrong results. Without a `record`, it judges what would be built.
pub fn refuse_if_wrong(cx: &Context, name: &str, record: Option<&Record>) -> Result<()> {
    if builtin::names().all(|known| known != name) {
        return Ok(());
    }
    let copy = cx.project.specs().get(name).ok().flatten();
    let is_what_runs = |copy: &&Source| record.is_none_or(|record| record.fingerprint == copy.fingerprint());
    let of_record = record.and_then(|record| Release::with_fingerprint(&record.fingerprint));
    let release = of_record.or_else(|| copy.as_ref().filter(is_what_runs).and_then(Release::copied_as));
    let Some(Release { version, .. }) = release.filter(|release| release.gives_wrong_results) else { return Ok(()) };
    let error = Kind::Usage.error(format!("the built-in {name} {version} is known to give wrong results"));
    Err(error.hint(format!("run `{}`, which upgrades it", command_for(cx, name, copy.as_ref()))))
}

fn command_for(cx: &Context, name: &str, copy: Option<&Source>) -> String {
    let is_upgrade = |draft: &Draft| Release::copied_as(&draft.written).is_some_and(|release| !release.is_superseded());
    if let Some(waiting) = cx.submitted(name).filter(is_upgrade) {
        return waiting.revision.approve_command();
    }
    let is_edited = copy.is_some_and(|copy| Release::copied_as(copy).is_none());
    format!("smith create {name}{}", if is_edited { " --upgrade" } else { "" })
}
