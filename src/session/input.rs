//! A container's input, which is its stdin unless it takes a shortcut.

use std::time::{Duration, Instant};

use futures::future::OptionFuture;
use tokio::{
    io::{self, AsyncWrite, AsyncWriteExt},
    net::unix::OwnedWriteHalf,
    sync::{mpsc, watch},
};

use super::pause::Pauser;
use crate::protocol::ToSupervisor;

/// With more than this unread, further requests wait. A cancelled call's request cannot be taken back once it is queued.
const MAX_UNREAD_BYTES: usize = 16 << 20;
/// A container that has read nothing for this long has stopped reading.
const STALL_TIME: Duration = Duration::from_secs(3);
const PIECE_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Input {
    queue: mpsc::UnboundedSender<Queued>,
    unread: watch::Sender<Unread>,
    pub(super) pauser: Option<Pauser>,
}

enum Queued {
    Bytes(Vec<u8>),
    /// The bytes after this go here.
    Shortcut(OwnedWriteHalf),
    Close,
}

#[derive(Default)]
struct Unread {
    bytes: usize,
    /// When the write that is under way began.
    writing_since: Option<Instant>,
}

impl Input {
    pub(super) fn open(stdin: impl AsyncWrite + Send + Unpin + 'static, pauser: Option<Pauser>) -> Self {
        let (queue, queued) = mpsc::unbounded_channel();
        let unread = watch::Sender::default();
        tokio::spawn(write(stdin, queued, unread.clone(), pauser.clone()));
        Self { queue, unread, pauser }
    }

    /// Sends one line of MCP. False if the container is gone.
    pub fn send(&self, line: impl Into<Vec<u8>>) -> bool {
        let mut line = line.into();
        self.pauser.iter().for_each(|pauser| pauser.note_sent(&line));
        line.push(b'\n');
        self.write(line)
    }

    pub(super) fn tell(&self, message: &ToSupervisor) {
        self.write(message.line());
    }

    pub(super) fn write(&self, bytes: Vec<u8>) -> bool {
        self.unread.send_modify(|unread| unread.bytes += bytes.len());
        self.queue.send(Queued::Bytes(bytes)).is_ok()
    }

    /// Returns once another request may be sent, or the container is gone.
    pub async fn until_room(&self) {
        let mut unread = self.unread.subscribe();
        tokio::select! {
            biased;
            _ = unread.wait_for(|unread| unread.bytes <= MAX_UNREAD_BYTES) => {}
            () = self.queue.closed() => {}
        }
    }

    pub(super) fn is_stalled(&self) -> bool {
        self.unread.borrow().writing_since.is_some_and(|since| since.elapsed() > STALL_TIME)
    }

    pub(super) fn switch_to(&self, shortcut: OwnedWriteHalf) {
        let _ = self.queue.send(Queued::Shortcut(shortcut));
    }

    /// Says that no more requests will come, and leaves stdin open.
    pub(super) fn end(&self) {
        self.pauser.iter().for_each(Pauser::note_end_of_input);
        self.tell(&ToSupervisor::End);
    }

    pub fn close(&self) {
        self.pauser.iter().for_each(Pauser::note_end_of_input);
        let _ = self.queue.send(Queued::Close);
    }
}

async fn write(
    mut stdin: impl AsyncWrite + Send + Unpin,
    mut queued: mpsc::UnboundedReceiver<Queued>,
    unread: watch::Sender<Unread>,
    mut pauser: Option<Pauser>,
) -> io::Result<()> {
    let mut shortcut = None;
    let mut input: &mut (dyn AsyncWrite + Send + Unpin) = &mut stdin;
    while let Some(next) = queued.recv().await {
        match next {
            Queued::Bytes(bytes) => {
                // Timers that ran out during a pause must fire before a request arrives, as for a stale connection.
                OptionFuture::from(pauser.as_mut().map(Pauser::until_running)).await;
                for piece in bytes.chunks(PIECE_BYTES) {
                    unread.send_modify(|unread| unread.writing_since = Some(Instant::now()));
                    input.write_all(piece).await?;
                    let written = |unread: &Unread| Unread { bytes: unread.bytes - piece.len(), writing_since: None };
                    unread.send_modify(|unread| *unread = written(unread));
                }
                input.flush().await?;
            }
            Queued::Shortcut(socket) => {
                input.write_all(&ToSupervisor::TakeShortcut.line()).await?;
                input.flush().await?;
                input = shortcut.insert(socket);
            }
            Queued::Close => break,
        }
    }
    drop(shortcut);
    stdin.shutdown().await
}
