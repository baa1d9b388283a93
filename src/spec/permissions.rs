//! What a spec asks for. `sandbox` resolves it on a machine, and `trust` decides.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Binding, BoundHost, Mount, NetworkEntry, Route, Rule, RuledHost, Secret, ToolName, relative_path, server_url,
};
use crate::{
    text,
    yaml::{Fault, List, Or, Scalar},
};

/// Each host gets a loopback address of its own inside the container.
const MAX_HOSTS: usize = 200;
/// For each list. Entries are compared with each other, and with each test's fixtures.
const MAX_ENTRIES: usize = 1000;
/// A mount over one of these would hide the supervisor, the handler or the system.
const RESERVED_FOLDERS: [&str; 10] = ["app", "smith", "proc", "sys", "dev", "usr", "bin", "sbin", "lib", "lib64"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// `none`, `open`, or a list of `host[:port]`, each alone or with rules. `localhost:5432` is the user's machine.
    pub network: List<NetworkEntry>,
    pub mounts: Vec<Mount>,
    pub sockets: Vec<Socket>,
    /// Environment variables whose values the user supplies.
    secrets: Vec<Or<String, Secret>>,
    /// A count, or `all`.
    #[schemars(with = "Option<Scalar>")]
    pub gpus: Option<String>,
    /// What the handler may call with `ctx.call`: `NAME` or `NAME/OPERATION`.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    #[schemars(with = "List<String>")]
    pub tools: List<ToolName>,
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

impl Permissions {
    pub fn open_network() -> Self {
        Self { network: List(vec![Or::Short("open".into())]), ..Self::default() }
    }

    pub fn secrets(&self) -> impl Iterator<Item = Secret> {
        self.secrets.iter().map(in_full)
    }

    pub(super) fn secret(&self, wanted: &str) -> Option<Secret> {
        let is_wanted = |(Or::Short(name) | Or::Long(Secret { name, .. })): &&Or<String, Secret>| name == wanted;
        self.secrets.iter().find(is_wanted).map(in_full)
    }

    /// Where the whole project is mounted, if it is.
    pub fn project_target(&self) -> Option<String> {
        let mount = self.mounts.iter().find(|mount| mount.source.trim_end_matches('/') == ".")?;
        Some(mount.target.trim_end_matches('/').into())
    }

    /// Where a key of a test's `files` lies in the container, if that is inside a mount.
    pub fn place_of(&self, path: &str) -> Option<String> {
        let placed = Path::new(&self.mounts.first()?.target).join(path);
        let placed = format!("/{}", relative_path(placed.to_str()?.strip_prefix('/')?)?);
        let holds_it = |mount: &Mount| Path::new(&placed).strip_prefix(&mount.target).is_ok_and(|rest| rest != "");
        self.mounts.iter().any(holds_it).then_some(placed)
    }

    pub fn has_open_network(&self) -> bool {
        self.network_is("open")
    }

    pub fn network_is(&self, keyword: &str) -> bool {
        matches!(&*self.network, [Or::Short(only)] if only.eq_ignore_ascii_case(keyword))
    }

    /// For a server at `url`: each entry that repeats the URL's origin becomes the host that `env` makes of it.
    pub fn at_server(&self, url: &str, env: &IndexMap<String, String>) -> Result<Self, String> {
        let filled = server_url::filled(url, env)?;
        let origin = server_url::origin_of(url);
        let resolved = |entry: &String, entry_for: fn(&str) -> Option<String>| {
            entry_for(&filled).filter(|_| entry == origin).unwrap_or(entry.clone())
        };
        let secrets = self.secrets().map(|mut secret| {
            for entry in secret.hosts.iter_mut().flat_map(|hosts| &mut hosts.0) {
                *entry = resolved(entry, server_url::bound_entry);
            }
            Or::Long(secret)
        });
        let mut network = self.network.clone();
        for Or::Short(host) | Or::Long(RuledHost { host, .. }) in &mut network.0 {
            *host = resolved(host, server_url::network_entry);
        }
        Ok(Self { network, secrets: secrets.collect(), ..self.clone() })
    }

    /// The allowlist, with `{{env.NAME}}` filled from `env`. A host that a secret is bound to is on it too.
    pub fn routes(&self, env: &IndexMap<String, String>) -> Result<Vec<Route>, String> {
        let mut routes = self.listed_routes(env)?;
        for BoundHost { route, .. } in self.bindings(env)?.into_values().flat_map(|binding| binding.hosts) {
            if !routes.iter().any(|listed| listed.has_name(&route.name) && listed.reaches(&route)) {
                routes.push(route);
            }
        }
        Ok(routes)
    }

    /// Gives each host that has no rules those that `rules_for` proposes. Its entries must have no placeholders.
    pub fn narrow(&mut self, rules_for: impl Fn(&Route) -> Option<Vec<Rule>>) {
        let Some(mut routes) = self.routes(&IndexMap::new()).ok().filter(|_| !self.has_open_network()) else { return };
        let mut is_narrowed = false;
        for route in routes.iter_mut().filter(|route| route.rules.is_none()) {
            route.rules = rules_for(route);
            is_narrowed |= route.rules.is_some();
        }
        if is_narrowed {
            self.network = List(routes.into_iter().map(Into::into).collect());
        }
    }

    /// By name, where each secret that has `hosts` may be sent.
    pub fn bindings(&self, env: &IndexMap<String, String>) -> Result<BTreeMap<String, Binding>, String> {
        let listed = self.listed_routes(env)?;
        let bound = self.secrets().filter(|secret| secret.hosts.is_some());
        bound.map(|secret| secret.binding(&listed, env).map(|binding| (secret.name, binding))).collect()
    }

    fn listed_routes(&self, env: &IndexMap<String, String>) -> Result<Vec<Route>, String> {
        if self.has_open_network() || self.network_is("none") {
            return Ok(Vec::new());
        }
        self.network.iter().map(|entry| Route::of_entry(entry, env)).collect()
    }

    pub fn validate(&self, env: &IndexMap<String, String>) -> Result<(), Fault> {
        self.validate_lengths()?;
        let network = |message: String| {
            Fault::at("permissions.network", message, "the choices are `none`, `open`, or a list of host[:port]")
        };
        self.validate_secrets(&self.listed_routes(env).map_err(network)?, env)?;
        if self.routes(env).map_err(network)?.len() > MAX_HOSTS {
            return Err(network(format!("there are more than {MAX_HOSTS} hosts")));
        }
        for (index, mount) in self.mounts.iter().enumerate() {
            mount.validate(&format!("permissions.mounts.{index}"))?;
        }
        let mounts = self.mounts.iter().map(|mount| ("mounts", &mount.target)).enumerate();
        let sockets = self.sockets.iter().map(|socket| ("sockets", &socket.target)).enumerate();
        let mut taken = HashSet::new();
        for (index, (key, target)) in mounts.chain(sockets) {
            let at = format!("permissions.{key}.{index}.target");
            if !can_be_target(target) {
                let hint = "use a plain absolute path outside the system's folders, such as /workspace";
                return Err(Fault::at(at, format!("`{target}` cannot be a target"), hint));
            }
            if !taken.insert(Path::new(target)) {
                return Err(Fault::at(at, format!("{target} is a target twice"), "give each its own"));
            }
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
        let is_count = |gpus: &str| gpus == "all" || gpus.parse().is_ok_and(|count: u16| count > 0);
        let Some(gpus) = self.gpus.as_ref().filter(|gpus| !is_count(gpus)) else { return Ok(()) };
        Err(Fault::at("permissions.gpus", format!("`{gpus}` is not a count"), "write a number from 1, or `all`"))
    }

    fn validate_lengths(&self) -> Result<(), Fault> {
        let of_secrets = self.secrets().map(|secret| secret.hosts.map_or(0, |hosts| hosts.len()) + secret.query.len());
        let of_mounts = self.mounts.iter().map(|mount| mount.hide.len() + mount.reveal.len());
        let rules_in = |entry: &NetworkEntry| if let Or::Long(ruled) = entry { ruled.allow.len() } else { 1 };
        let lengths = [
            ("network", self.network.iter().map(rules_in).sum()),
            ("mounts", self.mounts.len().max(of_mounts.sum())),
            ("sockets", self.sockets.len()),
            ("secrets", self.secrets.len().max(of_secrets.sum())),
            ("tools", self.tools.len()),
        ];
        lengths.into_iter().find(|(_, length)| *length > MAX_ENTRIES).map_or(Ok(()), |(key, _)| {
            let message = format!("this is over the limit of {MAX_ENTRIES} entries");
            Err(Fault::at(format!("permissions.{key}"), message, "ask for less, or split the spec"))
        })
    }

    fn validate_secrets(&self, listed: &[Route], env: &IndexMap<String, String>) -> Result<(), Fault> {
        let mut earlier = HashMap::new();
        for (index, secret) in self.secrets().enumerate() {
            let (at, is_bound) = (format!("permissions.secrets.{index}"), secret.hosts.is_some());
            secret.validate(&at, listed, env)?;
            if is_bound && self.network_is("none") {
                return Err(Fault::at(at, "it is bound to hosts, and the network is `none`", "remove `network`"));
            }
            if self.has_open_network() && secret.hosts.iter().any(|hosts| hosts.iter().any(|host| host.contains('*'))) {
                return Err(Fault::at(at, "it is bound to a wildcard, and the network is `open`", "name each host"));
            }
            if earlier.insert(secret.name, is_bound).is_some_and(|was_bound| was_bound || is_bound) {
                return Err(Fault::at(at, "this secret is listed twice", "list it once, with all of its hosts"));
            }
        }
        Ok(())
    }
}

fn in_full(secret: &Or<String, Secret>) -> Secret {
    match secret {
        Or::Short(name) => Secret::required(name),
        Or::Long(secret) => secret.clone(),
    }
}

fn can_be_target(target: &str) -> bool {
    let steps: Vec<_> = target.trim_end_matches('/').split('/').collect();
    let plain = |step: &&str| !matches!(*step, "" | "." | "..") && text::consists_of(step, "._-");
    match steps.as_slice() {
        ["", "tmp" | "etc"] => false,
        ["", first, rest @ ..] => plain(first) && rest.iter().all(plain) && !RESERVED_FOLDERS.contains(first),
        _ => false,
    }
}
