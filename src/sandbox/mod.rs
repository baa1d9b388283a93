//! Permissions and limits to container settings. Nothing here touches the engine.

mod access;
mod callees;
mod mounts;
mod own_paths;
mod passthrough;
mod profile;
mod program;
mod run_line;
mod unseen_writes;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

pub use access::{Access, Callee, Mount, Network, ProjectFile};
use indexmap::IndexMap;
pub use mounts::{Bind, protected_paths};
pub use own_paths::{Mirror, hides_tool, is_free_place, mirrors};
pub use passthrough::{CDI_GPU, GpuRequest, Passthrough, WITHOUT_SELINUX, cdi_devices};
pub use profile::{Profile, data_volumes};
pub use program::Program;
pub use run_line::docker_line;
use serde::Serialize;
use tokio::io::DuplexStream;
pub use unseen_writes::unseen_writes;

use crate::{
    error::Result,
    files::Tree,
    host::Host,
    spec::{Binding, Limits, Route, host_spellings},
};

/// The user that rendered images run as.
pub const TOOL_USER: (u32, u32) = (1000, 1000);
/// Where a wrapped package keeps its files, inside the container.
pub const DATA_FOLDER: &str = "/smith/data";

/// An engine may make these writable of its own accord.
const ENGINES_SCRATCH: [&str; 5] = ["/dev", "/dev/shm", "/dev/mqueue", "/run", "/var/tmp"];

/// A container, in terms that any engine understands. Every one has no capabilities and no new privileges.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub image: String,
    /// Replaces the image's entrypoint.
    pub command: Option<Vec<String>>,
    pub env: IndexMap<String, String>,
    pub user: (u32, u32),
    pub writable_root: bool,
    /// Whether the image's first process reaps the others, so that the engine adds none.
    pub has_own_init: bool,
    /// `none`, or a network's name.
    pub network: String,
    /// Names, and the addresses that they resolve to.
    pub hosts: BTreeMap<String, String>,
    pub binds: Vec<Bind>,
    /// Mounted at [`DATA_FOLDER`].
    pub volume: Option<Volume>,
    /// Paths that get an empty folder in memory, which belongs to the user.
    pub scratch: Vec<String>,
    pub limits: Limits,
    /// A count, or `all`.
    pub gpus: Option<String>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    pub name: String,
    pub write: bool,
}

/// An address inside the container.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Listener {
    Tcp { host: String, port: u16 },
    Unix { path: String },
}

/// Where the relay takes a connection.
#[derive(Clone)]
pub enum Destination {
    Host(String, u16),
    /// A host that only a wildcard allows, and that is dialled only at a public address.
    Public(String, u16),
    /// The first of these sockets that answers.
    Socket(Vec<PathBuf>),
    /// A server inside smith: a test's fixture, or what reads a tool's requests.
    Local(Arc<dyn Fn(DuplexStream) + Send + Sync>),
}

/// A secret whose value stays in smith. The container has the stand-in.
#[derive(Clone)]
pub struct BoundSecret {
    pub name: String,
    pub value: String,
    pub stand_in: String,
    pub binding: Binding,
}

/// Everything that a tool is started with.
#[derive(Clone, Default)]
pub struct Sandbox {
    /// The tool's.
    pub name: String,
    pub settings: Settings,
    /// What was granted.
    pub network: Network,
    /// The hosts that it reaches through smith. Those that are named have their forwards.
    pub routes: Vec<Route>,
    /// Whether fixtures stand in for its permissions.
    pub is_test: bool,
    /// Their binds are in the settings. What they hide is found when the container starts.
    pub mounts: Vec<Mount>,
    /// Addresses inside the container that smith forwards. They are the only ways out, unless the network is open.
    pub forwards: Vec<(Listener, Destination)>,
    /// Written into the scratch folders before the handler loads.
    pub files: Tree,
    /// The scratch folders that stand in for read-only mounts.
    pub read_only: Vec<String>,
    /// The scratch folders that get a copy of the files.
    pub mirrors: Vec<Mirror>,
    pub ca: Option<String>,
    /// Values to keep out of logs and results.
    pub secrets: Vec<String>,
    pub bound_secrets: Vec<BoundSecret>,
    pub program: Program,
    /// Present if it takes one-off runs: the folders to empty after each.
    pub emptied: Option<Vec<String>>,
}

impl Sandbox {
    /// A sandbox that opens nothing.
    pub fn sealed(image: &str, profile: &Profile) -> Self {
        let mut settings = Settings {
            image: image.into(),
            env: profile.env.clone(),
            user: TOOL_USER,
            network: "none".into(),
            scratch: vec!["/tmp".into()],
            limits: profile.limits.clone(),
            ..Settings::default()
        };
        settings.env.extend([("HOME".into(), "/tmp".into()), ("SMITH_SETUP".into(), "1".into())]);
        settings.scratch.extend((profile.program == Program::Package).then(|| DATA_FOLDER.into()));
        Self { name: profile.name.clone(), settings, program: profile.program.clone(), ..Self::default() }
    }

