//! A secret that a spec asks for, and the hosts that it may be bound to.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Route, is_variable_name, placeholder};
use crate::yaml::{Fault, List};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Secret {
    pub name: String,
    /// The tool also runs without it.
    #[serde(default)]
    pub optional: bool,
    /// The tool gets a stand-in, and smith puts the value into the headers of its HTTPS requests to these hosts.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "never_null")]
    pub hosts: Option<List<String>>,
    /// With `hosts`, the query parameters that get the value too.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub query: List<String>,
}

/// Where smith puts a secret's value for a tool that cannot see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub hosts: Vec<BoundHost>,
    pub query: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoundHost {
    pub route: Route,
    /// Whether the value may cross a network without TLS.
    pub unencrypted: bool,
}

/// Where a template's text goes. smith puts the value of a bound secret into only some parts of a request.
#[derive(Clone, Copy)]
pub enum Position<'a> {
    PathOrBody,
    /// The value of the parameter that has this name.
    Query(&'a str),
    Other,
}

/// A list that narrows, such as `hosts:`, must not pass for an absent one when nothing follows its key.
pub(super) fn never_null<'de, D: serde::Deserializer<'de>>(list: D) -> Result<Option<List<String>>, D::Error> {
    Ok(Some(Option::deserialize(list)?.unwrap_or_default()))
}

impl Secret {
    pub fn required(name: &str) -> Self {
        Self { name: name.into(), optional: false, hosts: None, query: List::default() }
    }

    /// An entry of `hosts` means the `listed` routes of that name, or else a route of its own.
    pub(super) fn binding(&self, listed: &[Route], env: &IndexMap<String, String>) -> Result<Binding, String> {
        let mut hosts = Vec::new();
        for entry in self.hosts.iter().flat_map(|entries| entries.iter()) {
            let is_http = placeholder::fill_variables(entry, env).to_lowercase().starts_with("http://");
            let is_web = |scheme: &str| matches!(&*scheme.to_lowercase(), "http" | "https");
            let with_scheme = entry.split_once("://").filter(|(scheme, _)| is_web(scheme));
            let address = with_scheme.map_or(entry.as_str(), |(_, address)| address);
            let wanted = Route::read(address.trim_end_matches('/'), env)?;
            let named = listed.iter().filter(|route| route.name == wanted.name && wanted.name == wanted.host);
            let mut routes: Vec<_> = named
                .filter(|route| wanted.port.is_none_or(|port| route.ports().contains(&port)))
                .map(|route| Route { port: wanted.port.or(route.port), rules: None, ..route.clone() })
                .collect();
            if routes.is_empty() {
                routes.push(wanted);
            }
            hosts.extend(
                routes.into_iter().map(|route| BoundHost { unencrypted: is_http && !route.is_loopback(), route }),
            );
        }
        Ok(Binding { hosts, query: self.query.to_vec() })
    }

    pub(super) fn validate(&self, at: &str, listed: &[Route], env: &IndexMap<String, String>) -> Result<(), Fault> {
        let name = &self.name;
        if !is_variable_name(name) {
            let hint = "list only its name, such as API_TOKEN; SMITH_* is reserved";
            return Err(Fault::at(at, "this is not a name for a secret", hint));
        }
        if env.contains_key(name) {
            let problem = format!("`{name}` is in `env` too, which is stored in the image");
            return Err(Fault::at(at, problem, "remove it from `env`"));
        }
        let hint = "list the hosts that get its value, such as `hosts: [api.example.com]`";
        let binding = self.binding(listed, env).map_err(|problem| Fault::at(format!("{at}.hosts"), problem, hint))?;
        if binding.hosts.is_empty() && (self.hosts.is_some() || !self.query.is_empty()) {
            return Err(Fault::at(at, format!("{name} is bound to no host"), hint));
        }
        let is_switch = |key: &&String| ["", "true", "false", "yes", "no"].contains(&&*key.to_lowercase());
        let Some(key) = self.query.iter().find(is_switch) else { return Ok(()) };
        let hint = "name the parameter that gets the value, such as `query: api_key`";
        Err(Fault::at(format!("{at}.query"), format!("`{key}` is not a query parameter"), hint))
    }

    /// A test's own value for a secret is not bound, so the test would pass while every real request held the stand-in.
    pub(super) fn validate_position(&self, at: &str, position: Position) -> Result<(), Fault> {
        let (place, hint): (String, String) = match position {
            _ if self.hosts.is_none() => return Ok(()),
            Position::PathOrBody => {
                ("a path or a body".into(), "send it in a header, or remove its `hosts` to let the tool see it".into())
            }
            Position::Query(key) if !self.query.iter().any(|named| named == key) => {
                (format!("the query parameter `{key}`"), format!("add `query: {key}` beside its `hosts`"))
            }
            Position::Query(_) | Position::Other => return Ok(()),
        };
        Err(Fault::at(at, format!("{} is bound, so smith does not put its value into {place}", self.name), hint))
    }
}

impl Binding {
    pub fn covers(&self, asked: &Self) -> bool {
        asked.query.iter().all(|key| self.query.contains(key))
            && asked.hosts.iter().all(|asked| self.hosts.iter().any(|host| host.covers(asked)))
    }
}

impl BoundHost {
    /// The name counts too, since the server's certificate is checked against it.
    fn covers(&self, asked: &Self) -> bool {
        self.route.name == asked.route.name
            && self.route.covers(&asked.route)
            && (self.unencrypted || !asked.unencrypted)
    }
}
