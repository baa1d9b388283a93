use serde_json::json;

use super::{Report, Terminal, create::describe};
use crate::{
    error::Result,
    factory::{Factory, Grant, Order},
};

#[derive(clap::Args)]
pub struct PushArgs {
    name: String,
    /// Such as registry.example.com/team. The tool's name and version are added
    registry: String,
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
}

pub async fn push(PushArgs { name, registry }: PushArgs, factory: &Factory, terminal: &Terminal) -> Result<Report> {
    let (image, digest) = factory.push(&name, &registry, &terminal.progress).await?;
    Ok(Report::new(
        json!({ "name": name, "image": image, "digest": digest }),
        format!("pushed {image}\nTo use it elsewhere: smith pull {digest}"),
    ))
}

pub async fn pull(args: PullArgs, factory: &Factory, terminal: &Terminal) -> Result<Report> {
    let order = Order { grant: args.grant.then_some(Grant::ThisRevision), force: args.force, ..Order::SHELL };
    let created = factory.pull(&args.reference, order, &terminal.progress).await?;
    Ok(Report::new(&created, describe(&created)))
}
