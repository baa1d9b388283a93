//! Security schemes to secrets.

use std::{
    collections::{HashMap, HashSet},
    str::FromStr,
    sync::LazyLock,
};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::{Value, json};

use super::{document::Resolved, operation::Operation, slug};
use crate::{
    json::{fields, items},
    spec::{is_variable_name, placeholder},
    text,
};

/// What each secret is in the generated tests.
pub const TEST_VALUE: &str = "test-secret";

static OF_LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    text::regex(r"\b(auth|authentication|authorization|oauth|login|access token|api token|api key|apikey|bearer)\b")
});
static OF_OTHER_TOKENS: LazyLock<Regex> =
    LazyLock::new(|| text::regex(r"\b(page|pagination|cursor|refresh|revoke|introspect)\b"));

/// How a secret is sent.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Scheme {
    /// For OAuth too, where the secret is a token that the user has got.
    Bearer,
    /// The secret is `user:password`.
    Basic,
    /// With its name in lower case.
    Header(String),
    Query(String),
    Cookie(String),
}

pub struct Credential {
    pub secret: String,
    pub scheme: Scheme,
    /// Whether the operation also works without it.
    pub optional: bool,
}

/// Gives each security scheme a secret of its own, even where two names differ only in punctuation.
pub struct SecretNames {
    spec_name: String,
    given: HashMap<(String, Scheme), String>,
}

/// Where the tools send one secret.
#[derive(Default)]
pub struct SecretUse {
    /// How many tools cannot do without it.
    needed_by: usize,
    hosts: IndexSet<String>,
    query: IndexSet<String>,
    /// smith never puts a value into a body, so such a secret cannot be bound.
    pub is_in_body: bool,
}

impl SecretUse {
    /// `handler` is the `http` handler that sends `credential`, and `server` the variable that holds the start of its URL.
    pub fn add(&mut self, credential: &Credential, handler: &Value, server: &str) {
        let secret = &placeholder::of_variable(&credential.secret);
        let keys_in = |place| fields(&handler[place]).filter(|(_, template)| *template == secret).map(|(key, _)| key);
        self.needed_by += usize::from(!credential.optional);
        self.hosts.insert(placeholder::of_variable(server));
        self.query.extend(keys_in("query").cloned());
        self.is_in_body |= keys_in("body").next().is_some();
    }

    /// Its entry in `permissions.secrets`. One that only some tools need must not hold up the others.
    pub fn declare(&self, name: &str, tools: usize) -> Value {
        let optional = (self.needed_by < tools).then_some(true);
        if self.is_in_body {
            return json!({ "name": name, "optional": optional });
        }
        json!({ "name": name, "optional": optional, "hosts": self.hosts, "query": self.query })
    }
}

impl SecretNames {
    pub fn new(spec_name: &str) -> Self {
        Self { spec_name: spec_name.into(), given: HashMap::new() }
    }

    fn of(&mut self, name: &str, scheme: &Scheme) -> String {
        let plain = slug(&format!("{} {name}", self.spec_name), "_").to_uppercase();
        let plain = if is_variable_name(&plain) { plain } else { format!("API_{plain}") };
        let free = text::free_name(&plain, |secret| self.given.values().any(|given| given == secret));
        self.given.entry((name.into(), scheme.clone())).or_insert(free).clone()
    }
}

impl FromStr for Scheme {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().split_once(':') {
            None if text.eq_ignore_ascii_case("bearer") => Ok(Self::Bearer),
            None if text.eq_ignore_ascii_case("basic") => Ok(Self::Basic),
            Some(("header", name)) if !name.is_empty() && text::consists_of(name, "-_.") => {
                Ok(Self::Header(name.into()))
            }
            _ => Err("write bearer, basic or header:NAME, such as header:X-Api-Key"),
        }
    }
}

impl Scheme {
    fn of(definition: &Resolved) -> Option<Self> {
        let name = || definition["name"].as_str().map(str::to_owned);
        let http_scheme = definition["scheme"].as_str().unwrap_or_default().to_lowercase();
        match (definition["type"].as_str()?, definition["in"].as_str(), http_scheme.as_str()) {
            ("apiKey", Some("header"), _) => Some(Self::Header(name()?.to_lowercase())),
            ("apiKey", Some("query"), _) => Some(Self::Query(name()?)),
            ("apiKey", Some("cookie"), _) => Some(Self::Cookie(name()?)),
            ("basic", ..) | ("http", _, "basic") => Some(Self::Basic),
            ("oauth2" | "openIdConnect", ..) | ("http", _, "bearer") => Some(Self::Bearer),
            _ => None,
        }
    }

