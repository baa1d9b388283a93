//! Where an `http` operation sends its request, whatever its arguments are.

use std::net::IpAddr;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    placeholder,
    route::{Route, host_name},
    rule::{Rule, UrlPath},
    server_url::origin_of,
};

/// They stand for placeholders while a URL is parsed, which changes neither.
const WITHIN_SEGMENT: &str = "smith-any-text";
const ACROSS_SEGMENTS: &str = "smith-any-path";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestTemplate {
    pub method: String,
    pub(super) url: String,
    /// The inputs whose values may stand for several segments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) inputs_with_slashes: Vec<String>,
}

/// Some requests to one host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[display("{rule} at {host}")]
pub struct Endpoint {
    pub host: Route,
    pub rule: Rule,
}

impl RequestTemplate {
    /// `routes` are the tool's allowlist. Where an input or a secret chooses the host, it may be any of them.
    pub fn endpoints(&self, env: &IndexMap<String, String>, routes: &[Route]) -> Vec<Endpoint> {
        let url = placeholder::fill_variables(&self.url, env);
        let origin = origin_of(&url);
        let is_fixed = placeholder::names(origin).next().is_none();
        let mut hosts = routes.to_vec();
        if let Some(fixed) = Url::parse(origin).ok().filter(|_| is_fixed) {
            hosts = Vec::from_iter(host_of(&fixed, routes));
        }
        // A secret that is the start of the URL may hold the start of the path too.
        let start = if origin.starts_with("{{") { format!("/{ACROSS_SEGMENTS}") } else { String::new() };
        let rule = Rule::new(&self.method, self.path(&(start + &url[origin.len()..])).unwrap_or_else(UrlPath::any));
        hosts.into_iter().map(|host| Endpoint { host: Route { rules: None, ..host }, rule: rule.clone() }).collect()
    }

    fn path(&self, template: &str) -> Option<UrlPath> {
        let has_slashes =
            |name: &str| name.starts_with("env.") || self.inputs_with_slashes.iter().any(|one| one == name);
        let marked =
            placeholder::fill(template, |name| Some(if has_slashes(name) { ACROSS_SEGMENTS } else { WITHIN_SEGMENT }));
        let url = Url::parse(&format!("http://host{marked}")).ok()?;
        let segments = url.path().split('/').map(|segment| match segment.contains(ACROSS_SEGMENTS) {
            true => "**".to_owned(),
            false => segment.replace('*', "%2A").replace(WITHIN_SEGMENT, "*").replace("**", "*"),
        });
        UrlPath::of_rule(&segments.collect::<Vec<_>>().join("/")).ok()
    }
}

/// Gives what smith dials for `url`. With no port in it, that stands for both of the web's.
fn host_of(url: &Url, routes: &[Route]) -> Option<Route> {
    let name = host_name(url.host_str()?);
    let port = url.port_or_known_default()?;
    let listed = routes.iter().find(|route| route.name == name && route.ports().contains(&port));
    let host = listed.map_or(&name, |route| &route.host).clone();
    let route = Route { name, host, port: url.port(), rules: None };
    // An address is stored under an alias, as a spec would have to write it.
    Route::try_from(route.to_string()).or_else(|_| Route::try_from(format!("address={route}"))).ok()
}

impl Endpoint {
    /// Gives the routes by which a tool with an open network would reach its host by name.
    /// Such a tool lacks the user's loopback, and gets no route to it here.
    pub fn in_open_network(&self) -> Vec<Route> {
        let route = Route { name: self.host.host.clone(), ..self.host.clone() };
        let is_name = route.host.parse::<IpAddr>().is_err() && !route.is_wildcard();
        if is_name && !is_local(&route.host) { vec![Route { port: None, ..route.clone() }, route] } else { Vec::new() }
    }

    pub fn is_reached_by(&self, route: &Route) -> bool {
        let leads_there =
            |port| self.is_at(&route.host, port) || self.is_at(&route.name, port) || route.has_name(&self.host.host);
        route.ports().into_iter().filter(|port| self.host.ports().contains(port)).any(leads_there)
    }

    /// Whether a connection to `host` and `port` leads there. A server on this machine answers under many addresses.
    pub fn is_at(&self, host: &str, port: u16) -> bool {
        let is_same = self.host.has_name(host) || (is_local(host) && is_local(&self.host.host));
        self.host.leads_to(host, port) || (is_same && self.host.ports().contains(&port))
    }
}

fn is_local(host: &str) -> bool {
    let is_own = |ip: IpAddr| ip.to_canonical().is_loopback() || ip.is_unspecified();
    host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_own)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_binds_its_host_its_method_and_every_path_that_its_inputs_can_make() {
        let env = [("API".to_owned(), "https://Shop.test/v1".to_owned())].into();
        let routes = ["shop.test", "db=10.0.0.5:81"].map(|entry| Route::try_from(entry.to_owned()).unwrap());
        for (url, expected) in [
            ("{{env.API}}/items/{{id}}?force={{force}}", &["DELETE /v1/items/* at shop.test"][..]),
            ("https://shop.test/{{a}}{{b}}.json", &["DELETE /*.json at shop.test"]),
            ("https://shop.test/files/{{path}}/raw", &["DELETE /files/**/raw at shop.test"]),
            ("https://shop.test/a/../b c/*", &["DELETE /b%20c/%2A at shop.test"]),
            ("http://db:81", &["DELETE / at db=10.0.0.5:81"]),
            ("http://10.0.0.6/x", &["DELETE /x at address=10.0.0.6"]),
            ("https://{{region}}.test/x", &["DELETE /x at shop.test", "DELETE /x at db=10.0.0.5:81"]),
            ("{{env.SECRET}}/x", &["DELETE /**/x at shop.test", "DELETE /**/x at db=10.0.0.5:81"]),
        ] {
            let inputs_with_slashes = vec!["path".into()];
            let template = RequestTemplate { method: "DELETE".into(), url: url.into(), inputs_with_slashes };
            let endpoints = template.endpoints(&env, &routes);
            assert_eq!(Vec::from_iter(endpoints.iter().map(Endpoint::to_string)), expected, "{url}");
        }
    }
}
