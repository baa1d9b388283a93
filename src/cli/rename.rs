use super::{Report, warm};
use crate::{error::Result, factory::Job, ops::rename::rename};

#[derive(clap::Args)]
pub struct Args {
    /// The tool's name
    old: String,
    /// The name that it gets
    new: String,
}

pub async fn run(Args { old, new }: Args, job: &Job<'_>) -> Result<Report> {
    warm::release(job.cx, Some(&old)).await;
    let renamed = rename(job, &old, &new).await?;
    let mut lines = vec![format!("renamed {old} to {new} ({}), in {}", renamed.status, renamed.spec)];
    lines.extend(renamed.callers.iter().map(|caller| format!("{caller} now calls {new}")));
    Ok(Report::new(renamed, lines.join("\n")))
}
