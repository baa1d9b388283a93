use serde_json::json;

use super::{Report, Terminal, output::indent, terminal::is_yes, warm};
use crate::{
    context::Context,
    error::{Kind, Result},
    ops::{
        callers::Callable,
        cleanup::{self, Occasion},
    },
    text,
};

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// Delete the spec, its files and a wrapped server's data and login too
    #[arg(long)]
    purge: bool,
    /// Delete a server's data without asking
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Args)]
pub struct PruneArgs {
    /// Only remove the containers of this smith process, once stdin has closed
    #[arg(long, hide = true, value_name = "OWNER")]
    after: Option<String>,
    /// How smith starts it by itself
    #[arg(long, hide = true)]
    routine: bool,
}

pub async fn run(Args { name, purge, yes }: Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    if purge && !yes {
        ask_about_data(&name, cx, terminal).await?;
    }
    warm::release(cx, Some(&name)).await;
    let images = cleanup::remove(cx, &name, purge, &terminal.progress).await?;
    let spec = cx.project.specs().path(&name);
    let kept = spec.exists().then(|| cx.project.label(&spec));
    let note =
        kept.as_ref().map(|spec| format!("\nIts spec stays in {spec}; --purge deletes that too.")).unwrap_or_default();
    let callers = Callable::read(cx)?.broken_without(&name);
    let mut lines = vec![format!("removed {name}{note}")];
    lines.extend(callers.iter().map(|caller| format!("{}.", caller.describe())));
    Ok(Report::new(json!({ "name": name, "images": images, "spec": kept, "callers": callers }), lines.join("\n")))
}

/// Fails unless the server has stored nothing, or the user lets it go.
async fn ask_about_data(name: &str, cx: &Context, terminal: &Terminal) -> Result<()> {
    let volumes = cleanup::stored_data(cx, name).await?;
    if volumes.is_empty() {
        return Ok(());
    }
    let loss = format!("{name} has stored data in the volume {}, of which smith keeps no copy", volumes.join(" and "));
    let question = format!("{loss}.\nDelete it? [y/N] ");
    let answer = terminal.interactive().and_then(|tty| tty.read_line(&question).ok()).unwrap_or_default();
    if is_yes(&answer) {
        return Ok(());
    }
    let error = Kind::NeedsApproval.error(format!("{loss}, so nothing is removed"));
    Err(error
        .hint("the user answers yes at a terminal, or adds --yes; without --purge the data stays")
        .with("volumes", volumes))
}

pub async fn prune(PruneArgs { after, routine }: PruneArgs, cx: &Context, terminal: &Terminal) -> Result<Report> {
    if let Some(owner) = after {
        return cx.engine().await?.reap(&owner).await.map(|()| Report::default());
    }
    let occasion = if routine { Occasion::Routine } else { Occasion::Asked };
    if occasion == Occasion::Asked {
        warm::release(cx, None).await;
    }
    let (containers, images) = cleanup::prune(cx, occasion, &terminal.progress).await?;
    let containers_text = text::count(containers, "container");
    let images_text = text::count(images.len(), "image name");
    let text = format!("removed {containers_text} and {images_text}\n{}", indent(&images.join("\n"), 2));
    Ok(Report::new(json!({ "containers": containers, "images": images }), text))
}
