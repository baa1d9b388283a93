//! A host that a tool may reach.

use std::{fmt, net::IpAddr};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use url::Url;

use super::placeholder;
use crate::text;

/// Whoever lists one of these does not mean a host of that name.
const KEYWORDS: [&str; 8] = ["open", "none", "true", "false", "yes", "no", "all", "any"];

/// The one spelling by which hosts are compared. DNS ignores case, and the dot that ends a full name.
pub fn host_name(written: &str) -> String {
    written.trim_end_matches('.').to_lowercase()
}

/// An IPv6 address may be in brackets, as in a URL.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// The spellings of a [`host_name`] that a resolver's `hosts` file and `NO_PROXY` tell apart.
pub fn host_spellings(name: &str) -> [String; 2] {
    [name.into(), format!("{name}.")]
}

/// One entry of a network allowlist: `[name=]host[:port]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Route {
    /// What the tool calls the host.
    pub name: String,
    /// What smith dials.
    pub host: String,
    pub(super) port: Option<u16>,
}

impl Route {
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
        self.port.map_or_else(|| vec![80, 443], |port| vec![port])
    }

    pub fn describe(&self) -> String {
        format!("{self}{}", if self.port.is_none() { " (ports 80 and 443)" } else { "" })
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.host == other.host && other.ports().iter().all(|port| self.ports().contains(port))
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
        if entry.contains('/') || !is_name(&name) || !(is_name(&host) || host.parse::<IpAddr>().is_ok()) {
            return Err(format!(
                "`{entry}` is not a host: write `api.example.com` or `localhost:5432`, with no scheme, path or wildcard"
            ));
        }
        let port = port.map(|port| {
            port.parse().ok().filter(|port| *port > 0).ok_or(format!("`{port}` is not a port from 1 to 65535"))
        });
        Ok(Self { name, host, port: port.transpose()? })
    }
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

impl From<Route> for String {
    fn from(route: Route) -> Self {
        route.to_string()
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
}
