//! How a tool could write without smith seeing a method that tells so.

use super::{
    access::{Access, Network},
    profile::Profile,
    program::Program,
};
use crate::spec::{Route, WEB_PORTS};

/// Gives the way as the end of a sentence about the tool, if there is one.
pub fn unseen_writes(profile: &Profile, access: &Access, operation_count: usize) -> Option<String> {
    let is_bound = |route: &Route| {
        let mut hosts = access.bindings.values().flat_map(|binding| &binding.hosts);
        hosts.any(|bound| route.ports().iter().all(|port| bound.route.leads_to(&route.host, *port)))
    };
    let takes_any_protocol = |route: &&Route| {
        route.rules.is_none() && !route.ports().iter().all(|port| WEB_PORTS.contains(port)) && !is_bound(route)
    };
    let is_all_http = profile.pulled.is_none() && profile.requests.len() >= operation_count.max(1);
    match (&profile.program, &access.network) {
        _ if !access.sockets.is_empty() => Some("uses a socket".into()),
        (_, Network::None) => None,
        (Program::Package | Program::Url(_), _) => Some("is a wrapped server".into()),
        _ if is_all_http => None,
        (_, Network::Open) => Some("has an open network".into()),
        (_, Network::Hosts(routes)) => {
            let hosts: Vec<_> = routes.iter().filter(takes_any_protocol).map(Route::to_string).collect();
            (!hosts.is_empty()).then(|| format!("may speak another protocol than HTTP to {}", hosts.join(", ")))
        }
    }
}
