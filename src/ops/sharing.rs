//! Tools through a registry: the image carries its spec and tests, and is tested again on arrival.

use serde::Serialize;

use super::{approve, ready};
use crate::{
    context::Context,
    engine::{Layer, Platform, Published},
    error::{Error, Kind, Result},
    factory::{self, Job, image},
    files::Tree,
    progress::Progress,
    revision::{Build, Origin, Pulled, Submission},
    spec::{Folder, Repository, Source, is_image_name, relative_path},
    store::{Implementation, Record},
    trust::Consent,
};

const SPEC_FOLDER: &str = "smith/spec";
/// Its value is the version of how an image carries its spec.
const FORMAT_LABEL: &str = "dev.smith.format";
const REVISION_LABEL: &str = "org.opencontainers.image.revision";
const HAND_WRITTEN_LABEL: &str = "dev.smith.hand-written";

#[derive(Serialize)]
pub struct Pushed {
    pub name: String,
    pub image: String,
    /// The image's name by digest.
    pub digest: String,
    pub architecture: String,
}

/// For a `platform` that the registered image is not for, the tool is built and tested again.
/// Only with `force` does it take the place of another image.
pub async fn push(
    job: &Job<'_>,
    name: &str,
    registry: &str,
    platform: Option<&Platform>,
    force: bool,
) -> Result<Pushed> {
    let Job { cx, progress, .. } = *job;
    let mut record = ready::built(job, name, None).await?;
    // Building on a foreign image would run its ONBUILD steps.
    if let Some(origin) = &record.profile.pulled {
        let error = Kind::Usage.error(format!("{name} was pulled, not built here"));
        return Err(error.hint(format!("share {origin} itself")));
    }
    let source =
        cx.project.specs().get(name)?.filter(|source| source.fingerprint() == record.fingerprint).ok_or_else(|| {
            let error = Kind::Usage.error(format!("the spec of {name} is not the one that was tested"));
            error.hint(format!("run `smith create {name}` first"))
        })?;
    let target = format!("{}/{name}:{}", registry.trim_end_matches('/'), record.version);
    if !is_image_name(&target) || registry.contains("//") {
        let error = Kind::Usage.error(format!("`{registry}` is not a registry"));
        return Err(error.hint("write such as registry.example.com/team, with no scheme"));
    }

    let (engine, layer) = (cx.engine().await?, spec_layer(&source, &record));
    let push_on = async |image_id: &str| {
        let tested = engine.require_image(image_id).await?;
        engine.add_layer(&tested, layer, &target, &image::cache_folder(cx)).await?;
        let digest = engine.push(&target, progress).await;
        engine.untag(&target).await?;
        Ok(Pushed { name: name.into(), image: target.clone(), digest: digest?, architecture: tested.architecture })
    };
    let registered = engine.require_image(&record.verified.image_id).await?;
    if !force {
        progress.step(&format!("Looking for {target}"));
        // With `--platform`, a build may take the place of the one that this machine has pushed for another.
        let wanted = platform.map_or(registered.architecture.as_str(), Platform::architecture);
        let expected = record.architecture.as_deref().unwrap_or(wanted);
        check_replaceable(&engine.look_up(&target, expected).await?, &target, &record.hash, expected)?;
    }
    let pushed = match platform.filter(|platform| platform.architecture() != registered.architecture) {
        None => push_on(&registered.id).await?,
        Some(platform) => {
            let push_tested = async |tested: Record| push_on(&tested.verified.image_id).await;
            let pushed = factory::test(job, &source.into(), Some(platform), push_tested).await;
            pushed.map_err(|halt| with_emulation_hint(halt.into(), platform))?
        }
    };

    let _lock = cx.project.lock_tool(name, progress).await?;
    // Unless it was replaced meanwhile.
    if cx.project.records().get(name)?.is_some_and(|current| current.hash == record.hash) {
        let (_lock, mut batch) = (cx.project.lock().await?, cx.project.batch());
        (record.published, record.architecture) = (Some(pushed.digest.clone()), Some(pushed.architecture.clone()));
        cx.project.records().stage(&mut batch, &record)?;
        batch.commit()?;
    }
    Ok(pushed)
}

/// Whoever pulls a version must go on getting the same build.
fn check_replaceable(published: &Published, target: &str, hash: &str, expected: &str) -> Result<()> {
    let what = match published {
        Published::Nothing => return Ok(()),
        Published::Image { labels, .. } if labels.get(REVISION_LABEL).is_none_or(|theirs| theirs != hash) => {
            "another image"
        }
        Published::Image { architecture, .. } if architecture == expected => return Ok(()),
        Published::Image { .. } | Published::ForAnotherPlatform => "an image for another architecture",
    };
    let error = Kind::Usage.error(format!("the registry has {what} under {target}"));
    Err(error.hint("raise `version` in the spec, or add --force to replace that image"))
}

