//! Reads a tool's requests to a host, holds them to its rules, and puts bound secrets into those that pass.
//!
//! ```text
//! tool ─TLS, by smith's authority─▶ stand-in → value ─TLS, verified─▶ host
//! tool ◀─────────────────────────── value → stand-in ◀─────────────── host
//! ```

mod body;
mod coding;
mod confirm;
mod ending;
mod failure;
mod mask;
mod reply;
mod request;
#[cfg(test)]
mod tests;
mod tls;

use std::{collections::BTreeSet, io, pin::pin, sync::Arc, time::Duration};

pub use coding::decoded;
use ending::{Ending, EndingSlot, UntilEnding};
use failure::{Failure, Refusal, broken};
use http_body_util::BodyExt;
use hyper::{
    Request, Response, StatusCode, Version,
    body::Incoming,
    client::conn::http1::{Builder, SendRequest},
    http::{request::Parts, uri::PathAndQuery},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use mask::Masks;
use reply::{Body, Recipient};
use tls::Tls;
use tokio::{
    io::{AsyncBufReadExt, BufReader, DuplexStream},
    sync::Mutex,
};

use super::{
    calls::Calls,
    dial::{Connection, Dialer},
    gate::{Gate, Scrutiny, Verdict},
    live_gate::LiveGate,
    opening::{Opened, Sealed, may_be_http},
    target::Target,
    traffic::Traffic,
};
use crate::{
    error::{Error, Result},
    host::Host,
    restriction::{Action, Confirmations},
    sandbox::{BoundSecret, Destination, Sandbox},
    spec::RequestLine,
    text,
};

/// The first byte that a TLS client sends.
const TLS_HANDSHAKE: u8 = 0x16;
/// No common client takes more, and hyper would take only 100.
const MAX_HEADERS: usize = 5000;
const MAX_HEAD_BYTES: usize = 1 << 20;
const MAX_SHOWN_CHARS: usize = 300;
const SILENCE: Duration = Duration::from_secs(5);

pub struct Interceptor {
    secrets: Vec<BoundSecret>,
    masks: Arc<Masks>,
    /// As it was at the start, which is what the tool's trust in smith was made for.
    gate: Arc<Gate>,
    live_gate: Arc<LiveGate>,
    calls: Arc<Calls>,
    confirmations: Confirmations,
    tls: Tls,
    sealed: Sealed,
    dialer: Dialer,
    /// Present if the tool is being recorded.
    traffic: Option<Arc<Traffic>>,
}

/// The connection to the host that one connection of the tool's uses, and the name that it was verified for.
type Upstream = Option<(String, SendRequest<Body>)>;

impl Interceptor {
    /// Takes the sandbox's bound secrets, and has the tool trust smith for the hosts whose requests smith reads.
    /// `None` if there are none.
    pub(super) fn install(
        sandbox: &mut Sandbox,
        live_gate: &Arc<LiveGate>,
        calls: &Arc<Calls>,
        confirmations: Confirmations,
        traffic: Option<Arc<Traffic>>,
        host: &Host,
    ) -> Result<Option<Arc<Self>>> {
        let gate = Arc::clone(&live_gate.at_start);
        let secrets = std::mem::take(&mut sandbox.bound_secrets);
        let forwarded = sandbox.forwards.iter().filter_map(|(_, destination)| Target::of(destination));
        let read: Vec<_> = forwarded.filter(|target| scrutiny(target, &secrets, &gate) != Scrutiny::None).collect();
        let wildcards = gate.routes.iter().filter(|route| route.is_wildcard());
        let wildcards = wildcards.filter(|route| !secrets.is_empty() || gate.may_read_below(route));
        let named = read.iter().flat_map(|target| target.names_among(&gate.routes));
        let names: BTreeSet<_> = named.chain(wildcards.map(|route| route.name.as_str())).collect();
        if names.is_empty() {
            return Ok(None);
        }
        let (tls, authority) = Tls::new(names, host)?;
        sandbox.ca.get_or_insert_default().push_str(&authority);
        Ok(Some(Arc::new(Self {
            masks: Masks::new(&secrets),
            secrets,
            gate,
            live_gate: Arc::clone(live_gate),
            calls: Arc::clone(calls),
            confirmations,
            tls,
            sealed: Sealed::default(),
            dialer: Dialer::new(host),
            traffic,
        })))
    }

    /// Gives what takes the place of `destination`, if smith must read the requests that go there.
    pub(super) fn divert(self: &Arc<Self>, destination: &Destination) -> Option<Destination> {
        let target = Target::of(destination)?;
        let scrutiny = Some(scrutiny(&target, &self.secrets, &self.gate)).filter(|needed| *needed != Scrutiny::None)?;
        let interceptor = Arc::clone(self);
        Some(Destination::Local(Arc::new(move |connection| {
            let interceptor = Arc::clone(&interceptor);
            let target = target.clone();
            tokio::spawn(async move {
                let served = match scrutiny {
                    Scrutiny::IfHttp => interceptor.serve_if_http(connection, target).await,
                    _ => interceptor.serve_only_http(connection, target).await,
                };
                served.unwrap_or_else(|cause| interceptor.calls.tell_failure(&cause));
            });
        })))
    }

    async fn serve_only_http(&self, connection: DuplexStream, mut target: Target) -> io::Result<()> {
        let mut connection = BufReader::new(connection);
        // A client of another protocol may wait for its server to speak first.
        let mut waiting = pin!(tokio::time::sleep(SILENCE));
        target.is_tls = loop {
            tokio::select! {
                opening = connection.fill_buf() => break opening?.first() == Some(&TLS_HANDSHAKE),
                () = &mut waiting => {
                    self.calls.stderr.tell_once(format!("a connection to {target} is silent, and only HTTP/1 is answered there"));
                    waiting.set(tokio::time::sleep(Duration::MAX));
                }
            }
        };
        if !target.is_tls {
            return self.serve(Box::new(connection), &target).await;
        }
        match self.tls.accept(connection, &target, &target.names_among(&self.gate.routes), &self.secrets).await {
            Ok(connection) => self.serve(connection, &target).await?,
            Err(reason) => self.calls.refuse(&reason),
        }
        Ok(())
    }

    async fn serve_if_http(&self, connection: DuplexStream, target: Target) -> io::Result<()> {
        let opened = Opened::new(Box::new(connection), self.dialer.dial(&target.destination()).await?, false);
        let mut opened = opened
            .inside_tls(&target, &self.gate.routes, &self.tls.0, &self.sealed, &self.dialer, &self.calls.stderr)
            .await?;
        let is_http = may_be_http(opened.opening().await?);
        let Opened { mut client, mut server, is_tls } = opened;
        if !is_http {
            // The tool learns of a broken connection from its end.
            let _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
            return Ok(());
        }
        drop(server);
        self.serve(Box::new(client), &Target { is_tls, ..target }).await
    }

    async fn serve(&self, mut connection: Connection, target: &Target) -> io::Result<()> {
        if let Some(traffic) = &self.traffic {
            connection = Box::new(traffic.tap(connection, target.is_tls));
        }
        let upstream = Mutex::new(None);
        let ending = EndingSlot::default();
        let service = service_fn(|request| async {
            match self.exchange(request, target, &mut *upstream.lock().await, &ending).await {
                Ok(reply) => Ok(reply),
                Err(Failure::Refused(Refusal(status, reason))) => {
                    self.calls.refuse(&reason);
                    Ok(reply::of_smith(status, &reason))
                }
                Err(Failure::Broken(cause)) => {
                    self.calls.tell_failure(&cause);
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
                self.calls.stderr.tell_once(format!("a reply of {target} broke off: {cause}"));
            }
            return ending.write_to(&mut connection).await;
        }
        if served.is_err_and(|cause| cause.is_parse()) {
            self.calls.refuse(&format!(
                "only HTTP/1 can be spoken to {target}, since it has rules, a restriction or a bound secret; \
                 for another protocol remove its `allow`, or the secret's `hosts`"
            ));
        }
        Ok(())
    }

    async fn exchange(
        &self,
        request: Request<Incoming>,
        target: &Target,
        upstream: &mut Upstream,
        ending: &EndingSlot,
    ) -> Result<Response<Body>, Failure> {
        let (mut head, body) = request.into_parts();
        let name =
            request::addressee(&head, target, &target.names_among(&self.gate.routes)).map_err(Failure::Refused)?;
        let body = self.admit(&head, body, target, &name).await.map_err(Failure::Refused)?;
        let is_bound = target.is_bound_to_any(&self.secrets);
        let secrets = if is_bound { &self.secrets[..] } else { &[] };
        request::rewrite(&mut head, target, &name, secrets).map_err(Failure::Refused)?;
        for secret in secrets.iter().filter(|secret| head.uri.to_string().contains(&secret.stand_in)) {
            let name = &secret.name;
            self.calls
                .stderr
                .tell_once(format!("{name} stays a stand-in in a URL, unless its `query` names the parameter"));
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
        let masks = if is_bound { &self.masks } else { &Masks::new(&[]) };
        reply::rewrite(reply, masks, recipient).await.map_err(Failure::Refused)
    }

    /// Gives the body of a request that may go on, once the user has said yes if it must ask.
    async fn admit(&self, head: &Parts, body: Incoming, target: &Target, name: &str) -> Result<Body, Refusal> {
        let request = RequestLine::of(head);
        let place = format!("{} {}", request.methods.join(" as "), target.origin(name));
        // The query is left out, since it may hold a key.
        let shown = text::visible(&text::head(&format!("{place}{}", head.uri.path()), MAX_SHOWN_CHARS));
        let (confirmed, confirmer) = self.calls.of_only_call();
        let gate = self.live_gate.current();
        let restriction = match gate.judge(target, &request, &shown, confirmed.as_ref()) {
            Verdict::Pass => return Ok(body.map_err(io::Error::other).boxed_unsync()),
            Verdict::Refuse(reason) => return Err(Refusal(StatusCode::FORBIDDEN, reason)),
            Verdict::Ask(restriction) => restriction,
        };
        let body = confirm::whole_body(body, &shown).await?;
        let line = format!("{place}{}", head.uri.path_and_query().map_or("", PathAndQuery::as_str));
        let deed = confirm::deed(&line, &body, &self.secrets, &self.calls.stderr.redactor);
        let action = Action { name: self.gate.name.clone(), deed };
        let confirmed = self.confirmations.require(action, Some(restriction.label()), &confirmer).await;
        confirmed.map_err(|unconfirmed| Refusal(StatusCode::FORBIDDEN, Error::from(unconfirmed).in_one_line()))?;
        Ok(reply::whole(body))
    }

    async fn connect(&self, target: &Target, name: &str) -> Result<SendRequest<Body>, Failure> {
        let mut connection: Connection = self.dialer.dial(&target.destination()).await.map_err(Failure::Broken)?;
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

/// A host that a secret is bound to is taken over under whatever name the tool reaches it.
fn scrutiny(target: &Target, secrets: &[BoundSecret], gate: &Gate) -> Scrutiny {
    if target.is_bound_to_any(secrets) { Scrutiny::Always } else { gate.scrutiny(target) }
}

fn unanswered(target: &Target, cause: &hyper::Error) -> Failure {
    if !cause.is_parse_too_large() {
        return broken(target, cause);
    }
    let limits = format!("{MAX_HEADERS} headers or {} MiB of them", MAX_HEAD_BYTES >> 20);
    let reason = format!("the reply has over {limits}; without `hosts` it would pass");
    Failure::Refused(Refusal(StatusCode::BAD_GATEWAY, reason))
}
