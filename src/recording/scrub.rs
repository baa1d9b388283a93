//! Takes secrets out of what is recorded, and whatever looks like a credential.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use hyper::header::{AUTHORIZATION, COOKIE, SET_COOKIE};
use regex::{Captures, Regex};
use serde_json::{Map, Value};

use crate::{
    egress::Exchange,
    redact::{self, Redactor},
    text::regex,
};

pub const REDACTED: &str = "[redacted]";

/// A name that ends in one of these announces a credential.
const CREDENTIAL_ENDINGS: &str = "token tokens secret secrets password passwd pwd passphrase credential credentials \
    cookie cookies authorization signature sig jwt bearer otp dsn apikey api_key api_keys access_key secret_key private_key \
    signing_key encryption_key license_key auth auth_code session_id sessionid session_key";

/// The forms that issuers give their credentials, and a password in a URL.
static ISSUED: LazyLock<Regex> = LazyLock::new(|| {
    let prefixes = "gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[sr]k_(?:live|test)_|whsec_|AKIA|ASIA|AIza|npm_|hf_|pypi-|ya29\\.";
    let forms = [
        &format!(r"(?-u:\b)(?:{prefixes})[A-Za-z0-9_-]*[0-9A-Z][A-Za-z0-9_-]{{11,}}"),
        r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)",
        r"smith_stand_in_[0-9a-f]{32}",
    ];
    regex(&forms.join("|"))
});
/// A value with the name before it, as in a query, a header, a config or an element of XML.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"(?:(?:Bearer|Basic|Token) )?[^\s"'&<>,;\\]+"#;
    regex(&format!(r#"([A-Za-z][A-Za-z0-9_.-]{{0,60}})(\\?["']?[ \t]*[:=>][ \t]*\\?["']?)({value})"#))
});
static URL_PASSWORD: LazyLock<Regex> = LazyLock::new(|| regex(r"(://[^/\s:@]+:)([^/\s@]+)@"));
static LONG_WORD: LazyLock<Regex> = LazyLock::new(|| regex("[A-Za-z0-9]{28,}"));

#[derive(Default)]
pub struct Scrubber {
    secrets: Redactor,
    /// The cookies and logins that headers have carried, which a body may repeat.
    of_headers: Redactor,
}

impl Scrubber {
    pub fn new(secrets: Redactor) -> Self {
        Self { secrets, of_headers: Redactor::default() }
    }

    pub(super) fn knowing_headers_of(self, exchanges: &[Exchange]) -> Self {
        let mut values = Vec::new();
        for (name, value) in exchanges.iter().flat_map(|one| one.request_headers.iter().chain(&one.headers)) {
            let value = String::from_utf8_lossy(value.as_bytes());
            let cookies =
                value.split(';').filter_map(|pair| Some(pair.split_once('=')?.1.trim_matches([' ', '"']).into()));
            match *name {
                COOKIE => values.extend(cookies),
                SET_COOKIE => values.extend(cookies.take(1)),
                AUTHORIZATION => values.push(value.to_string()),
                _ => values.extend(names_credential(name.as_str()).then(|| value.to_string())),
            }
        }
        Self { of_headers: Redactor::new(&values), ..self }
    }

    /// For code and files, which are never changed. So only what is plainly a credential counts.
    pub fn finds_credential_in(&self, text: &str) -> bool {
        let is_generated = |value: &str| {
            let token = value.rsplit(' ').next().unwrap_or(value);
            token.matches(|c: char| c.is_ascii_digit()).count() >= 2
                && !token.contains(['(', '[', '{', '$'])
                && redact::can_be_bound(token)
        };
        self.secrets.finds_in_data(text.as_bytes())
            || ISSUED.is_match(text)
            || URL_PASSWORD.captures_iter(text).any(|found| is_generated(&found[2]))
            || NAMED.captures_iter(text).any(|found| names_credential(&found[1]) && is_generated(&found[3]))
    }

    /// Text that is JSON stays JSON.
    pub fn text(&self, text: &str) -> String {
        match serde_json::from_str(text) {
            Ok(parsed @ (Value::Object(_) | Value::Array(_))) => {
                let clean = self.json(parsed.clone());
                if clean == parsed { text.into() } else { clean.to_string() }
            }
            _ => self.plain(text),
        }
    }

    pub fn json(&self, value: Value) -> Value {
        self.in_value(value, false)
    }

    pub fn arguments(&self, arguments: Map<String, Value>) -> Map<String, Value> {
        let Value::Object(clean) = self.json(arguments.into()) else { return Map::new() };
        clean
    }

    fn in_value(&self, value: Value, is_credential: bool) -> Value {
        match value {
            Value::String(text) if is_credential && !text.is_empty() => REDACTED.into(),
            Value::String(text) => self.text(&text).into(),
            Value::Number(number) if self.secrets.redact(number.as_str()) == REDACTED => REDACTED.into(),
            Value::Array(items) => items.into_iter().map(|item| self.in_value(item, is_credential)).collect(),
            Value::Object(fields) => {
                let clean = |(name, field): (String, Value)| {
                    let is_credential = is_credential || is_credential_named(&name, field.as_str().unwrap_or_default());
                    (self.plain(&name), self.in_value(field, is_credential))
                };
                Value::Object(fields.into_iter().map(clean).collect())
            }
            other => other,
        }
    }

    fn plain(&self, text: &str) -> String {
        let text = self.secrets.redact(text);
        let text = String::from_utf8_lossy(&self.of_headers.redact_data(text.as_bytes())).into_owned();
        // The shortest of these forms is `sig=x`.
        if text.len() < 5 {
            return text;
        }
        let text = ISSUED.replace_all(&text, REDACTED);
        let text = URL_PASSWORD.replace_all(&text, format!("${{1}}{REDACTED}@"));
        let text = without_named(&text);
        let unless_random = |word: &Captures| if is_random(&word[0]) { REDACTED.into() } else { word[0].to_owned() };
        LONG_WORD.replace_all(&text, unless_random).into()
    }
}

/// A harmless value may hold another name, as a URL does, so the search goes on at its start.
fn without_named(text: &str) -> String {
    let (mut clean, mut copied, mut position) = (String::new(), 0, 0);
    while let Some(found) = NAMED.captures_at(text, position) {
        let Some(value) = found.get(3) else { break };
        position = value.start();
        if is_credential_named(&found[1], value.as_str()) {
            clean.extend([&text[copied..value.start()], REDACTED]);
            (copied, position) = (value.end(), value.end());
        }
    }
    clean + &text[copied..]
}

/// `key` and `session` also name ordinary data, so there the value decides.
fn is_credential_named(name: &str, value: &str) -> bool {
    let is_doubtful = || ["key", "session", "sid"].iter().any(|ending| name.to_lowercase().ends_with(ending));
    names_credential(name)
        || (value.len() >= 16 && is_doubtful() && value.contains(char::is_numeric) && !value.contains(['/', ' ']))
}

pub(super) fn names_credential(name: &str) -> bool {
    let name = name.to_snake_case();
    let is_ending = |ending| name.strip_suffix(ending).is_some_and(|rest| rest.is_empty() || rest.ends_with('_'));
    CREDENTIAL_ENDINGS.split_whitespace().any(is_ending)
}

/// A digest has one case, and a name in code has few digits.
fn is_random(word: &str) -> bool {
    let count = |is_kind: fn(&u8) -> bool| word.bytes().filter(is_kind).count();
    count(u8::is_ascii_uppercase) >= 5 && count(u8::is_ascii_lowercase) >= 5 && count(u8::is_ascii_digit) >= 3
}
