//! From a plan to an image, building as little as possible.

use std::{collections::BTreeMap, path::PathBuf};

use futures::future::try_join_all;

use super::{Reason, deadline};
use crate::{
    context::Context,
    engine::{BuildSettings, Inspected, Layer},
    error::{Error, Kind, Result},
    files::{self, Lock, Tree},
    progress::Progress,
    protocol,
    render::INSTALLER_SCRIPT,
    revision::Draft,
    store::Record,
    text,
};

/// Holds a base with the supervisor and a set of dependencies, for every tool that has the same.
pub const RUNTIMES: &str = "smith-cache/runtime";
/// Holds an image until it has passed, so that one left by a killed smith can be told from the user's own.
pub const DRAFTS: &str = "smith-cache/draft";

/// On a pushed image, the version of the protocol that its supervisor speaks.
pub const PROTOCOL_LABEL: &str = "dev.smith.protocol";

/// An earlier build of this very draft that passed, with the names that its image has now.
pub async fn reusable(cx: &Context, reason: Reason, draft: &Draft) -> Result<Option<(Record, Vec<String>)>> {
    let project = &cx.project;
    let name = draft.name();
    let hash = draft.hash();
    let earlier = [
        project.records().get_unless_damaged(name)?,
        project.waiting().get(name)?.and_then(|waiting| waiting.record),
        project.history().get(name, &draft.revision.id)?.map(|kept| kept.record),
    ];
    let fits = |record: &Record| {
        let has_tests_to_run = reason == Reason::Submitted && !record.verified.skipped.is_empty();
        record.hash == hash && record.speaks_protocol() && !has_tests_to_run
    };
    let Some(record) = earlier.into_iter().flatten().find(fits) else { return Ok(None) };

    let engine = cx.engine().await?;
    let (has_new_base, image) =
        tokio::try_join!(has_new_base(cx, &record), engine.identify(&record.verified.image_id))?;
    // Two revisions give one build if, say, only one of them spells out a default.
    Ok(image.filter(|_| !has_new_base).map(|image| (record.for_draft(draft), image.tags)))
}

/// Whether the name of one of its base images now stands for another image than it was built on.
pub(super) async fn has_new_base(cx: &Context, record: &Record) -> Result<bool> {
    let engine = cx.engine().await?;
    let ids = try_join_all(record.bases.keys().map(|base| engine.image_id(base))).await?;
    Ok(record.bases.values().zip(ids).any(|(then, now)| now.is_some_and(|now| now != *then)))
}

pub(super) async fn pull_bases(cx: &Context, draft: &Draft, progress: &Progress) -> Result<BTreeMap<String, String>> {
    let images = try_join_all(draft.plan.bases.iter().map(|base| ensure_base(cx, base, progress))).await?;
    let bases: Vec<_> = draft.plan.bases.iter().zip(images).collect();
    cx.engine().await?.check_bases_match(&bases)?;
    Ok(bases.into_iter().map(|(name, image)| (name.clone(), image.id)).collect())
}

/// Gives the image `name`, which is pulled if the engine lacks it for its own architecture.
pub(super) async fn ensure_base(cx: &Context, name: &str, progress: &Progress) -> Result<Inspected> {
    let engine = cx.engine().await?.clone();
    if let Some(image) = engine.native_image(name).await? {
        return Ok(image);
    }
    let name = name.to_owned();
    deadline::outlasting(&cx.host, progress, |progress| async move { engine.pull_base(&name, &progress).await }).await
}

/// Gives the ID of a tool's published image, which is pulled if the engine lacks it.
async fn ensure(cx: &Context, name: &str, progress: &Progress) -> Result<String> {
    let engine = cx.engine().await?.clone();
    if let Some(id) = engine.image_id(name).await? {
        return Ok(id);
    }
    let name = name.to_owned();
    deadline::outlasting(&cx.host, progress, |progress| async move { engine.pull(&name, &progress).await }).await
}

pub(super) async fn build(
    cx: &Context,
    draft: &Draft,
    bases: &BTreeMap<String, String>,
    progress: &Progress,
) -> Result<String> {
    let (engine, tag) = (cx.engine().await?, draft_tag(cx, draft));
    if let Some(image) = &draft.profile.pulled {
        let id = ensure(cx, image, progress).await?;
        return check_protocol(cx, draft, image).await.map(|()| id);
    }
    let Some(shared) = draft.plan.shared_part() else {
        progress.step("Building");
        return engine.build(&draft.plan.files, &tag, &authors_build_settings(cx, draft).await?, progress).await;
    };
    let runtime = runtime(cx, &shared, bases, progress).await.map_err(|error| naming_installer(error, draft))?;
    progress.step("Building");
    if !draft.source.spec.docker.setup.is_empty() {
        let context = draft.plan.own_part(&runtime.id);
        return engine.build(&context, &tag, &authors_build_settings(cx, draft).await?, progress).await;
    }
    let layer = Layer { files: draft.plan.tool_layer(), ..Layer::default() };
    engine.add_layer(&runtime, layer, &tag, &cache_folder(cx)).await
}

