//! Finds the engine as the docker CLI does.

use std::{
    collections::BTreeSet,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    error::{Kind, Result},
    files,
    host::Host,
};

pub struct Endpoint {
    pub url: String,
    pub transport: Transport,
    /// The setting that chose it, if the user did.
    pub named_by: Option<String>,
}

pub enum Transport {
    Unix(String),
    Tcp(String),
    Ssh(url::Url),
    /// With the folder of `ca.pem`, `cert.pem` and `key.pem`.
    Tls(String, PathBuf),
}

impl Endpoint {
    fn parse(url: &str, tls: Option<PathBuf>, named_by: Option<String>) -> Result<Self> {
        let with_port = |address: &str, port: u16| match address.trim_end_matches('/') {
            address if address.ends_with(']') || !address.contains(':') => format!("{address}:{port}"),
            address => address.into(),
        };
        let unusable = || {
            Kind::NoEngine.error(format!("smith cannot reach an engine at {url}")).hint("use unix://, tcp:// or ssh://")
        };
        let transport = match (url.split_once("://").unwrap_or(("tcp", url)), tls) {
            (("ssh", _), _) => Transport::Ssh(url::Url::parse(url).map_err(|cause| unusable().caused_by(cause))?),
            (("unix", path), _) => Transport::Unix(path.into()),
            (("tcp", address), Some(folder)) => Transport::Tls(with_port(address, 2376), folder),
            (("tcp", address), None) => Transport::Tcp(with_port(address, 2375)),
            _ => return Err(unusable()),
        };
        Ok(Self { url: url.into(), transport, named_by })
    }

    /// Gives a local engine's socket with its links followed, since products link Docker's usual one to their own.
    pub fn socket(&self) -> Option<PathBuf> {
        let Transport::Unix(path) = &self.transport else { return None };
        Some(files::real_path(path.as_ref()))
    }

    pub fn is_local(&self) -> bool {
        matches!(self.transport, Transport::Unix(_))
    }
}

pub fn cli_folder(host: &Host) -> PathBuf {
    host.var("DOCKER_CONFIG").map_or_else(|| host.home.join(".docker"), PathBuf::from)
}

/// The engines to try, in order. One that the user named is the only one.
pub fn candidates(host: &Host) -> Result<Vec<Endpoint>> {
    if let Some(url) = host.var("DOCKER_HOST") {
        let wants_tls = host.var("DOCKER_TLS_VERIFY").or(host.var("DOCKER_TLS")).is_some();
        let tls = wants_tls.then(|| host.var("DOCKER_CERT_PATH").map_or_else(|| cli_folder(host), PathBuf::from));
        return Ok(vec![Endpoint::parse(url, tls, Some("DOCKER_HOST".into()))?]);
    }
    let context = match host.var("DOCKER_CONTEXT") {
        Some(name) => Some(name.to_owned()),
        None => read_json(cli_folder(host).join("config.json"))?["currentContext"].as_str().map(str::to_owned),
    };
    match context.as_deref() {
        None | Some("" | "default") => {
            usual_sockets(host).map(|path| Endpoint::parse(&format!("unix://{}", path.display()), None, None)).collect()
        }
        Some(name) => Ok(vec![from_context(name, host)?]),
    }
}

fn from_context(name: &str, host: &Host) -> Result<Endpoint> {
    let id = format!("{:x}", Sha256::digest(name));
    let contexts = cli_folder(host).join("contexts");
    let meta = read_json(contexts.join("meta").join(&id).join("meta.json"))?;
    let url = meta["Endpoints"]["docker"]["Host"].as_str().ok_or_else(|| {
        let error = Kind::NoEngine.error(format!("the Docker context `{name}` does not exist"));
        error.hint("choose one from `docker context ls`")
    })?;
    let tls = Some(contexts.join("tls").join(&id).join("docker")).filter(|folder| folder.exists());
    Endpoint::parse(url, tls, Some(format!("the Docker context `{name}`")))
}

/// Docker's own, then Docker Desktop's, rootless Docker's, Colima's and Podman's, and last those of Podman's machines.
fn usual_sockets(host: &Host) -> impl Iterator<Item = PathBuf> {
    let runtime = host.var("XDG_RUNTIME_DIR").map_or_else(|| format!("/run/user/{}", host.uid).into(), PathBuf::from);
    let sockets = [
        "/var/run/docker.sock".into(),
        host.home.join(".docker/run/docker.sock"),
        host.home.join(".docker/desktop/docker.sock"),
        runtime.join("docker.sock"),
        host.home.join(".colima/default/docker.sock"),
        host.xdg("XDG_CONFIG_HOME", ".config").join("colima/default/docker.sock"),
        runtime.join("podman/podman.sock"),
        host.xdg("XDG_DATA_HOME", ".local/share").join("containers/podman/machine/podman.sock"),
        "/run/podman/podman.sock".into(),
    ];
    let temporary = host.var("TMPDIR").unwrap_or("/tmp");
    let machines = [PathBuf::from(temporary), runtime].into_iter().flat_map(|folder| machine_sockets(&folder, host));
    sockets.into_iter().filter(|path: &PathBuf| path.exists()).chain(machines.collect::<Vec<_>>())
}

/// `podman/NAME-api.sock`, in the temporary folder on macOS. Anyone can write to `/tmp`, so only the user's own count.
fn machine_sockets(folder: &Path, host: &Host) -> BTreeSet<PathBuf> {
    let is_own = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.uid() == host.uid);
    let folder = folder.join("podman");
    let sockets = files::children(&folder).filter(|path| path.to_string_lossy().ends_with("-api.sock"));
    sockets.filter(|path| is_own(&folder) && is_own(path)).collect()
}

pub fn read_json(path: PathBuf) -> Result<Value> {
    let Some(content) = files::read(&path)?.filter(|content| !content.trim_ascii().is_empty()) else {
        return Ok(Value::Null);
    };
    serde_json::from_slice(&content).map_err(|cause| {
        let error = Kind::NoEngine.error(format!("{} is not valid JSON: {cause}", path.display()));
        error.hint("repair it, or set DOCKER_HOST").caused_by(cause)
    })
}
