//! Some clients start a server with almost no environment, and smith must still find the same engine, grants, model and network.

use serde_json::{Map, Value};

use super::Client;
use crate::host::Host;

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
const URLS: [&str; 11] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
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
pub struct Environment {
    /// For the entry's `env`.
    pub values: Map<String, Value>,
    /// For Codex's `env_vars`.
    pub names: Vec<&'static str>,
    /// Those that hold a login, which the client could get only in writing.
    pub withheld: Vec<&'static str>,
}

impl Environment {
    pub fn of(client: Client, host: &Host) -> Self {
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
