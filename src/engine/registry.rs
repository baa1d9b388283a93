//! Images on their way to and from a registry.

use std::{collections::HashMap, io::Read};

use bollard::{
    models::ContainerCreateBody,
    query_parameters::{DownloadFromContainerOptions, PushImageOptions},
};
use futures::StreamExt;

use super::{Engine, Platform, containers::owned_by_this_process, images::split_tag, timer};
use crate::{
    error::{Kind, Result},
    files::Tree,
    progress::Progress,
};

/// More than a spec and its files may be, so that a foreign image cannot fill smith's memory.
const MAX_FOLDER_BYTES: usize = 16 << 20;

/// How engines say so, since the status of a failed pull is often 500 whatever the cause.
const FOR_ANOTHER_PLATFORM: [&str; 3] = ["no matching manifest", "no match for platform", "specified platform"];
/// Many registries deny access to a repository that does not exist yet.
const ABSENT: [&str; 7] = [
    "not found",
    "manifest unknown",
    "name unknown",
    "denied",
    "unauthorized",
    "authorization failed",
    "no basic auth",
];

pub enum Published {
    Nothing,
    ForAnotherPlatform,
    Image { labels: HashMap<String, String>, architecture: String },
}

impl Engine {
    /// Returns the image's name by digest.
    pub async fn push(&self, name: &str, progress: &Progress) -> Result<String> {
        let _timer = timer(&format!("push {name}"));
        progress.step(&format!("Pushing {name}"));
        let (repository, tag) = split_tag(name);
        let options = PushImageOptions { tag: Some(tag.into()), ..Default::default() };
        let mut events = self.docker.push_image(repository, Some(options), self.credentials(name).await);
        while let Some(event) = events.next().await {
            let hint = "check the registry's name, and sign in with `docker login`";
            let event = event.map_err(|cause| self.refusal(&format!("push {name}"), cause, hint))?;
            progress.detail(&event.status.unwrap_or_default());
        }
        Ok(self.provenance(name).await?.0)
    }

    /// What a registry has under `name`. Every engine can pull, and only some can ask for a manifest alone.
    pub async fn look_up(&self, name: &str, architecture: &str) -> Result<Published> {
        let platform = format!("linux/{architecture}").parse::<Platform>().ok();
        if let Err(error) = self.pull_for(name, platform.as_ref(), &Progress::silent()).await {
            let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.message.to_lowercase().contains(phrase));
            return match error.kind {
                Kind::Build if says(&FOR_ANOTHER_PLATFORM) => Ok(Published::ForAnotherPlatform),
                Kind::Build if says(&ABSENT) => Ok(Published::Nothing),
                _ => Err(error),
            };
        }
        let (_, labels) = self.provenance(name).await?;
        let architecture = self.require_image(name).await?.architecture;
        self.untag(name).await?;
        Ok(Published::Image { labels, architecture })
    }

    /// The name by digest of an image that has been pushed or pulled, and its labels.
    pub async fn provenance(&self, name: &str) -> Result<(String, HashMap<String, String>)> {
        let image = self.request(&format!("inspect {name}"), self.docker.inspect_image(name)).await?;
        let repository_of = |name: &str| split_tag(name).0.trim_start_matches("docker.io/").to_owned();
        let is_here = |digest: &String| repository_of(digest) == repository_of(name);
        let digest =
            if name.contains('@') { Some(name.into()) } else { image.repo_digests.into_iter().flatten().find(is_here) };
        let digest = digest.ok_or_else(|| {
            Kind::Unexpected.error(format!("the engine knows no digest for {name}")).hint("run the command again")
        })?;
        Ok((digest, image.config.and_then(|config| config.labels).unwrap_or_default()))
    }

    /// The regular files below a folder of an image, read without running anything in it.
    pub async fn read_folder(&self, image: &str, folder: &str) -> Result<Tree> {
        let _timer = timer(&format!("read {folder} of {image}"));
        let body = ContainerCreateBody {
            image: Some(image.into()),
            entrypoint: Some(vec!["never-run".into()]),
            ..Default::default()
        };
        let id = self.create(None, owned_by_this_process(body)).await?;
        let mut chunks =
            self.docker.download_from_container(&id, Some(DownloadFromContainerOptions { path: folder.into() }));
        let mut archive = Vec::new();
        while let Some(Ok(chunk)) = chunks.next().await.filter(|_| archive.len() <= MAX_FOLDER_BYTES) {
            archive.extend(chunk);
        }
        drop(chunks);
        self.remove(&id).await;
        unpack(&archive).map_err(|cause| {
            let error = Kind::Usage.error(format!("{folder} in {image} cannot be read: {cause}"));
            error.hint("push the tool again").caused_by(cause)
        })
    }
}

fn unpack(archive: &[u8]) -> std::io::Result<Tree> {
    let mut files = Tree::new();
    for entry in tar::Archive::new(archive).entries()? {
        let (mut entry, mut content) = (entry?, Vec::new());
        let path = entry.path()?.components().skip(1).collect::<std::path::PathBuf>().display().to_string();
        if entry.header().entry_type().is_file() {
            entry.read_to_end(&mut content)?;
            files.insert(path, content);
        }
    }
    Ok(files)
}
