use serde_json::json;

use super::Report;
use crate::{
    context::Context,
    deploy::Target,
    error::{Kind, Result},
};

#[derive(clap::Args)]
pub struct Args {
    name: String,
    /// Print a container that shares a pod's volume
    #[arg(long, conflicts_with = "replicas")]
    sidecar: bool,
    /// [default: 2, or 1 for a stateful tool]
    #[arg(long, value_name = "N")]
    replicas: Option<u32>,
    #[arg(long, short)]
    namespace: Option<String>,
}

pub fn run(Args { name, sidecar, replicas, namespace }: Args, cx: &Context) -> Result<Report> {
    let record = cx.project.records().get(&name)?.ok_or_else(|| cx.project.unknown(&name))?;
    let port = record.http_port()?;
    let unpushed = || {
        let error = Kind::Usage.error(format!("this revision of {name} is in no registry"));
        error.hint(format!("run `smith push {name} REGISTRY` first"))
    };
    let target = Target {
        profile: &record.profile,
        image: record.published.as_ref().ok_or_else(unpushed)?,
        architecture: record.architecture.as_deref(),
        port,
        namespace,
        replicas,
    };
    let manifests = if sidecar { target.sidecar() } else { target.service() }?;
    // As a List, so that kubectl takes the JSON too.
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": manifests.objects, "notes": manifests.notes });
    Ok(Report::new(list, manifests.to_yaml()))
}
