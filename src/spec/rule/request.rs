//! What rules are held against: all the methods and the path that a request may stand for.

use hyper::http::request::Parts;
use url::form_urlencoded;

use super::path::{Ambiguity, UrlPath};

/// Frameworks let these replace the method of the request line, or its path.
const METHOD_HEADERS: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];
const METHOD_PARAMETERS: [&str; 3] = ["_method", "_httpmethod", "$httpmethod"];
const PATH_HEADERS: [&str; 2] = ["x-original-url", "x-rewrite-url"];

pub struct RequestLine {
    /// That of the request line comes first.
    pub methods: Vec<String>,
    pub path: Result<UrlPath, Ambiguity>,
}

impl RequestLine {
    pub fn of(head: &Parts) -> Self {
        let in_headers = head.headers.iter().filter(|(name, _)| is_among(name, &METHOD_HEADERS));
        let in_headers = in_headers.map(|(_, value)| String::from_utf8_lossy(value.as_bytes()));
        // Some servers take `;` for `&`.
        let parameters = head.uri.query().unwrap_or_default().split(';');
        let in_query = parameters.flat_map(|part| form_urlencoded::parse(part.as_bytes()));
        let in_query = in_query.filter(|(key, _)| names_method(key) || is_among(key, &METHOD_HEADERS));
        let overrides = in_headers.chain(in_query.map(|(_, value)| value));

        let mut methods = vec![head.method.to_string()];
        for list in overrides {
            methods.extend(list.split(',').map(|method| method.trim().to_uppercase()));
        }
        let is_overridden = head.headers.keys().any(|name| is_among(name, &PATH_HEADERS));
        let path = if is_overridden { Err(Ambiguity::Overridden) } else { UrlPath::of_request(head.uri.path()) };
        Self { methods, path }
    }
}

/// CGI and its heirs cannot tell `_` from `-` in a name.
fn is_among(name: &impl AsRef<str>, known: &[&str]) -> bool {
    let plain = |c: u8| if c == b'_' { b'-' } else { c.to_ascii_lowercase() };
    known.iter().any(|known| name.as_ref().bytes().map(plain).eq(known.bytes()))
}

/// PHP makes `_` of a `.` in a key.
fn names_method(key: &str) -> bool {
    METHOD_PARAMETERS.contains(&key.trim().replace('.', "_").to_lowercase().as_str())
}
