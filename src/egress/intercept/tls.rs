//! The two TLS connections of an intercepted one: smith as the host to the tool, and as a client to the host.

use std::{
    collections::BTreeSet,
    io,
    net::IpAddr,
    sync::{Arc, OnceLock},
};

use hyper::StatusCode;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CidrSubnet, DnType, ExtendedKeyUsagePurpose, GeneralSubtree,
    IsCa, KeyPair, KeyUsagePurpose, NameConstraints,
};
use rustls::{
    AlertDescription::{BadCertificate, CertificateUnknown, UnknownCA},
    ClientConfig, ServerConfig,
    pki_types::ServerName,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::{
    failure::{Failure, Refusal, broken},
    request::Target,
};
use crate::{
    egress::dial::{Connection, Duplex},
    error::{Kind, Result},
    host::Host,
    web,
};

pub struct Tls {
    server: Arc<ServerConfig>,
    /// The user's own certificates.
    trusted: String,
    /// Made at the first need, since it reads the system's certificates.
    client: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Tls {
    /// Also returns the certificate that the tool must trust, as PEM.
    pub fn new(names: BTreeSet<&str>, host: &Host) -> Result<(Self, String)> {
        let (authority, server) = issue(&names).map_err(|cause| {
            let error = Kind::Unexpected.error(format!("cannot make a certificate for {names:?}: {cause}"));
            error.hint("check the secret's `hosts`")
        })?;
        let trusted = host.ca()?.unwrap_or_default();
        Ok((Self { server: server.into(), trusted, client: OnceLock::new() }, authority))
    }

    pub async fn accept(&self, tool: impl Duplex + 'static, target: &Target) -> io::Result<Connection> {
        let problem = match TlsAcceptor::from(Arc::clone(&self.server)).accept(tool).await.map_err(io::Error::downcast)
        {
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

/// An authority that can vouch only for `names`, and a server that it vouches for. The authority's key ends here.
fn issue(names: &BTreeSet<&str>) -> Result<(String, ServerConfig), Box<dyn std::error::Error>> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "smith, for one run of one tool");
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    authority.name_constraints = Some(limited_to(names));
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let (mut server, key) =
        (CertificateParams::new(Vec::from_iter(names.iter().map(|&name| name.into())))?, KeyPair::generate()?);
    server.distinguished_name.push(DnType::CommonName, "the relay of smith");
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Python insists on this from 3.13.
    server.use_authority_key_identifier_extension = true;
    let config = ServerConfig::builder_with_provider(web::crypto())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![server.signed_by(&key, &authority)?.into()], key.into())?;
    Ok((authority.pem(), config))
}

fn limited_to(names: &BTreeSet<&str>) -> NameConstraints {
    // A kind of name that is not listed is not limited at all, so each kind has an entry that leads nowhere.
    let permitted = names.iter().chain(&["invalid", "0.0.0.0"]).map(|name| match name.parse::<IpAddr>() {
        Ok(ip) => GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(ip, if ip.is_ipv4() { 32 } else { 128 })),
        Err(_) => GeneralSubtree::DnsName((*name).into()),
    });
    NameConstraints { permitted_subtrees: permitted.collect(), excluded_subtrees: Vec::new() }
}