    /// Its place and its name, as a parameter's `in` and `name` would give them.
    pub fn parameter(&self) -> (&str, &str) {
        match self {
            Self::Bearer | Self::Basic => ("header", "authorization"),
            Self::Header(name) => ("header", name),
            Self::Query(name) => ("query", name),
            Self::Cookie(name) => ("cookie", name),
        }
    }
}

impl Credential {
    /// Whether a parameter that the document lists apart is this credential again, as a `token` beside OAuth often is.
    pub fn is_repeated_by(&self, name: &str, description: &Value) -> bool {
        let (name, description) = (name.to_lowercase(), description.as_str().unwrap_or_default().to_lowercase());
        let has_its_name = match &self.scheme {
            Scheme::Bearer => matches!(name.as_str(), "token" | "access_token" | "auth_token" | "oauth_token"),
            Scheme::Basic => false,
            key => key.parameter().1.to_lowercase() == name,
        };
        // A bare `token` or `key` may as well be data, so its name or its description must say more.
        let words = slug(&format!("{name} {description}"), " ");
        has_its_name && OF_LOGIN.is_match(&words) && !OF_OTHER_TOKENS.is_match(&words)
    }
}

/// What an operation sends: the document's credentials, those of `--auth`, and an `Authorization` that is listed as a parameter.
pub fn credentials(
    operation: &Operation,
    parameters: &[Resolved],
    names: &mut SecretNames,
    added: &[Scheme],
    notes: &mut Vec<String>,
) -> Vec<Credential> {
    let mut credential =
        |name: &str, scheme: Scheme, optional| Credential { secret: names.of(name, &scheme), scheme, optional };
    let alternatives = operation.security;
    let optional = items(alternatives).any(|schemes| schemes.as_object().is_some_and(|schemes| schemes.is_empty()));
    let declared = first_usable(operation, alternatives, notes);
    let mut all: Vec<_> = declared.into_iter().map(|(name, scheme)| credential(name, scheme, optional)).collect();

    for scheme in added {
        if !all.iter().any(|known| known.scheme == *scheme) {
            all.retain(|known| known.scheme.parameter() != scheme.parameter());
            let name = match scheme {
                Scheme::Bearer => "token",
                Scheme::Basic => "basic",
                other => other.parameter().1,
            };
            all.push(credential(name, scheme.clone(), false));
        }
    }

    let header = Scheme::Header("authorization".into());
    let is_header = |name: &Value| name.as_str().is_some_and(|name| name.eq_ignore_ascii_case("authorization"));
    let listed = parameters.iter().find(|parameter| parameter["in"] == "header" && is_header(&parameter["name"]));
    if let Some(listed) = listed.filter(|_| all.iter().all(|known| known.scheme.parameter() != header.parameter())) {
        let credential = credential("authorization", header, listed["required"] != true);
        notes.push(format!(
            "the parameter `Authorization` is the secret {}, which holds the whole header, such as `Bearer abc`",
            credential.secret
        ));
        all.push(credential);
    }
    all
}

/// The first of the alternatives whose schemes can all be sent, each with its name.
fn first_usable<'a>(operation: &Operation, alternatives: &'a Value, notes: &mut Vec<String>) -> Vec<(&'a str, Scheme)> {
    let api = operation.api;
    let scheme = |name: &'a String| {
        let keys: &[_] =
            if api.is_swagger() { &["securityDefinitions", name] } else { &["components", "securitySchemes", name] };
        Some((name.as_str(), Scheme::of(&api.at(keys).ok()?)?))
    };
    let offered: Vec<_> =
        items(alternatives).filter_map(Value::as_object).filter(|schemes| !schemes.is_empty()).collect();
    let mut chosen: Vec<(_, Scheme)> =
        offered.iter().find_map(|schemes| schemes.keys().map(scheme).collect()).unwrap_or_default();
    // Two schemes cannot share a header.
    let mut places = HashSet::new();
    chosen.retain(|(_, scheme)| places.insert(<[_; 2]>::from(scheme.parameter()).map(str::to_owned)));
    let names = offered.iter().flat_map(|schemes| schemes.keys());
    for other in names.filter(|other| chosen.iter().all(|(name, _)| name != other)) {
        notes.push(match chosen.first() {
            Some((name, _)) => format!("the security scheme `{name}` is used, and not `{other}`"),
            None => format!("smith cannot send the security scheme `{other}`; --auth adds a credential in its place"),
        });
    }
    chosen
}
