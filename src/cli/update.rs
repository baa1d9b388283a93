use serde_json::json;

use super::{Report, Terminal, ask, create::describe_as, output::bullets};
use crate::{
    error::Result,
    factory::Job,
    ops::{
        approve::consent_in_advance,
        update::{Moved, updated},
    },
};

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// Move only these [default: all]
    #[arg(value_name = "PACKAGE")]
    packages: Vec<String>,
    /// Grant what the spec asks for
    #[arg(long)]
    grant: bool,
}

pub async fn run(Args { name, packages, grant }: Args, job: &Job<'_>, terminal: &Terminal) -> Result<Report> {
    let (submission, moved) = updated(job, &name, &packages).await?;
    let consent = if grant { consent_in_advance(job.cx, &submission)? } else { None };
    let created = ask::create(job, terminal, &submission, consent).await?;
    let text = if moved.is_empty() {
        format!("{name} has the newest versions that its spec allows")
    } else {
        format!("{}\n{}", bullets(moved.iter().map(describe), 0), describe_as(&format!("updated {name}"), &created))
    };
    let mut report = json!(created);
    report["moved"] = json!(moved);
    Ok(Report::new(report, text))
}

fn describe(Moved { package, from, to }: &Moved) -> String {
    format!("{package}: {} to {}", from.as_deref().unwrap_or("none"), to.as_deref().unwrap_or("none"))
}
