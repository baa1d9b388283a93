//! A run: code that is to run once, what it asks for, and the tool that it would become. Nothing here touches the engine.

mod code;
mod command;
mod packages;
mod permissions;
#[cfg(test)]
mod tests;
mod tool;

pub use code::{Arguments, Code, Language, MAX_CODE_BYTES};
pub use command::Command;
pub use packages::Packages;
pub use permissions::{Flags, RUN_NAME, RunPermissions};
use serde::{Deserialize, Serialize};
use serde_json::json;
pub use tool::{Outline, path_in_tool};

use crate::{sandbox::Mount, spec::Span, text};

/// The gateway's tool, which is also what `--allow` and `--deny` call a run.
pub const RUN_TOOL: &str = "smith_exec";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub work: Work,
    pub packages: Packages,
    pub permissions: RunPermissions,
    pub timeout: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    /// From `smith exec`.
    Command(Command),
    /// From `smith_exec`.
    Code(Code),
}

impl Run {
    /// What a yes to this one run holds for. It has the length of a tool's revision.
    pub fn revision_id(&self) -> String {
        text::digest([json!([self.work, self.packages, self.permissions]).to_string()])[..32].into()
    }

    /// Whether it can do nothing but compute, and so needs no grant to call the tools that its caller could call.
    pub fn calls_as_its_caller(&self) -> bool {
        self.packages.is_empty() && self.permissions.are_only_tools()
    }

    /// Gives its working directory in the container.
    pub fn folder<'a>(&'a self, mounts: &'a [Mount]) -> &'a str {
        match &self.work {
            Work::Command(command) => &command.folder,
            Work::Code(_) => mounts.first().filter(|mount| mount.source.is_dir()).map_or("/tmp", |mount| &mount.target),
        }
    }

    /// Gives all of it that a person can read, each part with its title.
    pub fn listing(&self) -> Vec<(String, String)> {
        match &self.work {
            Work::Command(command) => command.listing(),
            Work::Code(code) => code.listing(),
        }
    }

    /// Whether [`Self::listing`] has the code that runs.
    pub fn shows_its_code(&self) -> bool {
        match &self.work {
            Work::Command(command) => command.shows_its_code(),
            Work::Code(_) => true,
        }
    }

    pub fn reads_code_from_stdin(&self) -> bool {
        matches!(&self.work, Work::Command(command) if command.reads_code_from_stdin())
    }

    /// Gives the texts that may name files: its code and its arguments.
    pub fn texts(&self) -> Vec<String> {
        match &self.work {
            Work::Command(Command { words, script, .. }) => {
                words.iter().chain(script.iter().map(|script| &script.text)).cloned().collect()
            }
            Work::Code(code) => [code.text.clone(), json!(code.arguments).to_string()].into(),
        }
    }
}
