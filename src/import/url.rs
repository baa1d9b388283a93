//! An MCP server at a URL. Nothing is sent to it until the tool is approved.

use base64::prelude::*;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{
    Imported,
    config::Tools,
    credentials::{Credentials, Stored},
    harmless, spec_name,
};
use crate::{
    error::{Kind, Result},
    redact,
    spec::{Route, network_entry, placeholder},
    text, web,
};

/// The parts of a host's name that do not tell one server from another.
const USUAL_LABELS: [&str; 3] = ["api", "mcp", "www"];
/// A header or a query parameter whose name ends so has its secret bound, even if that could be an ordinary word.
/// Under another name it may be that of a team, say, which binding would replace in every reply.
const BOUND_ENDINGS: [&str; 12] = [
    "auth",
    "authorization",
    "code",
    "cookie",
    "credential",
    "credentials",
    "key",
    "password",
    "secret",
    "sig",
    "signature",
    "token",
];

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

pub fn import(request: Request, stored: Stored) -> Result<Imported> {
    let Request { url: given, name, mut headers, variables, tools } = request;
    let given = given.trim();
    let not_a_url = || Kind::Usage.error("this is not an HTTP URL").hint("write such as http://127.0.0.1:8790/mcp");
    let name = name.or_else(|| Some(default_name(&url::Url::parse(given).ok()?))).ok_or_else(not_a_url)?;
    let mut credentials = Credentials::new(&name, variables, stored);
    if !headers.keys().all(|header| text::consists_of(header, "-_")) {
        return Err(Kind::Usage.error("one of its headers has no proper name").hint("write it as a name and a value"));
    }
    let parsed = url::Url::parse(&credentials.resolve(given)).ok();
    let parsed = parsed.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(not_a_url)?;
    if parsed.authority().contains("$%7B") || parsed.host_str().is_some_and(|host| host.contains('$')) {
        return Err(Kind::Usage.error("the URL's host or user is a variable").hint("write it out"));
    }
    let origin = parsed.origin().ascii_serialization();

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
    let url = format!("{origin}{}{}", path.join("/"), query.unwrap_or_default());
    let headers: IndexMap<_, _> =
        headers.iter().map(|(key, value)| (key.as_str(), credentials.of_setting(key, value.trim()))).collect();

    let mut notes = vec!["its server must be running when it is approved, since smith then checks it".to_owned()];
    let secrets = credentials.secrets.iter().map(|(secret, value)| {
        let may_be_word = value.as_deref().is_some_and(|value| !redact::is_unmistakable(value));
        if may_be_word && !is_sent_as_credential(secret, &url, &headers) {
            return json!(secret);
        }
        bound(secret, value.as_deref(), &url, &parsed).unwrap_or_else(|| {
            notes.push(format!("{secret} is not bound to the host, since smith cannot put it into that part of a URL"));
            json!(secret)
        })
    });
    let secrets: Vec<_> = secrets.collect();
    let mut spec = json!({
        "name": name,
        "description": format!("The MCP server at {origin}"),
        "handler": { "server": { "url": url, "headers": headers } },
        "permissions": { "network": [network_entry(&origin)], "secrets": secrets },
    });
    tools.write_into(&mut spec);
    notes.extend(credentials.notes());
    if !parsed.host_str().is_some_and(web::is_loopback) {
        if !credentials.secrets.keys().any(|secret| is_sent_as_credential(secret, &url, &headers)) {
            notes.push(format!("if the server uses OAuth, run `smith login {name}` first"));
        }
        if !credentials.secrets.is_empty() && parsed.scheme() == "http" {
            notes.push("its secrets travel unencrypted".into());
        }
    }
    Ok(Imported { secrets: credentials.secrets, ..Imported::new(spec, notes, "correct the URL or the headers")? })
}

fn is_sent_as_credential(secret: &str, url: &str, headers: &IndexMap<&str, String>) -> bool {
    let parameters = placeholder::url_parts(url).filter_map(|(key, part)| Some((key?.to_lowercase(), part)));
    let mut places = headers.iter().map(|(key, value)| (key.to_lowercase(), value.as_str())).chain(parameters);
    let placeholder = placeholder::of_variable(secret);
    places.any(|(key, value)| value.contains(&placeholder) && BOUND_ENDINGS.iter().any(|ending| key.ends_with(ending)))
}

/// The entry of `permissions.secrets` that binds a secret to the server. `template` is its URL as the spec has it.
/// `None` if the secret is in the URL, and is not the plain value of a query parameter.
fn bound(secret: &str, value: Option<&str>, template: &str, server: &url::Url) -> Option<Value> {
    let parts = placeholder::url_parts(template).filter(|(_, part)| part.contains(&placeholder::of_variable(secret)));
    let keys: Vec<_> = parts.map(|(key, _)| key).collect::<Option<_>>()?;
    // The relay escapes what it puts into a query, and this value is escaped already.
    if !keys.is_empty() && value.is_some_and(|value| value.contains(['%', '+'])) {
        return None;
    }
    let route = Route::try_from(network_entry(template)?).ok()?;
    let scheme = if server.scheme() == "http" && !route.is_loopback() { "http://" } else { "" };
    let host = format!("{scheme}{}:{}", route.name, server.port_or_known_default()?);
    Some(json!({ "name": secret, "hosts": [host], "query": keys }))
}

/// `linear` for mcp.linear.app, and `localhost-8790` for a server on this machine.
fn default_name(url: &url::Url) -> String {
    let labels = url.domain().and_then(|domain| domain.rsplit_once('.')).map(|(labels, _)| labels.split('.'));
    match labels.and_then(|mut labels| labels.find(|label| !USUAL_LABELS.contains(label))) {
        Some(label) => spec_name(label),
        None => {
            let host = url.host_str().map(|host| if host == "127.0.0.1" { "localhost" } else { host });
            spec_name(&format!(
                "{} {}",
                host.unwrap_or_default(),
                url.port().map(|port| port.to_string()).unwrap_or_default()
            ))
        }
    }
}
