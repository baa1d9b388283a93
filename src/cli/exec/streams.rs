//! Joins this process's standard streams and signals to those of a command in the background gateway.

use std::{
    collections::VecDeque,
    io::{self, IsTerminal},
    os::fd::{AsFd, BorrowedFd},
    path::Path,
};

use rustix::fs::fstat;
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    signal::unix::{SignalKind, signal},
    sync::mpsc,
    task::JoinSet,
};

use super::stdin::Stdin;
use crate::{
    cli::{Terminal, confirm, output::say},
    error::{Error, Kind, OnPath, Result},
    protocol::{FromCommand, Outputs, Stream, ToCommand},
    restriction::Prompt,
    warm::{Receiving, Reply, Request, RunEnding, Wire},
};

/// `--json` holds the output in memory.
const MAX_HELD_BYTES: usize = 256 << 20;
const PASSED_SIGNALS: [SignalKind; 3] = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::quit()];

/// Where the command's output goes.
pub struct Sinks {
    pub outputs: Outputs,
    held: Option<[Vec<u8>; 2]>,
}

type Events = mpsc::UnboundedSender<Request>;

impl Sinks {
    pub fn standard() -> Self {
        let identity = |stream: BorrowedFd| fstat(stream).ok().map(|file| (file.st_dev, file.st_ino));
        let is_merged = identity(io::stdout().as_fd()) == identity(io::stderr().as_fd());
        Self { outputs: Outputs { is_merged, is_at_terminal: io::stdout().is_terminal() }, held: None }
    }

    pub fn in_memory() -> Self {
        Self { outputs: Outputs::default(), held: Some(Default::default()) }
    }

    pub fn into_texts(self) -> Option<[String; 2]> {
        self.held.map(|held| held.map(|bytes| String::from_utf8_lossy(&bytes).into()))
    }
}

/// Sends `request`, and carries the streams until the command has ended and its output is written.
/// Gives `None` if the gateway has ended before it took the request.
pub async fn carry(
    mut wire: Wire,
    request: &Request,
    sinks: &mut Sinks,
    terminal: &Terminal,
) -> Result<Option<RunEnding>> {
    if wire.send(request).await.is_err() || !matches!(wire.receive().await, Ok(Reply::Heard)) {
        return Ok(None);
    }
    let (mut sending, receiving) = wire.split();
    let (events, mut to_send) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Some(request) = to_send.recv().await {
            let _ = sending.send(&request).await;
        }
    });
    let (to_stdout, for_stdout) = mpsc::unbounded_channel();
    let (to_stderr, for_stderr) = mpsc::unbounded_channel();
    let (ending, stdout, stderr) = tokio::join!(
        hear(receiving, [to_stdout, to_stderr], sinks, &events, terminal),
        write(Stream::Stdout, tokio::io::stdout(), for_stdout, &events),
        write(Stream::Stderr, tokio::io::stderr(), for_stderr, &events),
    );
    stdout.and(stderr).on("write", Path::new("the command's output"))?;
    ending.map(Some)
}

async fn hear(
    mut receiving: Receiving,
    writers: [mpsc::UnboundedSender<Vec<u8>>; 2],
    sinks: &mut Sinks,
    events: &Events,
    terminal: &Terminal,
) -> Result<RunEnding> {
    let unreadable = |cause| Error::io("read", Path::new("stdin"), cause);
    let mut stdin = Some(Stdin::open());
    let mut reading = JoinSet::<(io::Result<ToCommand>, Stdin)>::new();
    let mut has_begun = false;
    let mut wants_input = false;
    // A read of the terminal may be under way for the command, so answers come by the same reads.
    let mut questions = VecDeque::new();
    loop {
        if let Some(mut stdin) = stdin.take_if(|_| wants_input || !questions.is_empty()) {
            stdin.accept_offer().map_err(unreadable)?;
            reading.spawn_blocking(move || (stdin.next(), stdin));
        }
        let reply = tokio::select! {
            reply = receiving.receive() => reply.map_err(stopped)?,
            Some(Ok((chunk, rest))) = reading.join_next() => {
                stdin = Some(rest);
                let request = match (chunk.map_err(unreadable)?, questions.pop_front()) {
                    (ToCommand::Input(line), Some(prompt)) => {
                        questions.front().inspect(|next| show(next, terminal));
                        Request::Answer(Some(confirm::answer_in(&String::from_utf8_lossy(&line), &prompt)))
                    }
                    (chunk, _) => {
                        wants_input = false;
                        Request::Command(chunk)
                    }
                };
                let _ = events.send(request);
                continue;
            }
        };
        match reply {
            Reply::Command(FromCommand::WantsInput) => {
                // Until now a signal has ended this process as usual, which cancels the run.
                if !std::mem::replace(&mut has_begun, true) {
                    terminal.clear();
                    pass_signals(events).on("listen for", Path::new("signals"))?;
                }
                wants_input = true;
            }
            Reply::Question(_) if terminal.interactive().is_none() => _ = events.send(Request::Answer(None)),
            Reply::Question(prompt) => {
                if questions.is_empty() {
                    show(&prompt, terminal);
                }
                questions.push_back(prompt);
            }
            Reply::Command(FromCommand::Output(stream, chunk)) => match &mut sinks.held {
                Some(held) => {
                    hold(&mut held[stream as usize], chunk)?;
                    let _ = events.send(Request::Command(ToCommand::Taken(stream)));
                }
                None => _ = writers[stream as usize].send(chunk),
            },
            Reply::Step(step) => terminal.progress.step(&step),
            Reply::Stderr(lines) => {
                terminal.clear();
                say(&lines);
            }
            Reply::Ended(ending) => return Ok(ending),
            Reply::Failed(error) => return Err(error),
            _ => return Err(stopped(io::ErrorKind::InvalidData.into())),
        }
    }
}

fn show(prompt: &Prompt, terminal: &Terminal) {
    terminal.interactive().inspect(|tty| _ = tty.show(&confirm::wording(prompt)));
}

fn hold(held: &mut Vec<u8>, chunk: Vec<u8>) -> Result<()> {
    held.extend(chunk);
    let too_long =
        || Kind::Usage.error(format!("the output is over the {} MiB that --json holds", MAX_HELD_BYTES >> 20));
    (held.len() <= MAX_HELD_BYTES).then_some(()).ok_or_else(|| too_long().hint("leave out --json"))
}

/// If the reader has gone, the command finds its own pipe closed, as it would in a shell.
async fn write(
    stream: Stream,
    mut sink: impl AsyncWrite + Unpin,
    mut chunks: mpsc::UnboundedReceiver<Vec<u8>>,
    events: &Events,
) -> io::Result<()> {
    while let Some(chunk) = chunks.recv().await {
        if let Err(cause) = async { sink.write_all(&chunk).await.and(sink.flush().await) }.await {
            let _ = events.send(Request::Command(ToCommand::Closed(stream)));
            return if cause.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(cause) };
        }
        let _ = events.send(Request::Command(ToCommand::Taken(stream)));
    }
    Ok(())
}

fn pass_signals(events: &Events) -> io::Result<()> {
    for kind in PASSED_SIGNALS {
        let mut arrivals = signal(kind)?;
        let events = events.clone();
        tokio::spawn(async move {
            while arrivals.recv().await.is_some() {
                let _ = events.send(Request::Command(ToCommand::Signal(kind.as_raw_value())));
            }
        });
    }
    Ok(())
}

fn stopped(cause: io::Error) -> Error {
    let error = Kind::Unexpected.error("the background gateway stopped during the run");
    error.hint("the command may have had its effect; the next one starts a new gateway").caused_by(cause)
}