/// The spec and its files, and the labels that describe the image.
fn spec_layer(source: &Source, record: &Record) -> Layer {
    let files = [("files", &source.files), ("project", &source.project_files().files)]
        .into_iter()
        .flat_map(|(folder, files)| {
            files.iter().map(move |(path, content)| (format!("{folder}/{path}"), content.clone()))
        })
        .chain([("spec.yaml".into(), source.document.text.clone().into())])
        .map(|(path, content)| (format!("{SPEC_FOLDER}/{path}"), content));
    let standard = [
        ("title", record.name().into()),
        ("description", source.spec.description.trim().into()),
        ("version", record.version.clone()),
        ("revision", record.hash.clone()),
        ("created", format!("{:.0}", jiff::Timestamp::now())),
    ];
    let own = [
        (FORMAT_LABEL.into(), "1".into()),
        (HAND_WRITTEN_LABEL.into(), (!record.profile.program.is_supervised()).to_string()),
        (image::PROTOCOL_LABEL.into(), record.protocol.to_string()),
    ];
    let labels = standard.into_iter().map(|(key, value)| (format!("org.opencontainers.image.{key}"), value)).chain(own);
    Layer { files: files.collect(), labels: labels.collect() }
}

fn with_emulation_hint(error: Error, platform: &Platform) -> Error {
    let hint = format!(
        "the base images must exist for {platform}, and the engine must emulate it: Docker Desktop does, and on Linux the package qemu-user-static adds that"
    );
    if matches!(error.kind, Kind::Build | Kind::Test) { error.hint(hint) } else { error }
}

/// Fetches an image and reads its spec, for the factory to test and register. With `force`, it may replace another tool.
pub async fn pull(cx: &Context, reference: &str, force: bool, progress: &Progress) -> Result<Submission> {
    if !is_image_name(reference) {
        let error = Kind::Usage.error(format!("`{reference}` is not an image's name"));
        return Err(error.hint("write such as registry.example.com/team/tool:1.0.0"));
    }
    let engine = cx.engine().await?;
    let id = engine.pull(reference, progress).await?;
    let (image, labels) = engine.provenance(reference).await?;
    match labels.get(FORMAT_LABEL).map(String::as_str) {
        Some("1") => {}
        Some(format) => return Err(crate::files::too_new(reference.as_ref(), format)),
        None => {
            let error = Kind::Usage.error(format!("{reference} carries no spec"));
            return Err(error.hint("smith pulls only what `smith push` has pushed"));
        }
    }

    let mut carried = engine.read_folder(&id, &format!("/{SPEC_FOLDER}")).await?;
    let text = carried.remove("spec.yaml").unwrap_or_default();
    let [files, project_files] = ["files/", "project/"].map(|folder| {
        let below = carried
            .iter()
            .filter_map(|(path, content)| Some((relative_path(path.strip_prefix(folder)?)?, content.clone())));
        below.collect::<Tree>()
    });
    let source = Source::parse(reference, &text, &Folder::Memory(files))?
        .with_project_files(&Repository::Copies(&project_files))?;
    let pulled = Pulled { image, hand_written: labels.get(HAND_WRITTEN_LABEL).is_some_and(|value| value == "true") };

    // The image chooses its own name, and must not take the place of the project's own work.
    let name = &source.spec.name;
    let repository = |pulled: &Pulled| pulled.image.split('@').next().map(str::to_owned);
    let is_an_update =
        Implementation::open(&cx.project, name)?.last_pulled().map(repository) == Some(repository(&pulled));
    if cx.project.specs().path(name).exists() && !is_an_update && !force {
        let error = Kind::Usage.error(format!("the project has another tool named {name}"));
        return Err(error.hint("add --force to replace it"));
    }
    Ok(Submission { source, build: Some(Origin::Pulled(pulled).into()) })
}

/// The user named the image, and that is all the consent it needs if it asks for nothing else.
pub fn consent_by_naming(cx: &Context, pulled: &Submission) -> Result<Option<Consent>> {
    Ok(approve::consent_in_advance(cx, pulled)?.filter(|consent| consent.revision().access.is_only_an_image()))
}

/// Gives the spec that an image has brought, to be built here like any other.
pub fn to_rebuild(cx: &Context, Submission { source, .. }: Submission) -> Result<Submission> {
    let templates = Implementation::open(&cx.project, &source.spec.name)?.templates()?;
    Ok(Submission { source, build: Some(Build { files: templates, ..Origin::Rendered.into() }) })
}
