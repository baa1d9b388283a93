//! The entry with which a client starts smith.
//!
//! Some clients start a server with almost no environment, and smith must still find the same engine, grants, model and network.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Client, Connection};
use crate::{
    error::{OnPath, Result},
    host::Host,
};

/// Their values are written down, so that they hold however the client is started.
const SETTINGS: [&str; 23] = [
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
    "DOCKER_TLS",
    "DOCKER_TLS_VERIFY",
    "DOCKER_CERT_PATH",
    "TMPDIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "SMITH_BUILD_NETWORK",
    "SMITH_CA_FILE",
    "SMITH_SEARCH",
    "SMITH_SECRET_STORE",
    "SMITH_MODEL_DIR",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HUGGINGFACE_HUB_CACHE",
    "HF_ENDPOINT",
    "HF_HUB_OFFLINE",
];
/// These may hold a password, so they are passed by name where the client can do that.
const URLS: [&str; 13] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "SMITH_NPM_REGISTRY",
    "NPM_CONFIG_REGISTRY",
    "npm_config_registry",
    "SMITH_PIP_INDEX_URL",
    "PIP_INDEX_URL",
];
/// For an engine over SSH. It changes with each login, so it is passed by name too.
const SSH_AGENT: &str = "SSH_AUTH_SOCK";

/// The variables that are set now, as a client's entry passes them on.
#[derive(Default)]
struct Environment {
    /// For the entry's `env`.
    values: Map<String, Value>,
    /// For Codex's `env_vars`.
    names: Vec<&'static str>,
    /// Those that hold a login, which the client could get only in writing.
    withheld: Vec<&'static str>,
}

impl Connection<'_> {
    /// The server's entry. One that a team commits holds no path of this machine; any other works from `/` with a bare PATH.
    pub fn entry(&self, options: &[String]) -> Result<Value> {
        let program = std::env::current_exe().on("find", Path::new("smith's own program"))?;
        let options: Vec<_> = options.iter().map(String::as_str).collect();
        let args = |project: &[&str]| json!([&["serve"], project, &options].concat());
        let mut entry = match self.client {
            Client::ClaudeCode => json!({ "type": "stdio", "command": "smith", "args": args(&[]) }),
            Client::Cursor | Client::Vscode => {
                // An editor started from a dock lacks cargo's folder in its PATH.
                let is_cargos = program == self.host.home.join(".cargo/bin/smith");
                let command = if is_cargos { "${userHome}/.cargo/bin/smith" } else { "smith" };
                json!({ "type": "stdio", "command": command, "args": args(&["--project", "${workspaceFolder}"]) })
            }
            Client::ClaudeDesktop | Client::Codex | Client::Gemini => {
                let args = args(&["--project", &self.project.root.to_string_lossy()]);
                json!({ "command": program.to_string_lossy(), "args": args, "env": {} })
            }
        };
        let Environment { values, names, .. } = Environment::of(self.client, self.host);
        if !values.is_empty() {
            entry["env"] = values.into();
        }
        if !names.is_empty() {
            entry["env_vars"] = names.into();
        }
        Ok(entry)
    }

    /// What the user must still do before `entry` works.
    pub fn notes(&self, entry: &Value) -> Vec<String> {
        let mut folders = std::env::split_paths(self.host.var("PATH").unwrap_or_default());
        let is_lost = entry["command"] == "smith" && !folders.any(|folder| folder.join("smith").exists());
        let path = "the config names `smith` without a path, so that it can be committed; put smith on your PATH";
        let trust = match self.client {
            Client::ClaudeCode => Some(
                "Claude Code starts smith only once you trust the project: run `claude` here, trust the folder and approve the server",
            ),
            Client::Gemini => {
                Some("Gemini CLI starts smith only once you trust the project: run `gemini` here, and trust the folder")
            }
            _ => None,
        };
        let withheld = Environment::of(self.client, self.host).withheld.into_iter().map(|name| {
            format!("{name} holds a login, which smith writes into no config; add it to the entry's `env` yourself")
        });
        is_lost.then_some(path).into_iter().chain(trust).map(Into::into).chain(withheld).collect()
    }
}

impl Environment {
    fn of(client: Client, host: &Host) -> Self {
        let mut environment = Self::default();
        for name in SETTINGS.into_iter().chain(URLS).chain([SSH_AGENT]) {
            let Some(value) = host.var(name) else { continue };
            let mut write = |value: String| drop(environment.values.insert(name.into(), value.into()));
            match client {
                // These hand on all of their own environment.
                Client::ClaudeCode | Client::Vscode => {}
                // Its file is committed.
                Client::Cursor => write(format!("${{env:{name}}}")),
                _ if SETTINGS.contains(&name) => write(value.into()),
                Client::Codex => environment.names.push(name),
                Client::Gemini => write(format!("${{{name}}}")),
                Client::ClaudeDesktop if name != SSH_AGENT && value.contains('@') => environment.withheld.push(name),
                Client::ClaudeDesktop => write(value.into()),
            }
        }
        environment
    }
}
