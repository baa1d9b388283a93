//! What a spec asks for. `sandbox` resolves it on a machine, and `trust` decides.

use std::{fmt, net::IpAddr, path::Path};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_variable_name, placeholder};
use crate::{
    text,
    yaml::{Fault, List, Or},
};

/// Each host gets a loopback address of its own inside the container.
const MAX_HOSTS: usize = 200;
/// A mount over one of these would hide the supervisor, the handler or the system.
const RESERVED_FOLDERS: [&str; 10] = ["app", "smith", "proc", "sys", "dev", "usr", "bin", "sbin", "lib", "lib64"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// `none`, `open`, or a list of `host[:port]`. `localhost:5432` is the user's machine.
    pub network: List<String>,
    pub mounts: Vec<Mount>,
    pub sockets: Vec<Socket>,
    /// Environment variables whose values the user supplies.
    secrets: Vec<Or<String, Secret>>,
    /// A count, or `all`.
    #[schemars(with = "Option<super::Scalar>")]
    pub gpus: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mount {
    /// Relative to the project.
    pub source: String,
    pub target: String,
    #[serde(default)]
    pub write: bool,
}

/// A Unix socket on the user's machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Socket {
    /// Its path, or several to try in order. `$NAME` is one of the user's variables, and `$UID` the user's id.
    pub source: List<String>,
    pub target: String,
    /// What the tool does through it, shown when the user is asked.
    pub purpose: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Secret {
    pub name: String,
    /// The tool also runs without it.
    #[serde(default)]
    pub optional: bool,
}

/// One entry of a network allowlist: `[name=]host[:port]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Route {
    /// What the tool calls the host.
    pub name: String,
    /// What smith dials.
    pub host: String,
    port: Option<u16>,
}

impl Route {
    pub fn ports(&self) -> Vec<u16> {
        self.port.map_or_else(|| vec![80, 443], |port| vec![port])
    }

    pub fn describe(&self) -> String {
        format!("{self}{}", if self.port.is_none() { " (ports 80 and 443)" } else { "" })
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.host == other.host && other.ports().iter().all(|port| self.ports().contains(port))
    }
}

impl TryFrom<String> for Route {
    type Error = String;

