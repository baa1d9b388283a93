//! What a tool asks for, resolved on this machine. This is what the user sees and what a grant binds.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{
    error::{Kind, Result},
    files::real_path,
    host::Host,
    spec::{Limits, Permissions, Route, Secret},
};

const SUPERVISOR_MARGIN: Duration = Duration::from_secs(15);

/// What it takes to start a built tool, apart from its image.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    pub permissions: Permissions,
    pub env: IndexMap<String, String>,
    pub limits: Limits,
    pub stateful: bool,
    /// False for a hand-written implementation.
    pub supervised: bool,
    pub http_port: Option<u16>,
    /// What its build runs outside the sandbox, in words.
    pub outside: Vec<String>,
    /// The digest of the image, if it came from a registry.
    pub pulled: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    pub network: Network,
    pub mounts: Vec<Mount>,
    pub secrets: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sockets: Vec<Socket>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outside: Vec<String>,
    /// Who would get all this, if that is a pulled image: its code need not be what its spec shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    #[default]
    None,
    Open,
    #[serde(untagged)]
    Hosts(Vec<Route>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    /// With links followed, so that redirecting one voids the grant.
    pub source: PathBuf,
    pub target: String,
    pub write: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Socket {
    pub source: Vec<PathBuf>,
    pub target: String,
    pub purpose: Option<String>,
}

impl Profile {
    /// The spec's `env` with this machine's overrides.
    pub fn environment(&self, host: &Host) -> IndexMap<String, String> {
        let mut env = self.env.clone();
        env.extend(host.config.env.get(&self.name).cloned().unwrap_or_default());
        env
    }

    /// How long smith waits for a call that has `queued` others before it. A supervisor should answer well before.
    pub fn patience(&self, queued: u32) -> Duration {
        let timeout = self.limits.timeout.0;
        if self.supervised { timeout * (queued + 1) + SUPERVISOR_MARGIN } else { timeout }
    }

    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        self.permissions.secrets()
    }

    pub fn access(&self, host: &Host, project_root: &Path) -> Result<Access> {
        let asked = &self.permissions;
        let routes = asked.routes(&self.environment(host)).map_err(|problem| {
            Kind::Usage
                .error(format!("{}: {problem}", self.name))
                .hint(format!("correct `env` in {}/config.yaml", host.config_dir.display()))
        })?;
        let mounts = asked.mounts.iter().map(|mount| Mount {
            source: real_path(&host.locate(project_root, &mount.source)),
            target: mount.target.trim_end_matches('/').into(),
            write: mount.write,
        });
        let sockets = asked.sockets.iter().map(|socket| Socket {
            source: socket
                .source
                .iter()
                .filter_map(|path| Some(host.locate(project_root, &expand(path, host)?)))
                .collect(),
            target: socket.target.clone(),
            purpose: socket.purpose.clone(),
        });
        let access = Access {
            network: match routes {
                _ if asked.has_open_network() => Network::Open,
                routes if routes.is_empty() => Network::None,
                routes => Network::Hosts(routes),
            },
            mounts: mounts.collect(),
            secrets: self.secrets().map(|secret| secret.name).collect(),
            sockets: sockets.collect(),
            gpus: asked.gpus.clone(),
            outside: self.outside.clone(),
            image: None,
        };
        Ok(Access { image: self.pulled.clone().filter(|_| !access.is_empty()), ..access })
    }
}

impl Access {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// One plain sentence for each thing that is asked for.
    pub fn describe(&self) -> Vec<String> {
        let network = match &self.network {
            Network::None => None,
            Network::Open => Some("reach any host on the network".into()),
            Network::Hosts(routes) => {
                Some(format!("connect to {}", routes.iter().map(Route::describe).collect::<Vec<_>>().join(", ")))
            }
        };
        let mounts = self
            .mounts
            .iter()
            .map(|mount| format!("{} {}", if mount.write { "read and write" } else { "read" }, mount.source.display()));
        let secrets = self.secrets.iter().map(|name| format!("read the secret {name}"));
        let sockets = self.sockets.iter().map(|socket| {
            let paths = socket.source.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" or ");
            let purpose =
                socket.purpose.as_ref().map(|purpose| format!("; the spec says: {purpose:?}")).unwrap_or_default();
            format!(
                "use the socket {paths}, which can run code on this machine, as you and outside the sandbox{purpose}"
            )
        });
        let gpus = self.gpus.iter().map(|gpus| format!("use GPUs ({gpus})"));
        let outside = self.outside.iter().map(|what| format!("run code from {what} outside the sandbox"));
        let image = self.image.iter().map(|image| format!("do so with the code in {image}, which smith did not build"));
        network
            .into_iter()
            .chain(mounts)
            .chain(secrets)
            .chain(sockets)
            .chain(gpus)
            .chain(outside)
            .chain(image)
            .collect()
    }
}

/// Fills each `$NAME`, or gives nothing if one is unset.
/// Only a variable that holds a path counts: the result is shown and stored, and a secret must not be.
fn expand(path: &str, host: &Host) -> Option<String> {
    let mut parts = path.split('$');
    let mut expanded = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) =
            part.split_at(part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len()));
        let uid = host.uid.to_string();
        let value = if name == "UID" {
            &uid
        } else {
            host.var(name)
                .filter(|value| value.starts_with('/') && Path::new(value).parent().is_some_and(Path::exists))?
        };
        expanded.extend([value, rest]);
    }
    Some(expanded)
}
