//! The background gateway behind `smith exec` and `smith call`, which keeps a shell's containers between its commands.
//!
//! The command does all that needs its terminal, its files or a tool's build.

mod asked;
mod attend;
mod echo;
mod exec;
mod socket;
mod wire;

use std::{os::unix::net::UnixListener, path::Path, pin::pin, time::Duration};

pub use attend::call;
pub use socket::Socket;
use tokio::{task::JoinSet, time::Instant};
pub use wire::{Receiving, Reply, Request, RunEnding, Wire};

use crate::{
    error::{OnPath, Result},
    files::{self, stamp},
    runner::{POLL_INTERVAL, Runner},
};

/// Serves until no command has been connected for `idle`, until `socket` or the project is gone, or until it is told to stop.
pub async fn serve(
    runner: &Runner,
    listener: UnixListener,
    socket: &Path,
    idle: Duration,
    stop_signal: impl Future<Output = ()>,
) -> Result<()> {
    let listener = listener.set_nonblocking(true).and_then(|()| tokio::net::UnixListener::from_std(listener));
    let (listener, own) = (listener.on("listen on", socket)?, stamp(socket.into()));
    let is_reachable = || own.is_some() && stamp(socket.into()) == own;
    let is_of_use = || is_reachable() && !runner.cx.project.is_gone();
    let (mut commands, mut last_left, mut ticks) =
        (JoinSet::new(), Instant::now(), tokio::time::interval(POLL_INTERVAL));
    let mut stop_signal = pin!(stop_signal);
    loop {
        tokio::select! {
            biased;
            () = &mut stop_signal => break,
            Some(left) = commands.join_next() => match left {
                Ok(Ok(attend::Left::AskingToStop)) => break,
                _ => last_left = Instant::now(),
            },
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(commands.spawn(attend::attend(runner.clone(), Wire::new(stream)))),
                // Out of descriptors, as a rule, and a moment later there may be one.
                Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
            },
            _ = ticks.tick() => if commands.is_empty() && (last_left.elapsed() > idle || !is_of_use()) {
                break;
            },
        }
    }
    // While it still listens, since no command replaces a socket that answers.
    if is_reachable() { files::remove(socket) } else { Ok(()) }
}
