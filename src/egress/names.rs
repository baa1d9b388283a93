//! Answers a sealed container's lookups of the names that its `hosts` file lacks.

use std::{collections::HashMap, net::Ipv4Addr};

use crate::{
    exec::RUN_NAME,
    sandbox::Sandbox,
    spec::{Route, host_name},
    text,
};

/// Each takes listeners in the container, for as long as that runs.
const MAX_NAMES: usize = 1000;
/// Named hosts have addresses in 127.0.100.0/24.
const FIRST_ADDRESS: u32 = Ipv4Addr::new(127, 1, 0, 1).to_bits();

pub struct Names {
    wildcards: Vec<Route>,
    addresses: HashMap<String, String>,
    /// How many of those a wildcard has allowed.
    count: usize,
    asker: Asker,
}

enum Asker {
    Tool,
    Run,
    Test,
}

#[derive(Debug, PartialEq)]
pub struct Found {
    pub name: String,
    pub address: String,
    /// Where the container does not listen yet.
    pub new_ports: Vec<u16>,
}

impl Names {
    pub fn of(sandbox: &Sandbox) -> Self {
        let asker = match sandbox.name.as_str() {
            _ if sandbox.is_test => Asker::Test,
            RUN_NAME => Asker::Run,
            _ => Asker::Tool,
        };
        let wildcards = sandbox.routes.iter().filter(|route| route.is_wildcard()).cloned().collect();
        Self { wildcards, addresses: sandbox.settings.hosts.clone().into_iter().collect(), count: 0, asker }
    }

    /// The error says why the name has no address, and how to allow it.
    pub fn look_up(&mut self, asked: &str) -> Result<Found, String> {
        let name = host_name(asked);
        if let Some(address) = self.addresses.get(&name) {
            return Ok(Found { address: address.clone(), name, new_ports: Vec::new() });
        }
        if name.len() > 253 || !name.split('.').all(|label| !label.is_empty() && text::consists_of(label, "-_")) {
            return Err(format!("{:?} is not the name of a host", text::head(asked, 80)));
        }
        let mut ports: Vec<_> =
            self.wildcards.iter().filter(|one| one.has_name(&name)).flat_map(Route::ports).collect();
        if ports.is_empty() {
            return Err(self.refusal(&name));
        }
        if self.count == MAX_NAMES {
            return Err(format!("{name} is refused: a container reaches at most {MAX_NAMES} names through wildcards"));
        }
        ports.sort_unstable();
        ports.dedup();
        let address = Ipv4Addr::from_bits(FIRST_ADDRESS + self.count as u32).to_string();
        self.count += 1;
        self.addresses.insert(name.clone(), address.clone());
        Ok(Found { name, address, new_ports: ports })
    }

    fn refusal(&self, name: &str) -> String {
        let not_allowed = format!("{name} is not an allowed host; add it to `permissions.network`");
        match self.asker {
            Asker::Tool => not_allowed,
            Asker::Run => format!("{not_allowed}, or give `smith exec` --network {name}"),
            Asker::Test => {
                format!("a test reaches {name} only if that is in `permissions.network` and in its `mock` or `tcp`")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn each_name_below_a_wildcard_gets_one_address_of_its_own() {
        let routes = from_value(json!(["*.a.test", "*.eu.a.test:8443"])).unwrap();
        let mut names = Names::of(&Sandbox { routes, ..Sandbox::default() });
        let mut found = |name| names.look_up(name).map(|found| (found.address, found.new_ports));
        assert_eq!(found("X.eu.a.test."), Ok(("127.1.0.1".into(), vec![80, 443, 8443])));
        assert_eq!(found("x.eu.a.test"), Ok(("127.1.0.1".into(), vec![])));
        assert_eq!(found("y.a.test"), Ok(("127.1.0.2".into(), vec![80, 443])));
        for other in ["a.test", "evil.test/.a.test", "evil.test:1@x.a.test", ".a.test", "x.a.test.evil.test"] {
            assert!(found(other).is_err(), "{other}");
        }
        let more = (2..=MAX_NAMES).map(|number| names.look_up(&format!("n{number}.a.test")));
        assert_eq!(more.filter(Result::is_err).count(), 1);
    }
}
