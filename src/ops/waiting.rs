//! The revisions that wait for the user's approval.

use super::ready;
use crate::{
    context::Context,
    error::Result,
    revision::{Draft, Revision},
    trust::Decision,
};

/// Why a revision waits.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// It was submitted, and is not the registered revision.
    Submitted,
    /// It is registered, and its calls are refused.
    Registered,
    /// It came with the project's files, and this machine has not built it.
    NotBuilt,
    /// It is approved, and its server now lists other tools.
    ToolsChanged,
}

pub struct Waiting {
    pub revision: Revision,
    pub reason: Reason,
    /// `None` for the registered revision.
    pub draft: Option<Draft>,
}

/// The newest revision of `name` that waits, if any does.
pub fn of(cx: &Context, name: &str) -> Result<Option<Waiting>> {
    let of_draft = |draft: Draft, reason| Waiting { revision: draft.revision.clone(), reason, draft: Some(draft) };
    if let Some(draft) = ready::waiting(cx, name) {
        return Ok(Some(of_draft(draft, Reason::Submitted)));
    }
    let Some(record) = cx.project.records().get(name)? else {
        let Some(draft) = ready::in_project(cx, name)? else { return Ok(None) };
        return Ok(cx.grants().decide(&draft.revision, None)?.ask().map(|_| of_draft(draft, Reason::NotBuilt)));
    };
    let revision = cx.revision_of(&record)?;
    let reason = match cx.grants().decide(&revision, None)? {
        Decision::Ask(_) => Some(Reason::Registered),
        Decision::Authorized(_) => ready::drift(cx, name).map(|_| Reason::ToolsChanged),
    };
    Ok(reason.map(|reason| Waiting { revision, reason, draft: None }))
}
