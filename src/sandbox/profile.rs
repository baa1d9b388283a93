//! What it takes to start a built tool, and what that asks for on this machine.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{
    access::{Access, Mount, Network, Socket},
    program::Program,
};
use crate::{
    credentials::Credentials,
    error::{Kind, Result},
    files::real_path,
    host::Host,
    spec::{self, Endpoint, Limits, Permissions, RequestTemplate, Secret, placeholder},
};

const SUPERVISOR_MARGIN: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    pub permissions: Permissions,
    pub env: IndexMap<String, String>,
    pub limits: Limits,
    pub stateful: bool,
    #[serde(flatten, with = "super::program")]
    pub program: Program,
    pub http_port: Option<u16>,
    /// What its build runs outside the sandbox. Grants hold these very words, so rewording one voids them.
    pub outside: Vec<String>,
    /// The digest of the image, if it came from a registry.
    pub pulled: Option<String>,
    /// By operation, the request that each `http` handler makes.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub requests: IndexMap<String, RequestTemplate>,
}

impl Profile {
    /// The spec's `env` with this machine's overrides.
    pub fn environment(&self, host: &Host) -> IndexMap<String, String> {
        let mut env = self.env.clone();
        env.extend(host.config.env.get(&self.name).cloned().unwrap_or_default());
        env
    }

    /// That of the server which it wraps, with everything but secrets filled in.
    pub fn url(&self, host: &Host) -> Option<String> {
        let Program::Url(url) = &self.program else { return None };
        Some(placeholder::fill_variables(url, &self.environment(host)))
    }

    /// How long smith waits for a call that has `queued` others before it. A supervisor should answer well before.
    pub fn call_timeout(&self, queued: u32) -> Duration {
        let timeout = self.limits.timeout.0;
        if self.program.is_supervised() { timeout * (queued + 1) + SUPERVISOR_MARGIN } else { timeout }
    }

    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        self.permissions.secrets()
    }

    /// The host of a wrapped server's URL may depend on `env`.
    pub fn permissions_with(&self, env: &IndexMap<String, String>) -> Result<Permissions, String> {
        match &self.program {
            Program::Url(url) => self.permissions.at_server(url, env),
            _ => Ok(self.permissions.clone()),
        }
    }

    /// Where the `http` operation of that name sends its request. Any other has no endpoint.
    pub fn endpoints(&self, operation: &str, host: &Host) -> Vec<Endpoint> {
        let Some(request) = self.requests.get(operation) else { return Vec::new() };
        let env = self.environment(host);
        request.endpoints(&env, &self.permissions.routes(&env).unwrap_or_default())
    }

    /// What it asks for itself. What the tools that it calls can do is known only to the catalog.
    pub fn access(&self, host: &Host, project_root: &Path) -> Result<Access> {
        let env = self.environment(host);
        let asked = self.permissions_with(&env).map_err(|problem| {
            let name = &self.name;
            let settings = host.config_dir.join("config.yaml");
            let hint = format!("set it in the spec's `env`, or under `env.{name}` in {}", settings.display());
            Kind::Usage.error(format!("{name}: {problem}")).hint(hint)
        })?;
        let wrong_setting = |problem| {
            Kind::Usage
                .error(format!("{}: {problem}", self.name))
                .hint(format!("correct `env` in {}/config.yaml", host.config_dir.display()))
        };
        let routes = asked.routes(&env).map_err(wrong_setting)?;
        let bindings = asked.bindings(&env).map_err(wrong_setting)?;
        let mounts = asked.mounts.iter().map(|mount| resolve(mount, host, project_root));
        let locate = |path: &String| Some(host.locate(project_root, &expand(path, host)?));
        let sockets = asked.sockets.iter().map(|socket| Socket {
            source: socket.source.iter().filter_map(locate).collect(),
            target: socket.target.clone(),
            purpose: socket.purpose.clone(),
        });
        Ok(Access {
            network: match routes {
                _ if asked.has_open_network() => Network::Open,
                routes if routes.is_empty() => Network::None,
                routes => Network::Hosts(routes),
            },
            mounts: mounts.collect::<Result<_>>()?,
            secrets: self.secrets().map(|secret| secret.name).collect(),
            bindings,
            sockets: sockets.collect(),
            gpus: asked.gpus.clone(),
            outside: self.outside.clone(),
            image: self.pulled.clone(),
            docker_network: None,
            project_files: Vec::new(),
            tools: Vec::new(),
        })
    }
}

fn resolve(asked: &spec::Mount, host: &Host, project_root: &Path) -> Result<Mount> {
    let named = host.locate(project_root, &asked.source);
    let source = real_path(&named);
    let credentials = Credentials::of(project_root, None);
    // To mount a credential file or folder is to ask to see it.
    let is_credential = if source.is_dir() { credentials.fill_folder(&source) } else { credentials.are_in(&named) };
    let revealed: Vec<_> = asked.reveal.iter().map(|path| real_path(&source.join(path))).collect();
    if let Some(glob) = asked.hide.iter().find(|glob| source.parent().is_some() && Path::new(glob).starts_with(&source))
    {
        let error = Kind::Spec.error(format!("`{glob}` in `hide` would hide nothing"));
        return Err(error.hint("write it as a path below the mount's source"));
    }
    let is_ordinary_folder = |path: &&PathBuf| asked.hide.is_empty() && path.is_dir() && !credentials.fill_folder(path);
    if let Some(folder) = revealed.iter().find(is_ordinary_folder) {
        let error = Kind::Spec.error(format!("{} in `reveal` is a folder that is not hidden", folder.display()));
        return Err(error.hint("name each file in it that the tool must see"));
    }
    Ok(Mount {
        reveal: is_credential.then(|| source.clone()).into_iter().chain(revealed).collect(),
        hide: asked.hide.to_vec(),
        target: asked.target.trim_end_matches('/').into(),
        write: asked.write,
        unwatched: false,
        source,
    })
}

/// A revision that asks for nothing runs unreviewed. It has a volume of its own, so that it can neither read
/// what an approved revision has seen nor leave code there for one to run.
pub fn data_volumes(data_id: &str, name: &str) -> [String; 2] {
    ["granted", "data"].map(|kind| format!("smith-{kind}-{data_id}-{name}"))
}

/// Fills each `$NAME`, or gives nothing if one is unset.
/// Only a variable that holds a path counts: the result is shown and stored, and a secret must not be.
fn expand(path: &str, host: &Host) -> Option<String> {
    let mut parts = path.split('$');
    let mut expanded = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) =
            part.split_at(part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len()));
        let is_path = |value: &&str| value.starts_with('/') && Path::new(value).parent().is_some_and(Path::exists);
        let value = if name == "UID" { &host.uid.to_string() } else { host.var(name).filter(is_path)? };
        expanded.extend([value, rest]);
    }
    Some(expanded)
}
