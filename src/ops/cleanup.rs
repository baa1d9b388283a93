//! Removing tools, and reclaiming what no tool uses.

use std::{fs, time::Duration};

use super::service;
use crate::{
    context::Context,
    engine::{Engine, Image},
    error::{Error, Kind, Result},
    factory::image::{self, DRAFTS, RUNTIMES},
    files::{self, Backup, Lock},
    progress::Progress,
    revision::Draft,
    sandbox::{Program, data_volumes},
    spec::is_spec_name,
    store::{Implementation, Project, Record, VolumeOwners},
    task::off_thread,
    trust::Secrets,
    undo::{self, Site},
};

/// Shared images stay for a week: they take long to build, and another project may be about to use one.
const SHARED_IMAGE_GRACE: Duration = Duration::from_hours(7 * 24);
/// A project that seems deleted may have been moved, and its images may still be run by their names.
const DELETED_PROJECT_GRACE: Duration = Duration::from_hours(30 * 24);
/// Marks the build stages that a rendered Dockerfile leaves behind without a name.
const STAGE_LABEL: &str = "dev.smith.stage";

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Asked,
    /// Nobody has asked, so nothing goes that a rollback or a plain `docker run` may use.
    Routine,
}

/// The projects that this machine knows.
struct Projects {
    /// This one among them.
    living: Vec<Project>,
    deleted: Vec<Project>,
}

impl Projects {
    fn of(Context { project, .. }: &Context, occasion: Occasion) -> Self {
        let is_recent = |other: &Project| {
            files::children(&other.state).filter_map(|path| files::age(&path)).any(|age| age < DELETED_PROJECT_GRACE)
        };
        let is_deleted = |other: &Project| other.is_deleted() && (occasion == Occasion::Asked || !is_recent(other));
        let (deleted, living) = project.others().chain([project.clone()]).partition(is_deleted);
        Self { living, deleted }
    }

    fn has_deleted(&self, id: &str) -> bool {
        self.deleted.iter().any(|project| project.id == id)
    }

    /// Those whose catalog gives this public tag.
    fn records_with(&self, tag: &Tag) -> Vec<Record> {
        let records = self.living.iter().filter_map(|project| project.records().get(tag.tool).ok()?);
        records.filter(|record| record.public_image() == tag.name).collect()
    }
}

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
        Secrets::set(&cx.host, &login.secret, None, progress).await?;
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
    project.unedited().stage_removal(&mut batch, name);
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
        let engine = cx.engine().await?;
        let projects = Projects::of(cx, Occasion::Asked);
        let is_ours = |owner: &str| owner == project.id || projects.has_deleted(owner);
        let mut removed = Vec::new();
        for image in engine.images(&[format!("aiwg-mcp/{name}"), format!("{DRAFTS}/{name}")]).await? {
            let is_unwanted = |tag: &Tag| tag.tool == name && tag.owner.is_none_or(is_ours);
            removed.extend(remove_tags(engine, &image, &projects, is_unwanted).await?);
        }
        Ok::<_, Error>(removed)
    };
    match cleared.await {
        Err(error) if error.kind == Kind::NoEngine => Ok(Vec::new()),
        removed => removed,
    }
}

/// Removes orphaned containers, unused images and expired files. Gives a count of the first and the names of the second.
pub async fn prune(cx: &Context, occasion: Occasion, progress: &Progress) -> Result<(usize, Vec<String>)> {
    let projects = Projects::of(cx, occasion);
    projects.living.iter().for_each(|project| project.results().expire());
    projects.living.iter().for_each(|project| project.runs().expire());
    for project in &projects.living {
        let site = Site { host: cx.host.clone(), project: project.clone() };
        // One project's damaged store must not keep the rest from being cleaned.
        let _ = off_thread(move || undo::tidy(site)).await.inspect_err(|error| progress.note(&error.in_one_line()));
    }
    projects.deleted.iter().for_each(discard_derived_state);
    Backup::expire(&cx.project.backups());

    let engine = cx.engine().await?;
    let containers = engine.sweep().await?;
    let mut removed = prune_tool_images(cx, &projects, occasion, progress).await?;
    let images = engine.images(&[]).await?;
    for name in spare_shared_images(&images, jiff::Timestamp::now().as_second()) {
        let _lock = pause_builds(cx, progress).await?;
        removed.extend(engine.untag(name).await?.then(|| name.clone()));
    }
    for path in files::children(&image::cache_folder(cx)) {
        let is_about = |image: &Image| path.file_stem() == Some(image.id.trim_start_matches("sha256:").as_ref());
        // Another engine may have the image, so a recent file stays.
        if !images.iter().any(is_about) && files::age(&path).is_some_and(|age| age > SHARED_IMAGE_GRACE) {
            files::remove(&path)?;
        }
    }
    Ok((containers, removed))
}

