//! What a tool asks for, resolved on this machine. This is what the user sees and what a grant binds.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::spec::{Binding, BoundHost, Route, Rule, ToolName};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    pub network: Network,
    pub mounts: Vec<Mount>,
    pub secrets: Vec<String>,
    /// Those of `secrets` that it can use and not see.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub bindings: BTreeMap<String, Binding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sockets: Vec<Socket>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outside: Vec<String>,
    /// The image that runs, if it was pulled: its code need not be what its spec shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The Docker network that `smith start` joins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub docker_network: Option<String>,
    /// What smith must read to build it. Only a spec from an MCP client has to ask for that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub project_files: Vec<ProjectFile>,
    /// The tools that it can call and that have permissions. Others need no grant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Callee>,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    /// With links followed, so that redirecting one voids the grant.
    pub source: PathBuf,
    pub target: String,
    pub write: bool,
    /// The spec's globs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hide: Vec<String>,
    /// The hidden files that it sees, with links followed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reveal: Vec<PathBuf>,
    /// Whether no smith stays to hide the files that appear later, as under `smith start`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unwatched: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Socket {
    pub source: Vec<PathBuf>,
    pub target: String,
    pub purpose: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProjectFile {
    pub root: PathBuf,
    /// A file, a folder or a glob.
    pub path: String,
}

/// A tool that another can call, directly or through others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Callee {
    pub tool: ToolName,
    /// Its own. The tools that it calls in turn are listed beside it.
    pub access: Access,
}

// These take `self` apart field by field, so that a new permission cannot be forgotten.
impl Access {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it asks to run a pulled image, and gives that nothing.
    pub fn is_only_an_image(&self) -> bool {
        self.image.is_some() && *self == Self { image: self.image.clone(), ..Self::default() }
    }

    /// Whether it can reach a host without passing through smith.
    pub fn bypasses_relay(&self) -> bool {
        self.network == Network::Open || self.docker_network.is_some()
    }

    pub fn covers(&self, asked: &Self) -> bool {
        asked.split(self).1.is_empty()
    }

    /// The part that `allowed` covers, and the rest.
    pub fn split(&self, allowed: &Self) -> (Self, Self) {
        let Self {
            network,
            mounts,
            secrets,
            bindings,
            sockets,
            gpus,
            outside,
            image,
            docker_network,
            project_files,
            tools,
        } = self;
        let (mut covered, mut rest) = (Self::default(), Self::default());
        (covered.network, rest.network) = network.split(&allowed.network);
        (covered.mounts, rest.mounts) =
            mounts.iter().cloned().partition(|mount| allowed.mounts.iter().any(|allowed| allowed.covers(mount)));
        (covered.secrets, rest.secrets) = secrets.iter().cloned().partition(|name| allowed.covers_secret(name, self));
        (covered.bindings, rest.bindings) =
            bindings.clone().into_iter().partition(|(name, _)| covered.secrets.contains(name));
        (covered.sockets, rest.sockets) = sockets.iter().cloned().partition(|one| allowed.sockets.contains(one));
        (covered.outside, rest.outside) = outside.iter().cloned().partition(|what| allowed.outside.contains(what));
        (covered.project_files, rest.project_files) = project_files.iter().cloned().partition(|file| {
            // A link may lead anywhere in the project, so a mount of only a part of it is not enough.
            allowed.project_files.contains(file)
                || allowed.mounts.iter().any(|mount| file.root.starts_with(&mount.source) && mount.hide.is_empty())
        });
        (covered.tools, rest.tools) =
            tools.iter().cloned().partition(|callee| allowed.tools.iter().any(|allowed| allowed.covers(callee)));
        let if_equal = |asked: &Option<String>, allowed| {
            if asked == allowed { (asked.clone(), None) } else { (None, asked.clone()) }
        };
        (covered.gpus, rest.gpus) = if_equal(gpus, &allowed.gpus);
        (covered.image, rest.image) = if_equal(image, &allowed.image);
        (covered.docker_network, rest.docker_network) = if_equal(docker_network, &allowed.docker_network);
        (covered, rest)
    }

    fn covers_secret(&self, name: &String, asked: &Self) -> bool {
        self.secrets.contains(name)
            && match (self.bindings.get(name), asked.bindings.get(name)) {
                (None, None) => true,
                (Some(_), None) => false,
                (Some(allowed), Some(binding)) => allowed.covers(binding),
                // Using is less than seeing. But an open network has no list that its hosts were allowed on.
                (None, Some(_)) => asked.network != Network::Open,
            }
    }

    /// The part that may be allowed to every tool at once. The rest is only ever granted to one tool.
    pub fn for_any_tool(&self) -> Self {
        let Self {
            network,
            mounts,
            secrets,
            bindings,
            sockets: _,
            gpus: _,
            outside: _,
            image: _,
            docker_network: _,
            project_files,
            tools: _,
        } = self.clone();
        let mounts = mounts.into_iter().map(|mount| Mount { reveal: Vec::new(), unwatched: false, ..mount }).collect();
        Self { network, mounts, secrets, bindings, project_files, ..Self::default() }
    }

