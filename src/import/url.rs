//! An MCP server at a URL. Nothing is sent to it until the tool is approved.

use base64::prelude::*;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{Imported, credentials::Credentials, spec_name};
use crate::{
    error::{Kind, Result},
    spec::{Route, network_entry, placeholder},
    web,
};

/// The parts of a host's name that do not tell one server from another.
const USUAL_LABELS: [&str; 3] = ["api", "mcp", "www"];

#[derive(Default)]
pub struct Request {
    pub url: String,
    pub name: Option<String>,
    /// As a client's config has them, so a value may be a credential or name a variable.
    pub headers: IndexMap<String, String>,
    /// The values of variables that the URL and the headers may name.
    pub variables: IndexMap<String, String>,
}

pub fn import(request: Request, stored: &(dyn Fn(&str) -> Option<String> + Sync)) -> Result<Imported> {
    let Request { url: given, name, mut headers, variables } = request;
    let given = given.trim();
    let not_a_url = || Kind::Usage.error("this is not an HTTP URL").hint("write such as http://127.0.0.1:8790/mcp");
    let name = name.or_else(|| Some(default_name(&url::Url::parse(given).ok()?))).ok_or_else(not_a_url)?;
    let mut credentials = Credentials::new(&name, stored);
    headers.values_mut().for_each(|value| *value = credentials.resolve(value, &variables));
    let parsed = url::Url::parse(&credentials.resolve(given, &variables)).ok();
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
    let path: Vec<_> = path.split('/').map(|segment| credentials.of_setting("", segment)).collect();
    let query = parsed.query().map(|query| {
        let pairs = query.split('&').map(|pair| match pair.split_once('=') {
            Some((key, value)) => format!("{key}={}", credentials.of_setting(key, value)),
            None => credentials.of_setting("", pair),
        });
        format!("?{}", pairs.collect::<Vec<_>>().join("&"))
    });
    let url = format!("{origin}{}{}", path.join("/"), query.unwrap_or_default());
    let headers: IndexMap<_, _> =
        headers.iter().map(|(key, value)| (key, credentials.of_setting(key, value))).collect();

    let mut notes = vec!["its server must be running when it is approved, since smith then checks it".to_owned()];
    let secrets = credentials.secrets.iter().map(|(secret, value)| {
        bound(secret, value.as_deref(), &url, &parsed).unwrap_or_else(|| {
            notes.push(format!("{secret} is not bound to the host, since smith cannot put it into that part of a URL"));
            json!(secret)
        })
    });
    let secrets: Vec<_> = secrets.collect();
    let spec = json!({
        "name": name,
        "description": format!("The MCP server at {origin}"),
        "handler": { "server": { "url": url, "headers": headers } },
        "permissions": { "network": [network_entry(&origin)], "secrets": secrets },
    });
    let is_local = parsed.host_str().is_some_and(web::is_loopback);
    match (credentials.secrets.is_empty(), is_local) {
        (true, false) => notes.push(format!("if the server uses OAuth, run `smith login {name}` first")),
        (false, false) if parsed.scheme() == "http" => notes.push("its credential travels unencrypted".into()),
        _ => {}
    }
    Ok(Imported { secrets: credentials.secrets, ..Imported::new(spec, notes, "correct the URL or the headers")? })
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
