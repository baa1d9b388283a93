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
        self.check_part(name, tool, only_reads, |pattern, _| covers(pattern, name, tool))
    }

    /// A resource also goes by its `own_names`. A client chooses the URI freely, so a pattern that was meant for
    /// a tool's name must not allow it: only one with a scheme does, or one for all of the server.
    pub fn check_resource(&self, name: &str, uri: &str, own_names: &[&str]) -> Result<()> {
        self.check_part(name, uri, true, |pattern, is_allowing| {
            let by_uri = (!is_allowing || pattern.contains(':')).then_some(uri);
            own_names.iter().copied().chain(by_uri).chain([""]).any(|own| covers(pattern, name, own))
        })
    }

    /// `is_covered` takes a pattern, and whether it is from the allow list.
    fn check_part(
        &self,
        name: &str,
        part: &str,
        only_reads: bool,
        is_covered: impl Fn(&str, bool) -> bool,
    ) -> Result<()> {
        let is_denied = self.deny.iter().any(|pattern| is_covered(pattern, false));
        let is_allowed = self.allow.is_empty() || self.allow.iter().any(|pattern| is_covered(pattern, true));
        let reason = if is_denied || !is_allowed {
            "this gateway's allow and deny lists leave it out"
        } else if self.read_only && !only_reads {
            "this gateway is read-only, and it is not annotated with readOnlyHint"
        } else {
            return Ok(());
        };
        Err(Kind::Usage
            .error(format!("{name}/{part} is refused: {reason}"))
            .hint("only the user can change that, in the options of `smith serve`"))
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
