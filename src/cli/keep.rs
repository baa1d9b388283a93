use super::{Report, Terminal, ask, create};
use crate::{
    error::Result,
    factory::Job,
    ops::{
        approve::consent_in_advance,
        keep::{Keep, write_spec},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// The new tool's name
    name: String,
    /// The run's ID, as `smith logs` shows it
    #[arg(long, value_name = "ID", default_value = "last")]
    run: String,
    /// What the tool does
    #[arg(long, value_name = "TEXT")]
    description: String,
    /// Grant what the spec asks for
    #[arg(long)]
    grant: bool,
    /// Replace a spec of that name
    #[arg(long)]
    force: bool,
}

pub async fn run(
    Args { name, run, description, grant, force }: Args,
    job: &Job<'_>,
    terminal: &Terminal,
) -> Result<Report> {
    let keep = Keep { run: &run, owner: None, name: &name, description: &description, replaces: force };
    let submission = write_spec(job, keep).await?.into();
    let consent = if grant { consent_in_advance(job.cx, &submission)? } else { None };
    let created = ask::create(job, terminal, &submission, consent).await?;
    super::mcpdef::ensure(job.cx).await?;
    Ok(Report::new(&created, create::describe(&created)))
}
