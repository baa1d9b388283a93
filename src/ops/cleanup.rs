//! Removing tools, and reclaiming what no tool uses.

use std::collections::HashSet;

use super::service;
use crate::{
    context::Context,
    engine::{Engine, Image},
    error::{Kind, Result},
    factory::image::{self, DRAFTS, RUNTIMES},
    files::{Backup, Lock},
    progress::Progress,
    revision::Draft,
    sandbox::{Program, data_volumes},
    spec::is_spec_name,
    store::{Entry, Implementation, Project, VolumeOwners},
    trust::Secrets,
};

/// Shared images stay for a week: they take long to build, and another project may be about to use one.
const SHARED_IMAGE_GRACE_SECONDS: i64 = 7 * 24 * 3600;
/// Marks the build stages that a rendered Dockerfile leaves behind without a name.
const STAGE_LABEL: &str = "dev.smith.stage";

/// The volumes in which a wrapped server has stored something. Without an engine there are none that `remove` would delete.
pub async fn stored_data(cx: &Context, name: &str) -> Result<Vec<String>> {
    check_exists(cx, name, true)?;
    let mut stored = Vec::new();
    let Ok(engine) = cx.engine().await else { return Ok(stored) };
    for volume in data_volumes(&cx.project.data_id(), name) {
        if engine.volume_has_files(&volume).await? {
            stored.push(volume);
        }
    }
    Ok(stored)
}

fn check_exists(Context { project, .. }: &Context, name: &str, counts_spec: bool) -> Result<()> {
    let has_traces = || {
        project.waiting().names().iter().any(|waiting| waiting == name)
            || project.failed().get(name).is_ok_and(|failed| failed.is_some())
            || (counts_spec && project.specs().path(name).exists())
    };
    if is_spec_name(name) && (project.index().contains(name)? || has_traces()) {
        Ok(())
    } else {
        Err(project.unknown(name))
    }
}

/// Unregisters a tool, and returns the image names that went with it. Its spec, data and login stay unless `purge`,
/// for which the user must have agreed to lose the [`stored_data`].
pub async fn remove(cx: &Context, name: &str, purge: bool, progress: &Progress) -> Result<Vec<String>> {
    check_exists(cx, name, purge)?;
    let project = &cx.project;
    let volumes = data_volumes(&project.data_id(), name);
    let is_package = |draft: Draft| draft.profile.program == Program::Package;
    if purge && cx.draft_in_project(name).ok().flatten().is_some_and(is_package) {
        // No later command could find its data.
        cx.engine().await?;
    }
    let _tool_lock = project.lock_tool(name, progress).await?;
    if let Some((login, _)) = purge.then(|| super::login::of(cx, name).ok()).flatten() {
        Secrets::set(&cx.host, &login.secret, None).await?;
    }
    let lock = project.lock().await?;
    let mut batch = project.batch_with_backup(progress)?;
    if purge {
        project.specs().stage_removal(&mut batch, name)?;
    }
    project.index().stage(&mut batch, name, None)?;
    project.records().stage_removal(&mut batch, name);
    project.history().stage_removal(&mut batch, name)?;
    project.drifts().stage_removal(&mut batch, name);
    batch.replace(&project.waiting().path(name), None)?;
    project.failed().stage_removal(&mut batch, name);
    cx.grants().stage_of_tool(&mut batch, name, Vec::new())?;
    batch.remove(service::path(cx, name));
    Implementation::open(project, name)?.remove(batch)?;
    drop(lock);

    // Without an engine the tool is still removed, and `prune` takes its images later.
    let cleared = async {
        service::stop(cx, name).await?;
        for volume in volumes.iter().filter(|_| purge) {
            cx.engine().await?.remove_volume(volume).await?;
            VolumeOwners::of(&cx.host).forget(volume);
        }
        let images = cx.engine().await?.images(&[format!("aiwg-mcp/{name}"), format!("{DRAFTS}/{name}")]).await?;
        remove_images(cx, &images, |tag| tool_of(tag) == Some(name)).await
    };
    match cleared.await {
        Err(error) if error.kind == Kind::NoEngine => Ok(Vec::new()),
        removed => removed,
    }
}

