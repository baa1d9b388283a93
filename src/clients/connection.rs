//! Where each client keeps its config, and smith's entry in that.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::{edit, file};
use crate::{error::Result, host::Host, store::Project};

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    Gemini,
}

pub struct Connection<'a> {
    pub client: Client,
    pub host: &'a Host,
    pub project: &'a Project,
}

impl Connection<'_> {
    pub fn path(&self) -> PathBuf {
        let Self { host, project, .. } = self;
        match self.client {
            Client::ClaudeCode => project.root.join(".mcp.json"),
            Client::Cursor => project.root.join(".cursor/mcp.json"),
            Client::Vscode => project.root.join(".vscode/mcp.json"),
            Client::Codex => host.xdg("CODEX_HOME", ".codex").join("config.toml"),
            Client::Gemini => host.home.join(".gemini/settings.json"),
            Client::ClaudeDesktop if cfg!(target_os = "macos") => {
                host.home.join("Library/Application Support/Claude/claude_desktop_config.json")
            }
            Client::ClaudeDesktop => host.xdg("XDG_CONFIG_HOME", ".config").join("Claude/claude_desktop_config.json"),
        }
    }

    /// The options of `smith serve` in the entry that the config has now.
    pub fn options(&self) -> Vec<String> {
        let args = self.args().unwrap_or_default();
        let mut options: Vec<_> = args.into_iter().skip_while(|word| word != "serve").skip(1).collect();
        // For these clients smith itself names the project.
        if let Some(at) = options.iter().position(|word| word.split('=').next() == Some("--project"))
            && self.client != Client::ClaudeCode
        {
            let count = if options[at].contains('=') { 1 } else { 2 };
            options.drain(at..options.len().min(at + count));
        }
        options
    }

    /// `None` if there is no entry. A config that cannot be read has none, and is refused when it is edited.
    pub(super) fn args(&self) -> Option<Vec<String>> {
        let config = file::text(&self.path()).ok()??;
        match self.client {
            Client::Codex => edit::toml_args(&config),
            _ => edit::json_args(&config, self.json_key()),
        }
    }

    fn json_key(&self) -> &'static str {
        if self.client == Client::Vscode { "servers" } else { "mcpServers" }
    }

    /// A config that has only `entry`.
    pub fn printed(&self, entry: &Value) -> Result<String> {
        self.edited("", Some(entry), &Value::Null).map_err(|problem| file::unreadable(&self.path(), &problem))
    }

    /// `config` with smith's entry set, or removed for `None`.
    pub(super) fn edited(&self, config: &str, entry: Option<&Value>, last_env: &Value) -> Result<String, String> {
        match self.client {
            Client::Codex => edit::toml(config, entry, last_env),
            _ => edit::json(config, self.json_key(), entry, last_env),
        }
    }
}
