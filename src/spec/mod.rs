//! YAML to a validated [`Spec`]. Nothing here touches the engine.

mod call_reply;
mod case;
mod dependencies_from;
mod ecosystem;
mod endpoint;
mod example;
mod field;
mod file_ref;
mod fingerprint;
mod fixture;
mod handler;
mod http;
mod image;
mod limits;
mod listing;
mod mock;
mod mount;
mod named_files;
mod permissions;
pub mod placeholder;
mod project_files;
mod repository;
mod route;
mod rule;
mod scope;
mod secret;
mod server;
pub mod server_url;
mod short_forms;
mod source;
mod sql;
mod starter;
mod task;
mod tcp;
mod tool;
mod tool_name;
mod toolchain;
mod validate;
mod variable;

use std::sync::LazyLock;

pub use call_reply::CallReply;
pub use case::Case;
pub use dependencies_from::DependenciesFrom;
pub use ecosystem::Ecosystem;
pub use endpoint::{Endpoint, RequestTemplate};
pub use example::example_arguments;
use field::Inputs;
pub use field::{Field, Type};
pub use file_ref::{FileRef, MAX_FILES_BYTES, beside, folder_of, relative_path};
pub use fixture::Fixture;
pub use handler::{Code, Handler, Server};
pub use http::Method;
pub use image::{Bases, DEFAULT_BASES, NODE_SLIM, is_image_name, is_official_base, is_package_name, node_major};
use indexmap::IndexMap;
pub use limits::{Limits, Size, Span};
pub use mock::{MockKey, MockRoute, Origin};
pub use mount::{Mount, hide_rules};
pub use permissions::Permissions;
pub use project_files::ProjectFiles;
pub use repository::Repository;
pub use route::{NetworkEntry, Route, RuledHost, WEB_PORTS, host_name, host_spellings, is_loopback};
pub use rule::{RequestLine, Rule, UrlPath, is_reading};
use schemars::JsonSchema;
use scope::Scope;
use secret::Position;
pub use secret::{Binding, BoundHost, Secret};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use short_forms::{WORKSPACE, project_is_writable};
pub use source::{Folder, MAX_SPEC_BYTES, MAX_SPEC_VALUES, Source};
pub use starter::{STARTERS, starter};
pub use task::{WORKING_COPY, programs_of};
pub use tcp::{TcpEntry, tcp_address};
pub use tool::{Annotations, Tool};
pub use tool_name::ToolName;
pub use toolchain::{
    Installer, Interpreter, OWN_LOCK_FILES, Toolchain, forget_yarn_registries, is_settings_file, locked_addresses,
    python_image, script_metadata, undeclared,
};
pub use validate::{MAX_NAME_LENGTH, is_spec_name};
pub use variable::is_variable_name;

use crate::yaml::{List, Or, Scalar};

/// A smith tool: one MCP server, its sandbox and its tests.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    /// The version of this format.
    #[serde(default = "first_version")]
    pub spec_version: u32,
    /// Names the image and the files: lower-case letters and digits, joined by `-` or `_`.
    pub name: String,
    #[serde(default = "default_version")]
    #[schemars(extend("type" = ["string", "number"]))]
    pub version: String,
    pub description: String,
    /// Tells a client how the tools work together.
    pub instructions: Option<String>,
    #[serde(default)]
    pub mcp: Mcp,
    #[serde(default)]
    pub inputs: Vec<Field>,
    /// The fields of the result object.
    #[serde(default)]
    pub outputs: Vec<Field>,
    /// Hints for clients. With `tools`, the default for each.
    #[serde(default)]
    pub annotations: Annotations,
    /// Several tools in one server, in place of `mcp`, `inputs` and `outputs`.
    #[serde(default)]
    pub tools: Vec<tool::Declared>,
    /// The project's own commands, by name. Each is a tool that takes `args`, and runs on the project's current code.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub tasks: IndexMap<String, task::Task>,
    pub handler: Option<Handler>,
    /// More files or folders that the handler needs beside it, in `$SMITH_FILES`. One of the project may be a glob.
    #[serde(default)]
    pub include: Vec<Or<String, FileRef>>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub env: IndexMap<String, String>,
    /// One worker runs the calls in turn, and its state lasts.
    #[serde(default)]
    pub stateful: bool,
    #[serde(default)]
    pub docker: Docker,
    pub permissions: Option<Permissions>,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub tests: Vec<Case>,
    #[serde(default)]
    pub tags: Vec<String>,
    /// What the tool can do, in the words of someone who searches for it.
    #[serde(default)]
    pub capabilities: Vec<String>,
    // MCPSmith writes these. They are accepted and have no effect.
    author: Option<Value>,
    created: Option<Value>,
    modified: Option<Value>,
    examples: Option<Value>,
}

