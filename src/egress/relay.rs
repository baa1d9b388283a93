//! smith's end of the relay, which carries a sealed container's connections over its stdio.
//!
//! The container names a forward only by its index. It gets a new one only by looking up a name that a wildcard allows.

use std::{
    collections::HashMap,
    io,
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use base64::prelude::*;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::{Semaphore, mpsc},
};

use super::{calls::Calls, dial::Connection, names::Names, target::Target, way_out::Egress};
use crate::{
    protocol::{Inward, NewListener, Outward, ToSupervisor},
    sandbox::{Destination, Sandbox},
};

/// Chunks that may await their acknowledgement, as in `relay.mjs`.
const WINDOW: usize = 8;
/// A connection's chunks start small, and grow while it fills them.
const CHUNK_BYTES: RangeInclusive<usize> = 16 << 10..=256 << 10;
/// Bounds the descriptors and memory that one tool can take from smith. The supervisor makes further connections wait.
const MAX_STREAMS: usize = 256;

pub struct Relay {
    /// Writes to the container's stdin.
    write: Box<dyn Fn(Vec<u8>) + Send + Sync>,
    forwards: Mutex<Vec<Destination>>,
    names: Mutex<Names>,
    egress: Egress,
    streams: Mutex<HashMap<i64, Stream>>,
    last_inward: AtomicI64,
}

struct Stream {
    /// Chunks from the container, and `None` for their end.
    inbox: mpsc::Sender<Option<Vec<u8>>>,
    credit: Arc<Semaphore>,
}

impl Relay {
    pub fn new(write: impl Fn(Vec<u8>) + Send + Sync + 'static, sandbox: &Sandbox, egress: Egress) -> Arc<Self> {
        Arc::new(Self {
            write: Box::new(write),
            forwards: Mutex::new(sandbox.forwards.iter().map(|(_, destination)| destination.clone()).collect()),
            names: Names::of(sandbox).into(),
            egress,
            streams: Mutex::default(),
            last_inward: AtomicI64::new(0),
        })
    }

    pub fn calls(&self) -> &Calls {
        &self.egress.calls
    }

    /// Answers the container's lookup `id`.
    pub fn look_up(&self, id: u64, name: &str) {
        let found = self.names.lock().look_up(name).inspect_err(|refusal| self.egress.calls.refuse(refusal)).ok();
        let mut listeners = Vec::new();
        for (name, port) in found.iter().flat_map(|found| found.new_ports.iter().map(|port| (&found.name, *port))) {
            let mut forwards = self.forwards.lock();
            listeners.push(NewListener { port, index: forwards.len() });
            forwards.push(Destination::Public(name.clone(), port));
        }
        (self.write)(ToSupervisor::LookedUp { id, address: found.map(|found| found.address), listeners }.line());
    }

    /// Acts on what the container says of its connection `id`.
    pub fn receive(self: &Arc<Self>, id: i64, event: Outward) {
        let deliver = |chunk| self.streams.lock().get(&id).is_some_and(|stream| stream.inbox.try_send(chunk).is_ok());
        let keep = match event {
            Outward::Open(rule) => self.open(id, rule),
            Outward::Data(data) => BASE64_STANDARD.decode(data).is_ok_and(|chunk| deliver(Some(chunk))),
            Outward::End => deliver(None),
            Outward::Ack => self.streams.lock().get(&id).map(|stream| stream.credit.add_permits(1)).is_some(),
            Outward::Close => false,
        };
        if !keep {
            self.streams.lock().remove(&id);
        }
    }

    /// Carries a connection of smith's to the container's HTTP port. Its own ids count up, so these count down.
    pub fn carry_inward(self: &Arc<Self>, connection: Connection) {
        let id = self.last_inward.fetch_sub(1, Ordering::Relaxed) - 1;
        self.send(id, Inward::Open);
        self.carry(id, None, async { Ok(connection) });
    }

    pub fn close(&self) {
        self.streams.lock().clear();
    }

    fn open(self: &Arc<Self>, id: i64, rule: usize) -> bool {
        let forward = self.forwards.lock().get(rule).cloned();
        let Some(forward) = forward.filter(|_| self.streams.lock().len() < MAX_STREAMS) else {
            self.send(id, Inward::Close);
            return false;
        };
        let relay = Arc::clone(self);
        let destination = self.egress.route(forward);
        self.carry(id, Target::of(&destination), async move { relay.egress.connect(destination).await });
        true
    }

    /// `unread` is where it leads, if that is a host whose requests smith does not read.
    fn carry(
        self: &Arc<Self>,
        id: i64,
        unread: Option<Target>,
        connecting: impl Future<Output = io::Result<Connection>> + Send + 'static,
    ) {
        // Beyond the window, there is room for the end and for what a paused socket had already read.
        let (inbox, chunks) = mpsc::channel(WINDOW * 2);
        let credit = Arc::new(Semaphore::new(WINDOW));
        self.streams.lock().insert(id, Stream { inbox, credit: Arc::clone(&credit) });
        let relay = Arc::clone(self);
        tokio::spawn(async move {
            let last_event = match connecting.await {
                // A broken connection must not look ended, or a reply that has no length would pass for whole.
                Ok(connection) => {
                    relay.pump(id, unread, connection, chunks, &credit).await.map_or(Inward::Reset, |()| Inward::Close)
                }
                Err(cause) => {
                    relay.egress.calls.tell_failure(&cause);
                    Inward::Close
                }
            };
            relay.streams.lock().remove(&id);
            relay.send(id, last_event);
        });
    }

    /// Copies both ways until the container closes the stream or the connection breaks.
    async fn pump(
        &self,
        id: i64,
        unread: Option<Target>,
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
                        unread.iter().try_for_each(|target| self.egress.check_unread(target))?;
                        let _ = writer.write_all(&chunk).await;
                        self.send(id, Inward::Ack);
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
                    break self.send(id, Inward::End);
                }
                self.send_chunk(id, &buffer[..length]);
                if length == buffer.len() {
                    buffer.resize((length * 2).min(*CHUNK_BYTES.end()), 0);
                }
            }
            std::future::pending().await
        };
        tokio::select! { result = outward => result, result = inward => result }
    }

    fn send(&self, id: i64, event: Inward) {
        (self.write)(ToSupervisor::Relay { id, event }.line());
    }

    /// The line and its bytes go together, so that nothing comes between them.
    fn send_chunk(&self, id: i64, chunk: &[u8]) {
        let line = ToSupervisor::Relay { id, event: Inward::Bytes(chunk.len()) }.line();
        (self.write)([&line, chunk].concat());
    }
}
