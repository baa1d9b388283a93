//! How the user has narrowed the gateway.

mod known;
mod slips;

use std::{num::NonZeroU16, time::Duration};

use rmcp::model::Tool;

use super::permanent;
use crate::{
    context::Context,
    error::{Error, Kind, Result},
    text,
};

pub const DEFAULT_MAX_RUNNING: NonZeroU16 = NonZeroU16::new(16).unwrap();
pub const LEFT_OUT: &str = "this gateway's allow and deny lists leave it out";

pub struct Policy {
    /// Lists every tool, however many there are.
    pub list_all: bool,
    pub may_create: bool,
    pub read_only: bool,
    /// Patterns. If there are any, a tool must match one.
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub max_running: usize,
    pub idle: Duration,
    /// In bytes. Without it, each tool's `limits.output` counts.
    pub max_result: Option<usize>,
}

/// It narrows nothing.
impl Default for Policy {
    fn default() -> Self {
        Self {
            list_all: false,
            may_create: true,
            read_only: false,
            allow: Vec::new(),
            deny: Vec::new(),
            max_running: DEFAULT_MAX_RUNNING.get().into(),
            idle: Duration::MAX,
            max_result: None,
        }
    }
}

impl Policy {
    /// Refuses a misspelt pattern, which would deny or allow nothing without a sign.
    pub fn check_patterns(&self, cx: &Context) -> Result<()> {
        let patterns: Vec<_> = self.allow.iter().chain(&self.deny).collect();
        if patterns.is_empty() {
            return Ok(());
        }
        if let Some(own) = self.deny.iter().find(|pattern| permanent::NAMES.contains(&pattern.as_str())) {
            let error = Kind::Usage.error(format!("--deny does not apply to {own}, which is the gateway's own tool"));
            return Err(error.hint("name the project's tools; --no-create leaves out smith_create"));
        }
        let known = known::read(cx, &patterns);
        for (option, patterns) in [("--allow", &self.allow), ("--deny", &self.deny)] {
            for pattern in patterns {
                let Some(hint) = slips::hint(pattern, &known) else { continue };
                let error = Kind::Usage.error(format!("{option} `{}` matches nothing", text::head(pattern, 200)));
                return Err(error.hint(hint));
            }
        }
        Ok(())
    }

    pub fn check(&self, name: &str, tool: &str, only_reads: bool) -> Result<()> {
        if self.denies(name, tool) || !self.allows(name, tool) {
            Err(refusal(name, tool, LEFT_OUT))
        } else if self.read_only && !only_reads {
            Err(refusal(name, tool, "this gateway is read-only, and it is not annotated with readOnlyHint"))
        } else {
            Ok(())
        }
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
    Kind::Usage
        .error(format!("{name}/{part} is refused: {reason}"))
        .hint("only the user can change that, in the options of `smith serve`")
}

pub fn only_reads(tool: &Tool) -> bool {
    tool.annotations.as_ref().is_some_and(|annotations| annotations.read_only_hint == Some(true))
}

fn covers(pattern: &str, name: &str, part: &str) -> bool {
    [name, part, &format!("{name}/{part}")].iter().any(|text| matches(pattern, text))
}

/// `*` stands for any run of characters.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(first)
        .is_some_and(|text| (0..=text.len()).filter_map(|start| text.get(start..)).any(|tail| matches(rest, tail)))
}
