use super::{Report, Terminal, ask, create::describe};
use crate::{
    engine::Platform,
    error::Result,
    factory::Job,
    ops::{
        approve::consent_in_advance,
        sharing::{self, Pushed},
    },
};

#[derive(clap::Args)]
pub struct PushArgs {
    name: String,
    /// Such as registry.example.com/team. The tool's name and version are added
    registry: String,
    /// Build, test and push it for another machine, such as linux/amd64
    #[arg(long, value_name = "OS/ARCH")]
    platform: Option<Platform>,
    /// Replace another image that the registry has under this version
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub struct PullArgs {
    /// An image that `smith push` made, by tag or by digest
    #[arg(value_name = "REF")]
    reference: String,
    /// Grant what its spec asks for
    #[arg(long)]
    grant: bool,
    /// Replace the project's own tool of that name
    #[arg(long)]
    force: bool,
    /// Build the tool here from the spec that the image carries, in place of using the image
    #[arg(long)]
    rebuild: bool,
}

pub async fn push(args: PushArgs, job: &Job<'_>) -> Result<Report> {
    let pushed = sharing::push(job, &args.name, &args.registry, args.platform.as_ref(), args.force).await?;
    let Pushed { image, digest, architecture, .. } = &pushed;
    Ok(Report::new(&pushed, format!("pushed {image} for {architecture}\nTo use it elsewhere: smith pull {digest}")))
}

pub async fn pull(args: PullArgs, job: &Job<'_>, terminal: &Terminal) -> Result<Report> {
    let cx = job.cx;
    let pulled = sharing::pull(cx, &args.reference, args.force, &terminal.progress).await?;
    let pulled = if args.rebuild { sharing::to_rebuild(cx, pulled)? } else { pulled };
    let consent = if args.grant { consent_in_advance(cx, &pulled) } else { sharing::consent_by_naming(cx, &pulled) }?;
    let created = ask::create(&Job { force: args.force, ..job.clone() }, terminal, &pulled, consent).await?;
    Ok(Report::new(&created, describe(&created)))
}
