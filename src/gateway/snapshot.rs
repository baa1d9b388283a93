//! The catalog as the gateway offers it, read from files and from what running servers have reported.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use rmcp::model::{Prompt, Tool};

use super::{
    resources::Resources,
    routes::{OWN_TOOLS, Routes, name_owner_in_title, routes},
};
use crate::{
    error::{Kind, Result},
    files::{Stamp, stamp},
    json::typed,
    notice,
    restriction::Restrictions,
    runner::{Runner, catalog_files, kept, policy::only_reads},
    spec::Permissions,
    store::Offer,
    text,
    tool_state::{Registered, ToolState},
};

/// More tools than this crowd a model's context, and some clients take no more.
const MAX_LISTED: usize = 40;

/// The state of the files that a snapshot was read from, and the version of the reports.
type Stamps = ([Stamp; 7], u64);

pub struct Snapshot {
    stamps: Mutex<Stamps>,
    servers: BTreeMap<String, Server>,
    routes: Routes,
    prompt_routes: Routes,
    pub resources: Resources,
    lists_all: bool,
}

#[derive(Default)]
pub struct Server {
    /// That of its build, if it has one.
    hash: Option<String>,
    pub tools: Vec<Tool>,
    /// The operations that its server has changed or added, which wait for approval.
    withheld: Vec<String>,
    prompts: Vec<Prompt>,
    offer: Option<Arc<Offer>>,
    instructions: Option<String>,
    /// Whether a call would go ahead without the user.
    is_ready: bool,
}

/// How often the lists of tools, prompts and resources have changed.
pub type ListVersions = [u64; 3];

impl Snapshot {
    pub fn read(runner: &Runner) -> Result<Self> {
        let stamps = Mutex::new(stamps(runner));
        let policy = &runner.policy;
        let read = |name: String| Server::read(&name, runner).map(|server| (name, server));
        let entries = runner.cx.project.index().entries()?;
        let servers: BTreeMap<_, _> = entries.into_iter().filter_map(|entry| read(entry.name)).collect();

        let ready = || servers.iter().filter(|(_, server)| server.is_ready);
        let restrictions = &Restrictions::load(&runner.cx.project).unwrap_or_default();
        let tools = ready().flat_map(|(name, server)| {
            let is_denied = |tool: &Tool| restrictions.check_call(name, &tool.name, only_reads(tool)).is_err();
            let offered =
                server.tools.iter().enumerate().filter(move |(_, tool)| policy.offers(name, tool) && !is_denied(tool));
            offered.map(move |(place, tool)| (name, place, &*tool.name))
        });
        let prompts = ready().flat_map(|(name, server)| {
            let all = server.prompts.iter().enumerate().map(move |(place, prompt)| (name, place, &*prompt.name));
            all.filter(|(name, _, prompt)| policy.check(name, prompt, true).is_ok())
        });
        let prompt_routes = routes(prompts, &[]);
        let routes = routes(tools, &OWN_TOOLS);
        let mut resources = Resources::default();
        for (name, offer) in ready().filter_map(|(name, server)| Some((name, server.offer.as_ref()?))) {
            if offer.capabilities.contains_key("resources") && policy.may_offer_part_of(name) {
                resources.add(name, typed(&offer.resources), typed(&offer.resource_templates));
            }
        }
        let lists_all = policy.list_all || routes.len() <= MAX_LISTED;
        Ok(Self { stamps, servers, routes, prompt_routes, resources, lists_all })
    }

    /// Tells whether anything has changed since this was last asked.
    pub fn take_change(&self, runner: &Runner) -> bool {
        let now = stamps(runner);
        std::mem::replace(&mut *self.stamps.lock(), now) != now
    }

    /// Raises the version of each list that differs from that of `earlier`.
    pub fn count_changes(&self, earlier: &Self, [tools, prompts, resources]: &mut ListVersions) {
        fn of_tools<'a>((name, server): (&'a String, &'a Server)) -> impl PartialEq + 'a {
            (name, &server.hash, &server.tools, &server.instructions, server.is_ready)
        }
        let have_changed = self.servers.iter().map(of_tools).ne(earlier.servers.iter().map(of_tools));
        *tools += u64::from(have_changed || self.routes.keys().ne(earlier.routes.keys()));
        *prompts += u64::from(self.prompts() != earlier.prompts());
        *resources += u64::from(self.resources != earlier.resources);
    }

    pub fn server(&self, name: &str) -> Option<&Server> {
        self.servers.get(name)
    }

