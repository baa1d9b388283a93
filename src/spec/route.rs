//! A host that a tool may reach.

use std::{fmt, net::IpAddr};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{placeholder, rule::Rule};
use crate::{
    text,
    yaml::{List, Or},
};

/// Whoever lists one of these does not mean a host of that name.
const KEYWORDS: [&str; 8] = ["open", "none", "true", "false", "yes", "no", "all", "any"];
/// Those of a host that is written with none. On any other, a connection may speak another protocol than HTTP.
pub const WEB_PORTS: [u16; 2] = [80, 443];
const LOOPBACK_NAMES: [&str; 2] = ["localhost", "127.0.0.1"];

/// The one spelling by which hosts are compared. DNS ignores case, and the dot that ends a full name.
pub fn host_name(written: &str) -> String {
    written.trim_end_matches('.').to_lowercase()
}

/// An IPv6 address may be in brackets, as in a URL.
pub fn is_loopback(host: &str) -> bool {
    host_name(host) == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// The spellings of a [`host_name`] that a resolver's `hosts` file and `NO_PROXY` tell apart.
pub fn host_spellings(name: &str) -> [String; 2] {
    [name.into(), format!("{name}.")]
}

/// One entry of a network allowlist, as it is written.
pub type NetworkEntry = Or<String, RuledHost>;

/// A host to which only some HTTP requests may go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuledHost {
    pub host: String,
    /// `read`, or rules such as `POST /repos/*/*/issues`.
    #[schemars(with = "List<String>")]
    pub allow: List<Rule>,
}

/// One entry of a network allowlist: `[name=]host[:port]`, where the host may be `*.example.com`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "NetworkEntry", into = "NetworkEntry")]
pub struct Route {
    /// What the tool calls the host.
    pub name: String,
    /// What smith dials.
    pub host: String,
    pub(super) port: Option<u16>,
    /// Without rules, anything may be said there, in any protocol.
    pub rules: Option<Vec<Rule>>,
}

impl Route {
    /// Reads an entry with its rules, and with `{{env.NAME}}` filled from `env`.
    pub(super) fn of_entry(entry: &NetworkEntry, env: &IndexMap<String, String>) -> Result<Self, String> {
        match entry {
            Or::Short(address) => Self::read(address, env),
            Or::Long(RuledHost { host, allow }) if allow.is_empty() => Err(format!("`allow` of {host} is empty")),
            Or::Long(RuledHost { host, allow }) => Ok(Self { rules: Some(allow.to_vec()), ..Self::read(host, env)? }),
        }
    }

    /// Reads an entry, with `{{env.NAME}}` filled from `env`.
    pub(super) fn read(entry: &str, env: &IndexMap<String, String>) -> Result<Self, String> {
        if KEYWORDS.contains(&host_name(entry).as_str()) {
            return Err(format!("`{entry}` is not a host: write `none`, `open`, or a list of hosts only"));
        }
        let filled = placeholder::fill_variables(entry, env);
        // A variable often holds a whole URL, which stands for its host and port.
        let origin = |url: Url| Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?));
        Self::try_from(Url::parse(&filled).ok().filter(|_| filled != entry).and_then(origin).unwrap_or(filled))
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.host)
    }

    pub fn ports(&self) -> Vec<u16> {
        self.port.map_or_else(|| WEB_PORTS.into(), |port| vec![port])
    }

    pub fn is_wildcard(&self) -> bool {
        self.name.starts_with("*.")
    }

    /// Whether a tool reaches it under `name`, which is a [`host_name`].
    pub fn has_name(&self, name: &str) -> bool {
        is_among(name, &self.name)
    }

    /// Whether `host` and `port` are what smith dials for it. The two names of loopback are one address.
    pub fn leads_to(&self, host: &str, port: u16) -> bool {
        let is_same = is_among(host, &self.host) || [host, &self.host].iter().all(|one| LOOPBACK_NAMES.contains(one));
        is_same && self.ports().contains(&port)
    }

    /// What a request that is sent to `dialled` may call the host.
    pub fn names_at<'a>(&'a self, dialled: &'a str) -> Vec<&'a str> {
        let spellings = |name: &'a str| if LOOPBACK_NAMES.contains(&name) { LOOPBACK_NAMES.into() } else { vec![name] };
        if self.is_wildcard() { vec![dialled] } else { [spellings(&self.name), spellings(&self.host)].concat() }
    }

    pub fn describe(&self) -> String {
        format!("{self}{}", if self.port.is_none() { " (ports 80 and 443)" } else { "" })
    }

    pub fn covers(&self, other: &Self) -> bool {
        let has_rules = match (&self.rules, &other.rules) {
            (None, _) => true,
            (Some(_), None) => false,
            // Another name would address another site at the same host.
            (Some(own), Some(asked)) => {
                self.has_name(&other.name) && asked.iter().all(|asked| own.iter().any(|own| own.covers(asked)))
            }
        };
        // A host that is named may have a private address, which a wildcard never reaches.
        self.is_wildcard() == other.is_wildcard() && self.reaches(other) && has_rules
    }

    /// Whether it leads wherever `other` does, whatever may be said there.
    pub(super) fn reaches(&self, other: &Self) -> bool {
        is_among(&other.host, &self.host) && other.ports().iter().all(|port| self.ports().contains(port))
    }
}

/// A wildcard stands for the names below its domain, at any depth, and not for the domain itself.
fn is_among(name: &str, pattern: &str) -> bool {
    pattern.strip_prefix('*').map_or(name == pattern, |domain| name.ends_with(domain))
}

impl TryFrom<NetworkEntry> for Route {
    type Error = String;

