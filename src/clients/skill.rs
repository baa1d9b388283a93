//! The Agent Skill that teaches smith's command line.

use super::{Client, Connection, Edits, Outcome, guard};
use crate::{error::Result, host::Host, progress::Progress, store::Project};

pub const TEXT: &str = include_str!("../../templates/skill/SKILL.md");
/// Codex and Gemini CLI look in the first, and Claude Code only in the second. The folder must have the skill's name.
pub const FILES: [&str; 2] = [".agents/skills/smith/SKILL.md", ".claude/skills/smith/SKILL.md"];

/// Writes the skill or removes it, and the guard with it.
pub async fn apply(
    host: &Host,
    project: &Project,
    connects: bool,
    choice: guard::Choice,
    progress: &Progress,
) -> Result<Outcome> {
    let mut edits = Edits::begin(host, project, progress).await?;
    for file in FILES {
        edits.own(&project.root.join(file), TEXT, connects)?;
    }
    let is_connected = Connection { client: Client::ClaudeCode, host, project }.args().is_some();
    guard::apply(&mut edits, choice, connects, is_connected.then_some("claude-code"))?;
    edits.commit()
}

/// Whether Claude Code finds the skill.
pub(super) fn is_written(project: &Project) -> bool {
    project.root.join(FILES[1]).exists()
}
