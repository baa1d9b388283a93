//! Who may speak to the HTTP gateway. Everything here is decided from the headers, before any body is read.

use std::{fs::Permissions, net::IpAddr, os::unix::fs::PermissionsExt};

use hyper::{
    StatusCode, Uri,
    header::{AUTHORIZATION, HOST, ORIGIN},
    http::{request::Parts, uri::Authority},
};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{
    error::{Kind, OnPath, Result},
    files::{self, Lock},
    host::Host,
    spec::is_loopback,
    text,
};

pub struct Guard {
    pub token: String,
    /// Whether it listens on loopback alone, where no other name can honestly lead to it.
    pub is_loopback: bool,
    pub allowed_hosts: Vec<String>,
}

impl Guard {
    pub fn check(&self, request: &Parts) -> Result<(), (StatusCode, &'static str)> {
        let header = |name| request.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let authority = header(HOST)
            .and_then(|host| host.parse::<Authority>().ok())
            .filter(|authority| self.is_ours(authority.host()));
        let refusal = "The Host header is not this machine. `smith serve --allow-host NAME` adds a name.";
        let authority = authority.ok_or((StatusCode::FORBIDDEN, refusal))?;
        if let Some(origin) = header(ORIGIN) {
            let origin = origin.parse::<Uri>().ok().and_then(|origin| origin.scheme().and(origin.authority()).cloned());
            if !origin.is_some_and(|origin| origin == authority || is_loopback(origin.host())) {
                return Err((StatusCode::FORBIDDEN, "Requests from other sites are refused."));
            }
        }

        let bearer = header(AUTHORIZATION)
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        // A browser cannot add a header to a link, so the page alone also takes the token from its address.
        let query = request.uri.query().filter(|_| request.uri.path() == "/").unwrap_or_default();
        let in_address =
            url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "token").map(|(_, token)| token);
        let offered = bearer.map(|(_, token)| token.trim()).or(in_address.as_deref()).unwrap_or_default();
        // Digests have one length, so the comparison does not even tell the token's.
        let is_right = bool::from(Sha256::digest(offered).ct_eq(&Sha256::digest(&self.token)));
        let advice = "Send the header `Authorization: Bearer TOKEN`. `smith status` shows the token.";
        if is_right { Ok(()) } else { Err((StatusCode::UNAUTHORIZED, advice)) }
    }

    /// DNS rebinding needs a name, so on a wider bind any address will do.
    fn is_ours(&self, host: &str) -> bool {
        is_loopback(host)
            || (!self.is_loopback && host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok())
            || self.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host))
    }
}

/// The user's `SMITH_TOKEN`, or else one that is made once and kept.
pub async fn token(host: &Host) -> Result<String> {
    if let Some(token) = host.var("SMITH_TOKEN") {
        let unusable = || {
            let error = Kind::Usage.error("SMITH_TOKEN cannot be sent in a header");
            error.hint("use printable ASCII with no spaces, such as `openssl rand -hex 32` gives")
        };
        return token.bytes().all(|byte| byte.is_ascii_graphic()).then(|| token.into()).ok_or_else(unusable);
    }
    let path = host.state_dir.join("token");
    let _lock = Lock::exclusive(&host.state_dir.join("locks/token")).await?;
    let kept = files::read(&path)?
        .map(|token| String::from_utf8_lossy(&token).trim().to_owned())
        .filter(|token| !token.is_empty());
    let token = kept.map_or_else(text::random_token, Ok)?;
    files::write_private(&path, format!("{token}\n"))?;
    std::fs::set_permissions(&path, Permissions::from_mode(0o600)).on("protect", &path).map(|()| token)
}
