//! `smith call --warm` and `smith stop --warm`: the command's side of the background gateway.

use std::{
    collections::HashSet,
    io,
    os::{fd::OwnedFd, unix::net::UnixListener},
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    Report, Terminal,
    call::{Args, note_newer, runnable},
    output::say,
};
use crate::{
    context::Context,
    error::{Error, Kind, OnPath, Result},
    gateway::{
        discovery,
        warm::{Outcome, Reply, Request, Socket, Wire},
    },
    spec::Span,
    task::keep_descriptors_from_children,
    text,
    timer::Timer,
};

const DEFAULT_IDLE: &str = "10m";
/// A gateway may end just as a command reaches it. It does not happen this often in a row by chance.
const MAX_ATTEMPTS: usize = 4;
/// For a gateway to stop its containers and exit.
const STOP_TIMEOUT: Duration = Duration::from_secs(60);
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A gateway in which the tool runs, and which waits for the call.
struct Ready {
    wire: Wire,
    tools: Vec<Value>,
    drift: Option<String>,
    /// If so, the gateway tells of a newer revision with its answer, to save time.
    was_running: bool,
}

pub async fn call(args: &Args, cx: &Context, terminal: &Terminal) -> Result<Outcome> {
    let _timer = Timer::start("call through the background gateway");
    let Ready { mut wire, tools, drift: earlier_drift, was_running } = open(args, cx, terminal).await?;
    let (tool, arguments) = args.read_call(&tools, cx).map_err(|error| {
        if was_running && let Ok(Some(record)) = cx.project.records().get(&args.name) {
            note_newer(cx, terminal, &record);
        }
        error.with("note", &earlier_drift)
    })?;
    wire.send(&Request::Call { tool, arguments }).await.map_err(stopped)?;
    match next_reply(&mut wire, terminal).await.map_err(stopped)? {
        Reply::Done { result, drift, overflowed: outline } => {
            let (folder, mut overflowed) = (cx.project.results().folder, None);
            if let Some(outline) = outline {
                overflowed =
                    Some(wire.receive_overflowed(outline, &folder).await.on("receive the result in", &folder)?);
            }
            Ok(Outcome { result: *result, drift: drift.or(earlier_drift), overflowed })
        }
        Reply::Failed(error) => Err(error),
        _ => Err(stopped(io::ErrorKind::InvalidData.into())),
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

async fn open(args: &Args, cx: &Context, terminal: &Terminal) -> Result<Ready> {
    let program = std::env::current_exe().on("find", Path::new("smith's own program"))?;
    let socket = Socket::of(&cx.host, &cx.project, &program)?;
    let ask = async |mut wire: Wire, may_start| {
        let (name, first_word) = (args.name.clone(), args.words.first().cloned());
        let request = Request::Open { name, first_word, variables: cx.host.portable_variables(), may_start };
        wire.send(&request).await.ok()?;
        match next_reply(&mut wire, terminal).await.ok()? {
            Reply::Ready { tools, drift } => Some(Ok(Ready { wire, tools, drift, was_running: !may_start })),
            Reply::Failed(error) => Some(Err(error)),
            _ => None,
        }
    };
    if let Ok(wire) = socket.connect()
        && let Some(ready) = ask(wire, false).await
    {
        return ready;
    }

    let idle = idle_time(cx)?;
    if runnable(&args.name, cx, terminal).await?.record.profile.stateful {
        terminal.progress.note(&format!("{} starts now, with no state from earlier calls", args.name));
    }
    // The gateway has no stderr to say it on.
    cx.engine().await?.warn_once();
    for _ in 0..MAX_ATTEMPTS {
        let wire = socket.connect_or_start(|listener| start(&program, cx, &socket, listener, idle)).await?;
        if let Some(ready) = ask(wire, true).await {
            return ready;
        }
    }
    Err(Kind::Unexpected.error("the background gateway does not start").hint("call without --warm"))
}

/// Prints what comes on the way to it.
async fn next_reply(wire: &mut Wire, terminal: &Terminal) -> io::Result<Reply> {
    loop {
        match wire.receive().await? {
            Reply::Stderr(lines) => say(&lines),
            Reply::Note(note) => terminal.progress.note(&note),
            reply => return Ok(reply),
        }
    }
}

fn stopped(cause: io::Error) -> Error {
    Kind::Unexpected
        .error("the background gateway stopped before it answered")
        .hint("the call may have had its effect; the next one starts a new gateway")
        .caused_by(cause)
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
