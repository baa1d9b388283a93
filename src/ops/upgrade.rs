//! Moves what format 1 stored to revision IDs, so that an upgrade of smith needs no new approval.
//!
//! Format 1 gave each grant to the hash of a whole build, supervisor included. A record keeps that hash as its ID, and
//! goes on running, until the project's files are shown to be what was built. Then it and its grants take their ID.

use serde::{Deserialize, Serialize};

use super::service;
use crate::{
    context::Context,
    error::Result,
    files,
    revision::{Draft, Origin},
    sandbox::Access,
    store::{Implementation, Record},
    trust::{Grant, Scope},
};

/// Spares every later command from reading every record.
#[derive(Serialize, Deserialize)]
struct Remaining {
    names: Vec<String>,
}

/// It changes only this machine's state. What fails is tried again by the next command, and does not stop this one.
pub async fn upgrade(cx: &Context) {
    if cx.project.state.exists() {
        let _ = cx.project.remember_root();
    }
    let path = cx.project.state.join("upgrade.json");
    let before = files::load::<Remaining>(&path).ok().flatten();
    let names = before.map_or_else(|| cx.project.records().names(), |remaining| remaining.names);
    let mut remaining = Vec::new();
    for name in &names {
        let is_done = upgrade_tool(cx, name).await.inspect_err(|error| log::debug!("cannot upgrade {name}: {error}"));
        remaining.extend((!is_done.unwrap_or(false)).then(|| name.clone()));
    }
    if !names.is_empty() {
        let _ = files::write_private(&path, files::stored(&Remaining { names: remaining }));
    }
}

async fn upgrade_tool(cx: &Context, name: &str) -> Result<bool> {
    let project = &cx.project;
    let old_record = || project.records().get(name).map(|record| record.filter(|one| one.revision_id() == one.hash));
    if old_record()?.is_none() {
        return Ok(true);
    }
    let (_lock, mut batch) = (project.lock().await?, project.batch());
    let Some(mut record) = old_record()? else { return Ok(true) };
    let mut grants = cx.grants().of_tool(name)?;
    if record.revision.is_none() {
        grants.extend(implied_grants(cx, &record)?);
        record.revision = Some(record.hash.clone());
    }

    let draft = cx.draft_in_project(name).ok().flatten().filter(|draft| was_built_as(cx, draft, &record));
    if let Some(draft) = &draft {
        let old = grants.iter_mut().filter(|grant| grant.revision.as_ref() == Some(&record.hash));
        old.for_each(|grant| grant.revision = Some(draft.revision.id.clone()));
        record = record.for_draft(draft);
        project.history().stage(&mut batch, draft, &record)?;
    }
    // The record comes last, so that after a crash the next command finishes the work.
    cx.grants().stage_of_tool(&mut batch, name, grants)?;
    project.records().stage(&mut batch, &record)?;
    cx.grants().stage_of_tool(&mut batch, &format!("{name}.service"), Vec::new())?;
    batch.commit().map(|()| draft.is_some())
}

/// What format 1 allowed without a grant in the tool's own file.
fn implied_grants(cx: &Context, record: &Record) -> Result<Vec<Grant>> {
    let revision = cx.revision_of(record)?;
    let grant = |permissions| Grant {
        scope: Scope::ThisRevision,
        name: revision.name.clone(),
        revision: Some(revision.id.clone()),
        permissions,
    };
    // A pulled tool that asked for nothing else needed no grant.
    let is_only_pulled = revision.access.is_only_an_image();
    let mut grants = Vec::from_iter(is_only_pulled.then(|| grant(revision.access.clone())));

    // `start` had a grant of its own, which named no network, and a tool with an open network needed none.
    let service_grants = cx.grants().of_tool(&format!("{}.service", revision.name))?;
    let could_start = record.profile.permissions.has_open_network()
        || service_grants.iter().any(|grant| grant.revision.as_ref() == Some(&record.hash));
    if let Some(last) = service::last_started(cx, &revision.name)?
        && could_start
        && (is_only_pulled || cx.decide(record)?.is_authorized())
    {
        grants.push(grant(Access { docker_network: Some(last.network), ..revision.access.clone() }));
    }
    Ok(grants)
}

/// Whether `record`, of format 1, was built from what `draft` is made of.
fn was_built_as(cx: &Context, draft: &Draft, record: &Record) -> bool {
    let (profile, build) = (&record.profile, &draft.build);
    let is_same_spec = record.fingerprint == draft.written.format_1_fingerprint()
        && profile.pulled == draft.profile.pulled
        && profile.program.is_supervised() == draft.profile.program.is_supervised();
    if build.origin == Origin::HandWritten {
        return is_same_spec && draft.format_1_hash(&draft.plan.files) == record.hash;
    }
    if build.files.is_empty() && draft.plan.requirements.is_none() {
        return is_same_spec && profile.outside == draft.profile.outside;
    }
    // Only the hash covered locks and templates. It also covered the old supervisor, which is still in the project.
    let rendered = Implementation::open(&cx.project, draft.name()).and_then(|folder| folder.rendered_files());
    let mut context = rendered.unwrap_or_default();
    let from_templates = build.files.keys().filter_map(|template| template.strip_suffix(".template"));
    let lock = draft.plan.requirements.iter().map(|requirements| requirements.lock_file);
    for path in from_templates.chain(lock) {
        context.insert(path.into(), draft.plan.files.get(path).cloned().unwrap_or_default());
    }
    // The spec's own files are taken from the spec, since the folder's copies may have other line ends.
    context.extend(draft.plan.files.clone().into_iter().filter(|(path, _)| path.starts_with("tool/src/")));
    is_same_spec && draft.format_1_hash(&context) == record.hash
}
