//! Pulling, tagging and removing images.

use std::collections::HashMap;

use bollard::{
    errors::Error as Failure,
    query_parameters::{CreateImageOptions, ListImagesOptions, RemoveImageOptions, TagImageOptions},
};
use futures::StreamExt;

use super::{Engine, Platform, is_conflict, is_missing, steady_list, timer};
use crate::{
    error::{Error, Kind, Result},
    progress::Progress,
};

/// Names the image that a loaded layer was added to, which the engine itself does not record.
pub(super) const PARENT_LABEL: &str = "dev.smith.parent";

pub struct Image {
    pub id: String,
    pub parent: String,
    pub tags: Vec<String>,
    /// Seconds since the Unix epoch.
    pub created: i64,
    pub labels: HashMap<String, String>,
}

pub struct Identity {
    pub id: String,
    pub tags: Vec<String>,
}

pub struct Inspected {
    pub id: String,
    pub tags: Vec<String>,
    /// As Go, Docker and Kubernetes name it, such as `amd64` or `arm64`.
    pub architecture: String,
    /// Whether it is a list of images, one for each platform. The other fields are then about the engine's own.
    is_index: bool,
    /// Whether its ID is the digest of its manifest, as in the containerd store, and not of its config.
    pub(super) is_known_by_manifest: bool,
    /// False in the containerd store.
    pub(super) is_in_graph_driver: bool,
}

impl Engine {
    /// `None` if the engine lacks the image.
    pub async fn inspect(&self, name: &str) -> Result<Option<Inspected>> {
        let image = self.find(&format!("inspect {name}"), self.docker.inspect_image(name)).await?;
        Ok(image.map(|image| Inspected {
            is_known_by_manifest: image.descriptor.as_ref().is_some_and(|manifest| manifest.digest == image.id),
            id: image.id.unwrap_or_default(),
            tags: plain_tags(image.repo_tags.unwrap_or_default()),
            architecture: image.architecture.unwrap_or_default(),
            is_index: image
                .descriptor
                .and_then(|descriptor| descriptor.media_type)
                .is_some_and(|kind| kind.contains(".index.") || kind.contains(".list.")),
            is_in_graph_driver: image.graph_driver.is_some_and(|driver| !driver.data.is_empty()),
        }))
    }

    /// For an image that was there a moment ago.
    pub async fn require_image(&self, name: &str) -> Result<Inspected> {
        let gone = || Kind::Build.error(format!("the image {name} has been removed")).hint("run the command again");
        self.inspect(name).await?.ok_or_else(gone)
    }

    pub async fn image_id(&self, name: &str) -> Result<Option<String>> {
        Ok(self.identify(name).await?.map(|image| image.id))
    }

    /// `None` if the engine lacks the image.
    pub async fn identify(&self, name: &str) -> Result<Option<Identity>> {
        // To inspect an image, the containerd store measures it. Its history comes sooner, unless it is for another platform.
        // Podman's history may name another image with the same layers.
        if !self.about.facts.is_podman {
            let _timer = timer(&format!("read the history of {name}"));
            if let Some(last_step) = self.docker.image_history(name).await.into_iter().flatten().next() {
                return Ok(Some(Identity { id: last_step.id, tags: plain_tags(last_step.tags) }));
            }
        }
        Ok(self.inspect(name).await?.map(|Inspected { id, tags, .. }| Identity { id, tags }))
    }

    /// A builder would only warn about an image for another platform, and then mislabel what it builds from it.
    pub async fn ensure_image_for(&self, name: &str, platform: &Platform, progress: &Progress) -> Result<()> {
        // An image that is in no registry may have the platform all the same.
        let pulled = self.pull_for(name, Some(platform), progress).await;
        let image = self.require_image(name).await?;
        if image.is_index || image.architecture == platform.architecture() {
            return Ok(());
        }
        pulled?;
        Err(Kind::Build.error(format!("{name} exists only for {}", image.architecture)))
    }

    pub async fn pull(&self, name: &str, progress: &Progress) -> Result<String> {
        self.pull_for(name, None, progress).await
    }

