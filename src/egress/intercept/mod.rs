//! Stands between a tool and the hosts that its secrets are bound to, so that the tool never holds their values.
//!
//! ```text
//! tool ─TLS, by smith's authority─▶ stand-in → value ─TLS, verified─▶ host
//! tool ◀─────────────────────────── value → stand-in ◀─────────────── host
//! ```

mod body;
mod coding;
mod ending;
mod failure;
mod mask;
mod reply;
mod request;
#[cfg(test)]
mod tests;
mod tls;

use std::{io, sync::Arc};

pub use coding::decoded;
use ending::{Ending, EndingSlot, UntilEnding};
use failure::{Failure, Refusal, broken};
use hyper::{
    Request, Response, StatusCode, Version,
    body::Incoming,
    client::conn::http1::{Builder, SendRequest},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use mask::Masks;
use reply::{Body, Recipient};
use request::Target;
use tls::Tls;
use tokio::{
    io::{AsyncBufReadExt, BufReader, DuplexStream},
    sync::Mutex,
};

use super::{
    dial::{Connection, Dialer},
    traffic::Traffic,
};
use crate::{
    error::Result,
    host::Host,
    sandbox::{BoundSecret, Destination, Sandbox},
    stderr::Stderr,
};

/// The first byte that a TLS client sends.
const TLS_HANDSHAKE: u8 = 0x16;
/// No common client takes more, and hyper would take only 100.
const MAX_HEADERS: usize = 5000;
const MAX_HEAD_BYTES: usize = 1 << 20;

pub struct Interceptor {
    secrets: Vec<BoundSecret>,
    masks: Arc<Masks>,
    tls: Tls,
    dialer: Dialer,
    stderr: Arc<Stderr>,
    /// Present if the tool is being recorded.
    traffic: Option<Arc<Traffic>>,
}

/// The connection to the host that one connection of the tool's uses, and the name that it was verified for.
type Upstream = Option<(String, SendRequest<Incoming>)>;

impl Interceptor {
    /// Takes the sandbox's bound secrets, and has the tool trust smith for their hosts.
    pub fn install(
        sandbox: &mut Sandbox,
        traffic: Option<Arc<Traffic>>,
        host: &Host,
        stderr: &Arc<Stderr>,
    ) -> Result<()> {
        let secrets = std::mem::take(&mut sandbox.bound_secrets);
        if secrets.is_empty() {
            return Ok(());
        }
        let routes = secrets.iter().flat_map(|secret| &secret.binding.hosts).map(|host| &host.route);
        let (tls, authority) = Tls::new(routes.flat_map(request::names).collect(), host)?;
        sandbox.ca.get_or_insert_default().push_str(&authority);
        let (masks, dialer, stderr) = (Masks::new(&secrets), Dialer::new(host), Arc::clone(stderr));
        let interceptor = Arc::new(Self { secrets, masks, tls, dialer, stderr, traffic });
        for (_, destination) in &mut sandbox.forwards {
            *destination = interceptor.divert(destination.clone());
        }
        Ok(())
    }

    /// Takes over a destination that a secret is bound to, under whatever name the tool reaches it. Others stay as they are.
    fn divert(self: &Arc<Self>, destination: Destination) -> Destination {
        let Destination::Host(host, port) = &destination else { return destination };
        let (interceptor, target) = (Arc::clone(self), Target { host: host.clone(), port: *port, is_tls: false });
        if !self.secrets.iter().any(|secret| target.hosts_of(secret).next().is_some()) {
            return destination;
        }
        Destination::Local(Arc::new(move |connection| {
            let (interceptor, target) = (Arc::clone(&interceptor), target.clone());
            tokio::spawn(async move {
                if let Err(cause) = interceptor.serve(connection, target).await {
                    interceptor.stderr.tell_once(cause);
                }
            });
        }))
    }

    async fn serve(&self, connection: DuplexStream, mut target: Target) -> io::Result<()> {
        let mut connection = BufReader::new(connection);
        target.is_tls = connection.fill_buf().await?.first() == Some(&TLS_HANDSHAKE);
        let mut connection =
            if target.is_tls { self.tls.accept(connection, &target).await? } else { Box::new(connection) };

        if let Some(traffic) = &self.traffic {
            connection = Box::new(traffic.tap(connection, target.is_tls));
        }
        let upstream = Mutex::new(None);
        let ending = EndingSlot::default();
        let service = service_fn(|request| async {
            match self.exchange(request, &target, &mut *upstream.lock().await, &ending).await {
                Ok(reply) => Ok(reply),
                Err(Failure::Refused(Refusal(status, reason))) => {
                    self.stderr.tell_once(&reason);
                    Ok(reply::of_smith(status, &reason))
                }
                Err(Failure::Broken(cause)) => {
                    self.stderr.tell_once(&cause);
                    Err(cause)
                }
            }
        });
        let mut server = http1::Builder::new();
        server.preserve_header_case(true).auto_date_header(false).max_headers(MAX_HEADERS).max_buf_size(MAX_HEAD_BYTES);
        let lent = TokioIo::new(UntilEnding { connection: &mut connection, ending: &ending });
        let served = server.serve_connection(lent, service).await;
        if let Some(ending) = ending.get() {
            if let Ending::Cut { cause, .. } = ending {
                self.stderr.tell_once(format!("a reply of {target} broke off: {cause}"));
            }
            return ending.write_to(&mut connection).await;
        }
        match served {
            Err(cause) if cause.is_parse() => Err(io::Error::other(format!(
                "a secret is bound to {target}, so only HTTP/1 can be spoken there; for another protocol remove its `hosts`"
            ))),
            _ => Ok(()),
        }
    }

    async fn exchange(
        &self,
        request: Request<Incoming>,
        target: &Target,
        upstream: &mut Upstream,
        ending: &EndingSlot,
    ) -> Result<Response<Body>, Failure> {
        let (mut head, body) = request.into_parts();
        let name = request::rewrite(&mut head, target, &self.secrets).map_err(Failure::Refused)?;
        for secret in self.secrets.iter().filter(|secret| head.uri.to_string().contains(&secret.stand_in)) {
            let name = &secret.name;
            self.stderr.tell_once(format!("{name} stays a stand-in in a URL, unless its `query` names the parameter"));
        }

        let mut reusable = upstream.take().filter(|(verified, _)| *verified == name).map(|(_, sender)| sender);
        if let Some(sender) = &mut reusable
            && sender.ready().await.is_err()
        {
            reusable = None;
        }
        let mut sender = if let Some(sender) = reusable { sender } else { self.connect(target, &name).await? };
        let recipient = Recipient { takes_chunks: head.version == Version::HTTP_11, ending };
        let reply =
            sender.send_request(Request::from_parts(head, body)).await.map_err(|cause| unanswered(target, &cause))?;
        *upstream = Some((name, sender));
        reply::rewrite(reply, &self.masks, recipient).await.map_err(Failure::Refused)
    }

    async fn connect(&self, target: &Target, name: &str) -> Result<SendRequest<Incoming>, Failure> {
        let mut connection: Connection =
            self.dialer.dial(&Destination::Host(target.host.clone(), target.port)).await.map_err(Failure::Broken)?;
        if target.is_tls {
            connection = self.tls.connect(connection, name).await?;
        }
        // Some clients take each of these faults in a reply's head.
        let mut client = Builder::new();
        client
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .ignore_invalid_headers_in_responses(true);
        client.preserve_header_case(true).max_headers(MAX_HEADERS).max_buf_size(MAX_HEAD_BYTES);
        let (sender, driver) =
            client.handshake(TokioIo::new(connection)).await.map_err(|cause| broken(target, cause))?;
        tokio::spawn(driver);
        Ok(sender)
    }
}

fn unanswered(target: &Target, cause: &hyper::Error) -> Failure {
    if !cause.is_parse_too_large() {
        return broken(target, cause);
    }
    let limits = format!("{MAX_HEADERS} headers or {} MiB of them", MAX_HEAD_BYTES >> 20);
    let reason = format!("the reply has over {limits}; without `hosts` it would pass");
    Failure::Refused(Refusal(StatusCode::BAD_GATEWAY, reason))
}