/// Says which file of the project could not be honoured, if the step that failed is its installer's.
pub(super) fn naming_installer(error: Error, draft: &Draft) -> Error {
    let (Some(from), Ok(toolchain)) = (&draft.source.spec.docker.dependencies_from, draft.source.toolchain()) else {
        return error;
    };
    if error.kind != Kind::Build || !error.message.contains(INSTALLER_SCRIPT) {
        return error;
    }
    let file = toolchain.lock.as_deref().unwrap_or(from.path());
    let message = format!("{} cannot install what {file} asks for", toolchain.installer.name());
    Error { message, ..error }.hint(
        "the log has its reason; the lock must fit the manifests, and a package that has to be built needs `install_scripts: true`",
    )
}

/// Refuses a pulled `image` whose supervisor this smith cannot talk to.
async fn check_protocol(cx: &Context, draft: &Draft, image: &str) -> Result<()> {
    let (_, labels) = cx.engine().await?.provenance(image).await?;
    if !draft.profile.program.is_supervised() || labels.get(PROTOCOL_LABEL) == Some(&protocol::VERSION.to_string()) {
        return Ok(());
    }
    let error = Kind::Usage.error(format!("the image of {} was built by another version of smith", draft.name()));
    Err(error.hint(format!("run `smith pull {image} --rebuild`, which builds it here from the spec that it carries")))
}

/// For steps that a tool's author wrote. What they are given may stay in the image, so no file holds a password.
pub(super) async fn authors_build_settings(cx: &Context, draft: &Draft) -> Result<BuildSettings> {
    let mut settings = build_settings(cx).await?;
    settings.files.retain(|name, _| {
        draft.profile.program.is_supervised() && (name.ends_with(".pem") || settings.passwords.is_empty())
    });
    Ok(settings)
}

/// The image that `shared` builds. Concurrent requests for it share one build.
pub(super) async fn runtime(
    cx: &Context,
    shared: &Tree,
    bases: &BTreeMap<String, String>,
    progress: &Progress,
) -> Result<Inspected> {
    let key = &text::digest(files::parts(shared).chain(bases.values().map(String::as_bytes)))[..24];
    let engine = cx.engine().await?.clone();
    let tag = format!("{RUNTIMES}:{key}");
    let lock = cx.host.state_dir.join("locks/runtimes").join(key);
    let lock = progress.waiting_for("another build of the same runtime", Lock::exclusive(&lock)).await?;
    if let Some(runtime) = engine.inspect(&tag).await? {
        return Ok(runtime);
    }
    progress.step("Building the runtime, once for this base and these dependencies");
    let context = shared.clone();
    let settings = build_settings(cx).await?;
    let build = |progress| async move {
        let _lock = lock;
        engine.require_image(&engine.build(&context, &tag, &settings, &progress).await?).await
    };
    deadline::outlasting(&cx.host, progress, build).await
}

pub(super) async fn build_settings(cx: &Context) -> Result<BuildSettings> {
    let host = &cx.host;
    let config = &host.config;
    let indexes = [("npm_config_registry", &config.npm_registry), ("PIP_INDEX_URL", &config.pip_index_url)];
    let mut exports: String = indexes
        .iter()
        .filter_map(|(name, url)| Some(format!("export {name}={}\n", text::shell_word(url.as_ref()?))))
        .collect();
    // pip ignores a plain-HTTP index unless it is told that the user means it.
    if let Some(index) =
        config.pip_index_url.as_ref().and_then(|url| url::Url::parse(url).ok()).filter(|url| url.scheme() == "http")
    {
        exports += &format!("export PIP_TRUSTED_HOST={}\n", text::shell_word(index.host_str().unwrap_or_default()));
    }
    let files = [("machine.env", exports), ("machine-ca.pem", host.ca()?.unwrap_or_default())];
    Ok(BuildSettings {
        files: files
            .into_iter()
            .filter(|(_, content)| !content.is_empty())
            .map(|(name, content)| (name.into(), content.into()))
            .collect(),
        ..cx.engine().await?.build_settings(host)
    })
}

/// For what the engine has told about images.
pub fn cache_folder(cx: &Context) -> PathBuf {
    cx.host.state_dir.join("cache/images")
}

/// Shared while an image is made or reused, and exclusive while `prune` removes some.
pub fn lock_path(cx: &Context) -> PathBuf {
    cx.host.state_dir.join("locks/images")
}

/// If it fails, `prune` will do it.
pub async fn drop_draft_tag(cx: &Context, draft: &Draft) {
    if let Ok(engine) = cx.engine().await {
        let _ = engine.untag(&draft_tag(cx, draft)).await;
    }
}

pub(super) fn draft_tag(cx: &Context, draft: &Draft) -> String {
    format!("{DRAFTS}/{}:{}-{}", draft.name(), cx.project.id, &draft.hash()[..12])
}
