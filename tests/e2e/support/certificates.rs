//! Certificates for the tests' servers. `names` are as OpenSSL writes them: `DNS:localhost,IP:127.0.0.1`.

use std::{fs, path::Path};

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};

/// Writes a new `ca.pem` into `folder`, with a `cert.pem` and `key.pem` that it signed for `names`, as server or client.
pub fn issue_certificate(folder: &Path, names: &str) {
    let mut authority = request("ca", "");
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();

    let mut leaf = request("leaf", names);
    leaf.is_ca = IsCa::ExplicitNoCa;
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    let key = KeyPair::generate().unwrap();
    write(folder, &leaf.signed_by(&key, &authority).unwrap(), &key);
    fs::write(folder.join("ca.pem"), authority.pem()).unwrap();
}

/// Writes a `cert.pem` and `key.pem` into `folder`. As with `openssl req -x509`, the certificate claims to be an authority.
pub fn self_sign_certificate(folder: &Path, names: &str) {
    let mut own = request("self", names);
    own.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let key = KeyPair::generate().unwrap();
    write(folder, &own.self_signed(&key).unwrap(), &key);
}

fn request(subject: &str, names: &str) -> CertificateParams {
    let names = names.split_terminator(',').map(|name| name.split_once(':').unwrap().1.to_owned());
    let mut request = CertificateParams::new(Vec::from_iter(names)).unwrap();
    request.distinguished_name.push(DnType::CommonName, subject);
    request.use_authority_key_identifier_extension = true;
    request
}

fn write(folder: &Path, certificate: &Certificate, key: &KeyPair) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("cert.pem"), certificate.pem()).unwrap();
    fs::write(folder.join("key.pem"), key.serialize_pem()).unwrap();
}
