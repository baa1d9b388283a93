//! The routes with which a test stands in for the network.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fixture, Route, is_loopback};
use crate::yaml::{Fault, List, Scalar};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MockRoute {
    /// What the request must hold.
    pub request: Option<MockRequest>,
    pub status: Option<u16>,
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub headers: IndexMap<String, String>,
    pub json: Option<Value>,
    #[serde(alias = "body")]
    pub text: Option<String>,
    /// A reply of any bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
    /// The replies to later requests, in order. The last is repeated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub then: Vec<MockRoute>,
}

/// A key of `mock`.
pub struct MockKey<'a> {
    pub method: &'a str,
    /// `None` for a route at `{{mock}}`.
    pub origin: Option<Origin>,
    /// The path and the query.
    pub target: &'a str,
}

#[derive(PartialEq)]
pub struct Origin {
    pub is_tls: bool,
    pub name: String,
    pub port: u16,
}

impl<'a> MockKey<'a> {
    pub fn parse(key: &'a str) -> Option<Self> {
        let is_method = |method: &str| !method.is_empty() && method.bytes().all(|c| c.is_ascii_uppercase());
        let (method, address) = key.split_once(' ').filter(|(method, _)| is_method(method))?;
        if address.starts_with('/') {
            return Some(Self { method, origin: None, target: address });
        }
        let (scheme, rest) = address.split_once("://")?;
        let (host, target) = rest.split_at(rest.find('/')?);
        Some(Self { method, origin: Some(Origin::parse(scheme, host)?), target })
    }
}

impl Origin {
    /// `host` is as in a Host header.
    pub fn parse(scheme: &str, host: &str) -> Option<Self> {
        let is_tls = ["http", "https"].contains(&scheme).then_some(scheme == "https")?;
        let route =
            Route::try_from(host.to_owned()).ok().filter(|route| route.name == route.host && !route.is_wildcard())?;
        Some(Self { is_tls, name: route.name, port: route.port.unwrap_or(if is_tls { 443 } else { 80 }) })
    }

    /// Whether a connection to it is one to `other`, with or without TLS.
    pub fn is_at(&self, other: &Self) -> bool {
        self.port == other.port && (self.name == other.name || (is_loopback(&self.name) && is_loopback(&other.name)))
    }

    pub fn is_reached_by(&self, route: &Route) -> bool {
        let is_same = route.has_name(&self.name) || (is_loopback(&route.name) && is_loopback(&self.name));
        is_same && route.ports().contains(&self.port)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MockRequest {
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub headers: IndexMap<String, String>,
    #[schemars(with = "IndexMap<String, List<Scalar>>")]
    pub query: IndexMap<String, List<String>>,
    /// A subset of a JSON body.
    pub json: Option<Value>,
    /// Text in the body, or a subset of a JSON body.
    pub body: Option<Value>,
}

impl MockRoute {
    pub fn replies(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.then)
    }
}

/// `routes` is `None` if the tool may reach any host.
pub(super) fn validate(mock: &IndexMap<String, MockRoute>, at: &str, routes: Option<&[Route]>) -> Result<(), Fault> {
    for (key, first) in mock {
        let at = format!("{at}.mock.{key}");
        let Some(MockKey { origin, .. }) = MockKey::parse(key) else {
            let hint = "write a method and a path or a URL, such as `GET /items/1` or `GET https://api.example.com/`";
            return Err(Fault::at(at, "this is not a route", hint));
        };
        if origin.zip(routes).is_some_and(|(origin, routes)| !routes.iter().any(|one| origin.is_reached_by(one))) {
            return Err(Fault::at(at, "the tool cannot reach this host and port", "add it to `permissions.network`"));
        }
        for reply in first.replies() {
            if reply.status.is_some_and(|status| !(200..600).contains(&status)) {
                return Err(Fault::at(at, "the status is not one that ends a request", "choose one from 200 to 599"));
            }
            if reply.base64.as_ref().is_some_and(|encoded| Fixture::decode(encoded).is_none()) {
                return Err(Fault::at(at, "the reply is not base64", "encode it again, with padding"));
            }
        }
        if first.then.iter().any(|later| !later.then.is_empty()) {
            return Err(Fault::at(at, "a later reply has a `then` of its own", "list all of them in the first `then`"));
        }
    }
    Ok(())
}
