//! The command's side of the background gateway: how it is reached, and what is asked of it.

use std::{
    collections::HashSet,
    io,
    os::{fd::OwnedFd, unix::net::UnixListener},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use futures::future::{OptionFuture, join_all};
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::{Report, Terminal, confirm, output::say};
use crate::{
    context::Context,
    engine::Engine,
    error::{Error, Kind, OnPath, Result},
    gateway::discovery,
    notice::Notice,
    outcome::Outcome,
    runner::{Runner, standby},
    spec::Span,
    task::keep_descriptors_from_children,
    text,
    timer::Timer,
    warm::{Reply, Request, Socket, Wire},
};

const DEFAULT_IDLE: &str = "10m";
/// A gateway may end just as a command reaches it. It does not happen this often in a row by chance.
pub const MAX_ATTEMPTS: usize = 4;
/// For a gateway to stop its containers and exit.
const STOP_TIMEOUT: Duration = Duration::from_secs(60);
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The background gateway for this command's settings, whether or not it runs.
pub struct Gateway {
    program: PathBuf,
    socket: Socket,
    idle: Span,
}

impl Gateway {
    pub fn of(cx: &Context) -> Result<Self> {
        let program = std::env::current_exe().on("find", Path::new("smith's own program"))?;
        Ok(Self { socket: Socket::of(&cx.host, &cx.project, &program)?, program, idle: idle_time(cx)? })
    }

    pub async fn connect_or_start(&self, cx: &Context) -> Result<Wire> {
        let Self { program, socket, idle } = self;
        match socket.connect() {
            Ok(wire) => Ok(wire),
            Err(_) => socket.connect_or_start(|listener| start(program, cx, socket, listener, *idle)).await,
        }
    }
}

/// A gateway in which the tool runs, and which waits for the call.
pub struct Ready {
    wire: Wire,
    /// Whether the command has said that the tool starts with no state.
    has_told_of_start: bool,
}

impl Ready {
    pub async fn call(
        mut self,
        cx: &Context,
        terminal: &Terminal,
        tool: String,
        arguments: JsonObject,
    ) -> Result<Outcome> {
        let _timer = Timer::start("call through the background gateway");
        self.wire.send(&Request::Call { tool, arguments }).await.map_err(stopped)?;
        match next_reply(&mut self.wire, terminal).await.map_err(stopped)? {
            Reply::Done { result, mut notices, overflowed: outline } => {
                notices.retain(|notice| !(self.has_told_of_start && *notice == Notice::StateLost));
                let folder = cx.project.results().folder;
                let receiving =
                    OptionFuture::from(outline.map(|outline| self.wire.receive_overflowed(outline, &folder)));
                let overflowed = receiving.await.transpose().on("receive the result in", &folder)?;
                Ok(Outcome { result: *result, notices, overflowed })
            }
            Reply::Failed(error) => Err(error),
            _ => Err(stopped(io::ErrorKind::InvalidData.into())),
        }
    }
}

/// Stops the project's background gateways, whatever their settings, and waits until they and their containers are gone.
pub async fn stop(cx: &Context) -> Result<Report> {
    let pids = || discovery::running(&cx.project).into_iter().filter(|one| one.is_background).map(|one| one.pid);
    let (stopping, mut count) = (pids().collect::<HashSet<_>>(), 0);
    for socket in Socket::all(&cx.project) {
        if let Ok(mut wire) = socket.connect() {
            count += usize::from(wire.send(&Request::Stop).await.is_ok());
        }
    }
    let gone = async {
        while pids().any(|pid| stopping.contains(&pid)) {
            tokio::time::sleep(STOP_POLL_INTERVAL).await;
        }
    };
    tokio::time::timeout(STOP_TIMEOUT, gone).await.map_err(|_| {
        Kind::Unexpected.error("a background gateway does not stop").hint("`smith status` shows its process")
    })?;
    Ok(Report::new(json!({ "stopped": count }), format!("stopped {}", text::count(count, "background gateway"))))
}

/// Has a tool that was just made start in the background. If that fails, its first call only takes longer.
pub async fn start_ahead(runner: &Runner, name: &str) {
    let cx = &runner.cx;
    if standby::may_start(runner, name)
        && let Ok(gateway) = Gateway::of(cx)
        && let Ok(mut wire) = gateway.connect_or_start(cx).await
    {
        let _ = wire.send(&Request::StartAhead { name: name.into(), variables: cx.host.portable_variables() }).await;
    }
}

/// Has the project's background gateways stop the containers that would keep the images of `name`, or unused ones, from going.
pub async fn release(cx: &Context, name: Option<&str>) {
    let releasing = Socket::all(&cx.project).flat_map(|socket| socket.connect()).map(async |mut wire| {
        wire.send(&Request::Release(name.map(Into::into))).await?;
        wire.receive::<Reply>().await
    });
    let _ = tokio::time::timeout(STOP_TIMEOUT, join_all(releasing)).await;
}

/// Gives the outline of the operations of `name`, and a gateway in which it runs.
/// Unless the call `keeps_state`, it gives `None` for a tool that has some, and where no gateway can be had.
pub async fn open(
    runner: &Runner,
    name: &str,
    first_word: Option<&str>,
    keeps_state: bool,
    terminal: &Terminal,
) -> Result<Option<(Vec<Value>, Ready)>> {
    let cx = &runner.cx;
    let gateway = Gateway::of(cx)?;
    let ask = async |mut ready: Ready, may_start| {
        let variables = cx.host.portable_variables();
        let first_word = first_word.map(Into::into);
        let request = Request::Open { name: name.into(), first_word, variables, may_start, keeps_state };
        ready.wire.send(&request).await.ok()?;
        match next_reply(&mut ready.wire, terminal).await.ok()? {
            Reply::Ready(tools) => Some(Ok(Some((tools, ready)))),
            Reply::Failed(error) => Some(Err(error)),
            _ => None,
        }
    };
    if let Ok(wire) = gateway.socket.connect()
        && let Some(ready) = ask(Ready { wire, has_told_of_start: false }, false).await
    {
        return ready;
    }

    let has_told_of_start = runner.ready(name, &terminal.progress).await?.record.profile.stateful;
    if !keeps_state && runner.keeps_state(name) {
        return Ok(None);
    }
    terminal.clear();
    if has_told_of_start {
        terminal.progress.note(&format!("{name} starts now, with no state from earlier calls"));
    }
    for _ in 0..MAX_ATTEMPTS {
        let wire = match gateway.connect_or_start(cx).await {
            // An agent's own sandbox may forbid the socket, for one.
            Err(_) if !keeps_state => break,
            wire => wire?,
        };
        if let Some(ready) = ask(Ready { wire, has_told_of_start }, true).await {
            return ready;
        }
    }
    if !keeps_state {
        return Ok(None);
    }
    Err(Kind::Unexpected.error("the background gateway does not start").hint("call without --warm"))
}

/// Prints and answers what comes on the way to it.
async fn next_reply(wire: &mut Wire, terminal: &Terminal) -> io::Result<Reply> {
    loop {
        match wire.receive().await? {
            Reply::Warning(warning) => Engine::warn_once(&warning),
            Reply::Stderr(lines) => say(&lines),
            Reply::Question(prompt) => wire.send(&Request::Answer(confirm::ask(terminal, prompt).await)).await?,
            reply => return Ok(reply),
        }
    }
}

fn stopped(cause: io::Error) -> Error {
    let error = Kind::Unexpected.error("the background gateway stopped before it answered");
    error.hint("the call may have had its effect; the next one starts a new gateway").caused_by(cause)
}

fn idle_time(cx: &Context) -> Result<Span> {
    let idle = cx.host.config.warm_idle.as_deref().unwrap_or(DEFAULT_IDLE);
    Span::try_from(idle.to_owned())
        .map_err(|problem| Kind::Usage.error(problem).hint("correct SMITH_WARM_IDLE, or `warm_idle` in config.yaml"))
}

/// It holds nothing of this command's, since a shell waits until the last writer has closed a pipe.
fn start(program: &Path, cx: &Context, socket: &Socket, listener: UnixListener, idle: Span) -> Result<()> {
    keep_descriptors_from_children();
    let mut gateway = Command::new(program);
    gateway.args(["serve", "--idle-timeout", &String::from(idle), "--project"]).arg(&cx.project.root);
    gateway.arg("--background").arg(&socket.path).envs(cx.host.portable_variables()).current_dir("/");
    gateway.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
    gateway.spawn().map(drop).on("start", program)
}
