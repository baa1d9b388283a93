//! Keeps what a container says to its hosts and what they answer, so that a test can stand in for them.
//!
//! The bytes pass as they are. TLS is opened only where the host is one that smith trusts, and the client may speak HTTP/1.

use std::{collections::BTreeSet, io, sync::Arc};

use futures::{StreamExt, stream};
use tokio::{io::AsyncWriteExt, sync::oneshot};
use tokio_util::{
    io::{ReaderStream, StreamReader},
    sync::CancellationToken,
};

use super::{
    dial::{Connection, Dialer, Duplex, PIPE_BYTES},
    opening::{Opened, Sealed},
    target::Target,
    termination::Termination,
    traffic::Traffic,
};
use crate::{
    error::Result,
    host::Host,
    sandbox::{Destination, Sandbox},
    spec::Route,
    stderr::Stderr,
};

pub struct Recorder {
    traffic: Arc<Traffic>,
    routes: Vec<Route>,
    tls: Termination,
    sealed: Sealed,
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
        if sandbox.routes.is_empty() || sandbox.settings.network != "none" {
            return Ok(None);
        }
        let names: BTreeSet<_> = sandbox.routes.iter().flat_map(|route| route.names_at(&route.host)).collect();
        let (tls, authority) = Termination::new(&names, "the recording of one container", host)?;
        sandbox.ca.get_or_insert_default().push_str(&authority);
        Ok(Some(Arc::new(Self {
            traffic: Arc::clone(traffic),
            routes: sandbox.routes.clone(),
            tls,
            sealed: Sealed::default(),
            dialer: Dialer::new(host),
            stderr: Arc::clone(stderr),
        })))
    }

    /// Gives the connection that the container gets in place of `server`, which leads to `destination`.
    pub(super) fn stand_before(self: &Arc<Self>, server: Connection, destination: &Destination) -> Connection {
        let Some(target) = Target::of(destination) else { return server };
        let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
        let (report, ending) = oneshot::channel();
        let closed = CancellationToken::new();
        let closing = closed.clone().drop_guard();
        let recorder = Arc::clone(self);
        let opened = Opened::new(Box::new(theirs), server, false);
        tokio::spawn(async move { report.send(recorder.serve(opened, &target, &closed).await) });

        // A connection that has broken must not look ended.
        let failure = stream::once(async move {
            let _closing = closing;
            ending.await.unwrap_or(Ok(())).map(|()| bytes::Bytes::new())
        });
        let (reader, writer) = tokio::io::split(ours);
        let reader = ReaderStream::with_capacity(reader, PIPE_BYTES).chain(failure).boxed();
        Box::new(tokio::io::join(StreamReader::new(reader), writer))
    }

    async fn serve(&self, opened: Opened, target: &Target, closed: &CancellationToken) -> io::Result<()> {
        let Opened { client, server, is_tls } =
            opened.inside_tls(target, &self.routes, &self.tls, &self.sealed, &self.dialer, &self.stderr).await?;
        carry(self.traffic.tap(client, is_tls), server, closed).await
    }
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