async fn prune_tool_images(
    cx: &Context,
    all: &Projects,
    occasion: Occasion,
    progress: &Progress,
) -> Result<Vec<String>> {
    // A damaged file keeps every image of its tool.
    let is_unused = |tag: &Tag| match all.living.iter().find(|project| Some(&*project.id) == tag.owner) {
        Some(own) if occasion == Occasion::Asked && own.id == cx.project.id => !is_registered(own, tag).unwrap_or(true),
        Some(project) => !is_kept(project, tag).unwrap_or(true),
        None => tag.owner.is_some_and(|owner| all.has_deleted(owner)),
    };
    let is_spared = |tag: Tag| occasion == Occasion::Routine && !all.records_with(&tag).is_empty();
    let has_to_go = |image: &Image| tags_of(image).any(|tag| is_unused(&tag)) && !tags_of(image).any(is_spared);

    let engine = cx.engine().await?;
    let mut removed = Vec::new();
    for image in engine.images(&[]).await?.into_iter().filter(has_to_go) {
        let _lock = pause_builds(cx, progress).await?;
        // A build may have registered the image, or taken its public tag, since it was listed.
        let tags = engine.identify(&image.id).await?.map(|image| image.tags).unwrap_or_default();
        let image = Image { tags, ..image };
        if has_to_go(&image) {
            removed.extend(remove_tags(engine, &image, all, |tag| tag.owner.is_none() || is_unused(tag)).await?);
        }
    }
    Ok(removed)
}

/// It is held for one image at a time, so that a build waits for no more than that.
async fn pause_builds(cx: &Context, progress: &Progress) -> Result<Lock> {
    progress.waiting_for("the builds in progress", Lock::exclusive(&image::lock_path(cx))).await
}

/// Results, runs, undos, logs and caches. Its revisions, its grants and its servers' data stay.
fn discard_derived_state(project: &Project) {
    let _ = fs::remove_dir_all(project.results().folder);
    let _ = fs::remove_dir_all(project.runs().folder);
    let _ = fs::remove_dir_all(project.undo_folder());
    let logs = files::children(&project.state).filter(|path| path.extension() == Some("jsonl".as_ref()));
    for path in logs.chain(["catalog-cache.json", "search-vectors"].map(|name| project.state.join(name))) {
        let _ = fs::remove_file(path);
    }
}

fn is_registered(project: &Project, tag: &Tag) -> Result<bool> {
    let record = project.records().get(tag.tool)?;
    Ok(record.is_some_and(|record| record.own_image(project) == tag.name) && project.index().contains(tag.tool)?)
}

/// Whether it is the image of the registered revision, of the one that waits, or of one in the history.
fn is_kept(project: &Project, tag: &Tag) -> Result<bool> {
    let mut records = Vec::from_iter(project.records().get(tag.tool)?);
    records.extend(project.waiting().get(tag.tool)?.and_then(|waiting| waiting.record));
    let mut entries = project.history().entries(tag.tool)?.into_iter();
    while !records.iter().any(|record| record.own_image(project) == tag.name) {
        let Some(entry) = entries.next() else { return Ok(false) };
        records.extend(project.history().get(tag.tool, &entry.revision)?.map(|kept| kept.record));
    }
    Ok(true)
}

/// The names of the runtimes and build stages that have had their time, and that no image is built on.
fn spare_shared_images(images: &[Image], now: i64) -> Vec<&String> {
    let is_old = |image: &&Image| now - image.created > SHARED_IMAGE_GRACE.as_secs() as i64;
    let mut names = Vec::new();
    for image in images.iter().filter(is_old).filter(|image| images.iter().all(|other| other.parent != image.id)) {
        let is_stage = image.tags.is_empty() && image.labels.get(STAGE_LABEL).is_some_and(|stage| stage != "base");
        names.extend(image.tags.iter().filter(|tag| tag.starts_with(&format!("{RUNTIMES}:"))));
        names.extend(is_stage.then_some(&image.id));
    }
    names
}

