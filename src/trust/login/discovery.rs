//! Finds the authorisation server of an MCP server, and what to ask of it.

use serde_json::json;
use ureq::http::{Request, StatusCode, header};
use url::Url;

use super::{
    challenge::Challenge,
    http::{Http, failure, shown},
    metadata::{ResourceMetadata, ServerMetadata, may_refer},
};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Discovered {
    pub server: ServerMetadata,
    /// What the tokens are for (RFC 8707).
    pub resource: String,
    /// The scopes of the MCP server's challenge.
    pub required_scope: Option<String>,
    /// The scopes of its metadata.
    pub usual_scopes: Vec<String>,
}

pub fn discover(http: &Http, url: &Url) -> Result<Discovered> {
    let challenge = challenge_of(http, url)?;
    let metadata = resource_metadata(http, url, challenge.resource_metadata.as_deref())?;
    let issuers = metadata.as_ref().map(ResourceMetadata::issuers).unwrap_or_default();
    let server = if issuers.is_empty() { own_server(http, url)? } else { first_server(http, url, &issuers)? };
    for endpoint in server.endpoints() {
        referred(url, endpoint)?;
    }
    Ok(Discovered {
        server,
        resource: metadata.as_ref().map_or_else(|| url.to_string(), |metadata| metadata.resource.clone()),
        required_scope: challenge.scope,
        usual_scopes: metadata.and_then(|metadata| metadata.scopes_supported).unwrap_or_default(),
    })
}

/// A server of the oldest transport takes only GET at its URL, and one of the newest only POST.
fn challenge_of(http: &Http, url: &Url) -> Result<Challenge> {
    let mut reply = http.get(url)?;
    if reply.status() != StatusCode::UNAUTHORIZED {
        let request = Request::post(url.as_str())
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::ACCEPT, "application/json, text/event-stream");
        reply = http.send(request.body(json!({ "jsonrpc": "2.0", "id": 0, "method": "tools/list" }).to_string()))?;
    }
    let values = reply.headers().get_all(header::WWW_AUTHENTICATE).iter();
    Ok(Challenge::parse(&Vec::from_iter(values.map(|value| String::from_utf8_lossy(value.as_bytes()))).join(",")))
}

fn resource_metadata(http: &Http, url: &Url, named: Option<&str>) -> Result<Option<ResourceMetadata>> {
    let named = named.and_then(|named| url.join(named).ok()).filter(|named| may_refer(url, named));
    let mut foreign = None;
    for location in named.iter().chain(&ResourceMetadata::locations(url)) {
        match http.document::<ResourceMetadata>(location)? {
            Some(metadata) if metadata.describes(url) => return Ok(Some(metadata)),
            // A well-known place may hold that of another server on the same host.
            Some(metadata) if Some(location) == named.as_ref() => foreign = Some(metadata.resource),
            _ => {}
        }
    }
    let Some(resource) = foreign else { return Ok(None) };
    Err(failure(format!("its metadata is that of {}", shown(&resource)))
        .hint("if that is the server that you mean, put its URL into handler.server.url"))
}

/// Gives the first of `issuers` that can be used, or else what is wrong with the first.
fn first_server(http: &Http, url: &Url, issuers: &[String]) -> Result<ServerMetadata> {
    let mut problem = None;
    for issuer in issuers {
        match referred(url, issuer).and_then(|location| server_metadata(http, &location, &[issuer])) {
            Ok(Some(metadata)) => return Ok(metadata),
            Ok(None) => {}
            Err(error) => problem = problem.or(Some(error)),
        }
    }
    let named = shown(&issuers.join(", "));
    Err(problem.unwrap_or_else(|| misconfigured(format!("its authorisation server, {named}, publishes no metadata"))))
}

/// In MCP 2025-03-26, a server is its own authorisation server.
fn own_server(http: &Http, url: &Url) -> Result<ServerMetadata> {
    let origin = url.origin().ascii_serialization();
    let with_path = format!("{origin}{}", url.path().trim_end_matches('/'));
    Ok(server_metadata(http, url, &[&origin, &with_path])?.unwrap_or_else(|| ServerMetadata::assumed(url)))
}

/// `names` are those that the issuer at `url` may give itself.
fn server_metadata(http: &Http, url: &Url, names: &[&str]) -> Result<Option<ServerMetadata>> {
    for location in ServerMetadata::locations(url) {
        let Some(metadata) = http.document::<ServerMetadata>(&location)? else { continue };
        if names.iter().any(|name| metadata.is_of(name)) {
            return Ok(Some(metadata));
        }
        let named = shown(metadata.issuer.as_deref().unwrap_or("no issuer"));
        return Err(misconfigured(format!("the metadata of {} names {named}", shown(&names.join(" or ")))));
    }
    Ok(None)
}

fn referred(server: &Url, target: &str) -> Result<Url> {
    let url = Url::parse(target).ok().filter(|url| may_refer(server, url));
    url.ok_or_else(|| misconfigured(format!("it refers to {}, which is not a public HTTPS address", shown(target))))
}

fn misconfigured(message: String) -> Error {
    failure(message).hint("tell whoever runs the server; if it takes a token, import it again with --secret NAME")
}
