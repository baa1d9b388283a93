//! The HTTP client for smith's own requests, and the replies of its server.

mod proxy;
mod reply;
mod tls;

pub use reply::{Reply, reply};
pub use tls::{crypto, tls_config};
use ureq::{
    config::ConfigBuilder,
    tls::{Certificate, RootCerts, TlsConfig},
    typestate::AgentScope,
};

use crate::{error::Result, host::Host};

/// It uses the user's proxy for HTTPS, and trusts the system's certificates and those of `ca_file`.
pub fn client_config(host: &Host) -> Result<ConfigBuilder<AgentScope>> {
    client_config_for("https", host)
}

/// The same, for a server whose URLs have `scheme`.
pub fn client_config_for(scheme: &str, host: &Host) -> Result<ConfigBuilder<AgentScope>> {
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(crypto()).root_certs(trusted_roots(host)?);
    Ok(ureq::Agent::config_builder().tls_config(tls.build()).proxy(proxy::proxy(host, scheme)))
}

fn trusted_roots(host: &Host) -> Result<RootCerts> {
    let roots = tls::system_roots().into_iter().chain(tls::certificates_in(&host.ca()?.unwrap_or_default()));
    Ok(roots.map(|der| Certificate::from_der(&der).to_owned()).into())
}