    fn try_from(entry: NetworkEntry) -> Result<Self, String> {
        match entry {
            Or::Short(address) => address.try_into(),
            Or::Long(RuledHost { host, allow }) => Ok(Self { rules: Some(allow.0), ..host.try_into()? }),
        }
    }
}

impl TryFrom<String> for Route {
    type Error = String;

    fn try_from(entry: String) -> Result<Self, String> {
        let (alias, address) =
            entry.split_once('=').map_or((None, entry.as_str()), |(alias, address)| (Some(alias), address));
        let (host, port) = address
            .rsplit_once(':')
            .filter(|_| !address.ends_with(']'))
            .map_or((address, None), |(host, port)| (host, Some(port)));
        let host = host_name(host.trim_start_matches('[').trim_end_matches(']'));
        let name = alias.map_or_else(|| host.clone(), host_name);
        let is_name = |name: &str| text::is_word(name, ".-_");
        if name.parse().is_ok_and(|ip: IpAddr| !(ip.is_loopback() && ip.is_ipv4())) {
            return Err(format!(
                "`{entry}` is an address, and a tool reaches hosts by name: write `myhost={entry}` and connect to `myhost`"
            ));
        }
        let is_wildcard = alias.is_none() && host.strip_prefix("*.").is_some_and(is_domain);
        if entry.contains('*') && !is_wildcard {
            return Err(format!(
                "`{entry}` is not a wildcard: write `*.example.com`, with a whole domain and no alias"
            ));
        }
        let is_named = is_name(&name) && (is_name(&host) || host.parse::<IpAddr>().is_ok());
        if entry.contains('/') || !(is_named || is_wildcard) {
            return Err(format!(
                "`{entry}` is not a host: write `api.example.com` or `localhost:5432`, with no scheme or path"
            ));
        }
        let port = port.map(|port| {
            port.parse().ok().filter(|port| *port > 0).ok_or(format!("`{port}` is not a port from 1 to 65535"))
        });
        Ok(Self { name, host, port: port.transpose()?, rules: None })
    }
}

/// `*.com` would be most of the network, and `*.0.0.1` stands for addresses.
fn is_domain(name: &str) -> bool {
    let has_top_level =
        name.rsplit_once('.').is_some_and(|(_, last)| last.starts_with(|c: char| c.is_ascii_alphabetic()));
    has_top_level && name.split('.').all(|label| text::is_word(label, "-_"))
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name != self.host {
            write!(f, "{}=", self.name)?;
        }
        if self.host.contains(':') { write!(f, "[{}]", self.host) } else { f.write_str(&self.host) }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl From<Route> for NetworkEntry {
    fn from(route: Route) -> Self {
        let host = route.to_string();
        match route.rules {
            None => Or::Short(host),
            Some(rules) => Or::Long(RuledHost { host, allow: List(rules) }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(entry: &str) -> Route {
        Route::try_from(entry.to_owned()).unwrap()
    }

    #[test]
    fn case_and_a_final_dot_make_no_other_host() {
        for (written, plain) in [
            ("Shop.Example.", "shop.example"),
            ("shop.example.:8443", "shop.example:8443"),
            ("DB.=Shop.Example.:5432", "db=shop.example:5432"),
            ("shop.example.=SHOP.example", "shop.example"),
        ] {
            assert_eq!(route(written).to_string(), plain);
            assert!(route(plain).covers(&route(written)) && route(written).covers(&route(plain)));
        }
        assert!(route("LOCALHOST.:80").is_loopback());
        assert!(!route("shop.example").covers(&route("shop.example.com")));
        assert!(Route::try_from(".".to_owned()).is_err());
    }

    #[test]
    fn loopback_is_known_in_each_spelling_and_by_no_look_alike() {
        for host in ["localhost", "LocalHost.", "127.0.0.1", "127.8.9.10", "::1", "[::1]"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in ["", "localhost.example", "127.0.0.1.example", "notlocalhost", "128.0.0.1", "0.0.0.0", "[::2]"] {
            assert!(!is_loopback(host), "{host}");
        }
    }

    #[test]
    fn a_wildcard_stands_for_the_names_below_a_whole_domain() {
        let wildcard = route("*.Shop.example.");
        let names = ["a.shop.example", "a.b.shop.example", "shop.example", "ashop.example", "a.shop.example.com"];
        assert_eq!(names.map(|name| wildcard.has_name(name)), [true, true, false, false, false]);
        for entry in
            ["*", "*.com", "a.*.example", "*shop.example", "*.*.example", "x=*.shop.example", "*.0.0.1", "*..a"]
        {
            assert!(Route::try_from(entry.to_owned()).unwrap_err().contains("not a wildcard"), "{entry}");
        }
    }

    #[test]
    fn fewer_names_and_narrower_rules_ask_for_no_more() {
        let ruled = |entry: &str| -> Route { serde_yaml::from_str(entry).unwrap() };
        for (granted, asked, is_covered) in [
            ("'*.a.test'", "'*.eu.a.test:443'", true),
            ("'*.eu.a.test'", "'*.a.test'", false),
            ("'*.a.test'", "intranet.a.test", false),
            ("a.test", "{ host: a.test, allow: read }", true),
            ("{ host: a.test, allow: '* /**' }", "a.test", false),
            ("{ host: a.test, allow: read }", "{ host: a.test, allow: [GET /x/*, HEAD /] }", true),
            ("{ host: a.test, allow: read }", "{ host: a.test, allow: [GET /x/*, POST /x] }", false),
            ("{ host: a.test, allow: read }", "{ host: b.test=a.test, allow: read }", false),
        ] {
            assert_eq!(ruled(granted).covers(&ruled(asked)), is_covered, "{granted} {asked}");
        }
    }
}