    fn try_from(entry: String) -> Result<Self, String> {
        let entry = entry.to_lowercase();
        let (alias, address) =
            entry.split_once('=').map_or((None, entry.as_str()), |(alias, address)| (Some(alias), address));
        let (host, port) = address
            .rsplit_once(':')
            .filter(|_| !address.ends_with(']'))
            .map_or((address, None), |(host, port)| (host, Some(port)));
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let name = alias.unwrap_or(host);
        let is_name =
            |name: &str| name.starts_with(|c: char| c.is_ascii_alphanumeric()) && text::consists_of(name, ".-_");
        if name.parse().is_ok_and(|ip: IpAddr| !(ip.is_loopback() && ip.is_ipv4())) {
            return Err(format!(
                "`{entry}` is an address, and a tool reaches hosts by name: write `myhost={entry}` and connect to `myhost`"
            ));
        }
        if entry.contains('/') || !is_name(name) || !(is_name(host) || host.parse::<IpAddr>().is_ok()) {
            return Err(format!(
                "`{entry}` is not a host: write `api.example.com` or `localhost:5432`, with no scheme, path or wildcard"
            ));
        }
        let port = port.map(|port| {
            port.parse().ok().filter(|port| *port > 0).ok_or(format!("`{port}` is not a port from 1 to 65535"))
        });
        Ok(Self { name: name.into(), host: host.into(), port: port.transpose()? })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name != self.host {
            write!(f, "{}=", self.name)?;
        }
        if self.host.contains(':') { write!(f, "[{}]", self.host) } else { f.write_str(&self.host) }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl From<Route> for String {
    fn from(route: Route) -> Self {
        route.to_string()
    }
}

impl Permissions {
    pub fn open_network() -> Self {
        Self { network: List(vec!["open".into()]), ..Self::default() }
    }

    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        self.secrets.iter().map(|secret| match secret {
            Or::Short(name) => Secret { name: name.clone(), optional: false },
            Or::Long(secret) => secret.clone(),
        })
    }

    /// Where the whole project is mounted, if it is.
    pub fn project_target(&self) -> Option<String> {
        let mount = self.mounts.iter().find(|mount| mount.source.trim_end_matches('/') == ".")?;
        Some(mount.target.trim_end_matches('/').into())
    }

    pub fn has_open_network(&self) -> bool {
        self.network_is("open")
    }

    fn network_is(&self, keyword: &str) -> bool {
        matches!(&*self.network, [only] if only.eq_ignore_ascii_case(keyword))
    }

    /// The allowlist, with `{{env.NAME}}` filled from `env`.
    pub fn routes(&self, env: &IndexMap<String, String>) -> Result<Vec<Route>, String> {
        if self.has_open_network() || self.network_is("none") {
            return Ok(Vec::new());
        }
        let routes = self.network.iter().map(|entry| match entry.to_lowercase().trim_end_matches('.') {
            "open" | "none" | "true" | "false" | "yes" | "no" | "all" | "any" => {
                Err(format!("`{entry}` is not a host: write `none`, `open`, or a list of hosts only"))
            }
            _ => {
                let filled = placeholder::fill(entry, |name| env.get(name.strip_prefix("env.")?).map(String::as_str));
                // A variable often holds a whole URL, which stands for its host and port.
                let origin = |url: url::Url| Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?));
                Route::try_from(
                    url::Url::parse(&filled).ok().filter(|_| filled != *entry).and_then(origin).unwrap_or(filled),
                )
            }
        });
        routes.collect()
    }

    pub(super) fn validate(&self, env: &IndexMap<String, String>) -> Result<(), Fault> {
        let network = |message: String| {
            Fault::at("permissions.network", message, "the choices are `none`, `open`, or a list of host[:port]")
        };
        if self.routes(env).map_err(network)?.len() > MAX_HOSTS {
            return Err(network(format!("there are more than {MAX_HOSTS} hosts")));
        }
        let mounts = self
            .mounts
            .iter()
            .enumerate()
            .map(|(index, mount)| (format!("permissions.mounts.{index}.target"), &mount.target));
        let sockets = self
            .sockets
            .iter()
            .enumerate()
            .map(|(index, socket)| (format!("permissions.sockets.{index}.target"), &socket.target));
        let mut taken = Vec::new();
        for (at, target) in mounts.chain(sockets) {
            validate_target(&at, target)?;
            if taken.contains(&Path::new(target)) {
                return Err(Fault::at(at, format!("{target} is a target twice"), "give each its own"));
            }
            taken.push(Path::new(target));
        }
        for (index, socket) in self.sockets.iter().enumerate() {
            let folder =
                Path::new(&socket.target).parent().filter(|folder| !["/", "/etc"].map(Path::new).contains(folder));
            if socket.source.is_empty()
                || folder.is_none_or(|folder| self.mounts.iter().any(|mount| folder.starts_with(&mount.target)))
            {
                let hint = "give a source, and a target in a folder of its own, such as /run/app/socket";
                return Err(Fault::at(format!("permissions.sockets.{index}"), "this socket cannot be placed", hint));
            }
        }
        for (index, Secret { name, .. }) in self.secrets().enumerate() {
            let at = format!("permissions.secrets.{index}");
            if !is_variable_name(&name) {
                return Err(Fault::at(
                    at,
                    "this is not a name for a secret",
                    "list only its name, such as API_TOKEN; SMITH_* is reserved",
                ));
            }
            if env.contains_key(&name) {
                return Err(Fault::at(
                    at,
                    format!("`{name}` is in `env` too, which is stored in the image"),
                    "remove it from `env`",
                ));
            }
        }
        match self.gpus.as_deref() {
            Some(gpus) if gpus != "all" && !gpus.parse().is_ok_and(|count: u16| count > 0) => Err(Fault::at(
                "permissions.gpus",
                format!("`{gpus}` is not a count"),
                "write a number from 1, or `all`",
            )),
            _ => Ok(()),
        }
    }
}

fn validate_target(at: &str, target: &str) -> Result<(), Fault> {
    let steps: Vec<_> = target.trim_end_matches('/').split('/').collect();
    let plain = |step: &&str| !matches!(*step, "" | "." | "..") && text::consists_of(step, "._-");
    match steps.as_slice() {
        ["", "tmp" | "etc"] => {}
        ["", first, rest @ ..] if plain(first) && rest.iter().all(plain) && !RESERVED_FOLDERS.contains(first) => {
            return Ok(());
        }
        _ => {}
    }
    Err(Fault::at(
        at,
        format!("`{target}` cannot be a target"),
        "use a plain absolute path outside the system's folders, such as /workspace",
    ))
}
