//! Puts a named secret in the place of each literal of a server's settings that is not plainly harmless.

use std::sync::LazyLock;

use heck::ToShoutySnakeCase;
use indexmap::IndexMap;
use regex::Regex;

use super::{harmless, reference};
use crate::{
    spec::{is_variable_name, placeholder},
    text::{self, regex},
};

const SCHEMES: [&str; 3] = ["basic", "bearer", "token"];

/// What a README puts where the credential goes.
static STAND_IN: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)^(<[a-z_ -]+>|your[-_ ]([a-z]+[-_ ])*(key|token|here))$"));
/// A secret of such a name would take its value from the user's shell, or change how the supervisor runs.
static SYSTEMS_VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)^((DOCKER|LC|LD|NODE|NPM_CONFIG|SSL|XDG)_.*|PYTHON.*|.*_(PROXY|CA_BUNDLE)|BROWSER|DEBUG|DISPLAY|EDITOR|HOST|HOSTNAME|LANG|LANGUAGE|LOGNAME|MAIL|NAME|PWD|SHELL|TERM|TMPDIR|TZ|USER|USERNAME)$",
    )
});

/// Gives the value that a secret has already, which is never replaced.
pub type Stored<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

/// The secrets of one imported server.
pub struct Credentials<'a> {
    /// Begins the name of a secret that has none of its own, or whose name is taken.
    prefix: String,
    stored: Stored<'a>,
    /// The server's own environment, which its other settings may name.
    variables: IndexMap<String, String>,
    /// The name of each variable that has been filled in, by its value.
    filled: IndexMap<String, String>,
    /// The variables that are no secrets, by the config's name for them: each with its name in the spec, and its value.
    settings: IndexMap<String, (String, String)>,
    /// With its value, if the settings held that.
    pub secrets: IndexMap<String, Option<String>>,
}

impl<'a> Credentials<'a> {
    pub fn new(tool: &str, variables: IndexMap<String, String>, stored: Stored<'a>) -> Self {
        Self {
            prefix: variable(tool),
            stored,
            variables,
            filled: IndexMap::new(),
            settings: IndexMap::new(),
            secrets: IndexMap::new(),
        }
    }

    /// The value of an environment variable as a spec writes it. Its secret keeps its name where it can.
    pub fn of_variable(&mut self, name: &str, value: &str) -> String {
        self.template(value, name, |value| harmless::is_value(name, value))
    }

    /// Likewise for an option, a header or a query parameter. `label` is its name, which the spec shows anyway.
    pub fn of_setting(&mut self, label: &str, value: &str) -> String {
        let own = if label.eq_ignore_ascii_case("authorization") { "token" } else { label };
        let name = self.prefixed(&own.to_shouty_snake_case());
        let value = self.resolve(value);
        let is_harmless = |value: &str| harmless::is_value(label, value);
        match value.split_once(' ').filter(|(scheme, _)| SCHEMES.contains(&&*scheme.to_lowercase())) {
            Some((scheme, token)) => format!("{scheme} {}", self.template(token, &name, is_harmless)),
            None => self.template(&value, &name, is_harmless),
        }
    }

    /// Likewise for a segment of a URL's path.
    pub fn of_segment(&mut self, segment: &str) -> String {
        self.template(segment, &self.prefixed("PATH"), harmless::is_segment)
    }

    /// Fills in each reference that has a value in the server's environment, or a default. The result is no template.
    pub fn resolve(&mut self, text: &str) -> String {
        let Self { variables, filled, .. } = self;
        let mut note = |name: &str, value: &str| {
            filled.insert(value.into(), name.into());
            value.to_owned()
        };
        let text = reference::fill(text, |found| {
            let value = variables.get(found.name)?;
            // Variables that name each other would grow with each filling.
            let names_own = reference::find(value).any(|inner| variables.contains_key(inner.name));
            (!names_own).then(|| note(found.name, value))
        });
        reference::fill(&text, |found| Some(note(found.name, found.default?)))
    }

