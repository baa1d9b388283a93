use super::{Report, Terminal, approve::split_label, create::describe_as};
use crate::{context::Context, error::Result, factory::Options, ops::rollback::rollback};

#[derive(clap::Args)]
pub struct Args {
    /// With a revision, any of those that `smith show` lists
    #[arg(value_name = "NAME[@REVISION]")]
    name: String,
    /// Overwrite rendered files that were edited by hand
    #[arg(long)]
    force: bool,
}

pub async fn run(args: Args, cx: &Context, terminal: &Terminal) -> Result<Report> {
    let ((name, id), options) = (split_label(&args.name), Options { force: args.force, ..Options::SHELL });
    let created = rollback(cx, name, id, options, &terminal.progress).await?;
    let text = describe_as(&format!("rolled {name} back to revision {}, version", created.revision), &created);
    Ok(Report::new(created, text))
}
