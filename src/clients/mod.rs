//! `smith connect`: puts the gateway into an MCP client's config, and takes it out again.

mod edit;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    error::{Kind, OnPath, Result},
    files::{self, Batch, Lock, real_path},
    host::Host,
    store::Project,
    text,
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

/// What a config was before smith changed it, so that removing gives back the very same bytes.
#[derive(Serialize, Deserialize)]
struct Undo {
    before: Option<String>,
    after: String,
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

    /// `config` with smith's entry set, or removed for `None`.
    pub fn edited(&self, config: &str, entry: Option<&Value>) -> Result<String> {
        let edited = match self.client {
            Client::Codex => edit::toml(config, entry),
            Client::Vscode => edit::json(config, "servers", entry),
            _ => edit::json(config, "mcpServers", entry),
        };
        edited.map_err(|problem| self.unreadable(&problem))
    }

    /// Sets the entry, or removes it for `None`. Returns the files that changed.
    pub async fn apply(&self, entry: Option<&Value>) -> Result<Vec<PathBuf>> {
        // A config that is a link into someone's dotfiles stays a link.
        let path = real_path(&self.path());
        let undo_path = self
            .host
            .state_dir
            .join(format!("clients/{}.json", &text::digest([path.as_os_str().as_encoded_bytes()])[..16]));
        let _lock = Lock::exclusive(&self.host.state_dir.join("locks/clients")).await?;
        let current =
            files::read(&path)?.map(String::from_utf8).transpose().map_err(|_| self.unreadable("it is not UTF-8"))?;
        let undo = files::load::<Undo>(&undo_path)?.filter(|undo| Some(&undo.after) == current.as_ref());

        let mut batch = Batch::default();
        let new = match (entry, undo) {
            (None, Some(Undo { before, .. })) => before.map(|before| self.edited(&before, None)).transpose()?,
            (None, None) => current.as_ref().map(|current| self.edited(current, None)).transpose()?,
            (Some(_), undo) => {
                let after = self.edited(current.as_deref().unwrap_or_default(), entry)?;
                let undo = Undo { before: undo.map_or(current.clone(), |undo| undo.before), after };
                batch.write_private(&undo_path, files::stored(&undo))?;
                Some(undo.after)
            }
        };
        if entry.is_none() {
            batch.remove(undo_path);
        }

        let mut changes = vec![(path, current, new)];
        for (file, ours) in CLAUDE_FILES.into_iter().filter(|_| self.client == Client::ClaudeCode) {
            let path = self.project.root.join(file);
            let found = files::read(&path)?.map(|found| String::from_utf8_lossy(&found).into_owned());
            // One that the user has edited is theirs. An earlier smith wrote the same without `smith_read`.
            if found
                .as_deref()
                .is_none_or(|found| found == ours || found == ours.replace(" mcp__smith__smith_read,", ""))
            {
                changes.push((path, found, entry.map(|_| ours.into())));
            }
        }
        changes.retain(|(_, old, new)| old != new);
        for (path, _, new) in &changes {
            match new {
                Some(new) => batch.write(path, new)?,
                None => batch.remove(path.clone()),
            }
        }
        batch.commit().map(|()| changes.into_iter().map(|(path, ..)| path).collect())
    }

    fn unreadable(&self, problem: &str) -> crate::error::Error {
        let error = Kind::Usage.error(format!("{} cannot be edited: {problem}", self.path().display()));
        error
            .hint("it has not been changed; repair it, or paste in what --print gives")
            .with("file", self.path().to_string_lossy())
    }
}
