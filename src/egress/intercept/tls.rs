//! The two TLS connections of an intercepted one: smith as the host to the tool, and as a client to the host.

use std::{
    collections::BTreeSet,
    io,
    sync::{Arc, OnceLock},
};

use hyper::StatusCode;
use rustls::{
    AlertDescription::{BadCertificate, CertificateUnknown, UnknownCA},
    ClientConfig,
    pki_types::ServerName,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::{
    failure::{Failure, Refusal, broken},
    request::Target,
};
use crate::{
    egress::{
        authority,
        dial::{Connection, Duplex},
    },
    error::Result,
    host::Host,
    web,
};

pub struct Tls {
    acceptor: TlsAcceptor,
    /// The user's own certificates.
    trusted: String,
    /// Made at the first need, since it reads the system's certificates.
    client: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Tls {
    /// Also returns the certificate that the tool must trust, as PEM.
    pub fn new(names: BTreeSet<&str>, host: &Host) -> Result<(Self, String)> {
        let (authority, acceptor) = authority::issue(&names, "one run of one tool")?;
        let trusted = host.ca()?.unwrap_or_default();
        Ok((Self { acceptor, trusted, client: OnceLock::new() }, authority))
    }

    pub async fn accept(&self, tool: impl Duplex + 'static, target: &Target) -> io::Result<Connection> {
        let problem = match self.acceptor.accept(tool).await.map_err(io::Error::downcast) {
            Ok(connection) => return Ok(Box::new(connection)),
            Err(Ok(rustls::Error::AlertReceived(UnknownCA | BadCertificate | CertificateUnknown))) => {
                "its client must trust the file in $SSL_CERT_FILE".into()
            }
            Err(Ok(cause)) => cause.to_string(),
            Err(Err(_)) => "it hung up during the handshake".into(),
        };
        Err(io::Error::other(format!("the tool broke off TLS with {target}: {problem}")))
    }

    pub(super) async fn connect(&self, server: Connection, name: &str) -> Result<Connection, Failure> {
        let config = self.client.get_or_init(|| web::tls_config(&self.trusted).map(Arc::new));
        let connector = TlsConnector::from(config.clone().map_err(|cause| broken(name, cause))?);
        let server_name = ServerName::try_from(name.to_owned()).map_err(|cause| broken(name, cause))?;
        match connector.connect(server_name, server).await.map_err(io::Error::downcast) {
            Ok(connection) => Ok(Box::new(connection)),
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
