//! The catalog as the gateway offers it, read from files alone.

use std::{
    collections::{BTreeMap, HashMap},
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::json;

use super::{Policy, permanent};
use crate::{
    catalog::Record,
    error::Result,
    factory::Factory,
    sandbox::Access,
    spec::{MAX_NAME_LENGTH, Permissions, Spec},
    text,
};

/// More tools than this crowd a model's context, and some clients take no more.
const MAX_LISTED: usize = 40;

pub struct Roster {
    /// The state of the files that it was read from.
    stamps: Mutex<[Stamp; 4]>,
    servers: BTreeMap<String, Server>,
    /// By the name under which it is offered, each operation's catalog tool and its place in that.
    routes: BTreeMap<String, (String, usize)>,
    lists_all: bool,
}

#[derive(PartialEq)]
pub struct Server {
    /// Changes when a warm container must be retired. `None` unless it is built and approved.
    pub revision: Option<String>,
    pub tools: Vec<Tool>,
    instructions: Option<String>,
    /// Whether a call would go ahead without the user.
    is_ready: bool,
}

type Stamp = Option<(u64, i64, i64)>;

impl Roster {
    pub fn read(factory: &Factory, policy: &Policy) -> Result<Self> {
        let stamps = Mutex::new(stamps(factory));
        let servers = factory
            .project
            .entries()?
            .into_iter()
            .filter_map(|entry| Some((entry.name.clone(), Server::read(&entry.name, factory)?)));
        let servers: BTreeMap<_, _> = servers.collect();

        let ready = servers.iter().filter(|(_, server)| server.is_ready);
        let offered = ready
            .flat_map(|(name, server)| server.tools.iter().enumerate().map(move |(place, tool)| (name, place, tool)));
        let offered: Vec<_> = offered.filter(|(name, _, tool)| policy.offers(name, tool)).collect();
        let mut uses = HashMap::new();
        for name in offered.iter().map(|(_, _, tool)| &*tool.name).chain(permanent::NAMES) {
            *uses.entry(name.replace('-', "_")).or_insert(0) += 1;
        }
        let routes = offered.into_iter().map(|(name, place, tool)| {
            (offered_name(name, &tool.name, uses[&tool.name.replace('-', "_")] > 1), (name.clone(), place))
        });
        let routes: BTreeMap<_, _> = routes.collect();
        Ok(Self { stamps, lists_all: policy.list_all || routes.len() <= MAX_LISTED, routes, servers })
    }

    pub fn is_current(&self, factory: &Factory) -> bool {
        *self.stamps.lock().unwrap_or_else(PoisonError::into_inner) == stamps(factory)
    }

    pub fn give_up_until_next_change(&self, factory: &Factory) {
        *self.stamps.lock().unwrap_or_else(PoisonError::into_inner) = stamps(factory);
    }

    pub fn offers_the_same_as(&self, other: &Self) -> bool {
        self.servers == other.servers
    }

    pub fn server(&self, name: &str) -> Option<&Server> {
        self.servers.get(name)
    }

    pub fn servers(&self) -> impl Iterator<Item = (&String, &Server)> {
        self.servers.iter()
    }

    /// The catalog tool and the operation behind an offered name.
    pub fn route(&self, offered: &str) -> Option<(&str, &str)> {
        let (name, place) = self.routes.get(offered)?;
        Some((name, &self.servers[name].tools[*place].name))
    }

    /// Whether an operation of this name is offered under another, because of a clash.
    pub fn is_offered_otherwise(&self, tool: &str) -> bool {
        self.routes.values().any(|(name, place)| self.servers[name].tools[*place].name == tool)
    }

    pub fn listed(&self) -> impl Iterator<Item = Tool> {
        self.routes.iter().filter(|_| self.lists_all).map(|(offered, (name, place))| {
            let mut tool = self.servers[name].tools[*place].clone();
            tool.name = offered.clone().into();
            tool
        })
    }

    /// The instructions of the catalog tools that are listed, unless there are too many to read.
    pub fn instructions(&self) -> impl Iterator<Item = String> {
        let is_listed =
            |name: &String| self.routes.len() <= MAX_LISTED && self.routes.values().any(|(owner, _)| owner == name);
        self.servers
            .iter()
            .filter(move |(name, _)| is_listed(name))
            .filter_map(|(name, server)| Some(format!("{name}: {}", server.instructions.as_ref()?)))
    }
}

impl Server {
    /// A tool whose files are damaged is left out, and does not take the others with it.
    fn read(name: &str, factory: &Factory) -> Option<Self> {
        if let Some(record) = factory.project.record(name).ok()? {
            let (access, is_ready) = factory.standing(&record).ok()?;
            let tools = record.verified.tools().iter().filter_map(|tool| Tool::deserialize(tool).ok()).collect();
            return Some(Self {
                revision: is_ready.then(|| revision(&record, &access, factory)),
                tools,
                instructions: record.instructions,
                is_ready,
            });
        }
        // As after a clone: it is listed from its spec, and built at its first call.
        let spec = factory.project.source(name).ok()??.spec;
        let is_ready = spec.handlers().next().is_some() && spec.permissions() == Permissions::default();
        Some(Self { revision: None, tools: declared(&spec), instructions: spec.instructions, is_ready })
    }
}

pub fn declared(spec: &Spec) -> Vec<Tool> {
    spec.tools().iter().filter_map(|tool| Tool::deserialize(tool.listing()).ok()).collect()
}

/// A container holds its image, its permissions and its secrets' values, so a change to any is a new revision.
pub fn revision(record: &Record, access: &Access, factory: &Factory) -> String {
    let secrets = (!access.secrets.is_empty()).then(|| stamp(factory.host.state_dir.join("secrets.json")));
    text::digest([json!([record.hash, record.verified.image_id(), access, secrets]).to_string()])
}

/// Files are replaced by renaming, which also stamps the folder that holds them.
fn stamps(Factory { project, host, .. }: &Factory) -> [Stamp; 4] {
    [
        project.path("catalog.yaml"),
        project.state.join("tools"),
        project.state.join("grants"),
        host.state_dir.join("secrets.json"),
    ]
    .map(stamp)
}

fn stamp(path: PathBuf) -> Stamp {
    path.metadata().ok().map(|found| (found.ino(), found.mtime(), found.mtime_nsec()))
}

/// In a clash every party becomes `name__tool`, so that the outcome does not depend on which came first,
/// and a new tool cannot take over the calls meant for another.
fn offered_name(name: &str, tool: &str, clashes: bool) -> String {
    let is_valid = |text: &str| text.len() <= MAX_NAME_LENGTH && text::consists_of(text, "_-");
    let qualified = format!("{name}__{tool}");
    if !clashes && is_valid(tool) && !tool.contains("__") {
        tool.into()
    } else if is_valid(&qualified) {
        qualified
    } else {
        let plain: String = qualified
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
            .chars()
            .take(MAX_NAME_LENGTH - 8)
            .collect();
        format!("{plain}__{}", &text::digest([qualified])[..6])
    }
}
