use serde_json::json;

use super::{
    Report,
    output::{say, table},
};
use crate::{
    context::Context,
    error::Result,
    ops::{
        callers::calls_in_vain,
        list::{Identity, Listed, list},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// Include the built-in tools that the project has not created
    #[arg(long)]
    all: bool,
}

/// A catalog may be long, so only the form that is asked for is made.
pub fn run(args: &Args, cx: &Context, as_json: bool) -> Result<Report> {
    let tools = list(cx, args.all)?;
    if as_json {
        return Ok(Report::new(json!({ "tools": tools }), ""));
    }
    if tools.is_empty() {
        return Ok(Report::new(
            (),
            "The project has no tools yet. `smith new NAME` starts one, and `smith list --all` shows the built-in ones.",
        ));
    }
    for error in tools.iter().filter_map(|tool| tool.error.as_ref()) {
        say(&format!("note: {}", error.in_one_line()));
    }
    for tool in &tools {
        tool.newer.iter().for_each(|newer| say(&format!("note: {}", newer.describe(&tool.entry.name))));
        if !tool.missing.is_empty() {
            say(&format!("note: {} {}", tool.entry.name, calls_in_vain(&tool.missing)));
        }
    }
    let rows = tools.into_iter().map(|tool| {
        let status = status(&tool);
        [tool.entry.name, tool.entry.version, status, tool.entry.description]
    });
    Ok(Report::new((), table(["NAME", "VERSION", "STATUS", "DESCRIPTION"], rows)))
}

fn status(Listed { entry, identity, pending, newer, missing, .. }: &Listed) -> String {
    let pulled = identity.as_ref().is_some_and(|identity| identity.pulled.is_some()).then_some("pulled");
    let waits = pending.as_ref().map(|Identity { pulled, .. }| match pulled {
        Some(_) => "a pulled revision waits",
        None => "a revision waits",
    });
    let newer = newer.as_ref().map(|_| "a newer version exists");
    let broken = (!missing.is_empty()).then_some("calls a missing tool");
    let marks = [pulled, waits, newer, broken].into_iter().flatten();
    [entry.status.as_str()].into_iter().chain(marks).collect::<Vec<_>>().join(", ")
}
