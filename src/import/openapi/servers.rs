//! The servers that operations go to. Each is a variable of the spec, and a network permission.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use url::{Host, Url};

use super::{notes::Notes, operation::Operation, slug};
use crate::{
    error::{Kind, Result},
    json::{as_text, fields, items},
    text,
};

const MAIN: &str = "API";
/// Stands in until the user names a server.
const NO_HOST: &str = "api.invalid";

#[derive(Clone)]
pub struct Servers {
    /// The document's main server, as it is written there.
    stated: String,
    /// That server, or `--base-url`.
    main: Url,
    is_replaced: bool,
    /// The variable of each server that a tool uses.
    variables: IndexMap<Url, String>,
}

impl Servers {
    /// If the document names no server of its own, that of its `first` operation is the main one.
    pub fn new(first: &Operation, base_url: Option<&str>, notes: &mut Notes) -> Result<Self> {
        let replacement = base_url.map(|url| {
            let error = Kind::Usage.error("--base-url is not a plain http or https URL");
            plain_url(url).ok_or(error.hint("write such as https://api.example.com/v1, with no password or query"))
        });
        let (document, mut assumed) = (&first.api.root, Vec::new());
        let stated = first_url(first.api.follow(&document["servers"]).unwrap_or_default(), &mut assumed)
            .or_else(|| swagger_url(document, &document["schemes"], &mut assumed))
            .or_else(|| own_url(first, &mut assumed))
            .unwrap_or_else(|| document["basePath"].as_str().unwrap_or_default().into());
        if base_url.is_none() {
            assumed.into_iter().for_each(|note| notes.add(format!("{note}; --base-url names another")));
        }
        let main = replacement.transpose()?.or_else(|| plain_url(&stated));
        let main = main.or_else(|| plain_url(&format!("https://{NO_HOST}/{}", stated.strip_prefix('/')?)));
        let main = main.unwrap_or_else(|| Url::parse(&format!("https://{NO_HOST}")).expect("it is a fixed URL"));
        Ok(Self { stated, main, is_replaced: base_url.is_some(), variables: IndexMap::new() })
    }

    /// The variable that holds the operation's server.
    pub fn variable_for(&mut self, operation: &Operation, notes: &mut Vec<String>) -> Result<String, String> {
        let main = self.main.clone();
        let mut assumed = Vec::new();
        let own = own_url(operation, &mut assumed)
            .filter(|own| own.trim_end_matches('/') != self.stated.trim_end_matches('/'));
        let Some(own) = own else { return Ok(self.variables.entry(main).or_insert(MAIN.into()).clone()) };

        let url = main.join(&own).ok().filter(|_| !own.contains('{')).and_then(|url| plain_url(url.as_str()));
        let url = url.ok_or_else(|| format!("its server {own} is not a whole http or https URL"))?;
        let words = if url.host() == main.host() { url.path() } else { url.host_str().unwrap_or_default() };
        let name = slug(&format!("{MAIN} {words}"), "_").to_uppercase();
        let is_taken = |name: &str| name == MAIN || self.variables.values().any(|taken| taken == name);
        let free = if url == main { MAIN.into() } else { text::free_name(&name, is_taken) };
        let variable = self.variables.entry(url).or_insert(free).clone();
        let despite = if self.is_replaced { ", which --base-url does not replace" } else { "" };
        notes.push(format!("`env.{variable}` holds the server {own}{despite}"));
        notes.append(&mut assumed);
        Ok(variable)
    }

    pub fn count(&self) -> usize {
        self.variables.len()
    }

    /// The spec's `env`, and its `permissions.network`.
    pub fn into_settings(self, notes: &mut Notes) -> (IndexMap<String, String>, IndexSet<String>) {
        let (mut env, mut network, mut addresses) = (IndexMap::new(), IndexSet::new(), IndexSet::new());
        for (mut url, variable) in self.variables {
            let mut host = url.host_str().unwrap_or_default().to_owned();
            if host == NO_HOST {
                notes.add("the document names no server by a whole URL: set `env.API` and `permissions.network` in the spec, or import again with --base-url");
            }
            // A tool reaches hosts by name, so an address gets one.
            if !matches!(url.host(), Some(Host::Domain(_))) && !host.starts_with("127.") {
                let name = match addresses.insert_full(host.clone()).0 {
                    0 => "api".into(),
                    earlier => format!("api{}", earlier + 1),
                };
                host = url.set_host(Some(&name)).map_or(host.clone(), |()| format!("{name}={host}"));
            }
            network.insert(url.port().map_or(host.clone(), |port| format!("{host}:{port}")));
            env.insert(variable, url.as_str().trim_end_matches('/').into());
        }
        (env, network)
    }
}

/// A brace is left of a variable that has no default.
fn plain_url(text: &str) -> Option<Url> {
    let is_plain =
        |url: &Url| matches!(url.scheme(), "http" | "https") && url.password().is_none() && url.query().is_none();
    Url::parse(text).ok().filter(|url| is_plain(url) && !text.contains('{'))
}

/// The server that an operation or its path names in place of the document's.
fn own_url(operation: &Operation, assumed: &mut Vec<String>) -> Option<String> {
    first_url(operation.servers, assumed)
        .or_else(|| swagger_url(&operation.api.root, operation.node.last().get("schemes")?, assumed))
}

fn first_url(servers: &Value, assumed: &mut Vec<String>) -> Option<String> {
    let written = servers[0]["url"].as_str()?;
    let variables = fields(&servers[0]["variables"]).filter(|(_, variable)| !variable["default"].is_null());
    let url = variables.fold(written.to_owned(), |url, (name, variable)| {
        url.replace(&format!("{{{name}}}"), &as_text(&variable["default"]))
    });
    if url != written {
        assumed.push(format!("the server {written} is taken with its defaults, as {url}"));
    }
    if servers.get(1).is_some() {
        assumed.push(format!("of {} servers, the first is used, {url}", items(servers).count()));
    }
    Some(url)
}

fn swagger_url(document: &Value, schemes: &Value, assumed: &mut Vec<String>) -> Option<String> {
    let host = document["host"].as_str()?;
    if schemes.get(0).is_none() {
        assumed.push("the document names no scheme, so https is used".into());
    }
    let is_secure = schemes.get(0).is_none() || items(schemes).any(|scheme| scheme == "https");
    let path = document["basePath"].as_str().unwrap_or_default();
    Some(format!("{}://{host}{path}", if is_secure { "https" } else { "http" }))
}
