//! What a read-only gateway cannot enforce, so that it can say so.

use super::Policy;
use crate::{
    context::Context,
    egress::is_web_port,
    json::typed,
    sandbox::{Access, Network, Profile, Program},
    spec::Route,
    tool_state::ToolState,
};

impl Policy {
    /// Gives a sentence for each offered tool that could write unnoticed.
    pub fn unenforced(&self, cx: &Context) -> Vec<String> {
        let entries = if self.read_only { cx.project.index().entries().unwrap_or_default() } else { Vec::new() };
        let sentence = |name: &str| {
            let state = ToolState::read_cached(cx, name);
            let operations = state.operations();
            let profile =
                state.unbuilt().map(|draft| &draft.profile).or(state.registered().map(|one| &one.record.profile))?;
            let gap = gap(profile, &state.revision()?.access, operations.len())?;
            let trusted = format!("--read-only has to trust the annotations of {name}, which {gap}");
            self.offers_any(name, &typed(&operations)).then_some(trusted)
        };
        entries.iter().filter_map(|entry| sentence(&entry.name)).collect()
    }
}

fn gap(profile: &Profile, access: &Access, operation_count: usize) -> Option<String> {
    let is_bound = |route: &Route| {
        let mut hosts = access.bindings.values().flat_map(|binding| &binding.hosts);
        hosts.any(|bound| route.ports().iter().all(|port| bound.route.leads_to(&route.host, *port)))
    };
    let takes_any_protocol =
        |route: &&Route| route.rules.is_none() && !route.ports().into_iter().all(is_web_port) && !is_bound(route);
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
