//! Turns a terminal's echo off, and on again even if a signal ends smith meanwhile.

use std::{fs::File, io, sync::mpsc, thread};

use parking_lot::Mutex;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// What a shell reports for a program that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

static STATE: Mutex<State> = Mutex::new(State { is_watched: false, usual: None });

struct State {
    is_watched: bool,
    /// The terminal whose echo is off, and its settings before that.
    usual: Option<(File, Termios)>,
}

/// The echo is off until this is dropped.
pub struct Hidden(());

pub fn hide(terminal: &File) -> io::Result<Hidden> {
    let mut state = STATE.lock();
    if !state.is_watched {
        watch_signals()?;
        state.is_watched = true;
    }
    let terminal = terminal.try_clone()?;
    let usual = tcgetattr(&terminal)?;
    let mut hidden = usual.clone();
    hidden.local_modes = (hidden.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(&terminal, OptionalActions::Now, &hidden)?;
    state.usual = Some((terminal, usual));
    Ok(Hidden(()))
}

impl Drop for Hidden {
    fn drop(&mut self) {
        STATE.lock().restore();
    }
}

impl State {
    fn restore(&mut self) {
        if let Some((terminal, usual)) = self.usual.take() {
            let _ = tcsetattr(terminal, OptionalActions::Now, &usual);
        }
    }
}

/// A signal that was caught once stays caught, so a thread of its own ends smith for it from now on.
fn watch_signals() -> io::Result<()> {
    let (report, reported) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let watching = tokio::runtime::Builder::new_current_thread().enable_io().build().and_then(|runtime| {
            runtime.block_on(async {
                let kinds = [SignalKind::interrupt(), SignalKind::quit(), SignalKind::terminate()];
                let signals = kinds.into_iter().map(signal).collect::<io::Result<_>>()?;
                let _ = report.send(Ok(()));
                exit_on_any(signals).await;
                Ok(())
            })
        });
        let _ = report.send(watching);
    })?;
    reported.recv().map_err(io::Error::other)?
}

async fn exit_on_any(mut signals: Vec<Signal>) {
    futures::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    // The lock is held to the end, so that no prompt turns the echo off again.
    let mut state = STATE.lock();
    if state.usual.is_some() {
        crate::cli::output::say("\nNothing was stored.");
    }
    state.restore();
    std::process::exit(INTERRUPTED);
}
