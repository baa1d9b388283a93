//! Adds files to an image, in the way that is fastest on the engine.

use std::{collections::BTreeMap, fs::File, io, path::Path};

use bollard::query_parameters::ImportImageOptions;
use futures::TryStreamExt;
use tokio::net::unix::pipe::pipe;
use tokio_util::io::StreamReader;

use super::{BuildSettings, Engine, Inspected, archive, images::PARENT_LABEL, oci::Description, timer};
use crate::{
    error::{Kind, OnPath, Result},
    files::{self, Tree},
    progress::Progress,
    task::off_thread,
};

#[derive(Default)]
pub struct Layer {
    /// By their paths from the image's root.
    pub files: Tree,
    pub labels: BTreeMap<String, String>,
}

impl Engine {
    /// Makes the image `tag` from `base` and `layer`, and returns its ID. What it learns about `base` is kept in `cache`.
    ///
    /// With Podman or the containerd store, one step of the builder takes longer than a container's whole run,
    /// so there the layer is loaded as an archive.
    pub async fn add_layer(&self, base: &Inspected, layer: Layer, tag: &str, cache: &Path) -> Result<String> {
        if self.about.facts.is_podman || !base.is_in_graph_driver {
            match self.load_layer(base, &layer, tag, cache).await {
                Err(error) if error.kind != Kind::NoEngine => log::debug!("using the builder after: {error}"),
                loaded => return loaded,
            }
        }
        let dockerfile = format!("FROM {}\nCOPY layer/ /\n", base.id);
        let files = layer.files.into_iter().map(|(path, content)| (format!("layer/{path}"), content));
        let context = files.chain([("Dockerfile".into(), dockerfile.into())]).collect();
        let settings = BuildSettings { labels: layer.labels.into_iter().collect(), ..BuildSettings::default() };
        self.build(&context, tag, &settings, &Progress::silent()).await
    }

    async fn load_layer(&self, base: &Inspected, layer: &Layer, tag: &str, cache: &Path) -> Result<String> {
        let mut labels = layer.labels.clone();
        labels.insert(PARENT_LABEL.into(), base.id.clone());
        let layout = self.description(&base.id, cache).await?.layout_with(archive(&layer.files)?, &labels, tag);
        let body = bollard::body_full(archive(&layout.files)?.into());
        let events = self.docker.import_image(ImportImageOptions { quiet: true, ..Default::default() }, body, None);
        self.request(&format!("load {tag}"), events.try_collect::<Vec<_>>()).await?;
        if base.is_known_by_manifest {
            return Ok(layout.manifest_digest);
        }
        self.image_id(tag).await?.ok_or_else(|| Kind::Unexpected.error("the loaded image has no name"))
    }

    /// Only a saved image tells its layers' digests. An ID stands for the content, so the cache cannot go stale.
    async fn description(&self, id: &str, cache: &Path) -> Result<Description> {
        let path = cache.join(format!("{}.json", id.trim_start_matches("sha256:")));
        if let Ok(Some(description)) = files::load(&path) {
            return Ok(description);
        }
        let _timer = timer(&format!("save {id}"));
        let read = async {
            let (mut sender, receiver) = pipe()?;
            let receiver = File::from(receiver.into_blocking_fd()?);
            let reading = off_thread(move || Ok(Description::read(io::BufReader::new(receiver))));
            let mut saved = StreamReader::new(self.docker.export_image(id).map_err(io::Error::other));
            // The reader may stop before the archive's padding, and it notices any other early end itself.
            let _ = tokio::io::copy_buf(&mut saved, &mut sender).await;
            drop(sender);
            reading.await.map_err(io::Error::other)?
        };
        let description = read.await.on("read the saved image", Path::new(id))?;
        let _ = files::write_private(&path, files::stored(&description));
        Ok(description)
    }
}
