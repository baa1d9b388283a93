//! Certificates with which smith answers a container under the names of its hosts.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CidrSubnet, DnType, ExtendedKeyUsagePurpose, GeneralSubtree,
    IsCa, KeyPair, KeyUsagePurpose, NameConstraints,
};
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use crate::{
    error::{Kind, Result},
    web,
};

/// Gives the PEM of an authority that can vouch only for `names`, and a server that it vouches for. Its key ends here.
pub fn issue(names: &BTreeSet<&str>, purpose: &str) -> Result<(String, TlsAcceptor)> {
    let (authority, server) = try_issue(names, purpose).map_err(|cause| {
        Kind::Unexpected.error(format!("cannot make a certificate for {names:?}: {cause}")).hint("check those hosts")
    })?;
    Ok((authority, Arc::new(server).into()))
}

fn try_issue(names: &BTreeSet<&str>, purpose: &str) -> Result<(String, ServerConfig), Box<dyn std::error::Error>> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, format!("smith, for {purpose}"));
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
