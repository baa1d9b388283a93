//! The gateway over Streamable HTTP, at `/mcp`, with its page at `/`.

use std::{
    convert::Infallible,
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::{
    Method, Request, StatusCode,
    body::{Body, Incoming},
    header::{ACCEPT, CONNECTION, HeaderValue, WWW_AUTHENTICATE},
    http::request::Parts,
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService,
    session::{local::LocalSessionManager, never::NeverSessionManager},
};
use serde::{Deserialize, Serialize};
use tokio::{net::TcpListener, sync::Semaphore};

pub use super::guard::{Guard, token};
use super::{
    Gateway, MAX_MESSAGE_BYTES, port,
    server::{Handler, SESSION_HEADER},
};
use crate::{
    error::{Kind, Result},
    files::{self, Lock},
    page,
    probe::Definition,
    store::Project,
    web::{Reply, reply},
};

/// A client holds one for its notifications and one for each call in flight.
const MAX_CONNECTIONS: usize = 128;
const TOO_MANY_CONNECTIONS: &[u8] =
    b"HTTP/1.1 503 Too Many Connections\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
/// A connection that sends no request for this long gives up its place.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// Only frees the memory of a client that never closed its session. One that comes back later is served without its session.
const SESSION_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// How long a reply is kept for a client that lost its stream. rmcp's minute would hold thousands under load.
const REPLAY_WINDOW: Duration = Duration::from_secs(1);

struct Router {
    gateway: Arc<Gateway>,
    guard: Guard,
    sessions: Arc<LocalSessionManager>,
    with_session: StreamableHttpService<Handler, LocalSessionManager>,
    without_session: StreamableHttpService<Handler, NeverSessionManager>,
}

/// Listens on `port`, or else on the one used last time, or else on the first free one of the definition's range.
pub async fn listen(project: &Project, address: IpAddr, port: Option<u16>) -> Result<TcpListener> {
    #[derive(Serialize, Deserialize)]
    struct Last {
        port: u16,
    }

    let bind = |port| port::bind(address, port)?.listen(MAX_CONNECTIONS as u32);
    if let Some(port) = port {
        let hint =
            "choose another --port; if something holds this one, find out what before a client sends it your token";
        return bind(port).map_err(|cause| {
            let error = Kind::Usage.error(format!("cannot listen on {}: {cause}", SocketAddr::new(address, port)));
            error.hint(hint).caused_by(cause)
        });
    }
    let range = Definition::read(&project.definition_path())?.unwrap_or_default().ports();
    let (path, _lock) = (project.state.join("port.json"), Lock::exclusive(&project.state.join("locks/.port")).await?);
    let last = files::load::<Last>(&path)?.map(|last| last.port).filter(|port| range.contains(port));
    let full = || {
        Kind::Usage
            .error(format!("no port from {} to {} is free on {address}", range.start(), range.end()))
            .hint("check --bind, or choose a --port")
    };
    let mut candidates = last.into_iter().chain(range.clone());
    let (port, listener) = candidates.find_map(|port| Some((port, bind(port).ok()?))).ok_or_else(full)?;
    files::write_private(&path, files::stored(&Last { port })).map(|()| listener)
}

pub async fn serve(gateway: Arc<Gateway>, listener: TcpListener, guard: Guard) {
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SESSION_LIFETIME);
    sessions.session_config.completed_cache_ttl = REPLAY_WINDOW;
    let (sessions, served) = (Arc::new(sessions), Arc::clone(&gateway));
    let new_handler = move || Ok(Handler::new(Arc::clone(&served)));
    // The guard has checked Host and Origin by then, and more strictly.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .disable_allowed_origins()
        .with_max_request_body_bytes(MAX_MESSAGE_BYTES)
        .with_sse_retry(None);
    let router = Arc::new(Router {
        with_session: StreamableHttpService::new(new_handler.clone(), Arc::clone(&sessions), config.clone()),
        without_session: StreamableHttpService::new(
            new_handler,
            Arc::default(),
            config.with_legacy_session_mode(false).with_json_response(true),
        ),
        gateway,
        guard,
        sessions,
    });

    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, as a rule, and a moment later there may be one.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let Ok(permit) = Arc::clone(&permits).try_acquire_owned() else {
            let _ = stream.into_std().map(|mut stream| io::Write::write(&mut stream, TOO_MANY_CONNECTIONS));
            continue;
        };
        let router = Arc::clone(&router);
        tokio::spawn(async move {
            let service = service_fn(|request| async { Ok::<_, Infallible>(router.answer(request).await) });
            let _ = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_TIMEOUT)
                .serve_connection(TokioIo::new(stream), service)
                .await;
            drop(permit);
        });
    }
}

