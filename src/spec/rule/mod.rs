//! A rule names HTTP requests by their method and their path, as `GET /repos/**` does.

mod path;
mod request;
#[cfg(test)]
mod tests;

use std::fmt;

pub use path::UrlPath;
pub use request::RequestLine;
use serde::{Deserialize, Serialize};

use crate::text;

const READING_METHODS: [&str; 3] = ["GET", "HEAD", "OPTIONS"];
/// Matching takes time in proportion to this.
const MAX_RULE_BYTES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    methods: Methods,
    path: UrlPath,
}

#[derive(Clone, Debug, PartialEq, derive_more::Display)]
enum Methods {
    #[display("*")]
    Any,
    #[display("read")]
    Reading,
    One(String),
}

pub fn is_reading(method: &str) -> bool {
    READING_METHODS.contains(&method)
}

impl Rule {
    pub fn read() -> Self {
        Self { methods: Methods::Reading, path: UrlPath::any() }
    }

    pub fn new(method: &str, path: UrlPath) -> Self {
        Self { methods: Methods::One(method.to_uppercase()), path }
    }

    pub fn describe(&self) -> String {
        if self.methods == Methods::Reading { format!("{self} (GET, HEAD and OPTIONS)") } else { self.to_string() }
    }

    /// Whether it allows all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let has_methods = match &other.methods {
            Methods::One(method) => self.has_method(method),
            methods => self.methods == *methods || self.methods == Methods::Any,
        };
        has_methods && self.path.covers(&other.path)
    }

    /// Gives the first of the request's methods with which none of `rules` allows it.
    pub fn first_unmet<'a>(rules: &[Self], request: &'a RequestLine) -> Option<&'a str> {
        // However a path is read, it fits `/**`.
        let path = request.path.clone().unwrap_or_else(|_| UrlPath::any());
        let is_allowed = |method: &str| rules.iter().any(|rule| rule.has_method(method) && rule.path.covers(&path));
        request.methods.iter().map(String::as_str).find(|method| !is_allowed(method))
    }

    /// Whether a server may take the request for one that this names.
    pub fn may_match(&self, request: &RequestLine) -> bool {
        let is_named = |method: &String| {
            let method = method.to_uppercase();
            // A server answers HEAD with the code for GET.
            self.has_method(&method) || (method == "HEAD" && self.has_method("GET"))
        };
        request.methods.iter().any(is_named) && request.path.as_ref().map_or(true, |path| self.path.may_match(path))
    }

    fn has_method(&self, method: &str) -> bool {
        match &self.methods {
            Methods::Any => true,
            Methods::Reading => is_reading(method),
            Methods::One(own) => own == method,
        }
    }
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let refusal = |problem: &dyn fmt::Display| {
            let written = text::head(&written, 80);
            format!("`{written}` is not a rule: {problem}. Write `read`, or such as `POST /repos/*/*/issues`")
        };
        if written.len() > MAX_RULE_BYTES {
            return Err(refusal(&format!("it is over {MAX_RULE_BYTES} bytes")));
        }
        let (methods, path) = match written.split_whitespace().collect::<Vec<_>>()[..] {
            [only] if only.eq_ignore_ascii_case("read") => return Ok(Self::read()),
            [methods, path] => (methods, path),
            _ => return Err(refusal(&"it needs a method and a path")),
        };
        let methods = match methods.to_lowercase().as_str() {
            "*" => Methods::Any,
            "read" => Methods::Reading,
            "write" | "writes" | "any" | "all" => return Err(refusal(&"name each method, or `*` for all")),
            name if text::is_word(name, "-_") => Methods::One(name.to_uppercase()),
            _ => return Err(refusal(&"it must begin with one method")),
        };
        if path.contains(['?', '#']) {
            return Err(refusal(&"a rule holds for any query, and names none"));
        }
        if path.contains(['{', '}']) {
            return Err(refusal(&"`*` stands for a segment that varies"));
        }
        if path.split('/').any(|segment| segment.contains("**") && segment != "**") {
            return Err(refusal(&"`**` stands for whole segments, and must be one"));
        }
        Ok(Self { methods, path: UrlPath::of_rule(path).map_err(|ambiguity| refusal(&ambiguity))? })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::read() { f.write_str("read") } else { write!(f, "{} {}", self.methods, self.path) }
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}
