//! Decides which of a container's connections smith reads, and which requests pass. Everything here is pure.

use super::target::Target;
use crate::{
    exec::RUN_NAME,
    restriction::{Confirmed, Level, Restriction},
    spec::{Endpoint, RequestLine, Route, Rule, WEB_PORTS, is_reading},
    text,
};

#[derive(Clone)]
pub struct Gate {
    /// The tool's.
    pub name: String,
    /// The hosts that it reaches through smith.
    pub routes: Vec<Route>,
    pub restrictions: Vec<Restriction>,
    pub is_read_only: bool,
    /// Whether a method tells a write from a read. A wrapped server's says nothing about its operation.
    pub judges_methods: bool,
}

/// How much of a connection smith must understand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scrutiny {
    None,
    /// It may be a database's, which passes unread.
    IfHttp,
    Always,
}

#[derive(Debug, PartialEq)]
pub enum Verdict<'a> {
    Pass,
    Ask(&'a Restriction),
    /// With the cause and the fix.
    Refuse(String),
}

impl Gate {
    pub fn scrutiny(&self, target: &Target) -> Scrutiny {
        let is_bound = self.restrictions.iter().flat_map(|one| &one.endpoints).any(|one| self.is_at(one, target));
        match self.holds_writes() {
            // It leads to the user's proxy, from an open network.
            _ if target.routes_among(&self.routes).next().is_none() => Scrutiny::None,
            _ if is_bound || self.rules_at(target).is_some() => Scrutiny::Always,
            true if WEB_PORTS.contains(&target.port) => Scrutiny::Always,
            true => Scrutiny::IfHttp,
            false => Scrutiny::None,
        }
    }

    /// Whether some name below the wildcard `route` may need scrutiny.
    pub fn may_read_below(&self, route: &Route) -> bool {
        self.holds_writes() || route.rules.is_some() || !self.restrictions.is_empty()
    }

