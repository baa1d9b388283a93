//! What only a call from another tool can get wrong.

use crate::{
    context::Context,
    error::{Kind, Result},
    outcome::Outcome,
    session::{Chain, Instance},
    spec::ToolName,
};

/// A handler gets a result whole or not at all, whatever the `limits.output` of the tool that it calls.
pub const MAX_RESULT_BYTES: u64 = 4 << 20;

pub fn admit(cx: &Context, chain: &Chain, callee: &Instance, operation: &str) -> Result<()> {
    let name = &callee.profile.name;
    chain.check_grant(ToolName { name: name.clone(), operation: Some(operation.into()) }, &callee.access)?;

    // A stateful tool takes one call at a time, so two that called each other at once would wait forever.
    let reached = if callee.profile.stateful { cx.callees(&callee.profile) } else { Vec::new() };
    let is_stateful = |name| matches!(cx.project.records().get(name), Ok(Some(one)) if one.profile.stateful);
    let mut callers = reached.iter().map(|one| &one.tool.name).filter(|other| chain.has_caller(other));
    let Some(caller) = callers.find(|caller| is_stateful(caller)) else { return Ok(()) };
    let problem = format!("{caller} and {name} are stateful and can call each other, so each may wait for the other");
    Err(Kind::Usage.error(problem).hint("take one of them out of the other's `permissions.tools`"))
}

pub fn whole(outcome: Outcome) -> Result<Outcome> {
    let Some(overflowed) = &outcome.overflowed else { return Ok(outcome) };
    let error =
        Kind::Usage.error(format!("its result is over the {} MiB that a tool can take", overflowed.limit >> 20));
    Err(error.hint("ask for less, or let it write to a mount"))
}
