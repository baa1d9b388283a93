//! What a tool can do through the tools that it calls.

use std::collections::{HashSet, VecDeque};

use super::{Access, Callee, Profile};
use crate::spec::ToolName;

impl Callee {
    /// Every tool that `caller` can reach, nearest first. `look_up` gives a tool's own access and the tools that it names.
    pub fn all_of(caller: &Profile, look_up: impl Fn(&str) -> Option<(Access, Vec<ToolName>)>) -> Vec<Self> {
        let mut waiting = VecDeque::from(caller.permissions.tools.to_vec());
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        while let Some(tool) = waiting.pop_front() {
            let is_new = tool.name != caller.name && seen.insert(tool.clone());
            if let Some((access, named)) = is_new.then(|| look_up(&tool.name)).flatten() {
                waiting.extend(named);
                found.push(Self { tool, access });
            }
        }
        found
    }
}

impl Access {
    /// Whether a tool named `caller`, with this access, may call `tool`, which runs with `access`.
    pub fn may_call(&self, caller: &str, tool: ToolName, access: &Self) -> bool {
        let own = Callee { tool, access: Self { tools: Vec::new(), ..access.clone() } };
        let mut reached =
            access.tools.iter().chain([&own]).filter(|one| one.tool.name != caller && !one.access.is_empty());
        reached.all(|asked| self.tools.iter().any(|granted| granted.covers(asked)))
    }
}
