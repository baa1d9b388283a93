//! The tools that a command for many has not finished.

use serde_json::{Value, json};

use super::{
    Report, Terminal,
    output::{bullets, summary},
};
use crate::{
    error::{Error, Kind, Result},
    trust::{Ask, Halt},
};

#[derive(Default)]
pub struct Left {
    tools: Vec<Value>,
    errors: Vec<Error>,
}

impl Left {
    /// For a tool that only waits, which is no failure of the command.
    pub fn waits(&mut self, ask: &Ask) {
        let (name, command) = (&ask.revision.name, ask.command());
        self.tools.push(json!({ "name": name, "description": format!("waits for `{command}`"), "approve": command }));
    }

    /// For a tool that waits, and fails the command with `error`.
    pub fn refused(&mut self, ask: &Ask, error: Error) {
        self.waits(ask);
        self.errors.push(error);
    }

    pub fn failed(&mut self, name: &str, halt: Halt) {
        let error = halt.to_error().with("name", name);
        if let Halt::NeedsApproval(ask) = halt {
            return self.refused(&ask, error);
        }
        self.tools.push(json!({ "name": name, "description": error.message }));
        self.errors.push(error);
    }

    /// `done` and `lines` tell of the other tools. A summary after them names each that is left.
    pub fn report(
        mut self,
        terminal: &Terminal,
        done: Vec<Value>,
        mut lines: Vec<String>,
        if_none: &str,
    ) -> Result<Report> {
        if self.tools.iter().filter(|tool| tool.get("approve").is_some()).count() > 1 {
            terminal.progress.note("`smith approve --all` goes through all the tools that wait");
        }
        if !self.errors.is_empty() {
            lines.iter().for_each(|line| terminal.progress.note(line));
            // A real failure outranks a tool that only waits.
            self.errors.sort_by_key(|error| error.kind == Kind::NeedsApproval);
            return Err(terminal.first_of(self.errors).with("tools", done).with("left", self.tools));
        }
        lines
            .extend((!self.tools.is_empty()).then(|| format!("left:\n{}", bullets(self.tools.iter().map(summary), 2))));
        let text = if lines.is_empty() { if_none.into() } else { lines.join("\n") };
        Ok(Report::new(json!({ "tools": done, "left": self.tools }), text))
    }
}
