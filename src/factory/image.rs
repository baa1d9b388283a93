//! From a plan to an image, building as little as possible.

use std::{collections::BTreeMap, path::PathBuf};

use crate::{
    context::Context,
    engine::BuildSettings,
    error::Result,
    files::{self, Lock, Tree},
    host::Host,
    progress::Progress,
    revision::Draft,
    store::Record,
    text,
};

/// Holds a base with the supervisor and a set of dependencies, for every tool that has the same.
pub const RUNTIMES: &str = "smith-cache/runtime";
/// Holds an image until it has passed, so that one left by a killed smith can be told from the user's own.
pub const DRAFTS: &str = "smith-cache/draft";

/// An earlier build of this very draft that passed, and whose image is still there.
pub async fn reusable(cx: &Context, draft: &Draft) -> Result<Option<Record>> {
    let (project, name, hash) = (&cx.project, draft.name(), draft.hash());
    let earlier = [
        project.records().get_unless_damaged(name)?,
        project.waiting().get(name)?.and_then(|waiting| waiting.record),
        project.history().get(name, &draft.revision.id)?.map(|kept| kept.record),
    ];
    let Some(record) = earlier.into_iter().flatten().find(|record| record.hash == hash) else { return Ok(None) };

    let engine = cx.engine().await?;
    for (base, id) in &record.bases {
        if engine.image_id(base).await?.is_some_and(|now| now != *id) {
            return Ok(None);
        }
    }
    let is_present = engine.image_id(&record.verified.image_id).await?.is_some();
    // Two revisions give one build if, say, only one of them spells out a default.
    Ok(is_present.then(|| record.for_draft(draft)))
}

pub(super) async fn pull_bases(cx: &Context, draft: &Draft, progress: &Progress) -> Result<BTreeMap<String, String>> {
    let mut bases = BTreeMap::new();
    for base in &draft.plan.bases {
        bases.insert(base.clone(), cx.engine().await?.ensure_image(base, progress).await?);
    }
    Ok(bases)
}

pub(super) async fn build(
    cx: &Context,
    draft: &Draft,
    bases: &BTreeMap<String, String>,
    progress: &Progress,
) -> Result<String> {
    let (engine, tag) = (cx.engine().await?, draft_tag(cx, draft));
    if let Some(image) = &draft.profile.pulled {
        return engine.ensure_image(image, progress).await;
    }
    let Some(shared) = draft.plan.shared_part() else {
        progress.step("Building");
        return engine.build(&draft.plan.files, &tag, &authors_build_settings(cx, draft)?, progress).await;
    };
    let runtime = runtime(cx, &shared, bases, progress).await?;
    progress.step("Building");
    let has_setup = !draft.source.spec.docker.setup.is_empty();
    let settings = if has_setup { authors_build_settings(cx, draft)? } else { BuildSettings::default() };
    engine.build(&draft.plan.own_part(&runtime), &tag, &settings, progress).await
}

/// For steps that a tool's author wrote. What they are given may stay in the image, so no file holds a password.
fn authors_build_settings(cx: &Context, draft: &Draft) -> Result<BuildSettings> {
    let mut settings = build_settings(&cx.host)?;
    settings
        .files
        .retain(|name, _| draft.profile.supervised && (name.ends_with(".pem") || settings.passwords.is_empty()));
    Ok(settings)
}

/// The name of the image that `shared` builds. Concurrent requests for it share one build.
async fn runtime(cx: &Context, shared: &Tree, bases: &BTreeMap<String, String>, progress: &Progress) -> Result<String> {
    let key = &text::digest(files::parts(shared).chain(bases.values().map(String::as_bytes)))[..24];
    let (engine, tag) = (cx.engine().await?, format!("{RUNTIMES}:{key}"));
    let _lock = Lock::exclusive(&cx.host.state_dir.join("locks").join(key)).await?;
    if engine.image_id(&tag).await?.is_none() {
        progress.step("Building the runtime, once for this base and these dependencies");
        engine.build(shared, &tag, &build_settings(&cx.host)?, progress).await?;
    }
    Ok(tag)
}

pub(super) fn build_settings(host: &Host) -> Result<BuildSettings> {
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
        network: config.build_network.clone(),
        proxies: host.proxy_variables(),
        files: files
            .into_iter()
            .filter(|(_, content)| !content.is_empty())
            .map(|(name, content)| (name.into(), content.into()))
            .collect(),
        passwords: host.passwords(),
        labels: Default::default(),
    })
}

/// Shared while an image is made or reused, and exclusive while `prune` removes some.
pub fn lock_path(cx: &Context) -> PathBuf {
    cx.host.state_dir.join("locks/images")
}

/// If it fails, `prune` will do it.
pub(super) async fn drop_draft_tag(cx: &Context, draft: &Draft) {
    if let Ok(engine) = cx.engine().await {
        let _ = engine.untag(&draft_tag(cx, draft)).await;
    }
}

fn draft_tag(cx: &Context, draft: &Draft) -> String {
    format!("{DRAFTS}/{}:{}-{}", draft.name(), cx.project.id, &draft.hash()[..12])
}
