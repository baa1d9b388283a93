//! Which requests get a value, and that no way of cutting a reply lets one through.

use std::sync::Arc;

use hyper::{Request, StatusCode, http::request::Parts};
use proptest::prelude::*;
use rustls::{ClientConfig, RootCertStore};
use serde_json::json;
use tokio_rustls::TlsConnector;

use super::{
    mask::{Masking, Masks},
    request::{addressee, rewrite},
    tls::Tls,
};
use crate::{egress::target::Target, host::Host, sandbox::BoundSecret, spec::Permissions, web};

const VALUE: &str = "real/value+12";

fn secret(value: &str, network: &[&str], hosts: &[&str]) -> BoundSecret {
    let asked = json!({ "network": network, "secrets": [{ "name": "T", "hosts": hosts, "query": "api key" }] });
    let permissions: Permissions = serde_json::from_value(asked).unwrap();
    let binding = permissions.bindings(&Default::default()).unwrap().remove("T").unwrap();
    BoundSecret { name: "T".into(), value: value.into(), stand_in: "STANDIN".into(), binding }
}

/// `dialled` is a URL for the connection.
fn send(secret: &BoundSecret, dialled: &str, target: &str, headers: &[(&str, &str)]) -> Result<Parts, StatusCode> {
    let url = url::Url::parse(dialled).unwrap();
    let (host, port) = (url.host_str().unwrap().into(), url.port_or_known_default().unwrap());
    let request = headers.iter().fold(Request::get(target), |request, (name, value)| request.header(*name, *value));
    let mut head = request.body(()).unwrap().into_parts().0;
    let target = Target { host, port, is_public: false, is_tls: url.scheme() == "https" };
    let names: Vec<_> = target.hosts_of(secret).flat_map(|host| host.route.names_at(&target.host)).collect();
    let name = addressee(&head, &target, &names).map_err(|refusal| refusal.0)?;
    rewrite(&mut head, &target, &name, std::slice::from_ref(secret)).map(|_| head).map_err(|refusal| refusal.0)
}

#[test]
fn the_value_goes_only_where_the_connection_and_the_host_header_agree_with_the_binding() {
    let (ok, misdirected, forbidden) = (Ok(()), Err(StatusCode::MISDIRECTED_REQUEST), Err(StatusCode::FORBIDDEN));
    for (network, bound, dialled, host, expected) in [
        (&[][..], "api.test", "https://api.test", "API.test:443", ok),
        (&[], "api.test", "https://api.test", "evil.test", misdirected),
        (&[], "api.test", "https://api.test", "api.test.evil.test", misdirected),
        (&[], "api.test", "https://api.test", "evil.test@api.test", misdirected),
        (&[], "api.test", "https://api.test", "api.test:444", misdirected),
        (&[], "api.test", "https://api.test:8443", "api.test", misdirected),
        (&["evil.test=api.test"], "api.test", "https://api.test", "evil.test", misdirected),
        (&["api.test=10.0.0.5:8443"], "api.test", "https://10.0.0.5:8443", "api.test:8443", ok),
        (&["api.test=10.0.0.5:8443"], "api.test", "https://10.0.0.5:8443", "10.0.0.5:8443", ok),
        (&[], "api.test", "http://api.test", "api.test", forbidden),
        (&[], "api.test", "http://api.test:443", "api.test", forbidden),
        (&[], "http://api.test", "http://api.test", "api.test", ok),
        (&[], "localhost:8080", "http://localhost:8080", "127.0.0.1:8080", ok),
    ] {
        let sent = send(&secret(VALUE, network, &[bound]), dialled, "/", &[("host", host), ("x-key", "STANDIN")]);
        assert_eq!(sent.map(|head| assert_eq!(head.headers["x-key"], VALUE)), expected, "{host} at {dialled}");
    }
    let secret = secret(VALUE, &[], &["api.test"]);
    for headers in [&[][..], &[("host", "api.test"), ("host", "evil.test")]] {
        assert_eq!(send(&secret, "https://api.test", "/", headers).map(drop), misdirected);
    }
}

#[test]
fn only_a_named_parameter_of_the_query_gets_the_value() {
    let secret = secret(VALUE, &[], &["api.test"]);
    let sent = |target| send(&secret, "https://api.test", target, &[("host", "api.test")]).unwrap().uri.to_string();
    assert_eq!(sent("/a?b=%7e&api%20key=STANDIN&c"), "/a?b=%7e&api%20key=real%2Fvalue%2B12&c");
    for untouched in ["/STANDIN", "/?title=STANDIN", "/?STANDIN", "/?api%20key=x;title=STANDIN"] {
        assert_eq!(sent(untouched), untouched);
    }
}

