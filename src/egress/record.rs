//! Keeps what a container says to its hosts and what they answer, so that a test can stand in for them.
//!
//! The bytes pass as they are. TLS is opened only where the host is one that smith trusts, and the client may speak HTTP/1.

use std::{
    collections::{BTreeSet, HashSet},
    io,
    sync::Arc,
};

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use rustls::server::Acceptor;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream},
    sync::oneshot,
};
use tokio_util::{
    io::{ReaderStream, StreamReader},
    sync::CancellationToken,
};

use super::{
    dial::{Connection, Dialer, Duplex, PIPE_BYTES},
    termination::Termination,
    traffic::Traffic,
};
use crate::{
    error::Result,
    host::Host,
    sandbox::{Destination, Listener, Sandbox},
    stderr::Stderr,
};

pub struct Recorder {
    traffic: Arc<Traffic>,
    /// Those that its certificate is for.
    names: BTreeSet<String>,
    tls: Termination,
    /// The names whose TLS cannot be opened.
    sealed: Mutex<HashSet<String>>,
    dialer: Dialer,
    stderr: Arc<Stderr>,
}

impl Recorder {
    /// Has the sandbox trust smith for its hosts. `None` if it has none.
    pub fn install(
        sandbox: &mut Sandbox,
        traffic: &Arc<Traffic>,
        host: &Host,
        stderr: &Arc<Stderr>,
    ) -> Result<Option<Arc<Self>>> {
        if sandbox.forwards.is_empty() || sandbox.settings.network != "none" {
            return Ok(None);
        }
        let addresses = sandbox.forwards.iter().filter_map(|(listener, _)| match listener {
            Listener::Tcp { host, .. } => Some(host.as_str()),
            Listener::Unix { .. } => None,
        });
        let named = sandbox.settings.hosts.keys().map(|name| name.trim_end_matches('.'));
        let names: BTreeSet<_> = named.chain(addresses).chain(["localhost"]).collect();
        let (tls, authority) = Termination::new(&names, "the recording of one container", host)?;
        let names = names.into_iter().map(Into::into).collect();
        sandbox.ca.get_or_insert_default().push_str(&authority);
        Ok(Some(Arc::new(Self {
            traffic: Arc::clone(traffic),
            names,
            tls,
            sealed: Mutex::default(),
            dialer: Dialer::new(host),
            stderr: Arc::clone(stderr),
        })))
    }

    /// Gives the connection that the container gets in place of `server`, which leads to `destination`.
    pub(super) fn stand_before(self: &Arc<Self>, server: Connection, destination: Destination) -> Connection {
        let Destination::Host(host, _) = destination.clone() else { return server };
        let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
        let (report, ending) = oneshot::channel();
        let closed = CancellationToken::new();
        let closing = closed.clone().drop_guard();
        let recorder = Arc::clone(self);
        tokio::spawn(async move { report.send(recorder.serve(theirs, server, &host, &destination, &closed).await) });

        // A connection that has broken must not look ended.
        let failure = stream::once(async move {
            let _closing = closing;
            ending.await.unwrap_or(Ok(())).map(|()| bytes::Bytes::new())
        });
        let (reader, writer) = tokio::io::split(ours);
        let reader = ReaderStream::with_capacity(reader, PIPE_BYTES).chain(failure).boxed();
        Box::new(tokio::io::join(StreamReader::new(reader), writer))
    }

    async fn serve(
        &self,
        client: DuplexStream,
        server: Connection,
        host: &str,
        destination: &Destination,
        closed: &CancellationToken,
    ) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let mut server = BufReader::new(server);
        // In some protocols the server speaks first.
        let name = tokio::select! {
            opening = client.fill_buf() => name_in_hello(opening?, host),
            _ = server.fill_buf() => None,
        };
        let Some(name) = name.filter(|name| self.names.contains(name) && !self.sealed.lock().contains(name)) else {
            return carry(self.traffic.tap(client, false), server, closed).await;
        };
        let Ok(server) = self.tls.connect(server, &name).await else {
            // The client may trust a host that smith does not. Only a handshake has been sent so far.
            return carry(self.traffic.tap(client, false), self.dialer.dial(destination).await?, closed).await;
        };
        let client = self.tls.accept(client).await.inspect_err(|_| {
            self.sealed.lock().insert(name.clone());
            self.stderr.tell_once(format!("its client broke off TLS with {name}, and may ignore $SSL_CERT_FILE; try again, and smith records nothing there"));
        })?;
        carry(self.traffic.tap(client, true), server, closed).await
    }
}

/// Gives the server's name, if `opening` begins TLS for a client that may speak HTTP/1. A client of an address sends none.
fn name_in_hello(mut opening: &[u8], dialled: &str) -> Option<String> {
    let mut acceptor = Acceptor::default();
    while !opening.is_empty() {
        acceptor.read_tls(&mut opening).ok()?;
    }
    let accepted = acceptor.accept().ok()??;
    let hello = accepted.client_hello();
    let speaks_http = hello.alpn().is_none_or(|mut protocols| protocols.any(|protocol| protocol == b"http/1.1"));
    speaks_http.then(|| hello.server_name().unwrap_or(dialled).into())
}

/// Copies both ways, until the server has ended or the container has `closed` the connection.
async fn carry(client: impl Duplex, server: impl Duplex, closed: &CancellationToken) -> io::Result<()> {
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let (mut from_server, mut to_server) = tokio::io::split(server);
    let outward = async {
        // A server may answer and hang up before it has read everything.
        let _ = tokio::io::copy(&mut from_client, &mut to_server).await;
        let _ = to_server.shutdown().await;
        let _ = tokio::io::copy(&mut from_client, &mut tokio::io::sink()).await;
        closed.cancelled().await;
    };
    let inward = async {
        let copied = tokio::io::copy(&mut from_server, &mut to_client).await;
        to_client.flush().await?;
        match copied {
            Ok(_) => to_client.shutdown().await,
            // The server has left TLS without a word, and the client gets the same end to judge.
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
            Err(cause) => Err(cause),
        }
    };
    tokio::select! { () = outward => Ok(()), ended = inward => ended }
}
