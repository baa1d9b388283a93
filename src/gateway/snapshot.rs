//! The catalog as the gateway offers it, read from files alone.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Mutex, PoisonError},
};

use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::json;

use super::{Policy, notice, permanent};
use crate::{
    context::Context,
    error::Result,
    files::{Stamp, stamp},
    ops::ready,
    revision::Revision,
    sandbox::Access,
    spec::{MAX_NAME_LENGTH, Permissions, Spec},
    store::Record,
    text,
    trust::{Decision, Secrets},
};

/// More tools than this crowd a model's context, and some clients take no more.
const MAX_LISTED: usize = 40;

pub struct Snapshot {
    /// The state of the files that it was read from.
    stamps: Mutex<[Stamp; 5]>,
    servers: BTreeMap<String, Server>,
    /// By the name under which it is offered, each operation's catalog tool and its place in that.
    routes: BTreeMap<String, (String, usize)>,
    /// By tool, the revision that waits for approval.
    waiting: HashMap<String, Revision>,
    lists_all: bool,
}

#[derive(PartialEq)]
pub struct Server {
    /// `None` unless it is built and approved.
    container_key: Option<String>,
    pub tools: Vec<Tool>,
    instructions: Option<String>,
    /// Whether a call would go ahead without the user.
    is_ready: bool,
}

impl Snapshot {
    pub fn read(cx: &Context, policy: &Policy) -> Result<Self> {
        let stamps = Mutex::new(stamps(cx));
        let (project, secrets) = (&cx.project, Secrets::load(&cx.host).unwrap_or_default());
        let read = |name: String| Server::read(&name, cx, &secrets).map(|server| (name, server));
        let servers: BTreeMap<_, _> =
            project.index().entries()?.into_iter().filter_map(|entry| read(entry.name)).collect();
        let waiting = project.waiting().names().into_iter();
        let waiting =
            waiting.filter_map(|name| ready::waiting(cx, &name).map(|draft| (name, draft.revision))).collect();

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
        Ok(Self { stamps, lists_all: policy.list_all || routes.len() <= MAX_LISTED, routes, servers, waiting })
    }

    pub fn is_current(&self, cx: &Context) -> bool {
        *self.stamps.lock().unwrap_or_else(PoisonError::into_inner) == stamps(cx)
    }

    /// Counts it as current although reading a new one failed, so that this is not tried at every call.
    pub fn keep_until_next_change(&self, cx: &Context) {
        *self.stamps.lock().unwrap_or_else(PoisonError::into_inner) = stamps(cx);
    }

    pub fn offers_the_same_as(&self, other: &Self) -> bool {
        self.servers == other.servers
    }

    pub fn server(&self, name: &str) -> Option<&Server> {
        self.servers.get(name)
    }

    pub fn container_key(&self, name: &str) -> Option<&str> {
        self.servers.get(name)?.container_key.as_deref()
    }

    pub fn waiting(&self, name: &str) -> Option<&Revision> {
        self.waiting.get(name)
    }

    pub fn servers(&self) -> impl Iterator<Item = (&String, &Server)> {
        self.servers.iter()
    }

    /// The catalog tool and the operation behind an offered name.
    pub fn route(&self, offered: &str) -> Option<(&str, &str)> {
        let (name, place) = self.routes.get(offered)?;
        Some((name, &self.servers[name].tools[*place].name))
    }

    pub fn has_output_schema(&self, offered: &str) -> bool {
        self.routes.get(offered).is_some_and(|(name, place)| self.servers[name].tools[*place].output_schema.is_some())
    }

    /// Whether an operation of this name is offered under another, because of a clash.
    pub fn is_offered_otherwise(&self, tool: &str) -> bool {
        self.routes.values().any(|(name, place)| self.servers[name].tools[*place].name == tool)
    }

    pub fn listed(&self) -> impl Iterator<Item = Tool> {
        self.routes.iter().filter(|_| self.lists_all).map(|(offered, (name, place))| {
            let mut tool = self.servers[name].tools[*place].clone();
            tool.name = offered.clone().into();
            notice::allow_in_output(&mut tool);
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
    fn read(name: &str, cx: &Context, secrets: &Secrets) -> Option<Self> {
        if let Some(record) = cx.project.records().get(name).ok()? {
            let container_key = match cx.decide(&record).ok()? {
                Decision::Authorized(authorized) => Some(container_key(cx, &record, authorized.access(), secrets)),
                Decision::Ask(_) => None,
            };
            let tools = record.verified.tools.iter().filter_map(|tool| Tool::deserialize(tool).ok()).collect();
            let is_ready = container_key.is_some();
            return Some(Self { container_key, tools, instructions: record.instructions, is_ready });
        }
        // As after a clone: it is listed from its spec, and built at its first call.
        let spec = cx.project.specs().get(name).ok()??.spec;
        let is_ready = spec.has_handler() && spec.permissions() == Permissions::default();
        Some(Self { container_key: None, tools: declared(&spec), instructions: spec.instructions, is_ready })
    }
}

pub fn declared(spec: &Spec) -> Vec<Tool> {
    spec.tools().iter().filter_map(|tool| Tool::deserialize(tool.listing()).ok()).collect()
}

/// A container holds its image, its permissions and the values of its own secrets, so a change to any needs a new one.
pub fn container_key(cx: &Context, record: &Record, access: &Access, secrets: &Secrets) -> String {
    let values: Vec<_> = access.secrets.iter().map(|name| secrets.value(&cx.host, name)).collect();
    text::digest([json!([record.hash, record.verified.image_id, access, values]).to_string()])
}

fn stamps(cx: &Context) -> [Stamp; 5] {
    let project = &cx.project;
    [
        project.index().path(),
        project.records().folder(),
        project.waiting().folder(),
        cx.grants().folder(),
        Secrets::path(&cx.host),
    ]
    .map(stamp)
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
