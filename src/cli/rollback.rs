use super::{Report, approve::split_label, create::describe_as};
use crate::{error::Result, factory::Job, ops::rollback::rollback};

#[derive(clap::Args)]
pub struct Args {
    /// With a revision, any of those that `smith show` lists
    #[arg(value_name = "NAME[@REVISION]")]
    name: String,
    /// Overwrite rendered files that were edited by hand
    #[arg(long)]
    force: bool,
}

pub async fn run(args: Args, job: &Job<'_>) -> Result<Report> {
    let (name, id) = split_label(&args.name);
    let created = rollback(&Job { force: args.force, ..job.clone() }, name, id).await?;
    let text = describe_as(&format!("rolled {name} back to revision {}, version", created.revision), &created);
    Ok(Report::new(created, text))
}
