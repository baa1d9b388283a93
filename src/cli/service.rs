use serde_json::json;

use super::{
    Report, Terminal,
    approve::split_label,
    ask::{decide_with_user, repeat_with_consent},
};
use crate::{
    context::Context,
    error::Result,
    factory::Job,
    gateway::discovery::Endpoint,
    ops::{
        ready,
        service::{self, Service},
    },
    session::Runnable,
    tool_state::ToolState,
    trust::Purpose,
};

#[derive(clap::Args)]
pub struct StartArgs {
    /// With a revision, it starts only if that is the registered one
    #[arg(value_name = "NAME[@REVISION]")]
    name: String,
    /// The port on loopback [default: a free one of the definition's range]
    #[arg(long)]
    port: Option<u16>,
    /// Grant what it asks for, and the open network that this gives it
    #[arg(long)]
    grant: bool,
}

pub async fn start(StartArgs { name, port, grant }: StartArgs, job: &Job<'_>, terminal: &Terminal) -> Result<Report> {
    let cx = job.cx;
    let (name, id) = split_label(&name);
    let consent = if grant { service::consent_to_build(cx, name, id)? } else { None };
    let build = async |consent| ready::built(job, name, consent).await;
    let record = repeat_with_consent(cx, terminal, consent, build, |_| None).await?;
    let revision = service::revision(cx, &record, id)?;
    let authorized = decide_with_user(cx, terminal, &revision, grant).await?.require(Purpose::Run)?;
    ToolState::read(cx, name).newer_notice(cx, name).inspect(|notice| terminal.progress.note(notice));
    let Service { port, token, network, .. } =
        service::start(cx, &Runnable { record, authorized }, port, &terminal.progress).await?;
    let endpoint = Endpoint { origin: format!("http://127.0.0.1:{port}"), token };
    let (url, connect) = (endpoint.url(), endpoint.claude_command(name));
    let text = format!(
        "{name} serves {url}, and is `{name}` on {network}\n  connect  {connect}\n  stop     smith stop {name}"
    );
    Ok(Report::new(
        json!({ "name": name, "url": url, "port": port, "token": endpoint.token, "network": network, "connect": connect }),
        text,
    ))
}

pub async fn stop(name: &str, cx: &Context) -> Result<Report> {
    let stopped = service::stop(cx, name).await?;
    if !stopped && !cx.project.index().contains(name)? {
        return Err(cx.project.unknown(name));
    }
    let text = if stopped { format!("stopped {name}") } else { format!("{name} was not running") };
    Ok(Report::new(json!({ "name": name, "stopped": stopped }), text))
}
