//! Finds the credentials among a server's settings, and puts named secrets in their place.

use std::sync::LazyLock;

use heck::{ToShoutySnakeCase, ToSnakeCase};
use indexmap::IndexMap;
use regex::{Captures, Regex};

use crate::{
    spec::{is_variable_name, placeholder},
    text,
};

const WORDS: [&str; 12] = [
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "dsn",
    "pass",
    "pat",
    "pwd",
    "sig",
    "signature",
];
const WORD_ENDINGS: [&str; 6] = ["key", "passphrase", "passwd", "password", "secret", "token"];
/// A setting whose name ends so says something about a credential, and is none.
const ABOUT: [&str; 10] = ["dir", "endpoint", "file", "header", "method", "mode", "path", "type", "uri", "url"];

const SCHEMES: [&str; 3] = ["basic", "bearer", "token"];

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is part of the binary")
}

/// `${NAME}`, `${NAME:-default}`, `${env:NAME}`, `${input:id}`, or `$NAME` as the last word.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\$\{(?:env:|input:)?([\w-]+)(?::-([^}]*))?\}|(?:^|\B)\$([A-Z_][A-Z\d_]*)$"));
/// A well-known kind of token, a bearer token, a private key, a password in a URL, or a UUID.
static KNOWN_FORM: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\b(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|ntn_|AKIA|AIza|eyJ)[\w-]{8,}|\bBearer [\w<]|PRIVATE KEY|://[^/@\s]*:[^\s]+@|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b",
    )
});
/// The name in `name=value`, `Name: value` or `"name": "value"`.
static PAIR: LazyLock<Regex> = LazyLock::new(|| regex(r#"([A-Za-z][\w-]*)"?\s*[:=]\s*"?([^\s"&;,/][^"&;,]*)"#));
/// The words that only introduce a value.
static NAMING: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r#"(?i)[\w-]+"?\s*[:=]|\b({}) "#, SCHEMES.join("|"))));
/// What a README puts where the credential goes.
static STAND_IN: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)^(<.*>|(your|insert|replace)[-_ ].*|.*[-_ ]here|x+|\*+|\.+|)$"));

/// The secrets of one imported server.
pub struct Credentials<'a> {
    /// Begins the name of a secret that has none of its own, or whose name is taken.
    prefix: String,
    stored: &'a (dyn Fn(&str) -> Option<String> + Sync),
    /// With its value, if the settings held that.
    pub secrets: IndexMap<String, Option<String>>,
}

impl<'a> Credentials<'a> {
    /// `stored` gives the value that a secret has already, which is never replaced.
    pub fn new(tool: &str, stored: &'a (dyn Fn(&str) -> Option<String> + Sync)) -> Self {
        Self { prefix: variable(tool), stored, secrets: IndexMap::new() }
    }

    /// The value of an environment variable as a spec writes it. Its secret keeps its name where it can.
    pub fn of_variable(&mut self, name: &str, value: &str) -> String {
        self.template(name, value, name.to_owned())
    }

    /// Likewise for an option, a header or a part of a URL, which goes by `label`.
    pub fn of_setting(&mut self, label: &str, value: &str) -> String {
        let own = if label.is_empty() || label.eq_ignore_ascii_case("authorization") { "token" } else { label };
        let name = format!("{}_{}", self.prefix, own.to_shouty_snake_case());
        match scheme_of(value) {
            Some((scheme, token)) => format!("{scheme} {}", self.template("token", token.trim(), name)),
            None => self.template(label, value, name),
        }
    }

