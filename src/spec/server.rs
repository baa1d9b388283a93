//! What a spec may say of an existing MCP server: a published package, a file of the project, or one at a URL.

use url::Url;

use super::{Permissions, Route, Server, Spec, field::Inputs, placeholder, server_url};
use crate::{
    text,
    yaml::{Fault, Or},
};

const SCRIPT_ENDINGS: [&str; 7] = [".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh"];

impl Server {
    /// Gives the place in `command` of the project's file that it runs, which goes into the image.
    pub fn script_position(&self) -> Option<usize> {
        let is_script = |(at, word): (usize, &String)| {
            let looks_like_one =
                SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending)) || (at == 0 && word.contains('/'));
            looks_like_one && !word.starts_with(['-', '/', '{'])
        };
        self.command.iter().enumerate().position(is_script)
    }

    pub(super) fn validate(&self, at: &str, spec: &Spec) -> Result<(), Fault> {
        let no_inputs = Inputs::new();
        let scope = spec.scope(&no_inputs);
        let program = self.command.first().cloned();
        if [&self.npm, &self.pypi, &self.url, &program].into_iter().flatten().count() != 1 {
            let hint = "give one of `npm:`, `pypi:`, `command:` and `url:`";
            return Err(Fault::at(at, "a server comes from one place", hint));
        }
        if program.is_some() && self.bin.is_some() {
            return Err(Fault::at(format!("{at}.bin"), "`command` names the program", "remove `bin`"));
        }
        self.command.iter().try_for_each(|word| scope.check(&format!("{at}.command"), word))?;
        let Some(url) = &self.url else {
            if !self.headers.is_empty() {
                let hint = "give a package its settings in `args` or `env`";
                return Err(Fault::at(format!("{at}.headers"), "only a server at a URL takes headers", hint));
            }
            return self.args.iter().try_for_each(|argument| scope.check(&format!("{at}.args"), argument));
        };
        scope.check_url(&format!("{at}.url"), url)?;
        validate_url(&format!("{at}.url"), url, spec)?;
        for (name, value) in &self.headers {
            let at = format!("{at}.headers.{name}");
            if name.is_empty() || !text::consists_of(name, "-_") || value.contains(char::is_control) {
                let hint = "write one line, such as `Authorization: \"Bearer {{env.TOKEN}}\"`";
                return Err(Fault::at(at, "this cannot be a header", hint));
            }
            scope.check(&at, value)?;
        }
        self.validate_has_no_code(at, spec)
    }

    /// Only smith's own code runs in its container, which is why that can be given the token of a login.
    fn validate_has_no_code(&self, at: &str, spec: &Spec) -> Result<(), Fault> {
        let permissions = spec.permissions();
        let for_code = [
            (format!("{at}.bin"), self.bin.is_some()),
            (format!("{at}.args"), !self.args.is_empty()),
            ("include".into(), !spec.include.is_empty()),
            ("docker.dependencies".into(), !spec.docker.dependencies.is_empty()),
            ("env".into(), spec.env.keys().any(|name| name.starts_with("NODE_"))),
            ("permissions.mounts".into(), !permissions.mounts.is_empty()),
            ("permissions.sockets".into(), !permissions.sockets.is_empty()),
        ];
        match for_code.into_iter().find(|(_, is_given)| *is_given) {
            Some((key, _)) => Err(Fault::at(key, "a server at a URL runs elsewhere, and cannot use this", "remove it")),
            None => Ok(()),
        }
    }
}

fn validate_url(at: &str, template: &str, spec: &Spec) -> Result<(), Fault> {
    let env = server_url::with_examples(template, &spec.env);
    let filled = placeholder::fill_variables(template, &env);
    let url = Url::parse(&filled).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let Some(url) = url.filter(|url| url.host_str().is_some_and(|host| !host.contains('{'))) else {
        let hint = "write such as http://127.0.0.1:8790/mcp; its host may come from `env`, and not from a secret";
        return Err(Fault::at(at, "this is not an HTTP URL", hint));
    };
    if !url.username().is_empty() || url.password().is_some() {
        let hint = "send it in an Authorization header, from a secret; `smith import url` does that";
        return Err(Fault::at(at, "the URL holds a credential", hint));
    }
    let given = spec.written_permissions();
    if given.network.iter().any(|entry| matches!(entry, Or::Long(_))) {
        let hint = "remove `allow`, and choose its tools with `allow_tools` or `deny_tools`";
        return Err(Fault::at(
            "permissions.network",
            "MCP sends every call to one path, so rules tell none apart",
            hint,
        ));
    }
    let routes = |permissions: &Permissions| permissions.at_server(template, &env)?.routes(&env);
    let (Ok(given_routes), Ok(own)) = (routes(given), routes(&spec.permissions())) else {
        return Ok(());
    };
    let is_own = |route: &Route| own.iter().all(|own| route.covers(own));
    if given.network.is_empty() || (!given_routes.is_empty() && given_routes.iter().all(is_own)) {
        return Ok(());
    }
    let entry = server_url::network_entry(template).unwrap_or_default();
    let hint = format!("write `network: [\"{entry}\"]`, or leave it out");
    Err(Fault::at("permissions.network", "a server at a URL reaches that host and no other", hint))
}
