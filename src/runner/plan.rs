//! What a call does about a tool's state, and which operation it means. Everything here is pure.

use rmcp::model::Tool;

use super::policy::{Policy, only_reads, unknown_operation};
use crate::{
    error::{Kind, Result},
    tool_state::ToolState,
    trust::{Halt, Purpose},
};

#[derive(Debug, PartialEq)]
pub enum Plan {
    /// The registered revision answers. It is built first if this machine has no usable image of it.
    Registered,
    /// The project's files are built and tested first, and answer.
    BuildEdit,
}

/// A missing grant is found here, so that it is reported even without an engine.
pub fn plan(name: &str, state: &ToolState, policy: &Policy) -> Result<Plan, Halt> {
    match state {
        ToolState::Current(registered) | ToolState::Held(registered, _) => {
            registered.decision.clone().require(Purpose::Run).map(|_| Plan::Registered)
        }
        ToolState::Edited(..) if !policy.may_create => {
            let error = Kind::Usage
                .error(format!("{name} has been edited since it was tested, and this gateway builds no edits"));
            Err(error.hint(format!("the user runs `smith create {name}`")).into())
        }
        ToolState::Edited(_, Ok(_)) => Ok(Plan::BuildEdit),
        ToolState::NotBuilt(Ok(_)) | ToolState::BuiltIn(Ok(_)) => Ok(Plan::Registered),
        ToolState::Edited(_, Err(error))
        | ToolState::NotBuilt(Err(error))
        | ToolState::BuiltIn(Err(error))
        | ToolState::Damaged(error) => Err(error.clone().into()),
    }
}

/// Gives the operation of the catalog tool `name` that a call means, if the policy allows it.
/// `may_have` tells whether it may have one that is not among `operations`, which is then taken not to be read-only.
pub fn choose(
    policy: &Policy,
    name: &str,
    operations: &[Tool],
    asked: Option<&str>,
    may_have: impl FnOnce(&str) -> bool,
) -> Result<String> {
    let listing = match (asked, operations) {
        (None, [only]) => Some(only),
        (None, _) => None,
        (Some(asked), all) => all.iter().find(|listing| listing.name == asked),
    };
    match (listing, asked) {
        (Some(listing), _) => policy.check(name, &listing.name, only_reads(listing)).map(|()| listing.name.to_string()),
        (None, Some(asked)) if may_have(asked) => policy.check(name, asked, false).map(|()| asked.into()),
        _ => Err(unknown_operation(name, asked.unwrap_or_default(), operations.iter().map(|tool| &*tool.name))),
    }
}
