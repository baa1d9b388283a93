//! The rules that relate one part of a spec to another.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::{
    Annotations, Handler, Mcp, Spec, Tool, ToolName,
    field::{named, validate_named},
    mock, server_url, tcp, variable,
};
use crate::{text, yaml::Fault};

/// Model APIs take 64 characters, and clients put `mcp__smith__` in front.
pub const MAX_NAME_LENGTH: usize = 52;

/// Whether `name` is safe as a file's name and as part of an image's.
pub fn is_spec_name(name: &str) -> bool {
    let word = |word: &str| !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    name.len() <= MAX_NAME_LENGTH && name.split(['-', '_']).all(word)
}

impl Spec {
    pub(super) fn validate(&self) -> Result<(), Fault> {
        self.validate_identity()?;
        self.validate_layout()?;
        self.validate_image()?;
        variable::validate("env", &self.env)?;
        self.validate_permissions()?;
        self.validate_callees()?;
        self.limits.validate()?;

        let tools = self.tools();
        let has_handler = self.has_handler();
        let mut earlier = HashMap::new();
        for tool in &tools {
            self.validate_tool(tool, earlier.insert(tool.name.replace('-', "_"), tool.name), has_handler)?;
        }
        let by_name: IndexMap<_, _> = tools.iter().map(|tool| (tool.name, (tool, tool.inputs_by_name()))).collect();
        let permissions = self.written_permissions();
        // A wrapped server's host may come from the user's settings.
        let routes =
            permissions.routes(&self.env).ok().filter(|_| !permissions.has_open_network() && self.url().is_none());
        for (index, case) in self.tests.iter().enumerate() {
            case.validate(&format!("tests.{index}"), permissions, &by_name)?;
            mock::validate(&case.mock, &format!("tests.{index}"), routes.as_deref())?;
            tcp::validate(&case.tcp, &case.mock, &format!("tests.{index}"), routes.as_deref())?;
        }
        let proven: HashSet<_> =
            self.tests.iter().filter(|case| case.expects_success()).map(|case| case.tool.as_deref()).collect();
        let unproven = tools.iter().find(|tool| !proven.contains(&None) && !proven.contains(&Some(tool.name)));
        // smith invents no test for a task. It checks that the task resolves.
        let Some(tool) = unproven.filter(|_| self.tasks.is_empty()) else { return Ok(()) };
        let which = if tools.len() > 1 { format!("tool: {}, ", tool.name) } else { String::new() };
        let hint = format!("add to `tests:` such as `- {{ {which}input: {{ … }}, expect_contains: … }}`");
        Err(Fault::at("tests", format!("`{}` has no test that succeeds", tool.name), hint))
    }

    fn validate_permissions(&self) -> Result<(), Fault> {
        let Some(url) = self.url() else { return self.permissions().validate(&self.env) };
        let env = server_url::with_examples(url, &self.env);
        let hint = "write such as http://127.0.0.1:8790/mcp; its host may come from `env`, and not from a secret";
        let permissions = self.permissions().at_server(url, &env);
        permissions.map_err(|problem| Fault::at("handler.server.url", problem, hint))?.validate(&env)
    }

    fn validate_callees(&self) -> Result<(), Fault> {
        let has_code = self.handlers().any(|(_, handler)| matches!(handler, Handler::Node(_) | Handler::Python(_)));
        for (index, ToolName { name, operation }) in self.permissions().tools.iter().enumerate() {
            let at = format!("permissions.tools.{index}");
            let is_operation = |operation: &String| !operation.is_empty() && !operation.contains(['*', ' ']);
            if !is_spec_name(name) || !operation.iter().all(is_operation) {
                let hint = "write NAME or NAME/OPERATION as `smith list` shows them, with no wildcard";
                return Err(Fault::at(at, "this does not name a tool", hint));
            }
            if *name == self.name {
                return Err(Fault::at(at, "a tool cannot call itself", "call the function in its module"));
            }
            if !has_code {
                return Err(Fault::at(at, "only a `node` or `python` handler can call tools", "remove `tools`"));
            }
        }
        Ok(())
    }

