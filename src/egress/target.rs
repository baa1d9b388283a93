//! The host and port that one connection of a tool's leads to.

use crate::{
    sandbox::{BoundSecret, Destination},
    spec::{BoundHost, Route},
};

#[derive(Clone, derive_more::Display)]
#[display("{host}:{port}")]
pub struct Target {
    /// What smith dials.
    pub host: String,
    pub port: u16,
    /// Whether only a wildcard allows it.
    pub is_public: bool,
    pub is_tls: bool,
}

impl Target {
    /// `None` unless `destination` is on a network.
    pub fn of(destination: &Destination) -> Option<Self> {
        let (Destination::Host(host, port) | Destination::Public(host, port)) = destination else { return None };
        let is_public = matches!(destination, Destination::Public(..));
        Some(Self { host: host.clone(), port: *port, is_public, is_tls: false })
    }

    pub fn destination(&self) -> Destination {
        let to = if self.is_public { Destination::Public } else { Destination::Host };
        to(self.host.clone(), self.port)
    }

    /// Those of `routes` that lead here. An entry that names a host takes the place of a wildcard.
    pub fn routes_among<'a>(&'a self, routes: &'a [Route]) -> impl Iterator<Item = &'a Route> {
        routes.iter().filter(|route| route.is_wildcard() == self.is_public && route.leads_to(&self.host, self.port))
    }

    /// What a request may call it. The name that the tool knows comes first.
    pub fn names_among<'a>(&'a self, routes: &'a [Route]) -> Vec<&'a str> {
        self.routes_among(routes).flat_map(|route| route.names_at(&self.host)).collect()
    }

    /// Those of the secret's hosts that lead here.
    pub fn hosts_of<'a>(&self, secret: &'a BoundSecret) -> impl Iterator<Item = &'a BoundHost> {
        secret.binding.hosts.iter().filter(|BoundHost { route, .. }| route.leads_to(&self.host, self.port))
    }

    pub fn is_bound_to_any(&self, secrets: &[BoundSecret]) -> bool {
        secrets.iter().any(|secret| self.hosts_of(secret).next().is_some())
    }

    /// Gives the start of the URL of a request that calls the host `name`.
    pub fn origin(&self, name: &str) -> String {
        match (self.is_tls, self.port) {
            (true, 443) => format!("https://{name}"),
            (false, 80) => format!("http://{name}"),
            (true, port) => format!("https://{name}:{port}"),
            (false, port) => format!("http://{name}:{port}"),
        }
    }
}
