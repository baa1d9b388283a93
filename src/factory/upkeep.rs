//! Removing tools, and reclaiming what no tool uses.

use std::collections::HashSet;

use super::{
    Factory,
    image::{DRAFTS, RUNTIMES},
};
use crate::{
    error::{Kind, Result},
    files::Lock,
    spec::is_spec_name,
};

/// Shared images stay for a week: they take long to build, and another project may be about to use one.
const SHARED_IMAGE_GRACE_SECONDS: i64 = 7 * 24 * 3600;
/// Marks the build stages that a rendered Dockerfile leaves behind without a name.
const STAGE_LABEL: &str = "dev.smith.stage";

impl Factory {
    /// Unregisters a tool, and returns the image names that went with it. Its spec stays unless `purge`.
    pub async fn remove(&self, name: &str, purge: bool) -> Result<Vec<String>> {
        let project = &self.project;
        let exists = || {
            project.pending_names().iter().any(|pending| pending == name) || (purge && project.spec_path(name).exists())
        };
        if !is_spec_name(name) || !(project.has_entry(name)? || exists()) {
            return Err(project.unknown(name));
        }
        let _turn = project.lock_tool(name).await?;
        let lock = project.lock().await?;
        let mut batch = project.batch();
        project.stage_entry(&mut batch, name, None)?;
        project.stage_forgetting(&mut batch, name);
        project.grants(&self.host).revoke(&mut batch, name);
        project.grants(&self.host).revoke(&mut batch, &super::service::service_grant(name));
        batch.remove(self.service_path(name));
        if purge {
            project.stage_source_removal(&mut batch, name);
        }
        batch.commit()?;
        project.implementation(name)?.remove(project.batch())?;
        drop(lock);

        // Without an engine the tool is still removed, and `prune` takes its images later.
        let cleared = async {
            self.stop(name).await?;
            self.remove_images(|tag| tag.starts_with(&format!("aiwg-mcp/{name}:"))).await
        };
        match cleared.await {
            Err(error) if error.kind == Kind::NoEngine => Ok(Vec::new()),
            removed => removed,
        }
    }

    /// Removes orphaned containers and this project's unused images. Returns a count of the first and the names of the second.
    pub async fn prune(&self) -> Result<(usize, Vec<String>)> {
        let _alone = Lock::exclusive(&self.images_lock()).await?;
        let engine = self.engine().await?;
        let containers = engine.sweep().await?;
        let mut in_use = HashSet::new();
        for entry in self.project.entries()? {
            in_use.extend(
                self.project.record(&entry.name)?.map(|record| self.project.own_image(&entry.name, &record.hash)),
            );
        }
        let mut removed = self.remove_images(|tag| !in_use.contains(tag)).await?;

        let (images, now) = (engine.images().await?, jiff::Timestamp::now().as_second());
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

    /// Removes this project's own tags that `is_unwanted` picks, and the public tag of an image that no project then has.
    async fn remove_images(&self, is_unwanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let engine = self.engine().await?;
        let is_smiths = |tag: &&String| tag.starts_with("aiwg-mcp/") || tag.starts_with(&format!("{DRAFTS}:"));
        let mut removed = Vec::new();
        for image in engine.images().await? {
            let (owned, public): (Vec<_>, Vec<_>) =
                image.tags.iter().filter(is_smiths).partition(|tag| owner_of(tag).is_some());
            let (mut going, staying): (Vec<_>, Vec<_>) =
                owned.into_iter().partition(|tag| owner_of(tag) == Some(&self.project.id) && is_unwanted(tag));
            if !going.is_empty() && staying.is_empty() {
                going.splice(0..0, public);
            }
            for tag in going {
                removed.extend(engine.untag(tag).await?.then(|| tag.clone()));
            }
        }
        Ok(removed)
    }
}

/// The project in a name such as `aiwg-mcp/x:<project>-<hash>`.
fn owner_of(image: &str) -> Option<&str> {
    let (project, hash) = image.rsplit_once(':')?.1.split_once('-')?;
    [project, hash]
        .iter()
        .all(|part| part.len() == 12 && part.bytes().all(|c| c.is_ascii_hexdigit()))
        .then_some(project)
}
