//! Takes grants back.

use serde::Serialize;

use crate::{
    context::Context,
    engine::{PROJECT_LABEL, TOOL_LABEL},
    error::{Kind, Result},
    exec::RUN_NAME,
    revision::Revision,
    tool_state::ToolState,
    trust::Grant,
};

#[derive(Serialize)]
pub struct Revoked {
    pub name: String,
    pub grants: Vec<Grant>,
    /// The tools that ran only under a grant to any tool which went with it.
    pub others: Vec<String>,
    /// `None` if there is no engine to ask.
    pub stopped: Option<usize>,
    /// Whether it may still run, because it asks for nothing or a pre-approval covers it.
    pub approved: bool,
}

/// Removes the tool's own grants, and each grant to any tool that was given for it or that covers it. All of those cover runs.
pub async fn revoke(cx: &Context, name: &str) -> Result<Revoked> {
    let (project, store) = (&cx.project, cx.grants());
    if name != RUN_NAME && !project.index().contains(name)? && store.all()?.iter().all(|grant| grant.name != name) {
        return Err(project.unknown(name));
    }
    let lock = project.lock_state().await?;
    let revision = current_revision(cx, name);
    let is_covered = |grant: &Grant| {
        name == RUN_NAME || revision.as_ref().is_some_and(|one| !one.access.is_empty() && grant.covers(one))
    };
    let (shared, staying): (Vec<_>, Vec<_>) =
        store.for_any_tool()?.into_iter().partition(|grant| grant.name == name || is_covered(grant));
    let mut others = if shared.is_empty() { Vec::new() } else { project.records().names() };
    others.retain(|other| other != name && is_approved(cx, other));
    // Nothing tells which runs a grant to any tool has covered, and their containers hold no state.
    let stops_runs = !shared.is_empty();
    let grants = [store.of_tool(name)?, shared].concat();

    let mut batch = project.batch();
    store.stage_of_tool(&mut batch, name, Vec::new())?;
    store.stage_for_any_tool(&mut batch, staying)?;
    batch.commit()?;
    drop(lock);

    others.retain(|other| !is_approved(cx, other));
    let stopped = match stop_containers(cx, |tool| {
        tool == name || (stops_runs && tool == RUN_NAME) || others.iter().any(|other| other == tool)
    })
    .await
    {
        Err(error) if error.kind == Kind::NoEngine => None,
        stopped => Some(stopped?),
    };
    Ok(Revoked { name: name.into(), grants, others, stopped, approved: is_approved(cx, name) })
}

fn current_revision(cx: &Context, name: &str) -> Option<Revision> {
    ToolState::read(cx, name).revision().cloned()
}

fn is_approved(cx: &Context, name: &str) -> bool {
    let decision = current_revision(cx, name).and_then(|revision| cx.grants().decide(&revision, None).ok());
    decision.is_some_and(|decision| decision.is_authorized())
}

/// Whichever smith started them.
async fn stop_containers(cx: &Context, is_unwanted: impl Fn(&str) -> bool) -> Result<usize> {
    let engine = cx.engine().await?;
    let mut containers = engine.containers(&format!("{PROJECT_LABEL}={}", cx.project.id), true).await?;
    containers.retain(|container| container.labels.get(TOOL_LABEL).is_some_and(|tool| is_unwanted(tool)));
    Ok(engine.remove_all(&containers).await)
}
