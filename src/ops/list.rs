//! The catalog's tools, each with its state on this machine.

use serde::Serialize;

use super::{
    built_in::{self, Newer},
    callers::Callable,
};
use crate::{
    builtin,
    context::Context,
    error::{Error, Result},
    revision::Revision,
    spec::ToolName,
    store::Entry,
    task::in_parallel,
    tool_state::ToolState,
};

#[derive(Serialize)]
pub struct Listed {
    /// Its `status` is the state on this machine.
    #[serde(flatten)]
    pub entry: Entry,
    pub approved: bool,
    /// The registered revision, or else the one that would be built.
    #[serde(flatten)]
    pub identity: Option<Identity>,
    /// The revision that waits for approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending: Option<Identity>,
    /// The built-in tool, if the project's copy is behind it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newer: Option<Newer>,
    /// The tools and operations that it calls, and that the catalog lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<ToolName>,
    /// Why it is damaged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// A revision as JSON names it.
#[derive(Serialize)]
pub struct Identity {
    pub revision: String,
    pub origin: &'static str,
    /// The image, if it was pulled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pulled: Option<String>,
}

impl From<&Revision> for Identity {
    fn from(Revision { id, origin, .. }: &Revision) -> Self {
        Self { revision: id.clone(), origin: origin.name(), pulled: origin.pulled().map(|pulled| pulled.image.clone()) }
    }
}

pub fn list(cx: &Context, with_built_in: bool) -> Result<Vec<Listed>> {
    let waiting = cx.project.waiting().names();
    let entries = cx.project.index().entries()?;
    let callable = Callable::among(cx, &entries);
    let mut tools = in_parallel(&entries, |entry| {
        let name = &entry.name;
        let pending = waiting.contains(name).then(|| cx.submitted(name)).flatten();
        let state = ToolState::read_cached(cx, name);
        Listed {
            missing: callable.missing_for(&state),
            pending: pending.map(|draft| (&draft.revision).into()),
            newer: built_in::newer(cx, name),
            ..Listed::new(entry.clone(), state)
        }
    });
    for entry in if with_built_in { Entry::built_in() } else { Vec::new() } {
        if tools.iter().all(|tool| tool.entry.name != entry.name)
            && let Some(source) = builtin::source(&entry.name)?
        {
            tools.push(Listed::new(entry, ToolState::BuiltIn(cx.draft(&source.into()).map(Box::new))));
        }
    }
    Ok(tools)
}

impl Listed {
    fn new(entry: Entry, state: ToolState) -> Self {
        Self {
            entry: Entry { status: state.status().into(), ..entry },
            approved: state.is_approved(),
            identity: state.revision().map(Into::into),
            pending: None,
            newer: None,
            missing: Vec::new(),
            error: if let ToolState::Damaged(error) = state { Some(error) } else { None },
        }
    }
}
