//! `smith connect`: puts the gateway into an MCP client's config, and takes it out again.

mod edit;
mod file;
pub mod guard;

use std::path::{Path, PathBuf};

use file::{Change, ClientFile};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    error::{OnPath, Result},
    files::{self, Batch, Lock},
    host::Host,
    store::Project,
};

/// These clients start a server with almost no environment, and smith must still find the same engine, grants and model.
const CARRIED_VARIABLES: [&str; 21] = [
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
    "DOCKER_TLS_VERIFY",
    "DOCKER_CERT_PATH",
    "TMPDIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
    "XDG_CONFIG_HOME",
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
const CLAUDE_FILES: [(&str, &str); 2] = [
    (".claude/agents/mcpsmith.md", include_str!("../../templates/claude/mcpsmith.md")),
    (".claude/commands/smith-mcpdef.md", include_str!("../../templates/claude/smith-mcpdef.md")),
];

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

    /// The server's entry. One that a team commits holds no path of this machine; any other works from `/` with a bare PATH.
    pub fn entry(&self, options: &[String]) -> Result<Value> {
        let program = std::env::current_exe().on("find", Path::new("smith's own program"))?;
        let args = |project: &[&str]| {
            ["serve"]
                .iter()
                .chain(project)
                .map(|&word| word.to_owned())
                .chain(options.iter().cloned())
                .collect::<Vec<_>>()
        };
        Ok(match self.client {
            Client::ClaudeCode => json!({ "type": "stdio", "command": "smith", "args": args(&[]) }),
            Client::Cursor | Client::Vscode => {
                // An editor started from a dock lacks cargo's folder in its PATH.
                let command = if program == self.host.home.join(".cargo/bin/smith") {
                    "${userHome}/.cargo/bin/smith"
                } else {
                    "smith"
                };
                json!({ "type": "stdio", "command": command, "args": args(&["--project", "${workspaceFolder}"]) })
            }
            Client::ClaudeDesktop | Client::Codex | Client::Gemini => {
                let env: Map<_, _> = CARRIED_VARIABLES
                    .iter()
                    .filter_map(|&name| Some((name.into(), self.host.var(name)?.into())))
                    .collect();
                json!({ "command": program.to_string_lossy(), "args": args(&["--project", &self.project.root.to_string_lossy()]), "env": env })
            }
        })
    }

    /// A config that has only `entry`.
    pub fn printed(&self, entry: &Value) -> Result<String> {
        self.edited("", Some(entry)).map_err(|problem| file::unreadable(&self.path(), &problem))
    }

    /// Sets the entry, and with `guards` Claude Code's rules too. `None` removes both. Returns the files that changed.
    pub async fn apply(&self, entry: Option<&Value>, guards: bool) -> Result<Vec<PathBuf>> {
        let _lock = Lock::exclusive(&self.host.state_dir.join("locks/clients")).await?;
        let (mut batch, config) = (Batch::default(), ClientFile::read(&self.path(), self.host)?);
        let edit = |config: &str| self.edited(config, entry);
        let mut changes =
            vec![if entry.is_some() { config.add(&mut batch, edit) } else { config.take_out(&mut batch, edit) }?];
        if self.client == Client::ClaudeCode {
            changes.extend(self.claude_files(entry.is_some())?);
            changes.extend(self.claude_rules(&mut batch, entry.is_some(), guards)?);
        }
        changes.retain(|change| change.old != change.new);
        for Change { path, new, .. } in &changes {
            match new {
                Some(new) => batch.write(path, new)?,
                None => batch.remove(path.clone()),
            }
        }
        batch.commit().map(|()| changes.into_iter().map(|change| change.path).collect())
    }

    /// `config` with smith's entry set, or removed for `None`.
    fn edited(&self, config: &str, entry: Option<&Value>) -> Result<String, String> {
        match self.client {
            Client::Codex => edit::toml(config, entry),
            Client::Vscode => edit::json(config, "servers", entry),
            _ => edit::json(config, "mcpServers", entry),
        }
    }

    fn claude_files(&self, connects: bool) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (file, ours) in CLAUDE_FILES {
            let path = self.project.root.join(file);
            let old = files::read(&path)?.map(|found| String::from_utf8_lossy(&found).into_owned());
            // One that the user has edited is theirs. An earlier smith wrote the same without `smith_read`.
            if old.as_deref().is_none_or(|old| old == ours || old == ours.replace(" mcp__smith__smith_read,", "")) {
                changes.push(Change { path, old, new: connects.then(|| ours.into()) });
            }
        }
        Ok(changes)
    }

    /// Connecting again without the guard leaves it in place.
    fn claude_rules(&self, batch: &mut Batch, connects: bool, guards: bool) -> Result<Option<Change>> {
        let (rules, settings) =
            (guard::rules(self.host), ClientFile::read(&self.project.root.join(guard::FILE), self.host));
        if connects {
            return guards.then(|| settings?.add(batch, |text| edit::with_rules(text, &rules))).transpose();
        }
        // A damaged file that has none of the rules is no reason to fail.
        let has_rules = |text: &String| rules.iter().any(|(_, rule)| text.contains(rule));
        let settings = settings.ok().filter(|settings| settings.content.as_ref().is_some_and(has_rules));
        settings.map(|settings| settings.take_out(batch, |text| edit::without_rules(text, &rules))).transpose()
    }
}
