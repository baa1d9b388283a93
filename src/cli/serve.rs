use std::{
    net::{IpAddr, Ipv4Addr},
    num::NonZeroU16,
    os::fd::AsFd,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    Report,
    output::{print, say},
};
use crate::{
    context::Context,
    error::{OnPath, Result},
    gateway::{
        Gateway, OWN_TOOLS,
        discovery::{Endpoint, GatewayInfo, announce},
        http::{self, Guard},
        search, stdio,
    },
    runner::{Policy, Runner, kept::MIN_ANSWER_BYTES, policy::DEFAULT_MAX_RUNNING},
    spec::{Size, Span},
    warm,
};

/// Any program on the machine can try tokens against the port.
const ADVISED_TOKEN_LENGTH: usize = 32;
/// TypeScript clients drop a larger message.
const MAX_RESULT_BYTES: u64 = 10 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Serve Streamable HTTP and a page, in place of stdio
    #[arg(long)]
    http: bool,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, requires = "http", value_name = "ADDRESS")]
    bind: Option<IpAddr>,
    /// The port to listen on [default: a free one of the definition's range]
    #[arg(long, requires = "http")]
    port: Option<u16>,
    /// Another name under which clients may reach this machine
    #[arg(long, requires = "http", value_name = "NAME")]
    allow_host: Vec<String>,
    /// List every tool, even above 40
    #[arg(long)]
    all: bool,
    /// Leave out smith_create and smith_exec
    #[arg(long)]
    no_create: bool,
    /// Serve only operations that read, hold their mounts and HTTP requests to that, and leave out smith_create
    #[arg(long)]
    read_only: bool,
    /// Serve only these: NAME, TOOL or NAME/TOOL, with * as a wildcard
    #[arg(long, value_delimiter = ',', value_name = "PATTERN")]
    allow: Vec<String>,
    /// Never serve these
    #[arg(long, value_delimiter = ',', value_name = "PATTERN")]
    deny: Vec<String>,
    /// How many containers may run at once
    #[arg(long, default_value_t = DEFAULT_MAX_RUNNING, value_name = "N")]
    max_running: NonZeroU16,
    /// Stop a container that has had no call for this long
    #[arg(long, default_value = "5m", value_name = "TIME", value_parser = |text: &str| Span::try_from(text.to_owned()))]
    idle_timeout: Span,
    /// Keep a larger result for smith_read, and answer with its head and tail [default: the tool's limits.output]
    #[arg(long, value_name = "BYTES", value_parser = parse_max_result)]
    max_result: Option<usize>,
    /// Answer a call that is still going after this long with an ID for smith_read, and let it go on
    #[arg(long, value_name = "TIME", value_parser = parse_answer_within)]
    answer_within: Option<Duration>,
    /// How a command starts the background gateway, with the listener of this socket as stdin
    #[arg(long, hide = true, value_name = "SOCKET")]
    background: Option<PathBuf>,
}

impl Args {
    pub fn policy(&self, cx: &Context) -> Result<Policy> {
        let policy = Policy {
            list_all: self.all,
            may_create: !self.no_create && !self.read_only,
            may_exec: !self.no_create,
            read_only: self.read_only,
            allow: self.allow.clone(),
            deny: self.deny.clone(),
            max_running: self.max_running.get().into(),
            idle: self.idle_timeout.0,
            max_result: self.max_result,
            answer_within: self.answer_within,
            ..Policy::default()
        };
        policy.check_patterns(cx, &OWN_TOOLS).map(|()| policy)
    }
}

fn parse_max_result(text: &str) -> Result<usize, String> {
    let Size(bytes) = text.to_owned().try_into()?;
    let fits = (MIN_ANSWER_BYTES as u64..=MAX_RESULT_BYTES).contains(&bytes);
    fits.then_some(bytes as usize).ok_or(format!("choose from {MIN_ANSWER_BYTES} to {MAX_RESULT_BYTES} bytes"))
}

fn parse_answer_within(text: &str) -> Result<Duration, String> {
    let Span(time) = text.to_owned().try_into()?;
    if time.is_zero() { Err("choose a time above 0, such as 50s".into()) } else { Ok(time) }
}

pub async fn run(args: Args, runner: &Runner, as_json: bool) -> Result<Report> {
    let stop_signal = stop_signal()?;
    if let Some(socket) = &args.background {
        return serve_in_background(runner, socket, stop_signal).await;
    }
    let gateway = Gateway::start(runner.clone())?;
    runner.policy.unenforced(&runner.cx).iter().for_each(|gap| say(&format!("note: {gap}")));
    runner.cx.project.results().expire();
    runner.cx.project.jobs().expire();
    tokio::spawn(search::download_model(Arc::clone(&runner.cx)));
    if args.http {
        tokio::select! { served = serve_http(&gateway, args, as_json) => served?, () = stop_signal => {} }
    } else {
        // A gateway that cannot be listed by `status` can still serve.
        let _announcement = announce(&runner.cx.project, GatewayInfo::own());
        stdio::serve(gateway, stop_signal).await.on("write to", Path::new("stdout"))?;
    }
    Ok(Report::default())
}

/// SIGTERM or SIGINT, from now on.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let listen_for = |kind| signal(kind).on("listen for", Path::new("signals"));
    let (mut terminate, mut interrupt) = (listen_for(SignalKind::terminate())?, listen_for(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

async fn serve_in_background(runner: &Runner, socket: &Path, stop_signal: impl Future<Output = ()>) -> Result<Report> {
    // Out of reach of the terminal that started it, with its Ctrl-C and its hangup.
    let _ = rustix::process::setsid();
    let listener = std::io::stdin().as_fd().try_clone_to_owned().on("listen on", socket)?.into();
    let _announcement = announce(&runner.cx.project, GatewayInfo { is_background: true, ..GatewayInfo::own() });
    let served = warm::serve(runner, listener, socket, runner.policy.idle, stop_signal).await;
    // `smith stop --warm` takes the end of the announcement to mean that the containers are gone.
    runner.shut_down().await;
    served.map(|()| Report::default())
}

async fn serve_http(gateway: &Arc<Gateway>, args: Args, as_json: bool) -> Result<()> {
    let address = args.bind.unwrap_or(Ipv4Addr::LOCALHOST.into());
    let Context { host, project, .. } = &*gateway.runner.cx;
    let token = http::token(host).await?;
    let listener = http::listen(project, address, args.port).await?;
    let mut reachable = listener.local_addr().on("find", Path::new("the port"))?;
    if address.is_unspecified() {
        reachable.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let endpoint = Endpoint { origin: format!("http://{reachable}"), token: token.clone() };
    let _announcement = announce(project, GatewayInfo { http: Some(endpoint.clone()), ..GatewayInfo::own() })?;

    // The token stays out of this output, which often ends up in a log.
    say(&format!(
        "Serving {}\n`smith status` shows the token, the page's address and the line that connects a client.",
        endpoint.url()
    ));
    if !address.is_loopback() {
        say("note: other machines can connect, and the token travels unencrypted; put TLS in front of it");
    }
    if token.len() < ADVISED_TOKEN_LENGTH {
        say(&format!("note: SMITH_TOKEN is easy to guess; use {ADVISED_TOKEN_LENGTH} random characters or more"));
    }
    if as_json {
        let _ = print(&json!({ "url": endpoint.url() }).to_string());
    }
    let guard = Guard { token, is_loopback: address.is_loopback(), allowed_hosts: args.allow_host };
    http::serve(Arc::clone(gateway), listener, guard).await;
    Ok(())
}
