//! The image in which one-off runs take place. It is made of the runtimes that tools with the same packages have.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Job, deadline, image, locks};
use crate::{
    context::Context,
    error::Result,
    exec::Packages,
    files::{Lock, Tree},
    render::render_run_image,
    revision::{Build, Draft},
    spec::{Ecosystem, Folder, Source},
    trust::Halt,
};

/// Gives the image's ID. `require` is asked before anything runs outside the sandbox.
/// With `is_app_mounted`, the image keeps nothing that a run needs in `/app`.
pub async fn run_image(
    job: &Job<'_>,
    packages: &Packages,
    is_app_mounted: bool,
    require: impl Fn(&[String]) -> Result<(), Halt>,
) -> Result<String, Halt> {
    let Job { cx, progress, .. } = *job;
    let mut drafts = run_drafts(job.cx, packages)?;
    let outside = |drafts: &[Draft]| Vec::from_iter(drafts.iter().flat_map(|draft| draft.profile.outside.clone()));
    require(&outside(&drafts))?;
    for draft in &mut drafts {
        lock(job, draft).await?;
    }
    require(&outside(&drafts))?;

    let _images = progress.waiting_for("`smith prune`", Lock::shared(&image::lock_path(cx))).await?;
    let building = async {
        let mut runtimes = Vec::new();
        for draft in &drafts {
            let bases = image::pull_bases(cx, draft, progress).await?;
            let runtime = image::runtime(cx, &draft.plan.shared_part().unwrap_or_default(), &bases, progress).await;
            runtimes.push(runtime.map_err(|error| image::naming_installer(error, draft))?.id);
        }
        let first = &drafts[0].source;
        let has_snapshot = first.spec.bases(first.toolchain()?.image.as_deref()).has_snapshot;
        let dockerfile =
            render_run_image(&runtimes[0], runtimes.get(1).map(String::as_str), has_snapshot, is_app_mounted)?;
        let context = Tree::from([("Dockerfile".into(), dockerfile.into())]);
        Ok(image::runtime(cx, &context, &BTreeMap::new(), progress).await?.id)
    };
    Ok(deadline::within(&cx.host, Box::pin(building)).await?)
}

/// Gives the drafts of the tools whose runtimes the image is made of. The first is its base.
pub fn run_drafts(cx: &Context, packages: &Packages) -> Result<Vec<Draft>> {
    if packages.ecosystem_of_project() == Some(Ecosystem::Npm) {
        return Ok(vec![draft_with(cx, packages.docker(Ecosystem::Npm))?]);
    }
    let mut drafts = vec![draft_with(cx, packages.docker(Ecosystem::Pypi))?];
    if !packages.npm.is_empty() {
        let mut docker = packages.docker(Ecosystem::Npm);
        docker["packages"] = json!([]);
        drafts.push(draft_with(cx, docker)?);
    }
    Ok(drafts)
}

/// Gives the draft of a tool that has this `docker` and nothing else. The project's templates do not apply to it.
fn draft_with(cx: &Context, docker: Value) -> Result<Draft> {
    let spec = json!({
        "name": "smith-exec",
        "description": "The packages of a run",
        "tasks": { "run": { "run": ["true"] } },
        "docker": docker,
        "permissions": { "mounts": [{ "source": ".", "target": "/workspace" }] },
    });
    let source = Source::parse("the run's packages", spec.to_string().as_bytes(), &Folder::Memory(Tree::new()))?;
    Draft::new(source.with_project_files(&cx.project.repository())?, Build::default(), &cx.host, &cx.project.root)
}

async fn lock(Job { cx, progress, .. }: &Job<'_>, draft: &mut Draft) -> Result<()> {
    let Some(requirements) = draft.unlocked() else { return Ok(()) };
    let runs = cx.project.runs();
    let is_new = runs.lock(&requirements.digest()).is_none();
    let lock = deadline::within(&cx.host, Box::pin(locks::lock(cx, draft, requirements, progress))).await?;
    if is_new {
        runs.put_lock(&lock)?;
    }
    let build = Build { lock: Some(lock), ..Build::default() };
    *draft = Draft::new(draft.written.clone(), build, &cx.host, &cx.project.root)?;
    Ok(())
}
