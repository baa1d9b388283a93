//! Ends a reply in ways that hyper cannot: as cut, or with trailers that the client has not asked for.
//!
//! When a body fails, hyper drops what it has not sent yet and hangs up. Node's `fetch` takes that for the end of a
//! chunked reply with `Connection: close`.

use std::{
    io,
    pin::Pin,
    sync::{Arc, OnceLock},
    task::{Context, Poll, ready},
};

use hyper::HeaderMap;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};

use crate::egress::dial::Connection;

/// It stands where the size of a chunk must, so no client can take it for data or for the end.
const NO_CHUNK: &[u8] = b"smith: the reply was cut\r\n";

/// How the last reply of a connection ends.
pub enum Ending {
    Cut { cause: io::Error, is_chunked: bool },
    Trailers(HeaderMap),
}

/// A body sets this and never ends. hyper then sends all that it has, and gives the connection back.
pub type EndingSlot = Arc<OnceLock<Ending>>;

/// The tool's connection, as hyper gets it.
pub struct UntilEnding<'a> {
    pub connection: &'a mut Connection,
    pub ending: &'a EndingSlot,
}

impl Ending {
    /// The caller then drops the connection, so TLS is not closed properly either.
    pub async fn write_to(&self, connection: &mut Connection) -> io::Result<()> {
        let last_bytes = match self {
            Self::Cut { is_chunked: true, .. } => NO_CHUNK.to_vec(),
            Self::Cut { is_chunked: false, .. } => Vec::new(),
            Self::Trailers(trailers) => {
                let lines = trailers
                    .iter()
                    .flat_map(|(name, value)| [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"]);
                [&b"0\r\n"[..]].into_iter().chain(lines).chain([&b"\r\n"[..]]).flatten().copied().collect()
            }
        };
        connection.write_all(&last_bytes).await?;
        connection.flush().await
    }
}

impl AsyncRead for UntilEnding<'_> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.connection).poll_read(cx, buffer)
    }
}

impl AsyncWrite for UntilEnding<'_> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.connection).poll_write(cx, bytes)
    }

    /// hyper flushes only once its own buffer is empty.
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.connection).poll_flush(cx))?;
        Poll::Ready(if self.ending.get().is_some() { Err(io::ErrorKind::ConnectionAborted.into()) } else { Ok(()) })
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.connection).poll_shutdown(cx)
    }
}