    /// One plain sentence for each thing that is asked for.
    pub fn describe(&self) -> Vec<String> {
        let Self {
            network,
            mounts,
            secrets,
            bindings,
            sockets,
            gpus,
            outside,
            image,
            docker_network,
            project_files,
            tools,
        } = self;
        let mut sentences = network.describe();
        sentences.extend(mounts.iter().flat_map(Mount::describe));
        let paths = project_files.iter().map(|file| file.root.join(&file.path));
        sentences.extend(paths.map(|path| format!("read {} into the tool", path.display())));
        sentences.extend(secrets.iter().map(|name| describe_secret(name, bindings.get(name))));
        sentences.extend(sockets.iter().map(Socket::describe));
        sentences.extend(tools.iter().map(Callee::describe));
        sentences.extend(gpus.iter().map(|gpus| format!("use GPUs ({gpus})")));
        sentences.extend(outside.iter().map(|what| format!("run code from {what} outside the sandbox")));
        sentences.extend(image.iter().map(|image| format!("run the pulled image {image}, which smith did not build")));
        if let Some(name) = docker_network {
            sentences.push(format!("reach any host on the network, and join the Docker network {name}"));
        }
        sentences
    }
}

fn describe_secret(name: &str, binding: Option<&Binding>) -> String {
    let Some(Binding { hosts, query }) = binding else { return format!("read the secret {name}") };
    let describe = |BoundHost { route, unencrypted }: &BoundHost| {
        format!("{route}{}", if *unencrypted { " (unencrypted)" } else { "" })
    };
    let hosts = hosts.iter().map(describe).collect::<Vec<_>>().join(", ");
    let query = if query.is_empty() { String::new() } else { format!(", also in the query as {}", query.join(" or ")) };
    format!("use the secret {name} without seeing it, in requests to {hosts}{query}")
}

impl Network {
    fn split(&self, allowed: &Self) -> (Self, Self) {
        let of = |routes: Vec<Route>| if routes.is_empty() { Self::None } else { Self::Hosts(routes) };
        match (self, allowed) {
            (Self::Open, Self::Open) => (Self::Open, Self::None),
            (Self::Hosts(routes), Self::Hosts(allowed)) => {
                let (covered, rest) =
                    routes.iter().cloned().partition(|route| allowed.iter().any(|allowed| allowed.covers(route)));
                (of(covered), of(rest))
            }
            // Not even `open` covers a list of hosts, since one of them may be the user's own loopback.
            _ => (Self::None, self.clone()),
        }
    }

    /// The allowlist, if it has one.
    pub fn routes(&self) -> &[Route] {
        if let Self::Hosts(routes) = self { routes } else { &[] }
    }

    fn describe(&self) -> Vec<String> {
        if *self == Self::Open {
            return vec!["reach any host on the network".into()];
        }
        let free: Vec<_> = self.routes().iter().filter(|route| route.rules.is_none()).map(Route::describe).collect();
        let ruled = self.routes().iter().filter_map(|route| {
            let rules: Vec<_> = route.rules.as_ref()?.iter().map(Rule::describe).collect();
            Some(format!("send {} only these requests: {}", route.describe(), rules.join(", ")))
        });
        (!free.is_empty()).then(|| format!("connect to {}", free.join(", "))).into_iter().chain(ruled).collect()
    }
}

impl Mount {
    fn covers(&self, asked: &Self) -> bool {
        let Self { source, target: _, write, hide, reveal, unwatched } = self;
        // A glob means something else below another source.
        let hides_as_much = hide.iter().all(|glob| asked.source == *source && asked.hide.contains(glob));
        asked.source.starts_with(source)
            && (*write || !asked.write)
            && hides_as_much
            && asked.reveal.iter().all(|path| reveal.contains(path))
            && (*unwatched || !asked.unwatched)
    }

    fn describe(&self) -> Vec<String> {
        let Self { source, target: _, write, hide, reveal, unwatched } = self;
        let verb = if *write { "read and write" } else { "read" };
        let except = if hide.is_empty() { String::new() } else { format!(", except {}", hide.join(", ")) };
        let source = source.display();
        let mut sentences = vec![format!("{verb} {source}{except}")];
        sentences
            .extend(reveal.iter().map(|path| format!("{verb} {}, which smith would otherwise hide", path.display())));
        sentences.extend(unwatched.then(|| {
            format!("{verb} each hidden or protected file that is made or replaced in {source} once it runs")
        }));
        sentences
    }
}

impl Socket {
    fn describe(&self) -> String {
        let paths = self.source.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" or ");
        let purpose = self.purpose.as_ref().map(|purpose| format!("; the spec says: {purpose:?}")).unwrap_or_default();
        format!("use the socket {paths}, which can run code on this machine, as you and outside the sandbox{purpose}")
    }
}

impl Callee {
    /// A grant to call a tool does not grow when that tool is granted more.
    pub(super) fn covers(&self, asked: &Self) -> bool {
        self.tool.covers(&asked.tool) && self.access.covers(&asked.access)
    }

    fn describe(&self) -> String {
        format!("call {}, which can {}", self.tool, self.access.describe().join("; "))
    }
}