    /// The catalog tool and the operation behind an offered name.
    pub fn route(&self, offered: &str) -> Option<(&str, &str)> {
        let (name, place) = self.routes.get(offered)?;
        Some((name, &self.servers[name].tools[*place].name))
    }

    /// The same for the `name` of `smith_call`, which may be an operation's unless a catalog tool has it.
    pub fn operation_alone(&self, name: &str) -> Option<(&str, &str)> {
        self.route(name).filter(|_| self.server(name).is_none())
    }

    pub fn has_output_schema(&self, offered: &str) -> bool {
        self.routes.get(offered).is_some_and(|(name, place)| self.servers[name].tools[*place].output_schema.is_some())
    }

    /// Gives the catalog tool that has an operation of this name with no route, as when that is refused or waits.
    pub fn withholding(&self, operation: &str) -> Option<&str> {
        // In a clash it is offered under another name.
        if self.routes.values().any(|(name, place)| self.servers[name].tools[*place].name == operation) {
            return None;
        }
        let has_it = |server: &Server| {
            server.tools.iter().any(|tool| tool.name == operation)
                || server.withheld.iter().any(|name| name == operation)
        };
        self.servers.iter().find(|(_, server)| has_it(server)).map(|(name, _)| name.as_str())
    }

    pub fn listed(&self) -> impl Iterator<Item = Tool> {
        self.routes.iter().filter(|_| self.lists_all).map(|(offered, (name, place))| {
            let mut tool = self.servers[name].tools[*place].clone();
            tool.name = offered.clone().into();
            name_owner_in_title(&mut tool, name);
            notice::allow_in_output(&mut tool);
            kept::allow_kept(&mut tool);
            tool
        })
    }

    pub fn prompts(&self) -> Vec<Prompt> {
        let offered = self.prompt_routes.iter().map(|(offered, (name, place))| {
            let mut prompt = self.servers[name].prompts[*place].clone();
            prompt.name.clone_from(offered);
            prompt
        });
        offered.collect()
    }

    /// The catalog tool and its own name for a prompt.
    pub fn route_prompt(&self, offered: &str) -> Result<(&str, &str)> {
        let (name, place) = self.prompt_routes.get(offered).ok_or_else(|| {
            let error = Kind::NotFound.error(format!("this gateway offers no prompt `{}`", text::head(offered, 80)));
            error.hint(text::suggest(offered, self.prompt_routes.keys().map(String::as_str)))
        })?;
        Ok((name, &self.servers[name].prompts[*place].name))
    }

    /// The instructions of the catalog tools that are listed, unless there are too many to read.
    pub fn instructions(&self) -> impl Iterator<Item = String> {
        let is_listed = |name: &String| {
            self.routes.len() <= MAX_LISTED
                && self.routes.values().chain(self.prompt_routes.values()).any(|(owner, _)| owner == name)
        };
        let listed = self.servers.iter().filter(move |(name, _)| is_listed(name));
        listed.filter_map(|(name, server)| Some(format!("{name}: {}", server.instructions.as_ref()?)))
    }
}

impl Server {
    /// A tool whose files are damaged is left out, and does not take the others with it.
    /// An edit is not looked for, since it changes the lists only once a call has built it.
    fn read(name: &str, Runner { cx, live, .. }: &Runner) -> Option<Self> {
        let Some(registered) = Registered::read(cx, name).ok()? else {
            // As after a clone: it is listed from its spec, and built at its first call.
            let spec = cx.project.specs().get(name).ok()??.spec;
            let is_ready = spec.has_handler() && spec.permissions() == Permissions::default();
            let instructions = spec.instructions.clone();
            return Some(Self { tools: typed(&spec.listings()), instructions, is_ready, ..Self::default() });
        };
        let record = &registered.record;
        let offer = live.offer(name, record.revision_id()).or_else(|| record.verified.offer.clone().map(Arc::new));
        let server = Self {
            hash: Some(record.hash.clone()),
            tools: Vec::new(),
            withheld: registered.drift.clone().map(|drift| [drift.changed, drift.added].concat()).unwrap_or_default(),
            prompts: offer.as_ref().map(|offer| typed(&offer.prompts)).unwrap_or_default(),
            offer,
            instructions: record.instructions.clone(),
            is_ready: registered.decision.is_authorized(),
        };
        Some(Self { tools: typed(&ToolState::Current(registered).listed()), ..server })
    }
}

fn stamps(runner: &Runner) -> Stamps {
    (catalog_files(&runner.cx).map(stamp), runner.live.version())
}