    /// Fills in each reference that has a value in `variables` or a default, unless that is a credential.
    pub fn resolve(&mut self, text: &str, variables: &IndexMap<String, String>) -> String {
        let resolved = REFERENCE.replace_all(text, |found: &Captures| {
            let name = referenced(found);
            match variables.get(name).map(String::as_str).or(found.get(2).map(|default| default.as_str())) {
                None => found[0].to_owned(),
                // These have parts, which are looked at one by one later.
                Some(value) if REFERENCE.is_match(value) || scheme_of(value).is_some() || value.starts_with("http") => {
                    value.into()
                }
                Some(value) if is_credential(name, value) || holds_credential(value) => {
                    format!("${{{}}}", self.secret(name.into(), Some(value)))
                }
                Some(value) => value.into(),
            }
        });
        resolved.into_owned()
    }

    fn template(&mut self, label: &str, value: &str, name: String) -> String {
        let value = &self.resolve(value, &IndexMap::new());
        let literal = REFERENCE.replace_all(value, "");
        let has_references = literal != *value;
        let is_secret = if has_references {
            names_credential(label) && NAMING.replace_all(&literal, "").contains(char::is_alphanumeric)
        } else {
            is_credential(label, value)
        };
        if is_secret || holds_credential(&literal) {
            return placeholder::of_variable(&self.secret(name, Some(value.as_str()).filter(|_| !has_references)));
        }
        let escaped = value.replace("{{", r"\{{");
        REFERENCE
            .replace_all(&escaped, |found: &Captures| {
                placeholder::of_variable(&self.secret(referenced(found).into(), None))
            })
            .into()
    }

    /// Returns the name that it gets.
    fn secret(&mut self, wanted: String, value: Option<&str>) -> String {
        let value = value.filter(|value| !STAND_IN.is_match(value)).map(str::to_owned);
        let wanted = if is_variable_name(&wanted) { wanted } else { variable(&wanted) };
        let is_taken = |name: &str| {
            let held = self.secrets.get(name).cloned().flatten().or_else(|| (self.stored)(name));
            value.is_some() && held.is_some() && held != value
        };
        let prefixed =
            if wanted.starts_with(&self.prefix) { wanted.clone() } else { format!("{}_{wanted}", self.prefix) };
        let name = if is_taken(&wanted) { text::free_name(&prefixed, is_taken) } else { wanted };
        let known = self.secrets.entry(name.clone()).or_default();
        *known = value.or(known.take());
        name
    }
}

fn referenced<'t>(reference: &Captures<'t>) -> &'t str {
    reference.get(1).or(reference.get(3)).map_or("", |name| name.as_str())
}

/// The two parts of an `Authorization` header's value.
fn scheme_of(value: &str) -> Option<(&str, &str)> {
    value.split_once(' ').filter(|(scheme, _)| SCHEMES.contains(&&*scheme.to_lowercase()))
}

fn variable(name: &str) -> String {
    let name = super::slug(name, "_").to_uppercase();
    if is_variable_name(&format!("{name}_")) { name } else { format!("MCP_{name}") }
}

fn names_credential(label: &str) -> bool {
    let label = label.to_snake_case();
    let is_telling = |word: &str| WORDS.contains(&word) || WORD_ENDINGS.iter().any(|ending| word.ends_with(ending));
    label.split('_').any(is_telling) && !label.rsplit('_').next().is_some_and(|last| ABOUT.contains(&last))
}

fn is_credential(label: &str, value: &str) -> bool {
    let value = value.trim().to_lowercase();
    names_credential(label) && !["true", "false", "none", "0", "1"].iter().chain(&SCHEMES).any(|word| *word == value)
}

/// Whether a value looks like a credential, or has one in it, whatever its own name.
fn holds_credential(value: &str) -> bool {
    let is_random = |run: &str| {
        let count = |class: fn(&u8) -> bool| run.bytes().filter(class).count();
        let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
        let has_mixed_case = capitals * 4 >= run.len() && count(u8::is_ascii_lowercase) * 4 >= run.len();
        run.len() >= 16 && ((2..run.len()).contains(&digits) || has_mixed_case)
    };
    KNOWN_FORM.is_match(value)
        || value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
        || PAIR.captures_iter(value).any(|pair| is_credential(&pair[1], &pair[2]))
}
