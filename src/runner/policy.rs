//! What the runner may do, as the user has narrowed it.

mod known;
mod pattern;
mod slips;

use std::{num::NonZeroU16, time::Duration};

use pattern::{covers, matches};
use rmcp::model::Tool;

use crate::{
    context::Context,
    error::{Error, Kind, Result},
    exec::{RUN_TOOL, Run},
    json::typed,
    text,
    tool_state::ToolState,
};

pub const DEFAULT_MAX_RUNNING: NonZeroU16 = NonZeroU16::new(16).unwrap();
pub const LEFT_OUT: &str = "this gateway's allow and deny lists leave it out";

pub struct Policy {
    /// Lists every tool, however many there are.
    pub list_all: bool,
    /// Whether new and edited specs are built.
    pub may_create: bool,
    /// Whether a client may run code once.
    pub may_exec: bool,
    pub read_only: bool,
    /// Patterns. If there are any, a tool must match one.
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub max_running: usize,
    pub idle: Duration,
    /// In bytes. Without it, each tool's `limits.output` counts.
    pub max_result: Option<usize>,
    /// A request that takes longer goes on as a job.
    pub answer_within: Option<Duration>,
    /// False if smith ends after one call, so that it neither pauses containers nor follows their lists.
    pub is_lasting: bool,
    /// Whether a build moves the tool's public tag even if another image has it, as one from a shell does.
    pub moves_public_tag: bool,
}

/// It narrows nothing.
impl Default for Policy {
    fn default() -> Self {
        Self {
            list_all: false,
            may_create: true,
            may_exec: true,
            read_only: false,
            allow: Vec::new(),
            deny: Vec::new(),
            max_running: DEFAULT_MAX_RUNNING.get().into(),
            idle: Duration::MAX,
            max_result: None,
            answer_within: None,
            is_lasting: true,
            moves_public_tag: false,
        }
    }
}

impl Policy {
    /// Refuses a misspelt pattern, which would deny or allow nothing without a sign. Of `own_tools`, a pattern
    /// applies only to the one for runs.
    pub fn check_patterns(&self, cx: &Context, own_tools: &[&str]) -> Result<()> {
        let patterns: Vec<_> = self.allow.iter().chain(&self.deny).filter(|one| *one != RUN_TOOL).collect();
        if patterns.is_empty() {
            return Ok(());
        }
        if let Some(own) =
            self.deny.iter().find(|pattern| *pattern != RUN_TOOL && own_tools.contains(&pattern.as_str()))
        {
            let error = Kind::Usage.error(format!("--deny does not apply to {own}, which is the gateway's own tool"));
            return Err(error.hint("name the project's tools; --no-create leaves out smith_create"));
        }
        let known = known::read(cx, &patterns);
        for (option, patterns) in [("--allow", &self.allow), ("--deny", &self.deny)] {
            for pattern in patterns.iter().filter(|pattern| !matches(pattern, RUN_TOOL)) {
                let Some(hint) = slips::hint(pattern, &known) else { continue };
                let error = Kind::Usage.error(format!("{option} `{}` matches nothing", text::head(pattern, 200)));
                return Err(error.hint(hint));
            }
        }
        Ok(())
    }

    /// Gives a sentence for each offered tool that could write unnoticed, though the gateway is read-only.
    pub fn unenforced(&self, cx: &Context) -> Vec<String> {
        let entries = if self.read_only { cx.project.index().entries().unwrap_or_default() } else { Vec::new() };
        let sentence = |name: &str| {
            let state = ToolState::read_cached(cx, name);
            let way = state.unseen_writes().filter(|_| self.offers_any(name, &typed(&state.operations())))?;
            Some(format!("--read-only has to trust the annotations of {name}, which {way}"))
        };
        entries.iter().filter_map(|entry| sentence(&entry.name)).collect()
    }

    pub fn check(&self, name: &str, tool: &str, only_reads: bool) -> Result<()> {
        if self.denies(name, tool) || !self.allows(name, tool) {
            Err(refusal(name, tool, LEFT_OUT))
        } else if self.read_only && !only_reads {
            Err(refusal(name, tool, "this gateway is read-only, and it has no readOnlyHint, or a method that writes"))
        } else {
            Ok(())
        }
    }

    pub fn offers_runs(&self) -> bool {
        self.may_exec && !self.denies(RUN_TOOL, RUN_TOOL)
    }

    /// A run that can only call tools is held to the lists by those calls. Any other is one more tool.
    pub fn check_run(&self, run: &Run) -> Result<()> {
        let reason = if !self.offers_runs() {
            "this gateway runs no code that a client sends"
        } else if self.read_only && !(run.packages.is_empty() && run.permissions.are_only_mounts_and_tools()) {
            "this gateway is read-only, so a run can have only mounts and tools"
        } else if !run.calls_as_its_caller() && !self.allows(RUN_TOOL, RUN_TOOL) {
            "this gateway's allow list leaves out a run that has permissions or dependencies"
        } else {
            return Ok(());
        };
        Err(refusal(RUN_TOOL, "run", reason))
    }

    pub fn denies(&self, name: &str, part: &str) -> bool {
        self.deny.iter().any(|pattern| covers(pattern, name, part))
    }

    pub fn allows(&self, name: &str, part: &str) -> bool {
        self.allow.is_empty() || self.allow.iter().any(|pattern| covers(pattern, name, part))
    }

    pub fn allows_all_of(&self, name: &str) -> bool {
        self.allows(name, "")
    }

    /// A client chooses a URI freely, so a pattern that was meant for a tool's name must not allow it.
    pub fn allows_uri(&self, name: &str, uri: &str) -> bool {
        self.allow.iter().any(|pattern| pattern.contains(':') && covers(pattern, name, uri))
    }

    pub fn offers(&self, name: &str, tool: &Tool) -> bool {
        self.check(name, &tool.name, only_reads(tool)).is_ok()
    }

    /// False if the lists leave out all of `name`, whatever it may come to have.
    pub fn may_offer_part_of(&self, name: &str) -> bool {
        !self.deny.iter().any(|pattern| matches(pattern.strip_suffix("/*").unwrap_or(pattern), name))
    }

    pub fn offers_any(&self, name: &str, tools: &[Tool]) -> bool {
        self.check_any(name, tools).is_ok()
    }

    /// Refuses a catalog tool unless one of its operations is offered. One whose operations are unknown goes by its name.
    pub fn check_any(&self, name: &str, tools: &[Tool]) -> Result<()> {
        if tools.iter().any(|tool| self.offers(name, tool)) {
            return Ok(());
        }
        self.check(name, tools.first().map_or(name, |tool| &tool.name), false)
    }
}

pub fn refusal(name: &str, part: &str, reason: &str) -> Error {
    let error = Kind::Usage.error(format!("{name}/{part} is refused: {reason}"));
    error.hint("only the user can change that, in the options of `smith serve`")
}

pub fn only_reads(tool: &Tool) -> bool {
    tool.annotations.as_ref().is_some_and(|annotations| annotations.read_only_hint == Some(true))
}

/// Gives the error for an operation that the catalog tool `name` does not have.
pub fn unknown_operation<'a>(name: &str, tool: &str, known: impl Iterator<Item = &'a str>) -> Error {
    Kind::NotFound.error(format!("`tool` must name an operation of {name}")).hint(text::suggest(tool, known))
}
