//! An MCP server at a URL. Nothing is sent to it until the tool is approved.

use std::sync::LazyLock;

use base64::prelude::*;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::{Value, json};

use super::{
    Imported,
    config::Tools,
    credentials::{Credentials, Stored},
    harmless, reference, spec_name,
};
use crate::{
    error::{Kind, Result},
    spec::{is_loopback, placeholder, server_url},
    text,
};

/// The parts of a host's name that do not tell one server from another.
const USUAL_LABELS: [&str; 3] = ["api", "mcp", "www"];

/// A host has no `$` of its own, so there `$NAME` is a variable however it is spelled.
static BARE: LazyLock<Regex> = LazyLock::new(|| text::regex(r"\$([A-Za-z_]\w*)"));

#[derive(Default)]
pub struct Request {
    pub url: String,
    pub name: Option<String>,
    /// As a client's config has them, so a value may be a credential or name a variable.
    pub headers: IndexMap<String, String>,
    /// The values of variables that the URL and the headers may name.
    pub variables: IndexMap<String, String>,
    pub tools: Tools,
}

/// A URL of a client's config, in pieces.
struct Pieces {
    /// As a spec writes it, with no user. Its variables are among the settings of the `Credentials`.
    origin: String,
    /// `user:password@`, or nothing.
    user: String,
    /// The path and what follows it.
    rest: String,
}

/// `outside` gives the value that a client would take for a variable in the URL's host.
pub fn import(request: Request, stored: Stored, outside: Stored) -> Result<Imported> {
    let Request { url: given, name, mut headers, variables, tools } = request;
    let given = given.trim();
    let not_a_url = || Kind::Usage.error("this is not an HTTP URL").hint("write such as http://127.0.0.1:8790/mcp");
    let name = name.or_else(|| Some(default_name(&url::Url::parse(given).ok()?))).ok_or_else(not_a_url)?;
    let mut credentials = Credentials::new(&name, variables, stored);
    if !headers.keys().all(|header| text::consists_of(header, "-_")) {
        return Err(Kind::Usage.error("one of its headers has no proper name").hint("write it as a name and a value"));
    }
    let Pieces { origin, user, rest } = split(given, &mut credentials, outside);
    if reference::find(&user).next().is_some() {
        let hint = "send it in an Authorization header, whose value may be a variable";
        return Err(Kind::Usage.error("the URL's user is a variable").hint(hint));
    }
    let env = credentials.settings();
    let example = placeholder::fill_variables(&origin, &server_url::with_examples(&origin, &env));
    let example = server_url::origin_of(&example).replacen("://", &format!("://{user}"), 1);
    let parsed = url::Url::parse(&format!("{example}{rest}")).ok();
    let parsed = parsed.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(not_a_url)?;
    let origin = if env.is_empty() { parsed.origin().ascii_serialization() } else { origin };

    if !parsed.username().is_empty() || parsed.password().is_some() {
        let pair = format!("{}:{}", parsed.username(), parsed.password().unwrap_or_default());
        let encoded = BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>());
        headers.insert("Authorization".into(), format!("Basic {encoded}"));
    }
    // Parsing has encoded the braces of a variable in the path.
    let path = parsed.path().replace("$%7B", "${").replace("%7D", "}");
    let path: Vec<_> = path.split('/').map(|segment| credentials.of_segment(segment)).collect();
    let query = parsed.query().map(|query| {
        let pairs = query.split('&').map(|pair| match pair.split_once('=') {
            // Base64 ends in `=`, and is no name.
            Some((key, value)) if harmless::is_name(key) && !value.trim_matches('=').is_empty() => {
                format!("{key}={}", credentials.of_setting(key, value))
            }
            _ => credentials.of_setting("query", pair),
        });
        format!("?{}", pairs.collect::<Vec<_>>().join("&"))
    });
    // A variable may hold the path too, and a slash after it would name another endpoint.
    let path = if env.is_empty() || rest.starts_with('/') { path.join("/") } else { String::new() };
    let url = format!("{origin}{path}{}", query.unwrap_or_default());
    let headers: IndexMap<_, _> =
        headers.iter().map(|(key, value)| (key.as_str(), credentials.of_setting(key, value.trim()))).collect();

    let mut notes = vec!["its server must be running when it is approved, since smith then checks it".to_owned()];
    let secrets = credentials.secrets.iter().map(|(secret, value)| {
        bound(secret, value.as_deref(), &url).unwrap_or_else(|| {
            notes.push(format!("{secret} is not bound to the host, since smith cannot put it into that part of a URL"));
            json!(secret)
        })
    });
    let secrets: Vec<_> = secrets.collect();
    let mut spec = json!({
        "name": name,
        "description": if env.is_empty() { format!("The MCP server at {origin}") } else { format!("The MCP server {name}") },
        "env": env,
        "handler": { "server": { "url": url, "headers": headers } },
        "permissions": { "network": [server_url::network_entry(&origin)], "secrets": secrets },
    });
    tools.write_into(&mut spec);
    notes.extend(env.iter().map(|(variable, value)| note_on_variable(&name, variable, value)));
    notes.extend(credentials.notes());
    if !parsed.host_str().is_some_and(is_loopback) {
        if !credentials.secrets.keys().any(|secret| is_sent_as_credential(secret, &url, &headers)) {
            notes.push(format!("if the server uses OAuth, run `smith login {name}` first"));
        }
        if !credentials.secrets.is_empty() && parsed.scheme() == "http" {
            notes.push("its secrets travel unencrypted".into());
        }
    }
    Ok(Imported { secrets: credentials.secrets, ..Imported::new(spec, notes, "correct the URL or the headers")? })
}