/// Removes orphaned containers and the unused images of this project and of those that are gone.
/// Returns a count of the first and the names of the second.
pub async fn prune(cx: &Context, progress: &Progress) -> Result<(usize, Vec<String>)> {
    let _lock = progress.waiting_for("the builds in progress", Lock::exclusive(&image::lock_path(cx))).await?;
    let engine = cx.engine().await?;
    let containers = engine.sweep().await?;
    let (mut in_use, mut damaged) = (HashSet::new(), HashSet::new());
    for Entry { name, .. } in cx.project.index().entries()? {
        match cx.project.records().get(&name) {
            Ok(record) => in_use.extend(record.map(|record| record.own_image(&cx.project))),
            Err(_) => damaged.extend([name]),
        }
    }
    let is_unused = |tag: &str| {
        owner_of(tag).is_some() && !in_use.contains(tag) && tool_of(tag).is_none_or(|name| !damaged.contains(name))
    };
    let mut removed = remove_images(cx, &engine.images(&[]).await?, is_unused).await?;
    cx.project.results().expire();
    Backup::expire(&cx.project.backups());

    let (images, now) = (engine.images(&[]).await?, jiff::Timestamp::now().as_second());
    let is_spare = |id: &String, created: i64| {
        now - created > SHARED_IMAGE_GRACE_SECONDS && images.iter().all(|other| other.parent != *id)
    };
    for image in images.iter().filter(|image| is_spare(&image.id, image.created)) {
        let is_stage = image.tags.is_empty() && image.labels.get(STAGE_LABEL).is_some_and(|stage| stage != "base");
        for name in image
            .tags
            .iter()
            .filter(|tag| tag.starts_with(&format!("{RUNTIMES}:")))
            .chain(is_stage.then_some(&image.id))
        {
            removed.extend(engine.untag(name).await?.then(|| name.clone()));
        }
    }
    Ok((containers, removed))
}

/// Removes the tags that `is_unwanted` picks among those of this project and of projects that have been moved or deleted,
/// and the public tag of an image that no project then has.
async fn remove_images(cx: &Context, images: &[Image], is_unwanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let engine = cx.engine().await?;
    let (abandoned, others): (Vec<_>, Vec<_>) = cx.project.others().partition(Project::is_gone);
    let is_smiths = |tag: &&String| tag.starts_with("aiwg-mcp/") || tag.starts_with(DRAFTS);
    let is_ours = |owner: &str| owner == cx.project.id || abandoned.iter().any(|project| project.id == owner);
    let mut removed = Vec::new();
    for image in images {
        let (owned, mut public): (Vec<_>, Vec<_>) =
            image.tags.iter().filter(is_smiths).partition(|tag| owner_of(tag).is_some());
        let (mut going, staying): (Vec<_>, Vec<_>) =
            owned.into_iter().partition(|tag| owner_of(tag).is_some_and(is_ours) && is_unwanted(tag));
        if going.is_empty() {
            // A rebuild over MCP takes the project's tag to the new image, and leaves the public one behind.
            public.retain(|tag| is_unwanted(tag));
        }
        if staying.is_empty() && !public.is_empty() && (!going.is_empty() || is_on_a_runtime(engine, image).await?) {
            going.splice(0..0, public);
        }
        for tag in going {
            if !hand_over(engine, tag, &others).await? {
                removed.extend(engine.untag(tag).await?.then(|| tag.clone()));
            }
        }
    }
    Ok(removed)
}

/// Gives a public tag to the image of another project whose catalog names it too, and tells whether there is one.
async fn hand_over(engine: &Engine, tag: &str, others: &[Project]) -> Result<bool> {
    let Some(name) = tool_of(tag).filter(|_| owner_of(tag).is_none()) else { return Ok(false) };
    let records = others.iter().filter_map(|project| project.records().get(name).ok()?);
    for record in Vec::from_iter(records.filter(|record| record.public_image() == tag)) {
        if let Some(id) = engine.image_id(&record.verified.image_id).await? {
            return engine.tag(&id, tag).await.map(|()| true);
        }
    }
    Ok(false)
}

async fn is_on_a_runtime(engine: &Engine, image: &Image) -> Result<bool> {
    let parent = if image.parent.is_empty() { None } else { engine.inspect(&image.parent).await? };
    Ok(parent.is_some_and(|parent| parent.tags.iter().any(|tag| tag.starts_with(RUNTIMES))))
}

/// The project in a name such as `aiwg-mcp/x:<project>-<hash>`.
fn owner_of(image: &str) -> Option<&str> {
    let (project, hash) = image.rsplit_once(':')?.1.split_once('-')?;
    [project, hash]
        .iter()
        .all(|part| part.len() == 12 && part.bytes().all(|c| c.is_ascii_hexdigit()))
        .then_some(project)
}

/// The tool in an image's name. The drafts of an earlier smith name none.
fn tool_of(image: &str) -> Option<&str> {
    let (repository, _) = image.rsplit_once(':')?;
    repository.strip_prefix("aiwg-mcp/").or_else(|| repository.strip_prefix(DRAFTS)?.strip_prefix('/'))
}
