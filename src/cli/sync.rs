use std::collections::HashSet;

use serde_json::json;

use super::{Report, Terminal, left::Left, output};
use crate::{
    context::Context,
    error::{Kind, Result},
    factory::Job,
    ops::{
        callers::{Callable, REMEDY, calls_in_vain},
        lean::make_lean,
        sync::{staleness, sync, unlisted},
    },
    text,
    tool_state::ToolState,
    trust::{Halt, Purpose},
};

#[derive(clap::Args)]
pub struct Args {
    /// Change nothing, and exit 1 if a spec, its lock, its rendered files and the catalog disagree
    #[arg(long, conflicts_with_all = ["grant", "force", "lean"])]
    check: bool,
    /// Grant what every tool asks for
    #[arg(long)]
    grant: bool,
    /// Overwrite rendered files that were edited by hand
    #[arg(long)]
    force: bool,
    /// Have git ignore what smith derives, and stop tracking it
    #[arg(long)]
    lean: bool,
}

pub async fn run(args: Args, job: &Job<'_>, terminal: &Terminal) -> Result<Report> {
    let cx = job.cx;
    if args.check {
        return check(cx).await;
    }
    if args.lean {
        make_lean(cx, args.force).await?;
        terminal.progress.note("git now ignores what smith derives; commit the change");
    }
    let mut tools = Vec::new();
    let mut lines = Vec::new();
    let mut left = Left::default();
    for (name, outcome) in sync(&Job { force: args.force, ..job.clone() }, args.grant).await? {
        match outcome {
            Ok(created) => {
                created.ask.iter().for_each(|ask| left.waits(ask));
                lines.push(format!("{} {name} {}", output::plain(&json!(created.status)), created.version));
                tools.push(json!({ "name": name, "version": created.version, "status": created.status, "approved": created.approved }));
            }
            // Only its tests wait, which is no more a failure than it is when only its calls do.
            Err(Halt::NeedsApproval(ask)) if ask.purpose != Purpose::Build => left.waits(&ask),
            Err(halt) => left.failed(&name, halt),
        }
    }
    if cx.project.gitignore().is_lean()? {
        super::mcpdef::ensure(cx).await?;
    }
    left.report(terminal, tools, lines, "The catalog is empty.")
}

async fn check(cx: &Context) -> Result<Report> {
    let (mut tools, mut stale) = (Vec::new(), Vec::new());
    let mut broken = Vec::new();
    let callable = Callable::read(cx)?;
    for entry in cx.project.index().entries()? {
        let state = ToolState::read(cx, &entry.name);
        match staleness(cx, &entry).await? {
            Some(reason) => stale.push(json!({ "name": entry.name, "description": reason })),
            None => tools.push(json!({ "name": entry.name, "status": state.status() })),
        }
        let missing = callable.missing_for(&state);
        if !missing.is_empty() {
            let description = format!("it {}", calls_in_vain(&missing));
            broken.push(json!({ "name": entry.name, "description": description, "missing": missing }));
        }
    }
    stale.extend(unlisted(cx)?.iter().map(|name| json!({ "name": name, "description": "the catalog lacks it" })));
    let hints = [(&stale, "run `smith sync`, and commit what it changes"), (&broken, REMEDY)];
    let hints: Vec<_> = hints.iter().filter(|(findings, _)| !findings.is_empty()).map(|(_, hint)| *hint).collect();
    let findings = [stale, broken].concat();
    if !findings.is_empty() {
        let names: HashSet<_> = findings.iter().map(|finding| finding["name"].as_str()).collect();
        let error = Kind::Drift.error(format!("{} out of date", text::count(names.len(), "tool")));
        return Err(error.hint(hints.join("; ")).with("changes", findings));
    }
    let unbuilt = tools.iter().filter(|tool| tool["status"] == "not-built").count();
    let text = format!("{} in order, {unbuilt} not yet built on this machine", text::count(tools.len(), "tool"));
    Ok(Report::new(json!({ "tools": tools }), text))
}
