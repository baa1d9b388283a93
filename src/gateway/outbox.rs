//! Output that a thread of its own writes, so that a reader which stops reading cannot stop smith's one thread.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::AsFd,
    sync::{Arc, mpsc},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    pipe::PIPE_BUF,
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Outbox {
    file: Arc<File>,
    queue: mpsc::Sender<Vec<u8>>,
    unwritten: watch::Sender<usize>,
    broken: CancellationToken,
}

impl Outbox {
    /// It writes to a copy of the descriptor, since waiting in the standard stream would hold that stream's lock.
    pub fn new(stream: impl AsFd) -> io::Result<Self> {
        let file = Arc::new(File::from(stream.as_fd().try_clone_to_owned()?));
        let (queue, queued) = mpsc::channel::<Vec<u8>>();
        let outbox =
            Self { file: Arc::clone(&file), queue, unwritten: watch::Sender::new(0), broken: CancellationToken::new() };
        let (unwritten, broken) = (outbox.unwritten.clone(), outbox.broken.clone());
        std::thread::Builder::new().spawn(move || {
            for bytes in queued {
                if broken.is_cancelled() || (&*file).write_all(&bytes).is_err() {
                    broken.cancel();
                }
                unwritten.send_modify(|unwritten| *unwritten -= bytes.len());
            }
        })?;
        Ok(outbox)
    }

    /// It takes any amount, so the caller must mind [`Self::unwritten_bytes`].
    pub fn send(&self, bytes: Vec<u8>) {
        self.unwritten.send_modify(|unwritten| *unwritten += bytes.len());
        let _ = self.queue.send(bytes);
    }

    /// The same, for the stream's only writer. A short message that is sure to fit does not wait for the thread.
    pub fn send_at_once(&self, bytes: Vec<u8>) {
        let mut stream = [PollFd::new(&self.file, PollFlags::OUT)];
        let mut has_room =
            || poll(&mut stream, Some(&Timespec::default())).is_ok() && stream[0].revents() == PollFlags::OUT;
        if bytes.len() > PIPE_BUF || self.unwritten_bytes() > 0 || !has_room() {
            self.send(bytes);
        } else if (&*self.file).write_all(&bytes).is_err() {
            self.broken.cancel();
        }
    }

    pub fn unwritten_bytes(&self) -> usize {
        *self.unwritten.borrow()
    }

    pub fn until_at_most(&self, bytes: usize) -> impl Future<Output = ()> + use<> {
        let mut unwritten = self.unwritten.subscribe();
        async move { drop(unwritten.wait_for(|&unwritten| unwritten <= bytes).await) }
    }

    /// Until a write has failed. All output after that is dropped.
    pub async fn until_broken(&self) {
        self.broken.cancelled().await;
    }
}
