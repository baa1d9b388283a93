//! Tools that name another in `permissions.tools` which is not there to call.

use std::collections::HashSet;

use serde::Serialize;

use crate::{context::Context, error::Result, spec::ToolName, store::Entry, task::in_parallel, tool_state::ToolState};

pub const REMEDY: &str = "create what is missing, or correct the caller's `permissions.tools` and code";

/// A caller, with the tools and operations that it names in vain.
#[derive(Serialize)]
pub struct Broken {
    pub name: String,
    pub missing: Vec<ToolName>,
}

/// What the catalog has under a name.
enum Found {
    Nothing,
    /// Its operations are not known, as for a server that is not built yet.
    Tool,
    Operations(Vec<String>),
}

/// The tools that a call can reach, which are those of the catalog.
pub struct Callable<'a> {
    cx: &'a Context,
    names: HashSet<String>,
}

impl Broken {
    pub fn describe(&self) -> String {
        format!("{} {}", self.name, calls_in_vain(&self.missing))
    }
}

/// Gives the words that follow a caller's name.
pub fn calls_in_vain(missing: &[ToolName]) -> String {
    let names: Vec<_> = missing.iter().map(ToolName::to_string).collect();
    format!("calls {}, which the catalog lacks", names.join(" and "))
}

impl<'a> Callable<'a> {
    pub fn read(cx: &'a Context) -> Result<Self> {
        Ok(Self::among(cx, &cx.project.index().entries()?))
    }

    pub fn among(cx: &'a Context, entries: &[Entry]) -> Self {
        Self { cx, names: entries.iter().map(|entry| entry.name.clone()).collect() }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn missing_of(&self, named: &[ToolName]) -> Vec<ToolName> {
        missing(named, |tool| self.find(tool))
    }

    /// It judges the revision that a call would get.
    pub fn missing_for(&self, caller: &ToolState) -> Vec<ToolName> {
        let unbuilt = caller.unbuilt().map(|draft| &draft.profile);
        let profile = unbuilt.or(caller.registered().map(|registered| &registered.record.profile));
        profile.map(|profile| self.missing_of(&profile.permissions.tools)).unwrap_or_default()
    }

    /// Gives the tools of the catalog that still name `callee`, which has left it.
    pub fn broken_without(&self, callee: &str) -> Vec<Broken> {
        let mut names: Vec<_> = self.names.iter().collect();
        names.sort();
        let mut callers = in_parallel(&names, |&name| {
            let mut missing = self.missing_for(&ToolState::read_cached(self.cx, name));
            missing.retain(|tool| tool.name == callee);
            Broken { name: name.clone(), missing }
        });
        callers.retain(|caller| !caller.missing.is_empty());
        callers
    }

    fn find(&self, tool: &ToolName) -> Found {
        if !self.contains(&tool.name) {
            return Found::Nothing;
        }
        if tool.operation.is_none() {
            return Found::Tool;
        }
        let listings = ToolState::read_cached(self.cx, &tool.name).operations();
        let names: Vec<_> = listings.iter().filter_map(|listing| listing["name"].as_str()).map(Into::into).collect();
        if names.is_empty() { Found::Tool } else { Found::Operations(names) }
    }
}

fn missing(named: &[ToolName], find: impl Fn(&ToolName) -> Found) -> Vec<ToolName> {
    let is_missing = |tool: &&ToolName| match find(tool) {
        Found::Nothing => true,
        Found::Tool => false,
        Found::Operations(all) => tool.operation.as_ref().is_some_and(|operation| !all.contains(operation)),
    };
    named.iter().filter(is_missing).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_known_to_be_absent_is_missing() {
        let named = ["gone", "gone/a", "unbuilt/a", "built", "built/a", "built/b"];
        let found = missing(&named.map(|name| name.to_owned().into()), |tool| match tool.name.as_str() {
            "gone" => Found::Nothing,
            "unbuilt" => Found::Tool,
            _ => Found::Operations(vec!["a".into()]),
        });
        assert_eq!(calls_in_vain(&found), "calls gone and gone/a and built/b, which the catalog lacks");
    }
}
