//! Puts secrets into a request, if it goes where they are bound. Nothing here does I/O.

use base64::prelude::*;
use bstr::ByteSlice;
use hyper::{
    HeaderMap, Method, StatusCode, Uri,
    header::{
        ACCEPT_ENCODING, AUTHORIZATION, CONNECTION, CONTENT_LENGTH, EXPECT, HOST, HeaderValue, TE, TRANSFER_ENCODING,
        UPGRADE,
    },
    http::{request::Parts, uri::Authority},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::failure::Refusal;
use crate::{
    egress::target::Target,
    sandbox::BoundSecret,
    spec::{host_name, is_reading},
};

const ESCAPED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Gives the name by which a request calls its host, which the server must prove. It must be one of `names`.
pub(super) fn addressee(head: &Parts, target: &Target, names: &[&str]) -> Result<String, Refusal> {
    // One address may serve many sites, and picks among them by the request's Host.
    named_host(head, target).filter(|name| names.contains(&name.as_str())).ok_or_else(|| {
        let reason = format!("this connection leads to {target}, and the request's Host names something else");
        Refusal(StatusCode::MISDIRECTED_REQUEST, reason)
    })
}

/// Readies a request that calls its host `name`. `secrets` are those that are bound to `target`.
pub(super) fn rewrite(head: &mut Parts, target: &Target, name: &str, secrets: &[BoundSecret]) -> Result<(), Refusal> {
    let hosts_of = |secret| target.hosts_of(secret).filter(|host| host.route.names_at(&target.host).contains(&name));
    for secret in secrets.iter().filter(|secret| hosts_of(secret).next().is_some()) {
        let is_sent = put_in_headers(&mut head.headers, secret) | put_in_query(&mut head.uri, secret);
        if is_sent && !target.is_tls && !hosts_of(secret).any(|host| host.unencrypted || host.route.is_loopback()) {
            let reason =
                format!("{} is sent only over TLS: use https, or write http://{name} in its `hosts`", secret.name);
            return Err(Refusal(StatusCode::FORBIDDEN, reason));
        }
    }
    // smith must be able to read the reply. The size of a compressed one would also tell how well a guess matches.
    if !secrets.is_empty() {
        head.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    }
    // A server that ignores the body of a read could take it for a further request, which no rule has seen.
    let has_body = head.headers.contains_key(TRANSFER_ENCODING)
        || head.headers.get(CONTENT_LENGTH).is_some_and(|length| length != "0");
    if has_body && is_reading(head.method.as_str()) {
        head.headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }
    for header in [TE, UPGRADE, EXPECT] {
        head.headers.remove(header);
    }
    Ok(())
}

/// The host that a request names, if it names one host and no other port than the one that is dialled.
fn named_host(head: &Parts, target: &Target) -> Option<String> {
    let [host] = head.headers.get_all(HOST).iter().collect::<Vec<_>>()[..] else { return None };
    let authority = Authority::try_from(host.as_bytes()).ok()?;
    let is_plain = [authority.host().to_owned(), format!("{}:{}", authority.host(), target.port)]
        .iter()
        .any(|plain| host == plain);
    let agrees =
        is_plain && head.method != Method::CONNECT && head.uri.authority().is_none_or(|in_url| *in_url == authority);
    agrees.then(|| host_name(authority.host().trim_matches(['[', ']'])))
}

/// Tells whether the stand-in was there.
fn put_in_headers(headers: &mut HeaderMap, secret: &BoundSecret) -> bool {
    let mut is_found = false;
    for (name, value) in headers.iter_mut() {
        let filled = with_value(value.as_bytes(), secret).or_else(|| {
            let (scheme, login) = value.to_str().ok().filter(|_| name == AUTHORIZATION)?.split_once(' ')?;
            let login = BASE64_STANDARD.decode(login.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
            Some(format!("{scheme} {}", BASE64_STANDARD.encode(with_value(&login, secret)?)).into())
        });
        if let Some(filled) = filled.and_then(|filled| HeaderValue::from_bytes(&filled).ok()) {
            (*value, is_found) = (filled, true);
        }
    }
    is_found
}

/// `None` if `text` does not hold the stand-in.
fn with_value(text: &[u8], BoundSecret { stand_in, value, .. }: &BoundSecret) -> Option<Vec<u8>> {
    text.contains_str(stand_in).then(|| text.replace(stand_in, value))
}

/// Tells whether the stand-in was in a parameter that may have the value.
fn put_in_query(uri: &mut Uri, secret: &BoundSecret) -> bool {
    let Some(query) = uri.query().filter(|query| query.contains(&secret.stand_in)) else { return false };
    let value = utf8_percent_encode(&secret.value, ESCAPED_IN_QUERY).to_string();
    let is_named = |key| secret.binding.query.iter().any(|named| *named == percent_decode_str(key).decode_utf8_lossy());
    let pairs = query.split('&').map(|pair| match pair.split_once('=') {
        // Some servers take `;` for `&`, so what follows one may be another parameter.
        Some((key, given)) if is_named(key) && !given.contains(';') => {
            format!("{key}={}", given.replace(&secret.stand_in, &value))
        }
        _ => pair.into(),
    });
    let filled = pairs.collect::<Vec<_>>().join("&");
    let filled = (filled != query).then(|| format!("{}?{filled}", uri.path()).parse().ok()).flatten();
    filled.map(|filled| *uri = filled).is_some()
}
