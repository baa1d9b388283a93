//! Code that a client sends: a plain script, or a handler.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    error::{Kind, Result},
    spec::{Ecosystem, is_variable_name},
    text::{self, regex},
};

/// Linux takes 128 KiB for one argument of a program.
pub const MAX_CODE_BYTES: usize = 100 << 10;

/// Each finds a handler's definition as its first group, and passes over comments and strings, where a script may have one
/// to write. A script that calls a function `handle` itself, which is the second group, is no handler.
static NODE_HANDLER: LazyLock<Regex> = LazyLock::new(|| {
    let passed = r#"//.*|/\*(?s:.*?)\*/|\\.|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?s:\\.|[^`\\])*`"#;
    regex(&format!(r"{passed}|(?m:^|;)[ \t]*(export\s+default\b|export\s*\{{[^}}]*\bas\s+default\b)"))
});
static PYTHON_HANDLER: LazyLock<Regex> = LazyLock::new(|| {
    let passed = r#"#.*|"""(?s:\\.|[^\\])*?"""|'''(?s:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#;
    regex(&format!(r"{passed}|(?m:^)((?:async\s+)?def\s+handle\s*\()|\b(handle\s*\()"))
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub language: Language,
    pub text: String,
    pub arguments: Arguments,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Node,
    Python,
    Shell,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arguments {
    /// A handler's `args`, or a script's environment variables.
    Named(Map<String, Value>),
    /// A script's command line.
    Listed(Vec<String>),
}

impl Language {
    pub fn ecosystem(self) -> Ecosystem {
        if self == Self::Node { Ecosystem::Npm } else { Ecosystem::Pypi }
    }
}

impl Code {
    pub fn new(language: Language, text: String, arguments: Arguments) -> Result<Self> {
        let refuse = |problem: &str, hint: &str| Err(Kind::Usage.error(problem).hint(hint));
        if text.len() > MAX_CODE_BYTES {
            let problem = format!("the code is over the limit of {} KiB", MAX_CODE_BYTES >> 10);
            return refuse(&problem, "keep its data in a file that it mounts");
        }
        // These begin no program, and an interpreter would take the second for an option.
        if text.trim().is_empty() || text.starts_with('-') || text.contains('\0') {
            return refuse("`code` is empty, begins with `-` or holds a NUL", "send the text of a script or a handler");
        }
        let code = Self { language, text, arguments };
        match (&code.arguments, code.is_handler()) {
            (Arguments::Listed(_), true) => refuse("a handler's `arguments` are an object", "give each a name"),
            (Arguments::Named(named), false) => {
                let Some(name) = named.keys().find(|name| !is_variable_name(name)) else { return Ok(code) };
                let problem =
                    format!("a script gets its `arguments` as variables, and `{}` cannot be one", text::head(name, 80));
                refuse(&problem, "use letters, digits and `_`, or send a list for its command line")
            }
            _ => Ok(code),
        }
    }

    pub fn is_handler(&self) -> bool {
        let pattern = match self.language {
            Language::Node => &NODE_HANDLER,
            Language::Python => &PYTHON_HANDLER,
            Language::Shell => return false,
        };
        let has_group = |group| pattern.captures_iter(&self.text).any(|found| found.get(group).is_some());
        has_group(1) && !has_group(2)
    }

    /// Gives the command line that runs it as a script.
    pub(super) fn words(&self) -> Vec<String> {
        let listed = if let Arguments::Listed(words) = &self.arguments { &words[..] } else { &[] };
        let (program, option, before_arguments) = match self.language {
            Language::Node => ("node", "-e", Some("--")),
            Language::Python => ("python3", "-c", None),
            Language::Shell => ("sh", "-c", Some("sh")),
        };
        let own = [program, option, &self.text].into_iter().chain(before_arguments.filter(|_| !listed.is_empty()));
        own.map(String::from).chain(listed.iter().cloned()).collect()
    }

    pub(super) fn listing(&self) -> Vec<(String, String)> {
        let arguments = match &self.arguments {
            Arguments::Named(named) => (!named.is_empty()).then(|| json!(named)),
            Arguments::Listed(words) => Some(json!(words)),
        };
        let code = (format!("{:?} code", self.language), self.text.clone());
        [code].into_iter().chain(arguments.map(|all| ("its arguments".into(), all.to_string()))).collect()
    }
}
