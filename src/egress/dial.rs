//! Connects to a forward's destination, through the user's proxy if there is one.

use std::{io, net::SocketAddr, time::Duration};

use futures::future::OptionFuture;
use http_body_util::Empty;
use hyper::{
    Request, Uri,
    body::{Body, Incoming},
    client::conn::http1,
    header::{HOST, HeaderValue, PROXY_AUTHORIZATION},
};
use hyper_util::{
    client::proxy::matcher::{Intercept, Matcher},
    rt::TokioIo,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, ToSocketAddrs, UnixStream, lookup_host},
};

use super::public::is_public;
use crate::{host::Host, sandbox::Destination, spec::is_loopback};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
pub const PIPE_BYTES: usize = 64 << 10;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub type Connection = Box<dyn Duplex>;

pub struct Dialer(Matcher);

#[derive(Debug, derive_more::Display, derive_more::Error)]
#[display("{_0} has a private address, which no wildcard reaches; name it in `permissions.network`")]
struct PrivateHost(#[error(ignore)] String);

impl Dialer {
    pub fn new(host: &Host) -> Self {
        let proxy = |name| host.proxy(name).unwrap_or_default().to_owned();
        Self(Matcher::builder().http(proxy("HTTP_PROXY")).https(proxy("HTTPS_PROXY")).no(proxy("NO_PROXY")).build())
    }

    pub async fn dial(&self, destination: &Destination) -> io::Result<Connection> {
        match destination {
            Destination::Host(host, port) | Destination::Public(host, port) => {
                let only_public = matches!(destination, Destination::Public(..));
                let connected = tokio::time::timeout(CONNECT_TIMEOUT, self.dial_host(host, *port, only_public)).await;
                connected.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|cause| match is_private(&cause) {
                    true => cause,
                    false => io::Error::other(format!("cannot connect to {host}:{port}: {cause}")),
                })
            }
            Destination::Socket(paths) => {
                for path in paths {
                    if let Ok(socket) = UnixStream::connect(path).await {
                        return Ok(Box::new(socket));
                    }
                }
                Err(io::Error::other(format!("nothing listens on any of {paths:?}")))
            }
            Destination::Local(serve) => {
                let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
                serve(theirs);
                Ok(Box::new(ours))
            }
        }
    }

    async fn dial_host(&self, host: &str, port: u16, only_public: bool) -> io::Result<Connection> {
        let authority = if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        let url: Uri =
            format!("{}://{authority}", if port == 80 { "http" } else { "https" }).parse().map_err(io::Error::other)?;
        let proxy = self.0.intercept(&url).filter(|_| !is_loopback(host));
        // The addresses that were checked are the ones that are dialled, so a second answer of DNS cannot differ.
        let checked = match OptionFuture::from(only_public.then(|| public_addresses(host, port))).await {
            // Behind a proxy, often only the proxy can look up a public name.
            Some(Err(cause)) if proxy.is_some() && !is_private(&cause) => Some(Vec::new()),
            checked => checked.transpose()?,
        };
        let direct = async || {
            let stream =
                if let Some(addresses) = &checked { tcp(&addresses[..]).await } else { tcp((host, port)).await };
            Ok(Box::new(stream?) as Connection)
        };
        match proxy {
            None => direct().await,
            Some(proxy) if port == 80 => forward(&proxy, authority).await,
            Some(proxy) if port == 443 => tunnel(&proxy, &authority).await,
            // A web proxy often refuses other ports, and a database is usually on this side of it.
            Some(proxy) => match tunnel(&proxy, &authority).await {
                Ok(connection) => Ok(connection),
                Err(refusal) => {
                    direct().await.map_err(|cause: io::Error| io::Error::other(format!("{refusal}; directly: {cause}")))
                }
            },
        }
    }
}

/// Whether smith has refused to dial a host for its address.
pub fn is_private(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<PrivateHost>())
}

async fn public_addresses(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    let refusal = || io::Error::other(PrivateHost(host.into()));
    // A proxy may take these names for its own loopback, whatever this machine makes of them.
    if host.ends_with(".localhost") {
        return Err(refusal());
    }
    let addresses: Vec<_> = lookup_host((host, port)).await?.collect();
    if addresses.iter().all(|address| is_public(address.ip())) { Ok(addresses) } else { Err(refusal()) }
}

async fn tcp(address: impl ToSocketAddrs) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true).map(|()| stream)
}

async fn reach<B>(proxy: &Intercept) -> io::Result<http1::SendRequest<B>>
where
    B: Body<Data: Send, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
{
    if proxy.uri().scheme_str() != Some("http") {
        return Err(io::Error::other("the proxy's URL must start with http://"));
    }
    let stream = tcp((proxy.uri().host().unwrap_or_default(), proxy.uri().port_u16().unwrap_or(80))).await?;
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());
    Ok(sender)
}

async fn tunnel(proxy: &Intercept, authority: &str) -> io::Result<Connection> {
    let mut request = Request::connect(authority)
        .header(HOST, authority)
        .body(Empty::<bytes::Bytes>::new())
        .map_err(io::Error::other)?;
    request.headers_mut().extend(proxy.basic_auth().map(|auth| (PROXY_AUTHORIZATION, auth.clone())));
    let reply = reach(proxy).await?.send_request(request).await.map_err(io::Error::other)?;
    if !reply.status().is_success() {
        return Err(io::Error::other(format!("the proxy answered {}", reply.status())));
    }
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(reply).await.map_err(io::Error::other)?)))
}

/// Proxies take plain HTTP as requests with absolute URLs. Each is addressed to `authority`, whatever it says itself.
async fn forward(proxy: &Intercept, authority: String) -> io::Result<Connection> {
    let sender = std::sync::Arc::new(tokio::sync::Mutex::new(reach::<Incoming>(proxy).await?));
    let auth: Option<HeaderValue> = proxy.basic_auth().cloned();
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let url =
            Uri::builder().scheme("http").authority(authority.trim_end_matches(":80")).path_and_query(path).build();
        request.headers_mut().extend(auth.clone().map(|auth| (PROXY_AUTHORIZATION, auth)));
        let sender = sender.clone();
        async move {
            *request.uri_mut() = url.map_err(io::Error::other)?;
            let mut sender = sender.lock().await;
            sender.ready().await.map_err(io::Error::other)?;
            sender.send_request(request).await.map_err(io::Error::other)
        }
    });
    let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(theirs), service));
    Ok(Box::new(ours))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_with_a_private_address_is_dialled_only_if_it_was_named() {
        let server = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = server.local_addr().unwrap().port();
        let dialer = Dialer::new(&Host::default());
        assert!(dialer.dial(&Destination::Host("localhost".into(), port)).await.is_ok());
        assert!(is_private(&dialer.dial(&Destination::Public("localhost".into(), port)).await.err().unwrap()));
    }
}
