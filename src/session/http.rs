//! Reaches a sealed container's HTTP port through the relay, so that it can be tested with no network, on any engine.

use std::{io, sync::Arc, time::Duration};

use http_body_util::Full;
use hyper::{Request, StatusCode, client::conn::http1};
use hyper_util::rt::TokioIo;
use rmcp::transport::{
    StreamableHttpClientTransport, common::unix_socket::UnixSocketHttpClient,
    streamable_http_client::StreamableHttpClientTransportConfig,
};
use tempfile::TempDir;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{UnixListener, UnixStream},
};
use tokio_util::task::AbortOnDropHandle;

use crate::egress::Relay;

const HEALTH_RETRY: Duration = Duration::from_millis(25);

/// A local socket that leads to the container's port.
pub struct HttpTunnel {
    socket: String,
    token: String,
    _folder: TempDir,
    _accepting: AbortOnDropHandle<()>,
}

impl HttpTunnel {
    pub(super) fn open(relay: Arc<Relay>, token: &str) -> io::Result<Self> {
        let folder = tempfile::tempdir_in("/tmp")?;
        let socket = folder.path().join("http").display().to_string();
        let listener = UnixListener::bind(&socket)?;
        let accepting = tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                relay.carry_inward(Box::new(connection));
            }
        });
        Ok(Self { socket, token: token.into(), _folder: folder, _accepting: AbortOnDropHandle::new(accepting) })
    }

    pub(super) async fn transport(&self) -> StreamableHttpClientTransport<UnixSocketHttpClient> {
        until_healthy(|| UnixStream::connect(&self.socket)).await;
        let config = StreamableHttpClientTransportConfig::with_uri("http://localhost/mcp").auth_header(&self.token);
        StreamableHttpClientTransport::from_unix_socket_with_config(&self.socket, config)
    }

    /// The status of a valid request after one of its headers has been replaced.
    pub async fn status_with(&self, name: &'static str, value: &str) -> Option<StatusCode> {
        let request = Request::post("/mcp")
            .header("host", "localhost")
            .header("content-type", "application/json")
            .header("authorization", format!("Bearer {}", self.token));
        let mut request = request.body(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#.into()).ok()?;
        request.headers_mut().insert(name, value.parse().ok()?);
        status(UnixStream::connect(&self.socket).await.ok()?, request).await
    }
}

/// Waits until the health path answers. The caller sets the deadline.
pub async fn until_healthy<C: AsyncRead + AsyncWrite + Send + Unpin + 'static, F: Future<Output = io::Result<C>>>(
    connect: impl Fn() -> F,
) {
    loop {
        if let (Ok(connection), Ok(request)) =
            (connect().await, Request::get("/healthz").header("host", "localhost").body(Full::default()))
            && status(connection, request).await == Some(StatusCode::OK)
        {
            return;
        }
        tokio::time::sleep(HEALTH_RETRY).await;
    }
}

async fn status(
    connection: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    request: Request<Full<bytes::Bytes>>,
) -> Option<StatusCode> {
    let (mut sender, driver) = http1::handshake(TokioIo::new(connection)).await.ok()?;
    tokio::spawn(driver);
    Some(sender.send_request(request).await.ok()?.status())
}
