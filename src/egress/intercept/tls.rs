//! The two TLS connections of an intercepted one: smith as the host to the tool, and as a client to the host.

use std::{collections::BTreeSet, io};

use hyper::StatusCode;
use rustls::AlertDescription::{BadCertificate, CertificateUnknown, UnknownCA};

use super::failure::{Failure, Refusal, broken};
use crate::{
    egress::{
        dial::{Connection, Duplex},
        target::Target,
        termination::Termination,
    },
    error::Result,
    host::Host,
};

pub struct Tls(pub Termination);

impl Tls {
    /// Also returns the certificate that the tool must trust, as PEM.
    pub fn new(names: BTreeSet<&str>, host: &Host) -> Result<(Self, String)> {
        Termination::new(&names, "one run of one tool", host).map(|(ends, authority)| (Self(ends), authority))
    }

    pub async fn accept(&self, tool: impl Duplex + 'static, target: &Target, names: &[&str]) -> io::Result<Connection> {
        let problem = match self.0.accept(tool, names).await.map_err(io::Error::downcast) {
            Ok(connection) => return Ok(connection),
            Err(Ok(rustls::Error::AlertReceived(UnknownCA | BadCertificate | CertificateUnknown))) => {
                "its client must trust the file in $SSL_CERT_FILE".into()
            }
            Err(Ok(cause)) => cause.to_string(),
            Err(Err(_)) => "it hung up during the handshake".into(),
        };
        Err(io::Error::other(format!("the tool broke off TLS with {target}: {problem}")))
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
