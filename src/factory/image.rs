//! From a plan to an image, building as little as possible.

use std::collections::BTreeMap;

use super::{Draft, Factory};
use crate::{
    catalog::Record,
    engine::BuildSettings,
    error::Result,
    files::{Lock, Tree},
    progress::Progress,
    text,
};

/// Holds a base with the supervisor and a set of dependencies, for every tool that has the same.
pub(super) const RUNTIMES: &str = "smith-cache/runtime";
/// Holds an image until it has passed, so that one left by a killed smith can be told from the user's own.
pub(super) const DRAFTS: &str = "smith-cache/draft";

impl Factory {
    /// The registered tool, if it is this very draft and its image is still there.
    pub(super) async fn reusable(&self, draft: &Draft) -> Result<Option<Record>> {
        let Some(record) = self.project.record(draft.name())?.filter(|record| record.hash == draft.hash()) else {
            return Ok(None);
        };
        let engine = self.engine().await?;
        for (base, id) in &record.bases {
            if engine.image_id(base).await?.is_some_and(|now| now != *id) {
                return Ok(None);
            }
        }
        let is_present = engine.image_id(record.verified.image_id()).await?.is_some();
        Ok(is_present.then(|| Record { fingerprint: draft.written.fingerprint(), ..record }))
    }

    pub(super) async fn pull_bases(&self, draft: &Draft, progress: &Progress) -> Result<BTreeMap<String, String>> {
        let mut bases = BTreeMap::new();
        for base in &draft.plan.bases {
            bases.insert(base.clone(), self.engine().await?.ensure_image(base, progress).await?);
        }
        Ok(bases)
    }

    pub(super) async fn build(
        &self,
        draft: &Draft,
        bases: &BTreeMap<String, String>,
        progress: &Progress,
    ) -> Result<String> {
        let (engine, tag) = (self.engine().await?, self.draft_tag(draft));
        if let Some(image) = &draft.profile.pulled {
            return engine.ensure_image(image, progress).await;
        }
        let Some(shared) = draft.plan.shared_part() else {
            progress.step("Building");
            let mut settings = self.build_settings()?;
            // A Dockerfile that is not smith's might copy its whole context, passwords included, into the image.
            settings.files.retain(|name, _| {
                draft.profile.supervised && (name.ends_with(".pem") || settings.passwords.is_empty())
            });
            return engine.build(&draft.plan.files, &tag, &settings, progress).await;
        };
        let runtime = self.runtime(&shared, bases, progress).await?;
        progress.step("Building");
        engine.build(&draft.plan.own_part(&runtime), &tag, &BuildSettings::default(), progress).await
    }

    /// The name of the image that `shared` builds. Concurrent requests for it share one build.
    async fn runtime(&self, shared: &Tree, bases: &BTreeMap<String, String>, progress: &Progress) -> Result<String> {
        let parts = shared
            .iter()
            .flat_map(|(path, content)| [path.as_bytes(), content])
            .chain(bases.values().map(String::as_bytes));
        let key = &text::digest(parts)[..24];
        let (engine, tag) = (self.engine().await?, format!("{RUNTIMES}:{key}"));
        let _turn = Lock::exclusive(&self.host.state_dir.join("locks").join(key)).await?;
        if engine.image_id(&tag).await?.is_none() {
            progress.step("Building the runtime, once for this base and these dependencies");
            engine.build(shared, &tag, &self.build_settings()?, progress).await?;
        }
        Ok(tag)
    }

    pub(super) fn build_settings(&self) -> Result<BuildSettings> {
        let config = &self.host.config;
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
        let files = [("machine.env", exports), ("machine-ca.pem", self.host.ca()?.unwrap_or_default())];
        Ok(BuildSettings {
            network: config.build_network.clone(),
            proxies: self.host.proxy_variables(),
            files: files
                .into_iter()
                .filter(|(_, content)| !content.is_empty())
                .map(|(name, content)| (name.into(), content.into()))
                .collect(),
            passwords: self.host.passwords(),
            labels: Default::default(),
        })
    }

    /// Keeps `prune` from taking an image that is being made or reused.
    pub(super) async fn hold_images(&self) -> Result<Lock> {
        Lock::shared(&self.images_lock()).await
    }

    pub(super) fn images_lock(&self) -> std::path::PathBuf {
        self.host.state_dir.join("locks/images")
    }

    /// If it fails, `prune` will do it.
    pub(super) async fn drop_draft_tag(&self, draft: &Draft) {
        if let Ok(engine) = self.engine().await {
            let _ = engine.untag(&self.draft_tag(draft)).await;
        }
    }

    fn draft_tag(&self, draft: &Draft) -> String {
        format!("{DRAFTS}:{}-{}", self.project.id, &draft.hash()[..12])
    }
}