    pub(super) async fn pull_for(
        &self,
        name: &str,
        platform: Option<&Platform>,
        progress: &Progress,
    ) -> Result<String> {
        let _timer = timer(&format!("pull {name}"));
        progress.step(&format!("Pulling {name}"));
        // With no tag, the engine would pull every tag.
        let (repository, tag) = split_tag(name);
        let options = CreateImageOptions {
            from_image: Some(repository.into()),
            tag: Some(tag.into()),
            platform: platform.map(ToString::to_string).unwrap_or_default(),
            ..Default::default()
        };
        let mut events = self.docker.create_image(Some(options), None, self.credentials(name).await);
        while let Some(event) = events.next().await {
            let hint = "check the name, and that the engine reaches the registry; a private one needs `docker login`";
            let event = event.map_err(|cause| self.refusal(&format!("pull {name}"), cause, hint))?;
            let percent = event.progress_detail.and_then(|done| (done.current? * 100).checked_div(done.total?));
            let percent = percent.map(|percent| format!(" {percent}%")).unwrap_or_default();
            progress.detail(&format!("{} {}{percent}", event.id.unwrap_or_default(), event.status.unwrap_or_default()));
        }
        Ok(self.require_image(name).await?.id)
    }

    pub async fn tag(&self, id: &str, name: &str) -> Result<()> {
        let (repository, tag) = split_tag(name);
        let options = TagImageOptions { repo: Some(repository.into()), tag: Some(tag.into()) };
        self.request(&format!("tag {name}"), self.docker.tag_image(id, Some(options))).await
    }

    /// Removes a name, and the image if that was its last. False if it is gone or a running container uses it.
    pub async fn untag(&self, name: &str) -> Result<bool> {
        let _timer = timer(&format!("remove {name}"));
        let remove = || self.docker.remove_image(name, None::<RemoveImageOptions>, None);
        let mut removed = remove().await;
        if removed.as_ref().is_err_and(is_conflict) {
            self.remove_exited(name).await?;
            removed = remove().await;
        }
        match removed {
            Ok(_) => Ok(true),
            Err(cause) if is_missing(&cause) || is_conflict(&cause) => Ok(false),
            Err(cause) => Err(self.failed("remove an image")(cause)),
        }
    }

    /// The images in `repositories`. With none, every image but the builder's intermediate ones.
    /// The containerd store measures each image that it lists, so a long list is slow.
    pub async fn images(&self, repositories: &[String]) -> Result<Vec<Image>> {
        let filters = (!repositories.is_empty()).then(|| [("reference".into(), repositories.to_vec())].into());
        let options = ListImagesOptions { filters, ..Default::default() };
        let images =
            self.request("list images", steady_list(|| self.docker.list_images(Some(options.clone())))).await?;
        let images = images.into_iter().map(|image| Image {
            id: image.id,
            parent: image.labels.get(PARENT_LABEL).cloned().unwrap_or(image.parent_id),
            tags: plain_tags(image.repo_tags),
            created: image.created,
            labels: image.labels,
        });
        Ok(images.collect())
    }

    /// A refusal by the engine or a registry is the build's failure. A lost engine is not.
    pub(super) fn refusal(&self, action: &str, cause: Failure, hint: &str) -> Error {
        let error = self.failed(action)(cause);
        if error.kind == Kind::NoEngine { error } else { Error { kind: Kind::Build, ..error.hint(hint) } }
    }
}

/// Without the registry that Podman puts before a local name.
fn plain_tags(tags: Vec<String>) -> Vec<String> {
    let plain = |tag: &String| tag.trim_start_matches("localhost/").trim_start_matches("docker.io/").to_owned();
    tags.iter().filter(|tag| !tag.starts_with('<')).map(plain).collect()
}

/// The repository, and the tag or digest.
pub(super) fn split_tag(name: &str) -> (&str, &str) {
    let by_tag = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    name.split_once('@').or(by_tag).unwrap_or((name, "latest"))
}