impl Router {
    async fn answer(&self, request: Request<Incoming>) -> Reply {
        let (head, body) = request.into_parts();
        let file = page::files::get(head.uri.path()).filter(|_| head.method == Method::GET);
        match (self.guard.check(&head), file) {
            (Ok(()), None) => {}
            (Ok(()), Some(file)) => return file,
            (Err((StatusCode::UNAUTHORIZED, _)), Some(mut file)) => {
                // A browser shows the page whatever its status, and runs a script only with 200.
                if head.uri.path() == "/" {
                    *file.status_mut() = StatusCode::UNAUTHORIZED;
                }
                return refusal(file);
            }
            (Err((status, reason)), _) => return refusal(reply(status, "text/plain", reason)),
        }
        let is_within_limit = body.size_hint().lower() <= MAX_MESSAGE_BYTES as u64;
        let read = if is_within_limit { Limited::new(body, MAX_MESSAGE_BYTES).collect().await.ok() } else { None };
        let Some(body) = read.map(|body| body.to_bytes()) else {
            let reason = format!("The body is over the limit of {} MiB.", MAX_MESSAGE_BYTES >> 20);
            return refusal(reply(StatusCode::PAYLOAD_TOO_LARGE, "text/plain", reason));
        };

        let answer = match &head.uri.path().split('/').skip(1).collect::<Vec<_>>()[..] {
            ["mcp"] | ["mcp", ""] => return self.answer_mcp(head, body).await,
            ["api", steps @ ..] => page::answer(self.gateway.runner.clone(), &head, steps, &body).await,
            _ => None,
        };
        answer.unwrap_or_else(|| reply(StatusCode::NOT_FOUND, "text/plain", "MCP is at /mcp, and the page at /."))
    }

    /// A session carries cancellation and `list_changed` for a client of the older era.
    /// Anything else is served on its own: a stateless request, a bare call, or a session from before a restart.
    async fn answer_mcp(&self, mut head: Parts, body: Bytes) -> Reply {
        #[derive(Deserialize)]
        struct Envelope {
            method: String,
        }

        let has_session = match head.headers.get(SESSION_HEADER).and_then(|id| id.to_str().ok()) {
            Some(id) => self.sessions.sessions.read().await.contains_key(id),
            None => false,
        };
        // Only a POST can do without its session. Any other gets the 404 that tells a client to begin a new one.
        let needs_session = has_session || (head.method != Method::POST && head.headers.contains_key(SESSION_HEADER));
        if !needs_session {
            head.headers.remove(SESSION_HEADER);
        }
        // As curl sends it.
        if head.headers.get(ACCEPT).is_none_or(|accepted| accepted == "*/*") {
            head.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        }
        let wants_session =
            needs_session || serde_json::from_slice(&body).is_ok_and(|Envelope { method }| method == "initialize");
        let request = Request::from_parts(head, Full::new(body));
        if wants_session { self.with_session.handle(request).await } else { self.without_session.handle(request).await }
    }
}

/// Also ends the connection, so that its body is never read and its place is freed.
fn refusal(mut reply: Reply) -> Reply {
    reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    if reply.status() == StatusCode::UNAUTHORIZED {
        reply.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    reply
}
