use serde_json::json;

use super::{Report, Terminal, output};
use crate::{
    error::{Kind, Result},
    factory::{Factory, Grant, Order},
    text,
};

#[derive(clap::Args)]
pub struct Args {
    /// Change nothing, and exit 1 if a spec, its lock, its rendered files and the catalog disagree
    #[arg(long, conflicts_with_all = ["grant", "force"])]
    check: bool,
    /// Grant what every tool asks for
    #[arg(long)]
    grant: bool,
    /// Overwrite rendered files that were edited by hand
    #[arg(long)]
    force: bool,
}

pub async fn run(args: Args, factory: &Factory, terminal: &Terminal) -> Result<Report> {
    if args.check {
        return check(factory).await;
    }
    let order = Order { grant: args.grant.then_some(Grant::ThisRevision), force: args.force, ..Order::SHELL };
    let (mut tools, mut lines, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for (name, outcome) in factory.sync(order, &terminal.progress).await? {
        match outcome {
            Ok(created) => {
                let waits =
                    created.approve.as_ref().map(|command| format!(", waits for `{command}`")).unwrap_or_default();
                lines.push(format!("{} {name} {}{waits}", output::plain(&json!(created.status)), created.version));
                tools.push(json!({ "name": name, "version": created.version, "status": created.status, "approved": created.approved }));
            }
            Err(error) => errors.push(error.with("name", name)),
        }
    }
    if errors.is_empty() {
        return Ok(Report::new(
            json!({ "tools": tools }),
            if lines.is_empty() { "The catalog is empty.".into() } else { lines.join("\n") },
        ));
    }
    lines.iter().for_each(|line| terminal.progress.note(line));
    // A real failure outranks a tool that only waits.
    errors.sort_by_key(|error| error.kind == Kind::NeedsApproval);
    Err(terminal.first_of(errors).with("tools", tools))
}

async fn check(factory: &Factory) -> Result<Report> {
    let (mut tools, mut stale) = (Vec::new(), Vec::new());
    for entry in factory.project.entries()? {
        match factory.staleness(&entry).await? {
            Some(reason) => stale.push(json!({ "name": entry.name, "description": reason })),
            None => tools.push(
                json!({ "name": entry.name, "status": factory.state(factory.project.record(&entry.name)?.as_ref())? }),
            ),
        }
    }
    if !stale.is_empty() {
        let error = Kind::Drift.error(format!("{} out of date", text::count(stale.len(), "tool")));
        return Err(error.hint("run `smith sync`, and commit what it changes").with("changes", stale));
    }
    let unbuilt = tools.iter().filter(|tool| tool["status"] == "not-built").count();
    Ok(Report::new(
        json!({ "tools": tools }),
        format!("{} in order, {unbuilt} not yet built on this machine", text::count(tools.len(), "tool")),
    ))
}
