//! The model's files: where they are on this machine, and what they must hold.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::{MODEL_NAME, MODEL_REVISION};
use crate::{
    error::{Kind, Result},
    files,
    host::Host,
};

/// A file of the model's repository. Search's weights are fitted to these very bytes.
pub(super) struct Pinned {
    pub path: &'static str,
    pub bytes: u64,
    sha256: &'static str,
}

pub(super) const NETWORK: Pinned = Pinned {
    path: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
pub(super) const TOKENIZER: Pinned = Pinned {
    path: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};

pub struct ModelFiles {
    pub folder: PathBuf,
}

impl Pinned {
    pub fn matches(&self, hasher: Sha256) -> bool {
        format!("{:x}", hasher.finalize()) == self.sha256
    }
}

impl ModelFiles {
    /// The folder that the user named, or else the one in which Hugging Face's own clients keep this revision.
    pub fn of(host: &Host) -> Self {
        let locate = |path: &str| host.locate(&host.working_dir, path);
        if let Some(folder) = &host.config.model_dir {
            return Self { folder: locate(folder) };
        }
        let home = host.var("HF_HOME").map_or_else(|| host.xdg("XDG_CACHE_HOME", ".cache").join("huggingface"), locate);
        let cache = host.var("HF_HUB_CACHE").or(host.var("HUGGINGFACE_HUB_CACHE")).map_or(home.join("hub"), locate);
        Self { folder: cache.join(format!("models--{}/snapshots/{MODEL_REVISION}", MODEL_NAME.replace('/', "--"))) }
    }

    /// It looks at no content, so that a gateway starts no slower for it.
    pub fn exist(&self) -> bool {
        [NETWORK, TOKENIZER].iter().all(|file| self.folder.join(file.path).exists())
    }

    pub(super) fn read(&self, file: &Pinned) -> Result<Vec<u8>> {
        let path = self.folder.join(file.path);
        let (problem, hint) = match files::read(&path)? {
            Some(content) if file.matches(Sha256::new_with_prefix(&content)) => return Ok(content),
            Some(_) => (format!("is not the one of {MODEL_NAME}"), "replaces it"),
            None => ("is missing".into(), "downloads it (24 MB)"),
        };
        let error = Kind::NotFound.error(format!("the search model's file {} {problem}", path.display()));
        Err(error.hint(format!("`smith search --fetch-model` {hint}")))
    }
}
