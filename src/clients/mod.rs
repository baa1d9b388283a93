//! `smith connect`: puts the gateway into an MCP client's config, and takes it out again.

mod connection;
mod edit;
mod entry;
mod file;
pub mod guard;
mod ignore;
pub mod skill;

pub use connection::{Client, Connection};
use file::Edits;
pub use file::Outcome;
use serde_json::Value;

use crate::{error::Result, progress::Progress};

const CLAUDE_FILES: [(&str, &str); 2] = [
    (".claude/agents/mcpsmith.md", include_str!("../../templates/claude/mcpsmith.md")),
    (".claude/commands/smith-mcpdef.md", include_str!("../../templates/claude/smith-mcpdef.md")),
];

impl Connection<'_> {
    /// Sets the entry, or removes it for `None`, and for Claude Code the guard too.
    pub async fn apply(&self, entry: Option<&Value>, choice: guard::Choice, progress: &Progress) -> Result<Outcome> {
        let mut edits = Edits::begin(self.host, self.project, progress).await?;
        let mut config = edits.read(&self.path())?;
        let last_env = std::mem::replace(&mut config.env, entry.map_or(Value::Null, |entry| entry["env"].clone()));
        let edit = |config: &str| self.edited(config, entry, &last_env);
        if entry.is_some() { edits.add(config, edit) } else { edits.take_out(config, edit) }?;
        if self.client == Client::ClaudeCode {
            for (file, text) in CLAUDE_FILES {
                edits.own(&self.project.root.join(file), text, entry.is_some())?;
            }
            let other = skill::is_written(self.project).then_some("skill");
            guard::apply(&mut edits, choice, entry.is_some(), other)?;
        }
        edits.commit()
    }
}