/// Variables in the scheme, host or port go into the spec's `env`, since a grant must show the host.
fn split(url: &str, credentials: &mut Credentials, outside: Stored) -> Pieces {
    let value_of = |name: &str| outside(name).filter(|value| may_be_written(name, value));
    let url = credentials.resolve(url);
    let (origin, rest) = url.split_at(server_url::origin_of(&url).len());
    let user_at = origin.find("://").map_or(0, |at| at + "://".len());
    let host_at = origin.rfind('@').map_or(0, |at| at + 1).max(user_at);
    let without_user = format!("{}{}", &origin[..user_at], &origin[host_at..]);
    let braced = credentials.resolve(&BARE.replace_all(&without_user, "$${$1}"));
    let template = reference::fill(&braced, |found| {
        let variable = credentials.keep_as_setting(found.name, value_of(found.name).unwrap_or_default());
        Some(placeholder::of_variable(&variable))
    });
    Pieces { origin: template, user: origin[user_at..host_at].into(), rest: rest.into() }
}

/// A spec is committed, so it gets a value from outside only if that is plainly a host, a port or a harmless URL.
fn may_be_written(name: &str, value: &str) -> bool {
    let url = if value.contains("://") { value.into() } else { format!("https://{value}") };
    !harmless::names_credential(name) && harmless::is_value("", &url)
}

fn is_sent_as_credential(secret: &str, url: &str, headers: &IndexMap<&str, String>) -> bool {
    let parameters = placeholder::url_parts(url).filter_map(|(key, part)| Some((key?.into_owned(), part)));
    let mut places = headers.iter().map(|(&key, value)| (key.to_owned(), value.as_str())).chain(parameters);
    let placeholder = placeholder::of_variable(secret);
    places.any(|(key, value)| value.contains(&placeholder) && harmless::names_credential(&key))
}

/// The entry of `permissions.secrets` that binds a secret to the server. `template` is its URL as the spec has it.
/// `None` if the secret is in the URL, and is not the plain value of a query parameter.
fn bound(secret: &str, value: Option<&str>, template: &str) -> Option<Value> {
    let parts = placeholder::url_parts(template).filter(|(_, part)| part.contains(&placeholder::of_variable(secret)));
    let keys: Vec<_> = parts.map(|(key, _)| key).collect::<Option<_>>()?;
    // The relay escapes what it puts into a query, and this value is escaped already.
    if !keys.is_empty() && value.is_some_and(|value| value.contains(['%', '+'])) {
        return None;
    }
    Some(json!({ "name": secret, "hosts": [server_url::bound_entry(template)?], "query": keys }))
}

fn note_on_variable(tool: &str, variable: &str, value: &str) -> String {
    if value.is_empty() {
        let setting = format!("env: {{ {tool}: {{ {variable}: VALUE }} }}");
        return format!("its URL needs {variable}: set it in the spec's `env`, or write `{setting}` in config.yaml");
    }
    format!("`env.{variable}` is {value}, which `env` in config.yaml can replace")
}

/// `linear` for mcp.linear.app, and `localhost-8790` for a server on this machine.
fn default_name(url: &url::Url) -> String {
    let labels = url.domain().and_then(|domain| domain.rsplit_once('.')).map(|(labels, _)| labels.split('.'));
    if let Some(label) = labels.and_then(|mut labels| labels.find(|label| !USUAL_LABELS.contains(label))) {
        return spec_name(label);
    }
    let host = url.host_str().map_or("", |host| if host == "127.0.0.1" { "localhost" } else { host });
    spec_name(&url.port().map_or(host.into(), |port| format!("{host} {port}")))
}
