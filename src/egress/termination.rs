//! Both ends of TLS that smith terminates: towards a container, and towards the host that it has asked for.

use std::{
    collections::BTreeSet,
    io,
    sync::{Arc, OnceLock},
};

use rustls::{ClientConfig, pki_types::ServerName};
use tokio_rustls::TlsConnector;

use super::{
    authority::Authority,
    dial::{Connection, Duplex},
};
use crate::{error::Result, host::Host, web};

pub struct Termination {
    authority: Authority,
    /// The user's own certificates.
    trusted: String,
    /// Made at the first need, since it reads the system's certificates.
    client: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Termination {
    /// Also returns the certificate that the container must trust for `names`, as PEM.
    pub fn new(names: &BTreeSet<&str>, purpose: &str, host: &Host) -> Result<(Self, String)> {
        let authority = Authority::new(names, purpose)?;
        let pem = authority.pem();
        let trusted = host.ca()?.unwrap_or_default();
        Ok((Self { authority, trusted, client: OnceLock::new() }, pem))
    }

    pub async fn accept(&self, container: impl Duplex + 'static, names: &[&str]) -> io::Result<Connection> {
        Ok(Box::new(self.authority.server(names).map_err(io::Error::other)?.accept(container).await?))
    }

    /// Only the failure of the handshake holds a [`rustls::Error`].
    pub async fn connect(&self, server: impl Duplex + 'static, name: &str) -> io::Result<Connection> {
        let config = self.client.get_or_init(|| web::tls_config(&self.trusted).map(Arc::new));
        let connector = TlsConnector::from(config.clone().map_err(|cause| io::Error::other(cause.to_string()))?);
        let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
        Ok(Box::new(connector.connect(name, server).await?))
    }
}
