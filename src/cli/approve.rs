use serde_json::json;

use super::{Report, Terminal, output::bullets};
use crate::{
    error::Result,
    factory::{Factory, Grant, Order, State},
    progress::Progress,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required_unless_present = "all")]
    name: Option<String>,
    /// Every tool that waits for approval
    #[arg(long, conflicts_with = "name")]
    all: bool,
    /// Let the code change, as long as the permissions do not
    #[arg(long)]
    any_revision: bool,
}

pub async fn run(args: Args, factory: &Factory, terminal: &Terminal) -> Result<Report> {
    let grant = if args.any_revision { Grant::AnyRevision } else { Grant::ThisRevision };
    let (mut approved, mut lines) = (Vec::new(), Vec::new());
    for name in args.name.map_or_else(|| waiting(factory), |name| Ok(vec![name]))? {
        // It may have been replaced since the user looked, so a terminal is shown the very revision that is granted.
        let source = factory.to_approve(&name)?;
        let asks = factory.draft(&source, &Progress::silent())?.access.describe();
        if terminal.can_ask && !asks.is_empty() && !terminal.grants(&name, asks) {
            lines.push(format!("{name} was not approved"));
            continue;
        }
        let created = factory.create(&source, Order { grant: Some(grant), ..Order::SHELL }, &terminal.progress).await?;
        lines.push(match created.permissions.describe() {
            asks if asks.is_empty() => format!("{name} asks for nothing"),
            asks => format!("approved {name} {} to:\n{}", created.version, bullets(asks, 2)),
        });
        approved.push(
            json!({ "name": name, "version": created.version, "approved": true, "permissions": created.permissions }),
        );
    }
    let text = if lines.is_empty() { "Nothing waits for approval.".into() } else { lines.join("\n") };
    Ok(Report::new(json!({ "tools": approved }), text))
}

fn waiting(factory: &Factory) -> Result<Vec<String>> {
    let mut names = factory.project.pending_names();
    for entry in factory.project.entries()? {
        let state = factory.state(factory.project.record(&entry.name)?.as_ref())?;
        if matches!(state, State::NeedsApproval | State::NotBuilt) && !names.contains(&entry.name) {
            names.push(entry.name);
        }
    }
    Ok(names)
}
