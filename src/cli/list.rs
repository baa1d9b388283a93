use serde_json::json;

use super::{
    Report,
    output::{plain, table},
};
use crate::{
    catalog::builtin,
    error::Result,
    factory::{Factory, State},
};

#[derive(clap::Args)]
pub struct Args {
    /// Include the built-in tools that the project has not created
    #[arg(long)]
    all: bool,
}

pub fn run(args: &Args, factory: &Factory) -> Result<Report> {
    let entries = factory.project.entries()?;
    let mut tools = Vec::new();
    for entry in &entries {
        let state = factory.state(factory.project.record(&entry.name)?.as_ref())?;
        let mut tool = json!(entry);
        tool["status"] = json!(state);
        tool["approved"] = matches!(state, State::Available | State::ProtocolOnly).into();
        tools.push(tool);
    }
    for name in builtin::names().filter(|name| args.all && entries.iter().all(|entry| entry.name != *name)) {
        tools.extend(builtin::source(name)?.map(|source| {
            let spec = source.spec;
            json!({ "name": name, "version": spec.version, "description": spec.description.trim(), "status": State::BuiltIn, "tags": spec.tags })
        }));
    }
    let rows = tools.iter().map(|tool| ["name", "version", "status", "description"].map(|key| plain(&tool[key])));
    let text = match tools.is_empty() {
        true => {
            "The project has no tools yet. `smith new NAME` starts one, and `smith list --all` shows the built-in ones."
                .into()
        }
        false => table(["NAME", "VERSION", "STATUS", "DESCRIPTION"], rows),
    };
    Ok(Report::new(json!({ "tools": tools }), text))
}
