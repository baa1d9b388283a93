//! What a server may take a resource's URI for. A client chooses the spelling, and the policy must hold for each.

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

/// One spelling for the URIs that servers commonly treat alike.
pub fn normalized(uri: &str) -> String {
    let decoded = decoded(uri);
    let resolved = Url::parse(&decoded).map_or(decoded, |url| self::decoded(url.as_str()));
    resolved.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/').into()
}

/// Whether it has a segment `.` or `..`, so that its start does not tell where it leads.
pub fn has_dot_segment(uri: &str) -> bool {
    decoded(uri).split(['/', '\\', '?', '#']).any(|segment| matches!(segment.trim(), "." | ".."))
}

/// The text before a template's first variable.
pub fn start(template: &str) -> &str {
    template.split('{').next().unwrap_or_default()
}

pub fn scheme(uri: &str) -> &str {
    uri.split(':').next().unwrap_or_default()
}

/// Whether `template` can give `uri`, by RFC 6570.
pub fn fits(template: &str, uri: &str) -> bool {
    matches_with(template, uri, |variable| match variable.chars().next() {
        Some('?' | '&' | '#') => "(?:[?&#].*)?",
        Some('+' | '/') => ".*",
        _ if variable.ends_with('*') => ".*",
        _ => "[^/?#]*",
    })
}

/// Whether a server that lets a variable hold anything would take `uri` for one of `template`.
pub fn may_fit(template: &str, uri: &str) -> bool {
    matches_with(template, uri, |_| ".*")
}

fn matches_with(template: &str, uri: &str, pattern_for: fn(&str) -> &'static str) -> bool {
    let piece = |piece: &str| match piece.split_once('}') {
        Some((variable, literal)) => format!("{}{}", pattern_for(variable), regex::escape(literal)),
        None => regex::escape(piece),
    };
    let pattern = || format!("(?s)^{}$", template.split('{').map(piece).collect::<String>());
    uri.starts_with(start(template)) && Regex::new(&pattern()).is_ok_and(|regex| regex.is_match(uri))
}

/// URL parsers skip tabs and line breaks.
fn decoded(uri: &str) -> String {
    percent_decode_str(uri).decode_utf8_lossy().replace(['\t', '\r', '\n'], "")
}
