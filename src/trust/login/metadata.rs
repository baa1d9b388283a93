//! What a protected resource (RFC 9728) and an authorisation server (RFC 8414) publish, where, and when it is believed.

use serde::Deserialize;
use url::{Host, Url};

use crate::{egress::is_public, spec::is_loopback};

const RESOURCE: &str = "/.well-known/oauth-protected-resource";
const OAUTH: &str = "/.well-known/oauth-authorization-server";
const OPENID: &str = "/.well-known/openid-configuration";

#[derive(Deserialize)]
pub struct ResourceMetadata {
    pub resource: String,
    authorization_servers: Option<Vec<String>>,
    /// A draft of the RFC had this instead.
    authorization_server: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
pub struct ServerMetadata {
    /// It is `None` only for a server that publishes no metadata.
    pub issuer: Option<String>,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

impl ResourceMetadata {
    /// Gives the places to try for that of `server`, in order.
    pub fn locations(server: &Url) -> Vec<Url> {
        let path = server.path().trim_end_matches('/');
        at_paths(server, [format!("{RESOURCE}{path}"), RESOURCE.into(), format!("{path}{RESOURCE}")])
    }

    /// Whether it is about `server` or a folder above it. Otherwise `server` would get a token that is meant for another.
    pub fn describes(&self, server: &Url) -> bool {
        let as_folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
        Url::parse(&self.resource).is_ok_and(|resource| {
            resource.origin() == server.origin()
                && resource.fragment().is_none()
                && as_folder(server).starts_with(&as_folder(&resource))
        })
    }

    /// Some servers name an issuer by the address of its metadata.
    pub fn issuers(&self) -> Vec<String> {
        let named = self.authorization_servers.iter().flatten().chain(&self.authorization_server);
        named.map(|issuer| issuer.replace(OAUTH, "").replace(OPENID, "")).collect()
    }
}

impl ServerMetadata {
    /// Gives the places to try for that of `issuer`: the specification's three, and then two that servers also use.
    pub fn locations(issuer: &Url) -> Vec<Url> {
        let path = issuer.path().trim_end_matches('/');
        let specified = [format!("{OAUTH}{path}"), format!("{OPENID}{path}"), format!("{path}{OPENID}")];
        at_paths(issuer, specified.into_iter().chain([OAUTH.into(), format!("{path}{OAUTH}")]))
    }

    /// Gives the endpoints that MCP 2025-03-26 assumes of a server without metadata.
    pub fn assumed(server: &Url) -> Self {
        let origin = server.origin().ascii_serialization();
        Self {
            authorization_endpoint: format!("{origin}/authorize"),
            token_endpoint: format!("{origin}/token"),
            registration_endpoint: Some(format!("{origin}/register")),
            ..Self::default()
        }
    }

    /// Issuers are compared as text. Only the slash of an empty path may differ, since URL libraries add it.
    pub fn is_of(&self, issuer: &str) -> bool {
        let adds_root = |long: &str, short| long.strip_suffix('/') == Some(short) && long.matches('/').count() == 3;
        self.issuer.as_deref().is_some_and(|own| own == issuer || adds_root(own, issuer) || adds_root(issuer, own))
    }