#[test]
fn basic_authentication_is_encoded_again() {
    // The example of RFC 7617, and the same user with the stand-in as the password.
    let headers = [("host", "api.test"), ("authorization", "basic QWxhZGRpbjpTVEFORElO")];
    let sent = send(&secret("open sesame", &[], &["api.test"]), "https://api.test", "/", &headers).unwrap();
    assert_eq!(sent.headers["authorization"], "basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");
}

fn masking(value: &str) -> Masking {
    Masking::new(&Masks::new(&[secret(value, &[], &["api.test"])]))
}

#[test]
fn the_secret_part_of_a_login_is_masked_and_the_user_is_not() {
    let reply = b"shop-administrator password aB3xK9mQ AC4f0e9a71c2d85b36";
    for (value, masked) in [
        ("shop-administrator:aB3xK9mQ", "shop-administrator password STANDIN AC4f0e9a71c2d85b36"),
        ("Bearer aB3xK9mQ", "shop-administrator password STANDIN AC4f0e9a71c2d85b36"),
        ("AC4f0e9a71c2d85b36:aB3xK9mQ", "shop-administrator password STANDIN AC4f0e9a71c2d85b36"),
        ("AC4f0e9a71c2d85b36:", "shop-administrator password aB3xK9mQ STANDIN"),
        ("AC4f0e9a71c2d85b36:x-oauth-basic", "shop-administrator password aB3xK9mQ STANDIN"),
        ("shop-administrator:password", "shop-administrator password aB3xK9mQ AC4f0e9a71c2d85b36"),
    ] {
        assert_eq!(String::from_utf8(masking(value).push(reply, true)).unwrap(), masked, "{value}");
    }
}

#[test]
fn the_short_end_of_a_long_value_is_not_looked_for() {
    assert_eq!(masking(&format!("{}name", "aB3x".repeat(512))).push(b"a name", true), b"a name");
}

#[test]
fn a_value_is_masked_in_any_case() {
    assert_eq!(masking("Ab12-cD34").push(b"ab12-cd34 Ab12-Cd34 AB12-CD34", true), b"STANDIN STANDIN STANDIN");
}

#[test]
fn what_is_held_back_does_not_tell_a_right_guess_from_a_wrong_one() {
    let passed = |guess: &str| masking(VALUE).push(format!("line\n{:>400}", guess).as_bytes(), false).len();
    assert_eq!(passed("real/val"), passed("fake/val"));
    assert_eq!(masking(VALUE).push(b"data: real\n\n", false), b"data: real\n\n");
}

proptest! {
    #[test]
    fn a_reply_is_masked_alike_however_it_is_cut(
        parts in prop::collection::vec(prop::sample::select(vec![VALUE, "real%2Fvalue%2B12", "real/", "\n", "é", "................"]), 0..60),
        size in 1..300_usize,
    ) {
        let (reply, mut masking) = (parts.concat(), masking(VALUE));
        let mut passed: Vec<_> = reply.as_bytes().chunks(size).flat_map(|chunk| masking.push(chunk, false)).collect();
        passed.extend(masking.push(b"", true));
        let expected = reply.replace(VALUE, "STANDIN").replace("real%2Fvalue%2B12", "STANDIN");
        prop_assert_eq!(String::from_utf8(passed).unwrap(), expected);
    }
}

#[tokio::test]
async fn a_client_that_refuses_the_certificate_is_told_what_to_trust() {
    let (tls, _) = Tls::new(["api.test"].into(), &Host::default()).unwrap();
    let trusting_nobody = ClientConfig::builder_with_provider(web::crypto())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    let (tool, smith) = tokio::io::duplex(1 << 16);
    let connecting = TlsConnector::from(Arc::new(trusting_nobody)).connect("api.test".try_into().unwrap(), tool);
    let target = Target { host: "api.test".into(), port: 443, is_public: false, is_tls: true };
    let (_, accepted) = tokio::join!(connecting, tls.accept(smith, &target, &["api.test"], &[]));
    assert!(accepted.err().unwrap().contains("$SSL_CERT_FILE as its CA bundle, or remove the host's `allow`"));
}