    fn validate_identity(&self) -> Result<(), Fault> {
        if !is_spec_name(&self.name) {
            let hint = format!("use up to {MAX_NAME_LENGTH} lower-case letters and digits, joined by `-` or `_`");
            return Err(Fault::at("name", format!("{:?} cannot name an image", text::head(&self.name, 80)), hint));
        }
        if !text::is_word(&self.version, "._-") || self.version.len() > 64 {
            let hint = "use letters, digits, `.`, `-` and `_`, such as 1.0.0";
            return Err(Fault::at("version", "this cannot be an image's tag", hint));
        }
        if self.description.trim().is_empty() {
            return Err(Fault::at("description", "it is empty", "say in a sentence what the tool does"));
        }
        Ok(())
    }

    fn validate_layout(&self) -> Result<(), Fault> {
        let single = [
            ("inputs", !self.inputs.is_empty()),
            ("outputs", !self.outputs.is_empty()),
            ("mcp", self.mcp != Mcp::default()),
        ];
        let given = |keys: &[(&'static str, bool)]| keys.iter().find(|(_, given)| *given).map(|(key, _)| *key);
        if self.server().is_some() {
            let declared =
                [("tools", !self.tools.is_empty()), ("annotations", self.annotations != Annotations::default())];
            if let Some(key) = given(&single).or(given(&declared)) {
                return Err(Fault::at(key, "an existing server lists its own tools", format!("remove `{key}`")));
            }
        } else if let Some(key) = given(&single).filter(|_| !self.tools.is_empty()) {
            return Err(Fault::at(key, format!("`{key}` describes a single tool"), "move it into an entry of `tools`"));
        }

        let uses = |kind: fn(&Handler) -> bool| self.handlers().find(|(_, handler)| kind(handler)).map(|(at, _)| at);
        if let (Some(_), Some(at)) =
            (uses(|h| matches!(h, Handler::Node(_))), uses(|h| matches!(h, Handler::Python(_))))
        {
            return Err(Fault::at(at, "one server cannot mix Node and Python", "split it into two specs"));
        }
        let mut of_tools = self.handlers().filter(|(at, _)| at != "handler");
        if let Some((at, _)) = of_tools.find(|(_, handler)| matches!(handler, Handler::Server(_))) {
            return Err(Fault::at(at, "an existing server is a whole spec's handler", "give it a spec of its own"));
        }
        self.server().map_or(Ok(()), |server| server.validate("handler.server", self))
    }

    /// `twin` is an earlier tool whose name differs at most in `-` and `_`.
    fn validate_tool(&self, tool: &Tool, twin: Option<&str>, has_handler: bool) -> Result<(), Fault> {
        let Tool { name, at, .. } = tool;
        let name_at = if at.is_empty() { "mcp.tool_name".into() } else { format!("{at}name") };
        if name.is_empty() || name.len() > MAX_NAME_LENGTH || !text::consists_of(name, "_-") {
            let hint = format!("use up to {MAX_NAME_LENGTH} letters, digits, `-` and `_`");
            let message = format!("some clients refuse the tool name {:?}", text::head(name, 80));
            return Err(Fault::at(name_at, message, hint));
        }
        if let Some(twin) = twin {
            return Err(Fault::at(name_at, format!("clients cannot tell `{name}` from `{twin}`"), "rename one"));
        }
        for (key, fields) in [("inputs", tool.inputs), ("outputs", tool.outputs)] {
            validate_named(&format!("{at}{key}"), named(fields))?;
        }
        if let Some(index) =
            tool.inputs.iter().position(|input| input.name().len() > 64 || !text::consists_of(input.name(), "_.-"))
        {
            let hint = "use up to 64 letters, digits, `_`, `-` and `.`";
            return Err(Fault::at(format!("{at}inputs.{index}.name"), "some clients refuse this name", hint));
        }

        let hint = "give it a `handler:`, or give the spec a node or python module";
        let missing = |message| Err(Fault::at(at.trim_end_matches('.'), message, hint));
        let handler_at = if tool.shares_handler { "handler".into() } else { format!("{at}handler") };
        match tool.handler {
            Some(handler) if tool.shares_handler && handler.code().is_none() => {
                missing("only a module can serve several tools")
            }
            Some(handler) => handler.validate(&handler_at, self.scope(&tool.inputs_by_name())),
            None if has_handler => missing("this tool has no handler"),
            None => Ok(()),
        }
    }
}
