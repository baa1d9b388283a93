//! OCI image archives: what a saved one says about its image, and a new one that adds a layer to that image.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, Read},
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::credentials::registry_of;
use crate::files::Tree;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
const LAYER: &str = "application/vnd.oci.image.layer.v1.tar";
/// Each by the bytes that a layer begins with.
const COMPRESSIONS: [(&[u8], &str); 2] = [(&[0x1f, 0x8b], "+gzip"), (&[0x28, 0xb5, 0x2f, 0xfd], "+zstd")];
/// Far more than a config or a manifest takes. Of a larger file, only the first bytes are kept.
const MAX_JSON_BYTES: u64 = 1 << 20;

/// All of an image but the content of its layers.
#[derive(Serialize, Deserialize)]
pub struct Description {
    config: serde_json::Map<String, Value>,
    layers: Vec<Descriptor>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    size: u64,
}

/// An entry of the `manifest.json` that every engine saves.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SavedImage {
    config: String,
    layers: Vec<String>,
}

/// The files of an archive.
pub struct Layout {
    pub files: Tree,
    pub manifest_digest: String,
}

struct SavedFile {
    size: u64,
    start: Vec<u8>,
}

impl Description {
    /// Reads what `docker save` gives.
    pub fn read(saved: impl Read) -> io::Result<Self> {
        let mut files = HashMap::new();
        for entry in tar::Archive::new(saved).entries()? {
            let (entry, mut start) = (entry?, Vec::new());
            let (path, size) = (entry.path()?.display().to_string(), entry.size());
            entry.take(if size > MAX_JSON_BYTES { 4 } else { size }).read_to_end(&mut start)?;
            files.insert(path, SavedFile { size, start });
        }
        let file = |path: &str| files.get(path).ok_or_else(|| io::Error::other(format!("it has no {path}")));
        let [image]: [SavedImage; 1] = serde_json::from_slice(&file("manifest.json")?.start)?;
        // The type is taken from the bytes, since Docker's builder declares one that an OCI manifest must not have.
        let describe = |path: &String| {
            let SavedFile { size, start } = file(path)?;
            let compression = COMPRESSIONS.iter().find(|(magic, _)| start.starts_with(magic));
            let media_type = format!("{LAYER}{}", compression.map_or("", |(_, suffix)| suffix));
            let hex = path.trim_start_matches("blobs/sha256/").trim_end_matches(".tar");
            Ok(Descriptor { media_type, digest: format!("sha256:{hex}"), size: *size })
        };
        let layers = image.layers.iter().map(describe).collect::<io::Result<_>>()?;
        Ok(Self { config: serde_json::from_slice(&file(&image.config)?.start)?, layers })
    }

    /// An archive of this image with one more `layer`. The lower layers are named and left out.
    /// Nothing in it depends on the time, so equal files give an equal image.
    pub fn layout_with(self, layer: Vec<u8>, labels: &BTreeMap<String, String>, name: &str) -> Layout {
        let (mut config, mut layers, mut files) = (Value::from(self.config), self.layers, Tree::new());
        let mut add_blob = |media_type: &str, content: Vec<u8>| {
            let (hex, size) = (format!("{:x}", Sha256::digest(&content)), content.len() as u64);
            files.insert(format!("blobs/sha256/{hex}"), content);
            Descriptor { media_type: media_type.into(), digest: format!("sha256:{hex}"), size }
        };
        let layer = add_blob(LAYER, layer);
        let step = json!({ "created": config["created"], "created_by": "smith" });
        for (list, item) in [("/rootfs/diff_ids", json!(layer.digest)), ("/history", step)] {
            config.pointer_mut(list).and_then(Value::as_array_mut).into_iter().for_each(|list| list.push(item.clone()));
        }
        labels.iter().for_each(|(key, value)| config["config"]["Labels"][key] = json!(value));
        layers.push(layer);

        let config = add_blob(CONFIG, config.to_string().into());
        let manifest = json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers });
        let manifest = add_blob(MANIFEST, manifest.to_string().into());
        let (manifest_digest, mut manifest) = (manifest.digest.clone(), json!(manifest));
        let full_name = registry_of(name).map_or_else(|| format!("docker.io/{name}"), |_| name.into());
        manifest["annotations"] = json!({ "io.containerd.image.name": full_name });
        files.insert("index.json".into(), json!({ "schemaVersion": 2, "manifests": [manifest] }).to_string().into());
        files.insert("oci-layout".into(), json!({ "imageLayoutVersion": "1.0.0" }).to_string().into());
        Layout { files, manifest_digest }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::archive;

    #[test]
    fn layers_are_described_by_their_bytes_in_both_saved_formats() {
        let manifest = json!([{ "Config": "c.json", "Layers": ["blobs/sha256/aa", "bb.tar"] }]).to_string();
        let mut large_gzip = vec![0; 2 << 20];
        large_gzip[..2].copy_from_slice(&[0x1f, 0x8b]);
        let saved = [("blobs/sha256/aa", large_gzip), ("bb.tar", vec![0; 1024]), ("c.json", "{}".into())];
        let saved: Tree =
            saved.into_iter().chain([("manifest.json", manifest.into())]).map(|(p, c)| (p.into(), c)).collect();
        let expected = json!([
            { "mediaType": "application/vnd.oci.image.layer.v1.tar+gzip", "digest": "sha256:aa", "size": 2 << 20 },
            { "mediaType": "application/vnd.oci.image.layer.v1.tar", "digest": "sha256:bb", "size": 1024 },
        ]);
        assert_eq!(json!(Description::read(&*archive(&saved).unwrap()).unwrap().layers), expected);
    }
}
