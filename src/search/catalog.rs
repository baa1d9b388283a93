//! The tools that a search chooses from, with their operations.

use serde::Deserialize;

use crate::{
    builtin,
    error::Result,
    spec::Spec,
    store::{Entry, Project},
};

#[derive(Clone, Default, Deserialize)]
pub struct Tool {
    #[serde(flatten)]
    pub entry: Entry,
    /// Empty for an existing server that has not been built here, and for a tool whose files are missing or damaged.
    #[serde(default, rename = "tools")]
    pub operations: Vec<Operation>,
    /// False for a built-in tool that the project has not created.
    #[serde(skip)]
    pub is_registered: bool,
    /// Whether it has the name of a built-in tool and says the same of itself.
    #[serde(skip)]
    pub is_original: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Operation {
    pub name: String,
    pub description: String,
}

/// The project's tools and the built-in ones that it does not shadow.
pub fn read(project: &Project) -> Result<Vec<Tool>> {
    let own = project.index().entries()?.into_iter().map(|entry| Tool {
        operations: operations(project, &entry.name).unwrap_or_default(),
        entry,
        is_registered: true,
        is_original: false,
    });
    with_built_in(own.collect())
}

pub fn with_built_in(mut tools: Vec<Tool>) -> Result<Vec<Tool>> {
    for entry in Entry::built_in() {
        if let Some(own) = tools.iter_mut().find(|tool| tool.entry.name == entry.name) {
            own.is_original =
                own.entry.description == entry.description && own.entry.capabilities == entry.capabilities;
        } else {
            let operations = builtin::source(&entry.name)?.map(|source| declared(&source.spec)).unwrap_or_default();
            tools.push(Tool { entry, operations, is_registered: false, is_original: true });
        }
    }
    Ok(tools)
}

/// As the registered image lists them, or else as the spec declares them.
fn operations(project: &Project, name: &str) -> Option<Vec<Operation>> {
    if let Some(record) = project.records().get(name).ok()? {
        return Some(record.verified.tools.iter().filter_map(|tool| Operation::deserialize(tool).ok()).collect());
    }
    Some(declared(&project.specs().get(name).ok()??.spec))
}

fn declared(spec: &Spec) -> Vec<Operation> {
    spec.tools().iter().map(|tool| Operation { name: tool.name.into(), description: tool.description.into() }).collect()
}
