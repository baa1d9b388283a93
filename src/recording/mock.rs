//! HTTP exchanges as the routes of a test's `mock`.

use base64::prelude::*;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use url::{Position, form_urlencoded};

use super::scrub::{Scrubber, names_credential};
use crate::egress::Exchange;

/// Clients act on these. Of the others, only those about pages are kept.
const KEPT_HEADERS: [&str; 6] =
    ["content-type", "content-disposition", "content-range", "link", "location", "retry-after"];
const PAGING_WORDS: [&str; 4] = ["page", "total", "cursor", "count"];

/// A route that was asked several times has its later replies under `then`, unless they were all the same.
pub fn routes(exchanges: &[Exchange], scrubber: &Scrubber) -> Map<String, Value> {
    let mut replies: IndexMap<_, Vec<_>> = IndexMap::new();
    for exchange in exchanges {
        replies.entry(route(exchange, scrubber)).or_default().push(reply(exchange, scrubber));
    }
    let joined = replies.into_iter().map(|(route, mut replies)| {
        // The last reply is repeated anyway.
        while matches!(&replies[..], [.., one, last] if one == last) {
            replies.pop();
        }
        let mut first = replies.remove(0);
        if !replies.is_empty() {
            first["then"] = replies.into();
        }
        (route, first)
    });
    joined.collect()
}

/// A route names only a part of a query, so one that is a credential can be left out.
fn route(Exchange { method, url, .. }: &Exchange, scrubber: &Scrubber) -> String {
    let is_harmless = |(name, value): &(_, _)| {
        let pair = json!({ String::clone(name): value });
        scrubber.json(pair.clone()) == pair
    };
    let pairs = url.query_pairs().map(|(name, value)| (name.into_owned(), value.into_owned()));
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs.filter(is_harmless)).finish();
    let mark = if query.is_empty() { "" } else { "?" };
    format!("{method} {}{}{mark}{query}", &url[..Position::BeforePath], scrubber.text(url.path()))
}

fn reply(Exchange { status, headers, body, .. }: &Exchange, scrubber: &Scrubber) -> Value {
    let is_kept = |name: &str| {
        KEPT_HEADERS.contains(&name)
            || (name.split('-').any(|word| PAGING_WORDS.contains(&word)) && !names_credential(name))
    };
    let kept = headers.iter().filter(|(name, _)| is_kept(name.as_str()));
    let mut headers: Map<_, _> =
        kept.filter_map(|(name, value)| Some((name.to_string(), scrubber.text(value.to_str().ok()?).into()))).collect();

    let is_json = headers.get("content-type").and_then(Value::as_str).is_some_and(|kind| kind.contains("json"));
    let parsed = serde_json::from_slice(body).ok().filter(|parsed: &Value| is_json && !parsed.is_null());
    let content = match (parsed, str::from_utf8(body)) {
        _ if body.is_empty() => None,
        (Some(parsed), _) => Some(("json", scrubber.json(parsed))),
        (None, Ok(text)) => Some(("text", scrubber.text(text).into())),
        (None, Err(_)) => {
            // Text in another encoding must lose its credentials too, even if its other letters suffer.
            let text = String::from_utf8_lossy(body);
            let clean = scrubber.text(&text);
            Some(if clean == text { ("base64", BASE64_STANDARD.encode(body).into()) } else { ("text", clean.into()) })
        }
    };
    if matches!(content, Some(("json", _))) {
        headers.retain(|name, value| name != "content-type" || !value.to_string().starts_with("\"application/json"));
    }
    let status = (*status != 200).then(|| ("status", json!(status)));
    let headers = (!headers.is_empty()).then(|| ("headers", headers.into()));
    Value::from_iter(status.into_iter().chain(headers).chain(content))
}