/// How the one tool is listed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mcp {
    /// Defaults to `name`.
    pub tool_name: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Docker {
    pub base_image: Option<String>,
    pub transport: Transport,
    /// The port inside the container, with `transport: http`.
    pub port: Option<u16>,
    /// Packages in npm's syntax, or in pip's for Python.
    pub dependencies: Vec<String>,
    /// The project's manifest or lock file, whose dependencies its own installer installs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies_from: Option<DependenciesFrom>,
    /// Shell commands that end the build, as root in `$SMITH_FILES`. They need a grant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<String>,
    /// System packages.
    pub packages: Vec<String>,
    /// Lets dependencies run their install scripts or build from source. It needs a grant.
    pub install_scripts: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    #[default]
    Stdio,
    /// Streamable HTTP as well as stdio.
    Http,
}

fn first_version() -> u32 {
    1
}

pub fn default_version() -> String {
    "1.0.0".into()
}

impl Spec {
    pub fn json_schema() -> Value {
        short_forms::allowed_in(schemars::schema_for!(Self).to_value())
    }

    pub fn permissions(&self) -> Permissions {
        let mut permissions = self.written_permissions().clone();
        if let Some(entry) = self.url().and_then(server_url::network_entry) {
            permissions.network = List(vec![Or::Short(entry)]);
        }
        permissions
    }

    /// Without the host of a wrapped server's URL. It copies nothing, and so suits what runs for each tool or test.
    pub fn written_permissions(&self) -> &Permissions {
        static NONE: LazyLock<Permissions> = LazyLock::new(Permissions::default);
        self.permissions.as_ref().unwrap_or(&NONE)
    }

    fn scope<'a>(&'a self, inputs: &'a Inputs) -> Scope<'a> {
        let permissions = self.written_permissions();
        let wraps_package = self.server().is_some_and(|server| server.url.is_none());
        Scope { env: &self.env, permissions, inputs, wraps_package, in_each: false, position: Position::Other }
    }

    /// The port on which the supervisor serves HTTP, if it does.
    pub fn http_port(&self) -> Option<u16> {
        (self.docker.transport == Transport::Http).then(|| self.docker.port.unwrap_or(8080))
    }

    /// Gives its tools as `tools/list` shows them.
    pub fn listings(&self) -> Vec<serde_json::Value> {
        self.tools().iter().map(Tool::listing).collect()
    }

    /// By operation, the request that each `http` handler makes.
    pub fn requests(&self) -> IndexMap<String, RequestTemplate> {
        let request_of = |tool: &Tool| match tool.handler? {
            Handler::Http(http) => Some((tool.name.into(), http.request())),
            _ => None,
        };
        self.tools().iter().filter_map(request_of).collect()
    }

    /// The declared tools. An existing server has none, since it lists its own.
    pub fn tools(&self) -> Vec<Tool<'_>> {
        if self.tools.is_empty() && self.server().is_none() {
            return vec![Tool {
                name: self.mcp.tool_name.as_ref().unwrap_or(&self.name),
                title: self.mcp.title.as_deref(),
                description: self.mcp.description.as_ref().unwrap_or(&self.description),
                inputs: &self.inputs,
                outputs: &self.outputs,
                annotations: &self.annotations,
                handler: self.handler.as_ref(),
                shares_handler: false,
                at: String::new(),
            }];
        }
        let tools = self.tools.iter().enumerate().map(|(index, tool)| Tool {
            name: &tool.name,
            title: tool.title.as_deref(),
            description: &tool.description,
            inputs: &tool.inputs,
            outputs: &tool.outputs,
            annotations: tool.annotations.as_ref().unwrap_or(&self.annotations),
            handler: tool.handler.as_ref().or(self.handler.as_ref()),
            shares_handler: tool.handler.is_none(),
            at: format!("tools.{index}."),
        });
        tools.collect()
    }

    /// What is left of `values` after every input and output, or `None` if they are too many.
    fn values_left_by_fields(&self, values: usize) -> Option<usize> {
        let of_tools = self.tools.iter().flat_map(|tool| tool.inputs.iter().chain(&tool.outputs));
        self.inputs.iter().chain(&self.outputs).chain(of_tools).try_fold(values, |left, field| field.values_left(left))
    }

    /// Every handler, with where it stands in the document.
    pub fn handlers(&self) -> impl Iterator<Item = (String, &Handler)> {
        let own = self.tools.iter().enumerate().map(|(index, tool)| (format!("tools.{index}.handler"), &tool.handler));
        [("handler".to_owned(), &self.handler)]
            .into_iter()
            .chain(own)
            .filter_map(|(at, handler)| Some((at, handler.as_ref()?)))
    }

    pub fn has_handler(&self) -> bool {
        self.handler.is_some() || self.tools.iter().any(|tool| tool.handler.is_some())
    }

    /// The existing server that this spec wraps, if it wraps one.
    pub fn server(&self) -> Option<&Server> {
        match &self.handler {
            Some(Handler::Server(server)) => Some(server),
            _ => None,
        }
    }

    /// That of the server which this spec wraps, with its placeholders.
    pub fn url(&self) -> Option<&str> {
        self.server()?.url.as_deref()
    }

    /// A server at a URL cannot be sealed, so a test of it is live unless something stands in for the network.
    pub fn is_live(&self, case: &Case) -> bool {
        case.live || (self.url().is_some() && case.mock.is_empty() && case.tcp.is_empty())
    }
}
