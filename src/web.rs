//! The HTTP client for smith's own requests.

use ureq::{
    config::ConfigBuilder,
    tls::{Certificate, PemItem, RootCerts, TlsConfig, parse_pem},
    typestate::AgentScope,
};

use crate::{error::Result, host::Host};

/// It uses the user's proxy, and trusts the system's certificates and those of `ca_file`.
pub fn client_config(host: &Host) -> Result<ConfigBuilder<AgentScope>> {
    #[expect(deprecated, reason = "bollard already links ring, and the other provider takes minutes to build")]
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
        .root_certs(trusted_roots(host)?);
    Ok(ureq::Agent::config_builder().tls_config(tls.build()))
}

pub fn is_loopback(host: &str) -> bool {
    matches!(host, "localhost" | "127.0.0.1" | "[::1]")
}

fn trusted_roots(host: &Host) -> Result<RootCerts> {
    let system = rustls_native_certs::load_native_certs().certs;
    let (system, own) =
        (system.iter().map(|der| Certificate::from_der(der).to_owned()), host.ca()?.unwrap_or_default());
    let own = parse_pem(own.as_bytes()).flatten();
    let own =
        own.filter_map(|item| if let PemItem::Certificate(certificate) = item { Some(certificate) } else { None });
    Ok(system.chain(own).into())
}
