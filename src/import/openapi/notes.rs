//! What the importer left out or assumed. Each thing is said once, with the tools that it concerns.

use indexmap::{IndexMap, IndexSet};

use crate::text;

const MAX_NAMED_TOOLS: usize = 5;

#[derive(Clone, Default)]
pub struct Notes(IndexMap<String, IndexSet<String>>);

impl Notes {
    pub fn add(&mut self, note: impl Into<String>) {
        self.0.entry(note.into()).or_default();
    }

    pub fn add_for(&mut self, tool: &str, note: String) {
        self.0.entry(note).or_default().insert(tool.into());
    }

    pub fn into_lines(self) -> Vec<String> {
        let line = |(note, tools): (String, IndexSet<String>)| match tools.len() {
            0 => note,
            _ => format!("{note} (in {})", text::some_of(tools.iter().map(String::as_str), MAX_NAMED_TOOLS)),
        };
        self.0.into_iter().map(line).collect()
    }
}
