use serde::Serialize;
use serde_json::json;

use super::{
    Report,
    output::{plain, table},
};
use crate::{
    catalog::{Entry, builtin},
    error::Result,
    factory::{Factory, State},
};

#[derive(clap::Args)]
pub struct Args {
    /// Include the built-in tools that the project has not created
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    entry: Entry,
    approved: bool,
}

/// A catalog may be long, so only the form that is asked for is made.
pub fn run(args: &Args, factory: &Factory, as_json: bool) -> Result<Report> {
    let listed = |entry, state| Listed {
        entry: Entry { status: plain(&json!(state)), ..entry },
        approved: matches!(state, State::Available | State::ProtocolOnly),
    };
    let mut tools = Vec::new();
    for entry in factory.project.entries()? {
        let state = factory.state(factory.project.record(&entry.name)?.as_ref())?;
        tools.push(listed(entry, state));
    }
    for entry in if args.all { builtin::entries()? } else { Vec::new() } {
        if tools.iter().all(|tool| tool.entry.name != entry.name) {
            tools.push(listed(entry, State::BuiltIn));
        }
    }

    if as_json {
        return Ok(Report::new(json!({ "tools": tools }), ""));
    }
    if tools.is_empty() {
        return Ok(Report::new(
            (),
            "The project has no tools yet. `smith new NAME` starts one, and `smith list --all` shows the built-in ones.",
        ));
    }
    let rows =
        tools.into_iter().map(|Listed { entry, .. }| [entry.name, entry.version, entry.status, entry.description]);
    Ok(Report::new((), table(["NAME", "VERSION", "STATUS", "DESCRIPTION"], rows)))
}
