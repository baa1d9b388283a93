//! smith's end of the relay, which carries a sealed container's connections over its stdio.
//!
//! The container names a forward only by its index, so nothing that it says can choose a destination.

use std::{
    collections::HashMap,
    io,
    ops::RangeInclusive,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicI64, Ordering},
    },
};

use base64::prelude::*;
use serde::Deserialize;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::{Semaphore, mpsc},
};

use super::{
    dial::{Connection, Dialer},
    input::Input,
    stderr::Stderr,
};
use crate::sandbox::Destination;

const PREFIX: &str = r#"{"jsonrpc":"2.0","method":"smith/relay","params":"#;
/// Chunks that may await their acknowledgement, as in `relay.mjs`.
const WINDOW: usize = 8;
/// A connection's chunks start small, and grow while it fills them.
const CHUNK_BYTES: RangeInclusive<usize> = 16 << 10..=256 << 10;
/// Bounds the descriptors and memory that one tool can take from smith. The supervisor makes further connections wait.
const MAX_STREAMS: usize = 256;

pub struct Relay {
    input: Input,
    forwards: Vec<Destination>,
    dialer: Dialer,
    stderr: Arc<Stderr>,
    streams: Mutex<HashMap<i64, Stream>>,
    last_inward: AtomicI64,
}

struct Stream {
    /// Chunks from the container, and `None` for their end.
    inbox: mpsc::Sender<Option<Vec<u8>>>,
    credit: Arc<Semaphore>,
}

#[derive(Deserialize)]
struct Frame {
    id: i64,
    #[serde(flatten)]
    event: Event,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Open {
        rule: usize,
        #[serde(default)]
        raw: bool,
    },
    Data {
        data: String,
    },
    Ack,
    End,
    Close,
}

/// How the bytes for a container are written. An image that an earlier smith built knows only base64.
#[derive(Clone, Copy)]
enum Encoding {
    Base64,
    /// After a line that gives their count.
    Raw,
}

impl Relay {
    pub(super) fn new(input: Input, forwards: Vec<Destination>, dialer: Dialer, stderr: Arc<Stderr>) -> Arc<Self> {
        Arc::new(Self { input, forwards, dialer, stderr, streams: Mutex::default(), last_inward: AtomicI64::new(0) })
    }

    pub fn has_forwards(&self) -> bool {
        !self.forwards.is_empty()
    }

    /// Acts on a line from the container if it is the relay's, and tells whether it was.
    pub fn take(self: &Arc<Self>, line: &[u8]) -> bool {
        let Some(params) = line.strip_prefix(PREFIX.as_bytes()).and_then(|rest| rest.strip_suffix(b"}")) else {
            return false;
        };
        let Ok(Frame { id, event }) = serde_json::from_slice(params) else { return false };
        let deliver = |chunk| self.streams().get(&id).is_some_and(|stream| stream.inbox.try_send(chunk).is_ok());
        let keep = match event {
            Event::Open { rule, raw } => self.open(id, rule, if raw { Encoding::Raw } else { Encoding::Base64 }),
            Event::Data { data } => BASE64_STANDARD.decode(data).is_ok_and(|chunk| deliver(Some(chunk))),
            Event::End => deliver(None),
            Event::Ack => self.streams().get(&id).map(|stream| stream.credit.add_permits(1)).is_some(),
            Event::Close => false,
        };
        if !keep {
            self.streams().remove(&id);
        }
        true
    }

    /// Carries a connection of smith's to the container's HTTP port. Its own ids count up, so these count down.
    pub fn carry_inward(self: &Arc<Self>, connection: Connection) {
        let id = self.last_inward.fetch_sub(1, Ordering::Relaxed) - 1;
        self.send(id, "open", "");
        self.carry(id, Encoding::Base64, async { Ok(connection) });
    }

    pub fn close(&self) {
        self.streams().clear();
    }

    fn open(self: &Arc<Self>, id: i64, rule: usize, encoding: Encoding) -> bool {
        let Some(forward) = self.forwards.get(rule).cloned().filter(|_| self.streams().len() < MAX_STREAMS) else {
            self.send(id, "close", "");
            return false;
        };
        let relay = Arc::clone(self);
        self.carry(id, encoding, async move { relay.dialer.dial(&forward).await });
        true
    }

    fn carry(
        self: &Arc<Self>,
        id: i64,
        encoding: Encoding,
        connecting: impl Future<Output = io::Result<Connection>> + Send + 'static,
    ) {
        // Beyond the window, there is room for the end and for what a paused socket had already read.
        let (inbox, chunks) = mpsc::channel(WINDOW * 2);
        let credit = Arc::new(Semaphore::new(WINDOW));
        self.streams().insert(id, Stream { inbox, credit: Arc::clone(&credit) });
        let relay = Arc::clone(self);
        tokio::spawn(async move {
            let last_event = match connecting.await {
                // A broken connection must not look ended, or a reply that has no length would pass for whole.
                Ok(connection) => {
                    relay.pump(id, encoding, connection, chunks, &credit).await.map_or("reset", |()| "close")
                }
                Err(cause) => {
                    relay.stderr.tell_once(cause);
                    "close"
                }
            };
            relay.streams().remove(&id);
            relay.send(id, last_event, "");
        });
    }

    /// Copies both ways until the container closes the stream or the connection breaks.
    async fn pump(
        &self,
        id: i64,
        encoding: Encoding,
        connection: Connection,
        mut chunks: mpsc::Receiver<Option<Vec<u8>>>,
        credit: &Semaphore,
    ) -> io::Result<()> {
        let (mut reader, mut writer) = tokio::io::split(connection);
        let outward = async {
            // A server may answer and hang up before it has read everything. Its answer must still arrive.
            while let Some(chunk) = chunks.recv().await {
                match chunk {
                    Some(chunk) => {
                        let _ = writer.write_all(&chunk).await;
                        self.send(id, "ack", "");
                    }
                    None => drop(writer.shutdown().await),
                }
            }
            Ok(())
        };
        let inward = async {
            let mut buffer = vec![0; *CHUNK_BYTES.start()];
            loop {
                credit.acquire().await.map_err(io::Error::other)?.forget();
                let length = reader.read(&mut buffer).await?;
                if length == 0 {
                    break self.send(id, "end", "");
                }
                self.send_chunk(id, encoding, &buffer[..length]);
                if length == buffer.len() {
                    buffer.resize((length * 2).min(*CHUNK_BYTES.end()), 0);
                }
            }
            std::future::pending().await
        };
        tokio::select! { result = outward => result, result = inward => result }
    }

    fn send_chunk(&self, id: i64, encoding: Encoding, chunk: &[u8]) {
        match encoding {
            Encoding::Base64 => self.send(id, "data", &BASE64_STANDARD.encode(chunk)),
            Encoding::Raw => {
                let frame = format!(r#"{PREFIX}{{"id":{id},"event":"bytes","length":{}}}}}"#, chunk.len());
                self.input.send_with_bytes(&frame, chunk);
            }
        }
    }

    fn send(&self, id: i64, event: &str, base64: &str) {
        self.input.send(format!(r#"{PREFIX}{{"id":{id},"event":"{event}","data":"{base64}"}}}}"#));
    }

    fn streams(&self) -> MutexGuard<'_, HashMap<i64, Stream>> {
        self.streams.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
