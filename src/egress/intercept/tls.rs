//! The two TLS connections of an intercepted one: smith as the host to the tool, and as a client to the host.

use std::{collections::BTreeSet, io};

use hyper::StatusCode;

use super::failure::{Failure, Refusal, broken};
use crate::{
    egress::{
        dial::{Connection, Duplex},
        target::Target,
        termination::Termination,
    },
    error::Result,
    host::Host,
    sandbox::BoundSecret,
};

pub struct Tls(pub Termination);

impl Tls {
    /// Also returns the certificate that the tool must trust, as PEM.
    pub fn new(names: BTreeSet<&str>, host: &Host) -> Result<(Self, String)> {
        Termination::new(&names, "one run of one tool", host).map(|(ends, authority)| (Self(ends), authority))
    }

    /// Clients refuse a certificate with one of many alerts, or just hang up. So every failure gets the same remedy.
    pub async fn accept(
        &self,
        tool: impl Duplex + 'static,
        target: &Target,
        names: &[&str],
        secrets: &[BoundSecret],
    ) -> Result<Connection, String> {
        self.0.accept(tool, names).await.map_err(|cause| {
            let host = names.first().map_or_else(|| target.to_string(), |name| target.origin(name));
            let problem = cause
                .downcast::<rustls::Error>()
                .map_or("it hung up during the handshake".into(), |cause| cause.to_string());
            format!(
                "the tool broke off TLS with {host}: {problem}. If its client refuses smith's certificate, \
                 give it the file in $SSL_CERT_FILE as its CA bundle, or {}",
                way_around(target, secrets)
            )
        })
    }

    pub(super) async fn connect(&self, server: Connection, name: &str) -> Result<Connection, Failure> {
        match self.0.connect(server, name).await.map_err(io::Error::downcast) {
            Ok(connection) => Ok(connection),
            Err(Ok(rustls::Error::InvalidCertificate(problem))) => {
                let reason = format!(
                    "the certificate of {name} is refused: {problem}. If it is signed by an authority of your own, name that in smith's setting `ca_file`"
                );
                Err(Failure::Refused(Refusal(StatusCode::BAD_GATEWAY, reason)))
            }
            Err(Ok(cause)) => Err(broken(name, cause)),
            Err(Err(cause)) => Err(broken(name, cause)),
        }
    }
}

/// Says what makes smith leave the TLS to `target` alone.
fn way_around(target: &Target, secrets: &[BoundSecret]) -> String {
    let bound = secrets.iter().filter(|secret| target.hosts_of(secret).next().is_some());
    match Vec::from_iter(bound.map(|secret| secret.name.as_str())).join(" and ") {
        names if names.is_empty() => "remove the host's `allow` and the restrictions on it".into(),
        names => format!("unbind {names}: without its `hosts`, the tool holds the value itself"),
    }
}