    /// `shown` is the request as a message names it. `confirmed` is the yes to the call that makes it, if it had one.
    pub fn judge(
        &self,
        target: &Target,
        request: &RequestLine,
        shown: &str,
        confirmed: Option<&Confirmed>,
    ) -> Verdict<'_> {
        let is_write = self.judges_methods && !request.methods.iter().all(|method| is_reading(method));
        let binds = |endpoints: &[Endpoint]| {
            endpoints.iter().any(|endpoint| endpoint.rule.may_match(request) && self.is_at(endpoint, target))
        };
        let names_it = |one: &&Restriction| (is_write && one.is_on_writes_of(&self.name)) || binds(&one.endpoints);
        let mut restrictions: Vec<_> = self.restrictions.iter().filter(names_it).collect();
        if let Some(denied) = restrictions.iter().find(|one| one.level == Level::Deny) {
            return Verdict::Refuse(denied.denial(shown).in_one_line());
        }
        if is_write && self.is_read_only {
            return Verdict::Refuse(format!("{shown} is refused: this gateway is read-only"));
        }
        if let Some(method) = self.rules_at(target).and_then(|rules| Rule::first_unmet(&rules, request)) {
            return Verdict::Refuse(format!("{shown} is refused: {}", self.missing_rule(target, method, request)));
        }
        if let Some(Confirmed { endpoints }) = confirmed {
            restrictions.retain(|one| !one.is_on_writes_of(&self.name) && !binds(endpoints));
        }
        restrictions.first().map_or(Verdict::Pass, |one| Verdict::Ask(one))
    }

    fn missing_rule(&self, target: &Target, method: &str, request: &RequestLine) -> String {
        let host = target.routes_among(&self.routes).next().map(Route::to_string).unwrap_or_default();
        let rule = match &request.path {
            Ok(path) if method == method.to_uppercase() => Rule::new(method, path.clone()).to_string(),
            Ok(_) => return "its method is not in upper case, so servers disagree on it".into(),
            Err(ambiguity) => return format!("{ambiguity}, so servers disagree on it"),
        };
        let fix = format!("no rule allows it; add \"{rule}\" to `allow` of {host} in `permissions.network`");
        if self.name != RUN_NAME {
            return fix;
        }
        let flag = text::shell_line(["--network", &rule.replacen(' ', &format!(" {host}"), 1)]);
        format!("{fix}, or give `smith exec` {flag}")
    }

    fn holds_writes(&self) -> bool {
        self.judges_methods
            && (self.is_read_only || self.restrictions.iter().any(|one| one.is_on_writes_of(&self.name)))
    }

    /// `None` if some entry allows anything there.
    fn rules_at(&self, target: &Target) -> Option<Vec<Rule>> {
        let each = target.routes_among(&self.routes).map(|route| route.rules.as_deref()).collect::<Option<Vec<_>>>()?;
        (!each.is_empty()).then(|| each.concat())
    }

    /// An alias gets round no restriction, whether it hides the host or borrows its name.
    fn is_at(&self, endpoint: &Endpoint, target: &Target) -> bool {
        endpoint.is_at(&target.host, target.port)
            || target.routes_among(&self.routes).any(|route| endpoint.is_at(&route.name, target.port))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn gate(routes: Value, restrictions: Value) -> Gate {
        let (routes, restrictions) = (from_value(routes).unwrap(), from_value(restrictions).unwrap());
        Gate { name: "own".into(), routes, restrictions, is_read_only: false, judges_methods: true }
    }

    fn target(host: &str, port: u16) -> Target {
        Target { host: host.into(), port, is_public: host.starts_with("any."), is_tls: true }
    }

    fn verdict(gate: &Gate, target: &Target, request: &str, confirmed: Option<&Confirmed>) -> String {
        let (method, path) = request.split_once(' ').unwrap();
        let head = hyper::Request::builder().method(method).uri(path).body(()).unwrap().into_parts().0;
        match gate.judge(target, &RequestLine::of(&head), "it", confirmed) {
            Verdict::Pass => "pass".into(),
            Verdict::Ask(restriction) => format!("ask {}", restriction.label()),
            Verdict::Refuse(reason) => reason,
        }
    }

    fn binding(name: &str, level: &str, host: &str, rule: &str) -> Value {
        json!({ "name": name, "operation": "x", "level": level, "endpoints": [{ "host": host, "rule": rule }] })
    }

    #[test]
    fn a_named_host_has_its_own_rules_and_not_those_of_a_wildcard() {
        let gate = gate(json!(["*.a.test", { "host": "intranet.a.test", "allow": "read" }]), json!([]));
        assert_eq!(gate.scrutiny(&target("any.a.test", 443)), Scrutiny::None);
        let refusal = verdict(&gate, &target("intranet.a.test", 443), "POST /a%2Fb/%2A", None);
        assert!(refusal.contains("add \"POST /a%2Fb/%2A\" to `allow` of intranet.a.test"), "{refusal}");
    }

    #[test]
    fn no_alias_and_no_other_name_of_loopback_gets_round_a_restriction() {
        for (bound, route, host) in [
            ("a.test", "b.test=a.test", "a.test"),
            ("a.test", "a.test=10.0.0.1", "10.0.0.1"),
            ("a.test=10.0.0.1", "b.test=10.0.0.1", "10.0.0.1"),
            ("any.a.test", "*.a.test", "any.a.test"),
            ("localhost", "b.test=127.0.0.2", "127.0.0.2"),
            ("localhost", "b.test=[::ffff:127.0.0.1]", "::ffff:127.0.0.1"),
        ] {
            let gate = gate(json!([route]), json!([binding("shop", "deny", bound, "DELETE /items/*")]));
            assert_eq!(gate.scrutiny(&target(host, 443)), Scrutiny::Always, "{route}");
            assert!(verdict(&gate, &target(host, 443), "DELETE /items/1", None).contains("denied shop/x"), "{route}");
            assert_eq!(verdict(&gate, &target(host, 443), "GET /items/1", None), "pass");
        }
    }

    #[test]
    fn a_yes_to_a_call_covers_its_own_requests_and_nothing_that_is_denied() {
        let restrictions = json!([
            { "name": "own", "operation": "writes", "level": "ask" },
            binding("shop", "ask", "a.test", "DELETE /items/*"),
            binding("own", "ask", "a.test", "DELETE /users/*"),
            binding("own", "deny", "a.test", "DELETE /items/all"),
        ]);
        let gate = gate(json!(["a.test", "a.test:5432"]), restrictions);
        let at = target("a.test", 443);
        let confirmed =
            Confirmed { endpoints: from_value(json!([{ "host": "a.test", "rule": "DELETE /items/*" }])).unwrap() };
        assert_eq!(verdict(&gate, &at, "PUT /a", None), "ask each write of own");
        assert_eq!(verdict(&gate, &at, "PUT /a", Some(&confirmed)), "pass");
        assert_eq!(verdict(&gate, &at, "DELETE /items/1", Some(&confirmed)), "pass");
        assert_eq!(verdict(&gate, &at, "DELETE /users/1", Some(&confirmed)), "ask own/x");
        assert!(verdict(&gate, &at, "DELETE /items/all", Some(&confirmed)).contains("denied"));
        assert_eq!(gate.scrutiny(&target("a.test", 5432)), Scrutiny::IfHttp);
    }
}
