//! A spec's tests and their fixtures.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{CallReply, Fixture, MockRoute, Permissions, TcpEntry, Tool, ToolName, field::Inputs, variable};
use crate::{
    text,
    yaml::{Fault, List, Or, Scalar},
};

/// One call, and what it must give.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Test")]
pub struct Case {
    pub name: Option<String>,
    /// Which tool to call, if there are several.
    pub tool: Option<String>,
    pub input: Map<String, Value>,
    /// A subset of the JSON result.
    pub expect: Option<Value>,
    /// Text in the result.
    #[schemars(with = "List<Scalar>")]
    pub expect_contains: List<String>,
    pub expect_content: List<Content>,
    /// True, or text in the error.
    #[schemars(with = "Option<Scalar>")]
    pub expect_error: Option<String>,
    /// 0 means no error. Any other is a command's status.
    pub expect_exit_code: Option<u32>,
    /// Stands in for the mounts. A relative path is in the first.
    pub files: IndexMap<String, Or<String, Fixture>>,
    /// Stands in for the network. Keys are such as `GET https://host/path`, or `GET /path` for one at `{{mock}}`.
    pub mock: IndexMap<String, MockRoute>,
    /// Stands in for TCP services, such as Redis or SMTP: by `host:port`, the requests and their replies.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub tcp: IndexMap<String, List<TcpEntry>>,
    /// Stands in for the sockets: by target, the reply to any request.
    pub sockets: IndexMap<String, String>,
    /// Stands in for the tools that the handler calls: by name, their replies.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub calls: IndexMap<String, List<CallReply>>,
    /// Stands in for the database of a `sql` handler: statements that fill an empty SQLite one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    /// Stands in for secrets, and overrides `env`.
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub env: IndexMap<String, String>,
    /// Uses the real permissions in place of fixtures.
    pub live: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Content {
    /// `text`, `image`, `audio` or `resource`.
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime: Option<String>,
}

type ToolsByName<'a> = IndexMap<&'a str, (&'a Tool<'a>, Inputs<'a>)>;

impl Case {
    pub fn title(&self, index: usize) -> String {
        self.name.clone().unwrap_or_else(|| format!("test {}", index + 1))
    }

    /// `Some` if an error is expected, holding the text that it must contain.
    pub fn expected_error(&self) -> Option<&str> {
        match self.expect_error.as_deref()? {
            "false" | "False" | "FALSE" => None,
            "true" | "True" | "TRUE" => Some(""),
            text => Some(text),
        }
    }

    pub fn expects_success(&self) -> bool {
        self.expected_error().is_none() && self.expect_exit_code.is_none_or(|code| code == 0)
    }

    /// Whether it stands in for files or hosts, which the supervisor sets up.
    pub fn needs_setup(&self) -> bool {
        !(self.files.is_empty() && self.mock.is_empty() && self.tcp.is_empty())
    }

    /// `tools` is empty for an existing server, which lists its own.
    pub(super) fn validate(&self, at: &str, asked: &Permissions, tools: &ToolsByName) -> Result<(), Fault> {
        let called = self.tool.as_deref().map_or(tools.values().next(), |name| tools.get(name));
        match &self.tool {
            Some(name) if !tools.is_empty() && called.is_none() => {
                let hint = text::suggest(name, tools.keys().copied());
                return Err(Fault::at(format!("{at}.tool"), format!("there is no tool `{name}`"), hint));
            }
            None if tools.len() != 1 => {
                return Err(Fault::at(at, "the test does not say which tool it calls", "add `tool:`"));
            }
            _ => {}
        }
        let expects_nothing = self.expect.is_none()
            && self.expect_contains.is_empty()
            && self.expect_content.is_empty()
            && self.expect_error.is_none()
            && self.expect_exit_code.is_none();
        if expects_nothing {
            let hint = "add expect, expect_contains, expect_content, expect_error or expect_exit_code";
            return Err(Fault::at(at, "the test expects nothing", hint));
        }
        if self.live && (self.needs_setup() || !self.sockets.is_empty() || !self.calls.is_empty()) {
            let hint = "remove `live`, or the fixtures";
            return Err(Fault::at(format!("{at}.live"), "a live test uses the real permissions", hint));
        }
        variable::validate(&format!("{at}.env"), &self.env)?;
        self.validate_input(at, called)?;
        self.validate_calls(at, &asked.tools)?;
        self.validate_fixtures(at, asked)
    }

    /// A rendered server refuses an undeclared argument, so only a test that expects an error may give one.
    fn validate_input(&self, at: &str, called: Option<&(&Tool, Inputs)>) -> Result<(), Fault> {
        let Some((_, inputs)) = called.filter(|(tool, _)| tool.handler.is_some() && self.expects_success()) else {
            return Ok(());
        };
        let Some(key) = self.input.keys().find(|key| !inputs.contains_key(key.as_str())) else { return Ok(()) };
        let hint = text::suggest(key, inputs.keys().copied());
        Err(Fault::at(format!("{at}.input"), format!("there is no input `{key}`"), hint))
    }

    fn validate_fixtures(&self, at: &str, asked: &Permissions) -> Result<(), Fault> {
        for (path, content) in &self.files {
            let at = format!("{at}.files");
            if asked.place_of(path).is_none() {
                let hint = "`files` stand in for `permissions.mounts`: add a mount, and give a path inside it";
                return Err(Fault::at(at, format!("{path} is in no mount"), hint));
            }
            if matches!(content, Or::Long(Fixture::Base64(encoded)) if Fixture::decode(encoded).is_none()) {
                let message = format!("the content of {path} is not base64");
                return Err(Fault::at(at, message, "encode it again, with padding"));
            }
        }
        let is_unknown = |target: &&String| asked.sockets.iter().all(|socket| socket.target != **target);
        let Some(target) = self.sockets.keys().find(is_unknown) else { return Ok(()) };
        let hint = "name one from `permissions.sockets`";
        Err(Fault::at(format!("{at}.sockets"), format!("{target} is no socket's target"), hint))
    }

    fn validate_calls(&self, at: &str, allowed: &[ToolName]) -> Result<(), Fault> {
        for (called, replies) in &self.calls {
            let at = format!("{at}.calls.{called}");
            let tool = ToolName::from(called.clone());
            if !allowed.iter().any(|allowed| allowed.covers(&tool) || tool.covers(allowed)) {
                let hint = match text::nearest(&tool.name, allowed.iter().map(|allowed| allowed.name.as_str())) {
                    Some(near) if near != tool.name => format!("did you mean `{near}`?"),
                    _ => "add it there".into(),
                };
                return Err(Fault::at(at, format!("`{called}` is not in `permissions.tools`"), hint));
            }
            replies.iter().try_for_each(|reply| reply.validate(&at))?;
        }
        Ok(())
    }
}
