use serde_json::json;

use super::{Report, output::indent};
use crate::{error::Result, factory::Factory, text};

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// Delete the spec and its files too
    #[arg(long)]
    purge: bool,
}

pub async fn run(Args { name, purge }: Args, factory: &Factory) -> Result<Report> {
    let images = factory.remove(&name, purge).await?;
    let spec = factory.project.spec_path(&name);
    let kept = spec.exists().then(|| factory.project.label(&spec));
    let note =
        kept.as_ref().map(|spec| format!("\nIts spec stays in {spec}; --purge deletes that too.")).unwrap_or_default();
    Ok(Report::new(json!({ "name": name, "images": images, "spec": kept }), format!("removed {name}{note}")))
}

pub async fn prune(factory: &Factory) -> Result<Report> {
    let (containers, images) = factory.prune().await?;
    let text = format!(
        "removed {} and {}\n{}",
        text::count(containers, "container"),
        text::count(images.len(), "image name"),
        indent(&images.join("\n"), 2)
    );
    Ok(Report::new(json!({ "containers": containers, "images": images }), text))
}
