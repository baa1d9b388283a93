//! Certificates with which smith answers a container under the names of its hosts.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    fmt::Debug,
    net::IpAddr,
    sync::Arc,
};

use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CidrSubnet, DnType, ExtendedKeyUsagePurpose, GeneralSubtree,
    IsCa, KeyPair, KeyUsagePurpose, NameConstraints,
};
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use crate::{
    error::{Error, Kind, Result},
    web,
};

/// It can vouch only for the names that it was made for. Its key never leaves this process.
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// By their names.
    servers: Mutex<HashMap<Vec<String>, TlsAcceptor>>,
}

impl Authority {
    /// Each of `names` may be a wildcard.
    pub fn new(names: &BTreeSet<&str>, purpose: &str) -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, format!("smith, for {purpose}"));
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        authority.name_constraints = Some(limited_to(names));
        let issuer = KeyPair::generate().and_then(|key| CertifiedIssuer::self_signed(authority, key));
        Ok(Self { issuer: issuer.map_err(|cause| failure(names, &cause))?, servers: Mutex::default() })
    }

    pub fn pem(&self) -> String {
        self.issuer.pem()
    }

    /// Gives a server that it vouches for under `names`.
    pub fn server(&self, names: &[&str]) -> Result<TlsAcceptor> {
        match self.servers.lock().entry(names.iter().map(|&name| name.into()).collect()) {
            Entry::Occupied(known) => Ok(known.get().clone()),
            Entry::Vacant(new) => {
                let config = self.issue(new.key().clone()).map_err(|cause| failure(&names, &*cause))?;
                Ok(new.insert(Arc::new(config).into()).clone())
            }
        }
    }

    fn issue(&self, names: Vec<String>) -> Result<ServerConfig, Box<dyn std::error::Error>> {
        let key = KeyPair::generate()?;
        let mut server = CertificateParams::new(names)?;
        server.distinguished_name.push(DnType::CommonName, "the relay of smith");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python insists on this from 3.13.
        server.use_authority_key_identifier_extension = true;
        Ok(ServerConfig::builder_with_provider(web::crypto())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![server.signed_by(&key, &self.issuer)?.into()], key.into())?)
    }
}

fn failure(names: &impl Debug, cause: &dyn std::error::Error) -> Error {
    Kind::Unexpected.error(format!("cannot make a certificate for {names:?}: {cause}")).hint("check those hosts")
}

fn limited_to(names: &BTreeSet<&str>) -> NameConstraints {
    // A kind of name that is not listed is not limited at all, so each kind has an entry that leads nowhere.
    let permitted = names.iter().chain(&["invalid", "0.0.0.0"]).map(|name| match name.parse::<IpAddr>() {
        Ok(ip) => GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(ip, if ip.is_ipv4() { 32 } else { 128 })),
        Err(_) => GeneralSubtree::DnsName(name.trim_start_matches("*.").into()),
    });
    NameConstraints { permitted_subtrees: permitted.collect(), excluded_subtrees: Vec::new() }
}
