//! How the user has narrowed the gateway.

use std::time::Duration;

use rmcp::model::Tool;

use crate::error::{Kind, Result};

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

impl Policy {
    pub fn check(&self, name: &str, tool: &str, only_reads: bool) -> Result<()> {
        let qualified = format!("{name}/{tool}");
        let covers = |patterns: &[String]| {
            patterns.iter().any(|pattern| [name, tool, &qualified].iter().any(|text| matches(pattern, text)))
        };
        let reason = if covers(&self.deny) || !(self.allow.is_empty() || covers(&self.allow)) {
            "this gateway's allow and deny lists leave it out"
        } else if self.read_only && !only_reads {
            "this gateway is read-only, and it is not annotated with readOnlyHint"
        } else {
            return Ok(());
        };
        Err(Kind::Usage
            .error(format!("{qualified} is refused: {reason}"))
            .hint("only the user can change that, in the options of `smith serve`"))
    }

    pub fn offers(&self, name: &str, tool: &Tool) -> bool {
        self.check(name, &tool.name, only_reads(tool)).is_ok()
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

pub fn only_reads(tool: &Tool) -> bool {
    tool.annotations.as_ref().is_some_and(|annotations| annotations.read_only_hint == Some(true))
}

/// `*` stands for any run of characters.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(first)
        .is_some_and(|text| (0..=text.len()).filter_map(|start| text.get(start..)).any(|tail| matches(rest, tail)))
}