/// Removes the tags that `may_go` picks, and gives their names. A public one stays while a project has the image.
async fn remove_tags(
    engine: &Engine,
    image: &Image,
    projects: &Projects,
    may_go: impl Fn(&Tag) -> bool,
) -> Result<Vec<String>> {
    let (mut going, staying): (Vec<_>, Vec<_>) = tags_of(image).partition(may_go);
    let has_owner = |tag: &Tag| tag.owner.is_some();
    // A rebuild over MCP leaves a public tag alone on an image of smith's. On any other image it is the user's.
    if staying.iter().any(has_owner) || !(going.iter().any(has_owner) || is_on_a_runtime(engine, image).await?) {
        going.retain(has_owner);
    }
    // The engine refuses to remove the last tag of an image in use, and a later clean-up needs that to be the owner's.
    going.sort_by_key(has_owner);
    let mut removed = Vec::new();
    for tag in going {
        if has_owner(&tag) || !hand_over(engine, &tag, projects).await? {
            removed.extend(engine.untag(tag.name).await?.then(|| tag.name.to_owned()));
        }
    }
    Ok(removed)
}

/// Gives a public tag to the image of a project whose catalog names it, and tells whether there is one.
async fn hand_over(engine: &Engine, tag: &Tag<'_>, projects: &Projects) -> Result<bool> {
    for record in projects.records_with(tag) {
        if let Some(id) = engine.image_id(&record.verified.image_id).await? {
            return engine.tag(&id, tag.name).await.map(|()| true);
        }
    }
    Ok(false)
}

async fn is_on_a_runtime(engine: &Engine, image: &Image) -> Result<bool> {
    let parent = if image.parent.is_empty() { None } else { engine.identify(&image.parent).await? };
    Ok(parent.is_some_and(|parent| parent.tags.iter().any(|tag| tag.starts_with(RUNTIMES))))
}

/// A name that smith gives to a tool's image, such as `aiwg-mcp/<tool>:<owner>-<hash>`.
struct Tag<'a> {
    name: &'a str,
    tool: &'a str,
    /// A project's ID. A public tag has none.
    owner: Option<&'a str>,
}

fn tags_of(image: &Image) -> impl Iterator<Item = Tag<'_>> {
    let is_id = |part: &str| part.len() == 12 && part.bytes().all(|c| c.is_ascii_hexdigit());
    image.tags.iter().filter_map(move |name| {
        let (repository, label) = name.rsplit_once(':')?;
        let (_, tool) = repository.rsplit_once('/').filter(|(place, _)| ["aiwg-mcp", DRAFTS].contains(place))?;
        let owner = label.split_once('-').filter(|(owner, hash)| is_id(owner) && is_id(hash)).map(|(owner, _)| owner);
        Some(Tag { name, tool, owner })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn image(id: &str, parent: &str, days_old: i64, tags: &[&str]) -> Image {
        let tags = tags.iter().map(|&tag| tag.into()).collect();
        Image { id: id.into(), parent: parent.into(), tags, created: -days_old * 24 * 3600, labels: [].into() }
    }

    #[test]
    fn only_smiths_names_are_tags_and_only_two_ids_make_an_owner() {
        let names = [
            "aiwg-mcp/a:0123456789ab-ba9876543210",
            "smith-cache/draft/b:0123456789ab-ba9876543210",
            "aiwg-mcp/c:1.0.0-rc1",
            "example.com/aiwg-mcp/d:0123456789ab-ba9876543210",
            "node:24",
        ];
        let image = image("id", "", 0, &names);
        let read = Vec::from_iter(tags_of(&image).map(|tag| (tag.tool, tag.owner)));
        assert_eq!(read, [("a", Some("0123456789ab")), ("b", Some("0123456789ab")), ("c", None)]);
    }

    #[test]
    fn a_runtime_is_spare_once_it_is_old_and_no_image_is_built_on_it() {
        let images = [
            image("spare", "", 8, &["smith-cache/runtime:spare", "the-users:own"]),
            image("recent", "", 6, &["smith-cache/runtime:recent"]),
            image("used", "", 8, &["smith-cache/runtime:used"]),
            image("tool", "used", 8, &["aiwg-mcp/tool:1.0.0"]),
            image("nameless", "", 8, &[]),
        ];
        assert_eq!(spare_shared_images(&images, 0), ["smith-cache/runtime:spare"]);
    }
}