    /// Gives what a stored login knows this server by.
    pub fn identity(&self) -> &str {
        self.issuer.as_ref().unwrap_or(&self.token_endpoint)
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &String> {
        [&self.authorization_endpoint, &self.token_endpoint].into_iter().chain(&self.registration_endpoint)
    }
}

pub fn lists(supported: Option<&[String]>, value: &str) -> bool {
    supported.is_some_and(|supported| supported.iter().any(|listed| listed == value))
}

/// Whether `server` may send a login on to `target`. That must neither lose TLS nor be an address of a private network.
pub fn may_refer(server: &Url, target: &Url) -> bool {
    let is_local = |url: &Url| {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        is_loopback(host) || host.ends_with(".localhost")
    };
    if is_local(target) {
        return is_local(server) && matches!(target.scheme(), "http" | "https");
    }
    let is_private = match target.host() {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        _ => false,
    };
    ["https", server.scheme()].contains(&target.scheme()) && (!is_private || target.host() == server.host())
}

fn at_paths(base: &Url, paths: impl IntoIterator<Item = String>) -> Vec<Url> {
    let mut urls = Vec::new();
    for path in paths {
        let mut url = base.clone();
        url.set_path(&path);
        url.set_query(None);
        url.set_fragment(None);
        if !urls.contains(&url) {
            urls.push(url);
        }
    }
    urls
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn metadata_is_looked_for_in_the_specifications_order() {
        let paths = |urls: Vec<Url>| Vec::from_iter(urls.iter().map(|url| url.as_str().replace("https://a.test", "")));
        assert_eq!(paths(ResourceMetadata::locations(&url("https://a.test"))), [RESOURCE]);
        assert_eq!(
            paths(ResourceMetadata::locations(&url("https://a.test/v1/mcp/?key=1")))[..2],
            ["/.well-known/oauth-protected-resource/v1/mcp", RESOURCE]
        );
        assert_eq!(paths(ServerMetadata::locations(&url("https://a.test/"))), [OAUTH, OPENID]);
        assert_eq!(
            paths(ServerMetadata::locations(&url("https://a.test/acme")))[..3],
            [
                "/.well-known/oauth-authorization-server/acme",
                "/.well-known/openid-configuration/acme",
                "/acme/.well-known/openid-configuration"
            ]
        );
    }

    #[test]
    fn a_resource_is_the_server_or_lies_above_it() {
        let describes = |resource: &str| {
            let metadata: ResourceMetadata = serde_json::from_value(json!({ "resource": resource })).unwrap();
            metadata.describes(&url("https://a.test/v1/mcp?key=1"))
        };
        for own in ["https://a.test/v1/mcp", "https://A.test:443/v1/", "https://a.test"] {
            assert!(describes(own), "{own}");
        }
        for other in ["https://b.test", "http://a.test", "https://a.test/v", "https://a.test/#a", "v1/mcp"] {
            assert!(!describes(other), "{other}");
        }
    }

    #[test]
    fn metadata_must_name_the_issuer_that_was_asked_for() {
        for (named, asked, expected) in [
            (Some("https://a.test/acme"), "https://a.test/acme", true),
            (Some("https://a.test/"), "https://a.test", true),
            (Some("https://a.test"), "https://a.test/", true),
            (Some("https://a.test/acme/"), "https://a.test/acme", false),
            (Some("https://a.test"), "https://a.test/acme", false),
            (Some("https://b.test"), "https://a.test", false),
            (None, "https://a.test", false),
        ] {
            let metadata = ServerMetadata { issuer: named.map(Into::into), ..ServerMetadata::default() };
            assert_eq!(metadata.is_of(asked), expected, "{named:?} {asked}");
        }
    }

    #[test]
    fn a_server_refers_neither_inwards_nor_away_from_tls() {
        for (server, target, expected) in [
            ("https://a.test", "https://b.test", true),
            ("https://a.test", "http://b.test", false),
            ("https://a.test", "https://localhost.", false),
            ("https://a.test", "https://app.localhost", false),
            ("https://a.test", "https://10.0.0.1", false),
            ("https://a.test", "https://[::ffff:127.0.0.1]", false),
            ("https://a.test", "javascript:alert(1)", false),
            ("https://10.0.0.1", "https://10.0.0.1:8443", true),
            ("http://a.test", "http://b.test", true),
            ("https://localhost", "http://127.0.0.1:8080", true),
            ("http://localhost", "ftp://localhost", false),
        ] {
            assert_eq!(may_refer(&url(server), &url(target)), expected, "{server} {target}");
        }
    }
}