    /// Opens exactly what `access` names, less its secrets, which the caller supplies.
    pub fn open(&mut self, access: &Access, host: &Host, project_root: &Path) -> Result<()> {
        self.settings.binds = mounts::binds(&access.mounts, host, project_root)?;
        self.mounts.clone_from(&access.mounts);
        self.network.clone_from(&access.network);
        self.settings.gpus.clone_from(&access.gpus);
        for socket in &access.sockets {
            self.add_socket(&socket.target, Destination::Socket(socket.source.clone()));
        }
        match (&access.docker_network, &access.network) {
            (Some(name), _) => self.open_network(name, host),
            (None, Network::None) => return Ok(()),
            (None, Network::Open) => {
                self.open_network("bridge", host);
                for bound in access.bindings.values().flat_map(|binding| &binding.hosts) {
                    self.relay_despite_open_network(&bound.route);
                }
            }
            (None, Network::Hosts(routes)) => routes.iter().for_each(|route| self.add_route(route)),
        }
        self.ca = host.ca()?;
        Ok(())
    }

    /// Puts an empty scratch folder wherever `mounts` would show a folder.
    pub fn stand_in_for(&mut self, mounts: &[Mount], project_root: &Path) {
        self.is_test = true;
        self.mirrors = mirrors(mounts, project_root);
        let mut is_writable = IndexMap::new();
        is_writable.extend(mounts.iter().map(|mount| (mount.target.clone(), mount.write)));
        for mirror in &self.mirrors {
            is_writable.extend(mounts.iter().filter_map(|mount| Some((mirror.place_of(&mount.target)?, mount.write))));
        }
        // The engine would make the folders between two mounts root's, and no fixture could be written there.
        for target in Vec::from_iter(is_writable.keys().cloned()) {
            let above: Vec<_> = Path::new(&target).ancestors().skip(1).filter_map(Path::to_str).collect();
            if let Some((steps, write)) =
                above.iter().enumerate().find_map(|(at, folder)| Some((at, *is_writable.get(*folder)?)))
            {
                is_writable.extend(above[..steps].iter().map(|folder| ((*folder).to_owned(), write)));
            }
        }
        self.settings.scratch.extend(is_writable.keys().cloned());
        self.read_only = is_writable.into_iter().filter(|(_, write)| !write).map(|(folder, _)| folder).collect();
    }

    /// Readies it for one-off runs, whose code is kept in the data folder. Call it once it has been opened.
    pub fn take_runs(&mut self) {
        self.settings.has_own_init = true;
        self.settings.scratch.push(DATA_FOLDER.into());
        let is_mounted = |folder: &String| self.mounts.iter().any(|mount| Path::new(folder).starts_with(&mount.target));
        let folders = ENGINES_SCRATCH.map(String::from).into_iter().chain(self.settings.scratch.clone());
        self.emptied = Some(folders.filter(|folder| !is_mounted(folder)).collect());
    }

    /// Makes the data folder outlive the container.
    pub fn keep_data_in(&mut self, volume: Volume) {
        self.settings.scratch.retain(|folder| folder != DATA_FOLDER);
        // For the supervisor's messages.
        self.settings.env.insert("SMITH_VOLUME".into(), volume.name.clone());
        self.settings.volume = Some(volume);
    }

    /// Makes `name:port` lead to `destination`. Each name has a loopback address of its own.
    pub fn add_forward(&mut self, name: &str, port: u16, destination: Destination) {
        let host = self.address_for(name);
        let listener = Listener::Tcp { host, port };
        if self.forwards.iter().all(|(taken, _)| *taken != listener) {
            self.forwards.push((listener, destination));
        }
    }

    /// Makes every spelling of `name` resolve to the address that this returns.
    fn address_for(&mut self, name: &str) -> String {
        if name.parse::<std::net::Ipv4Addr>().is_ok() {
            return name.into();
        }
        let hosts = &mut self.settings.hosts;
        let unused = format!("127.0.100.{}", BTreeSet::from_iter(hosts.values()).len() + 1);
        let address = if name == "localhost" { "127.0.0.1".into() } else { hosts.get(name).cloned().unwrap_or(unused) };
        // The engine lists `localhost` itself.
        let spellings = host_spellings(name).into_iter().filter(|spelling| spelling != "localhost");
        hosts.extend(spellings.map(|spelling| (spelling, address.clone())));
        address
    }

    pub fn add_socket(&mut self, path: &str, destination: Destination) {
        let folder = path.rsplit_once('/').map_or(path, |(folder, _)| folder).to_owned();
        if !self.settings.scratch.contains(&folder) {
            self.settings.scratch.push(folder);
        }
        self.forwards.push((Listener::Unix { path: path.into() }, destination));
    }

    fn add_route(&mut self, route: &Route) {
        self.routes.push(route.clone());
        for port in route.ports().into_iter().filter(|_| !route.is_wildcard()) {
            self.add_forward(&route.name, port, Destination::Host(route.host.clone(), port));
        }
    }

    /// Sends the host's requests through the relay, which then uses the proxy itself.
    pub fn relay_despite_open_network(&mut self, route: &Route) {
        self.add_route(route);
        for variable in ["NO_PROXY", "no_proxy"] {
            let hosts = self.settings.env.entry(variable.into()).or_default();
            hosts.extend([if hosts.is_empty() { "" } else { "," }, &host_spellings(&route.name).join(",")]);
        }
    }

    fn open_network(&mut self, name: &str, host: &Host) {
        self.settings.network = name.into();
        self.secrets.extend(host.passwords());
        for (name, value) in host.proxy_variables() {
            // A proxy on the user's loopback is not on the container's.
            if let Ok(proxy) = url::Url::parse(&value)
                && let (Some(local @ ("localhost" | "127.0.0.1")), Some(port)) =
                    (proxy.host_str(), proxy.port_or_known_default())
            {
                self.add_forward(local, port, Destination::Host(local.into(), port));
            }
            self.settings.env.entry(name).or_insert(value);
        }
    }
}
