use serde_json::json;

use super::{Report, Terminal};
use crate::{
    error::Result,
    factory::{Factory, Grant, Order, Service},
    gateway::presence::Endpoint,
};

#[derive(clap::Args)]
pub struct StartArgs {
    name: String,
    /// The port on loopback [default: a free one of the definition's range]
    #[arg(long)]
    port: Option<u16>,
    /// Grant what it asks for, and the open network that this gives it
    #[arg(long)]
    grant: bool,
}

pub async fn start(
    StartArgs { name, port, grant }: StartArgs,
    factory: &Factory,
    terminal: &Terminal,
) -> Result<Report> {
    let start = |grant: bool| {
        factory.start(
            &name,
            port,
            Order { grant: grant.then_some(Grant::ThisRevision), ..Order::SHELL },
            &terminal.progress,
        )
    };
    let Service { port, token, network, .. } = match start(grant).await {
        Err(error) if error.asks().is_some_and(|asks| terminal.grants(&name, asks)) => start(true).await,
        outcome => outcome,
    }?;
    let endpoint = Endpoint { origin: format!("http://127.0.0.1:{port}"), token };
    let (url, connect) = (endpoint.url(), endpoint.claude_command(&name));
    let text = format!(
        "{name} serves {url}, and is `{name}` on {network}\n  connect  {connect}\n  stop     smith stop {name}"
    );
    Ok(Report::new(
        json!({ "name": name, "url": url, "port": port, "token": endpoint.token, "network": network, "connect": connect }),
        text,
    ))
}

pub async fn stop(name: &str, factory: &Factory) -> Result<Report> {
    let stopped = factory.stop(name).await?;
    if !stopped && !factory.project.has_entry(name)? {
        return Err(factory.project.unknown(name));
    }
    Ok(Report::new(
        json!({ "name": name, "stopped": stopped }),
        if stopped { format!("stopped {name}") } else { format!("{name} was not running") },
    ))
}