    /// Makes the variable `name` a part of the spec's `env`, wherever it is used. Returns its name there.
    pub fn keep_as_setting(&mut self, name: &str, value: String) -> String {
        if let Some((kept, _)) = self.settings.get(name) {
            return kept.clone();
        }
        let wanted = variable(name);
        let is_systems = SYSTEMS_VARIABLE.is_match(&wanted) || matches!(wanted.as_str(), "HOME" | "PATH");
        let wanted = if is_systems { format!("MCP_{wanted}") } else { wanted };
        let kept = text::free_name(&wanted, |name| self.is_setting(name));
        self.settings.insert(name.into(), (kept.clone(), value));
        kept
    }

    /// The spec's `env`.
    pub fn settings(&self) -> IndexMap<String, String> {
        self.settings.values().cloned().collect()
    }

    fn is_setting(&self, name: &str) -> bool {
        self.settings.values().any(|(kept, _)| kept == name)
    }

    /// What the user should know of the values that are stored.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let may_be_reference = |value: &str| {
            value.split('$').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase() || c == '{'))
        };
        let doubtful = self.secrets.iter().filter(move |(_, value)| value.as_deref().is_some_and(may_be_reference));
        doubtful.map(|(name, _)| {
            format!("{name} is stored as it was written; if a variable was meant, run `smith secret set {name}`")
        })
    }

    fn template(&mut self, value: &str, name: &str, is_harmless: impl Fn(&str) -> bool) -> String {
        let value = self.resolve(value);
        let references: Vec<_> = reference::find(&value).collect();
        if references.is_empty() {
            return if is_harmless(&value) { value.clone() } else { self.hide(name, &value) };
        }
        // A digit can stand for a host, a port or a segment of a path.
        let example = reference::fill(&value, |_| Some("1".into()));
        // A backslash would escape the placeholder after it.
        let keeps_all = is_harmless(&example) && !example.contains('\\');
        let of_part = self.prefixed(&format!("{name}_PART"));
        let literal = |own: &mut Self, text: &str| {
            if keeps_all || harmless::is_joint(text) { text.to_owned() } else { own.hide(&of_part, text) }
        };
        let mut template = String::new();
        let mut position = 0;
        for found in references {
            template += &literal(self, &value[position..found.range.start]);
            template += &self.require(found.name);
            position = found.range.end;
        }
        template + &literal(self, &value[position..])
    }

    /// The placeholder of a variable that the user sets, which is a secret unless it is kept as a setting.
    fn require(&mut self, name: &str) -> String {
        if let Some((kept, _)) = self.settings.get(name) {
            return placeholder::of_variable(kept);
        }
        let name = secret_name(name);
        self.secrets.entry(name.clone()).or_default();
        placeholder::of_variable(&name)
    }

    /// The placeholder of a secret that holds `value`.
    fn hide(&mut self, wanted: &str, value: &str) -> String {
        let wanted = secret_name(self.filled.get(value).map_or(wanted, String::as_str));
        if STAND_IN.is_match(value) {
            return self.require(&wanted);
        }
        let is_taken = |name: &str| {
            let differs = |held: String| held != value;
            let of_variable =
                self.variables.get(name).map(|held| reference::fill(held, |found| found.default.map(Into::into)));
            self.secrets.get(name).is_some_and(|held| held.as_deref() != Some(value))
                || self.is_setting(name)
                || of_variable.is_some_and(differs)
                || (self.stored)(name).is_some_and(differs)
        };
        let is_free = !SYSTEMS_VARIABLE.is_match(&wanted) && !is_taken(&wanted);
        let name = if is_free { wanted } else { text::free_name(&self.prefixed(&wanted), is_taken) };
        self.secrets.insert(name.clone(), Some(value.into()));
        placeholder::of_variable(&name)
    }

    fn prefixed(&self, name: &str) -> String {
        let prefix = format!("{}_", self.prefix);
        if name.starts_with(&prefix) { name.into() } else { prefix + name }
    }
}

/// The secret that a reference to the variable `name` becomes.
pub fn secret_name(name: &str) -> String {
    if is_variable_name(name) { name.into() } else { variable(name) }
}

fn variable(name: &str) -> String {
    let name = super::slug(name, "_").to_uppercase();
    if is_variable_name(&format!("{name}_")) { name } else { format!("MCP_{name}") }
}
