//! What the page is told about the project: its tools, the revisions that wait, and its calls.

use std::collections::{BTreeMap, BTreeSet};

use rmcp::model::Tool;
use serde_json::{Value, json};

use crate::{
    error::{Kind, Result},
    json::typed,
    ops::review::{self, Review},
    restriction::{Confirmations, Deed},
    runner::{Policy, Runner},
    store::Entry,
    text,
    tool_state::{ToolState, Waiting},
    trust::Ask,
};

const RECENT_CALLS: usize = 20;
/// `smith confirm` shows all of it before it asks.
const MAX_ACTION_CHARS: usize = 2000;

pub fn state(runner: &Runner) -> Result<Value> {
    let Runner { cx, policy, .. } = runner;
    let project = &cx.project;
    let entries = project.index().entries()?;
    let names: BTreeSet<_> = entries.iter().map(|entry| entry.name.clone()).chain(project.waiting().names()).collect();
    let states: BTreeMap<_, _> = names.iter().map(|name| (name.as_str(), ToolState::read_cached(cx, name))).collect();
    let operations: BTreeMap<_, _> = states.iter().map(|(name, state)| (*name, typed(&state.operations()))).collect();

    let waiting = states.iter().filter_map(|(name, state)| offered_waiting(runner, name, state)).map(|waiting| {
        let Waiting { revision, reason, spec } = waiting;
        json!({
            "name": revision.name,
            "revision": revision.id,
            "reason": reason,
            "description": spec.map(|spec| text::visible(spec.description.trim())),
            "approve": Ask::about(&revision).command(),
        })
    });
    let shows =
        |name: &str, tool: &str| shows_call(policy, name, operations.get(name).map_or(&[], Vec::as_slice), tool);
    let unconfirmed = Confirmations::of(project).all_waiting().into_iter().filter(|action| match &action.deed {
        Deed::Call { operation, .. } => shows(&action.name, operation),
        Deed::Request { .. } => policy.may_offer_part_of(&action.name),
    });
    let unconfirmed = unconfirmed.map(|action| {
        let text = text::head(&action.to_string(), MAX_ACTION_CHARS).into_owned();
        json!({ "name": action.name, "title": action.title(), "text": text, "confirm": action.command() })
    });
    Ok(json!({
        "project": project.root.file_name().map(|name| name.to_string_lossy()),
        "root": project.root.to_string_lossy(),
        "waiting": waiting.collect::<Vec<_>>(),
        "unconfirmed": unconfirmed.collect::<Vec<_>>(),
        "tools": entries.iter().filter_map(|entry| tool(runner, entry, &states[&*entry.name])).collect::<Vec<_>>(),
        "calls": project.journal().last_calls(RECENT_CALLS, shows),
    }))
}

/// Of that very revision, so that the code on the page is the code that the command beside it approves.
pub fn review(runner: &Runner, name: &str, revision: &str) -> Result<Review> {
    let replaced = || Kind::NotFound.error("this revision no longer waits").hint("it was approved or replaced");
    let waiting = offered_waiting(runner, name, &ToolState::read(&runner.cx, name));
    review::of(&runner.cx, &waiting.filter(|waiting| waiting.revision.id == revision).ok_or_else(replaced)?.revision)
}

pub fn in_flight(Runner { cx, policy, .. }: &Runner) -> Value {
    let shows =
        |name: &str, tool: &str| shows_call(policy, name, &typed(&ToolState::read_cached(cx, name).operations()), tool);
    let mut calls = cx.project.journal().calls_in_flight();
    calls.retain(|call| shows(&call.name, &call.tool));
    let mut jobs = cx.project.jobs().list();
    jobs.retain(|job| shows(&job.name, &job.tool));
    json!({ "calls": calls, "jobs": jobs })
}

/// Whether a call is of something that the policy offers. `tool` is empty if the call was refused before it had one.
fn shows_call(policy: &Policy, name: &str, operations: &[Tool], tool: &str) -> bool {
    match operations.iter().find(|listed| listed.name == tool) {
        Some(listed) => policy.offers(name, listed),
        // It may be a build, or a call of a tool that has been removed since.
        None => !policy.denies(name, tool) && policy.offers_any(name, operations),
    }
}

/// Gives nothing if the policy leaves it out, or if its files are damaged.
fn tool(runner: &Runner, entry: &Entry, state: &ToolState) -> Option<Value> {
    let name = &entry.name;
    let mut tools = typed(&state.listed());
    let revision = state.revision().filter(|_| runner.policy.offers_any(name, &tools))?;
    tools.retain(|tool| runner.policy.offers(name, tool));
    Some(json!({
        "name": name,
        "version": entry.version,
        "description": entry.description,
        "status": state.status(),
        "approved": state.is_approved(),
        "running": runner.is_running(name),
        "asks": revision.access.describe(),
        "revision": revision.id,
        "tests": state.registered().map(|registered| &registered.record.verified.tests),
        "tools": tools,
    }))
}

fn offered_waiting(runner: &Runner, name: &str, state: &ToolState) -> Option<Waiting> {
    let waiting = state.waiting(&runner.cx, name).ok()??;
    let operations = waiting.spec.as_ref().map_or_else(|| state.operations(), |spec| spec.listings());
    runner.policy.offers_any(name, &typed(&operations)).then_some(waiting)
}
