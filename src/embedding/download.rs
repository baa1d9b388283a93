//! Gets the model from Hugging Face, as the variables of its own clients say.

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    path::Path,
    sync::Arc,
    time::Duration,
};

use sha2::{Digest, Sha256};

use super::{
    MODEL_NAME, MODEL_REVISION, ModelFiles,
    files::{NETWORK, Pinned, TOKENIZER},
};
use crate::{
    error::{Kind, OnPath, Result},
    files::{self, Lock},
    host::Host,
    progress::Progress,
    redact::Redactor,
    task::off_thread,
    web,
};

const DEFAULT_TIMEOUT_SECONDS: u32 = 10;
const WITHOUT_THE_HUB: &str = "HF_ENDPOINT names a mirror, and SMITH_MODEL_DIR a folder that has the model";

struct Hub {
    agent: ureq::Agent,
    endpoint: String,
    token: Option<String>,
}

/// Downloads each file that is missing or damaged, and tells whether there was one.
pub async fn fetch(host: &Host, progress: &Progress) -> Result<bool> {
    let files = ModelFiles::of(host);
    let wanted = || [TOKENIZER, NETWORK].into_iter().filter(|file| files.read(file).is_err());
    if wanted().next().is_none() {
        return Ok(false);
    }
    let hub = Arc::new(Hub::new(host)?);
    progress.step(&format!("Downloading {MODEL_NAME}"));
    // Of several gateways that start together, one downloads and the others then find the files.
    let _lock = Lock::folder(&files.folder).await?;
    for file in wanted() {
        let (hub, path) = (Arc::clone(&hub), files.folder.join(file.path));
        off_thread(move || hub.download(&file, &path)).await?;
    }
    Ok(true)
}

impl Hub {
    fn new(host: &Host) -> Result<Self> {
        let is_yes = |value: &str| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str());
        if host.var("HF_HUB_OFFLINE").is_some_and(is_yes) {
            let error = Kind::Usage.error("HF_HUB_OFFLINE forbids downloading the search model");
            return Err(error.hint("unset it, or let SMITH_MODEL_DIR name a folder that has the model"));
        }
        let seconds = host.var("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
        let timeout = Some(Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into()));
        let endpoint = host.var("HF_ENDPOINT").unwrap_or("https://huggingface.co").trim_end_matches('/');
        let client = web::client_config_for(if endpoint.starts_with("http:") { "http" } else { "https" }, host)?;
        Ok(Self {
            agent: client.timeout_connect(timeout).timeout_per_read(timeout).build().new_agent(),
            endpoint: endpoint.into(),
            token: host.var("HF_TOKEN").map(|token| token.trim().into()),
        })
    }

    /// `path` gets the whole file or nothing.
    fn download(&self, file: &Pinned, path: &Path) -> Result<()> {
        files::create_parent(path, 0o777)?;
        let incomplete = path.with_extension("incomplete");
        let saved = self.save(file, &incomplete).and_then(|()| fs::rename(&incomplete, path).on("replace", path));
        saved.inspect_err(|_| drop(files::remove(&incomplete)))
    }

    fn save(&self, file: &Pinned, path: &Path) -> Result<()> {
        let url = format!("{}/{MODEL_NAME}/resolve/{MODEL_REVISION}/{}", self.endpoint, file.path);
        let failed = |reason: &dyn ToString| {
            let passwords = Vec::from_iter(url::Url::parse(&url).ok().and_then(|url| url.password().map(Into::into)));
            let message = format!("cannot download {url}: {}", reason.to_string());
            Kind::Unexpected.error(Redactor::new(&passwords).redact(&message)).hint(WITHOUT_THE_HUB)
        };
        let mut request = self.agent.get(&url);
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let body = request.call().map_err(|cause| failed(&cause).caused_by(cause))?.into_body().into_reader();

        let mut saved =
            File::options().read(true).write(true).create(true).truncate(true).open(path).on("write", path)?;
        io::copy(&mut body.take(file.bytes + 1), &mut saved).map_err(|cause| failed(&cause).caused_by(cause))?;
        let mut hasher = Sha256::new();
        saved.rewind().and_then(|()| io::copy(&mut saved, &mut hasher)).on("read", path)?;
        if !file.matches(hasher) {
            return Err(failed(&"what arrived does not have the pinned SHA-256 digest"));
        }
        saved.sync_data().on("write", path)
    }
}
