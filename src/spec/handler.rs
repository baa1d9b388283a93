//! What runs when a tool is called.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FileRef, field::Type, http::Http, placeholder, scope::Scope, secret::never_null, sql::Sql};
use crate::yaml::{Fault, List, Or, Scalar};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Handler {
    /// An ES module, in JavaScript or TypeScript, whose default export takes `(args, ctx)`.
    Node(Code),
    /// A module with `def handle(args, ctx)`, sync or async.
    Python(Code),
    /// A program, run with no shell.
    Command(Command),
    /// One request to an API.
    Http(Box<Http>),
    /// One fixed query, which only reads.
    Sql(Sql),
    /// An existing MCP server.
    Server(Box<Server>),
}

/// Source code, or the file that holds it.
pub type Code = Or<String, FileRef>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Command {
    #[schemars(with = "Vec<Or<Scalar, Conditional>>")]
    argv: Vec<Or<String, Conditional>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stdin: Option<String>,
    /// The exit statuses that are no error.
    #[serde(default = "only_zero")]
    ok_exit: Vec<u32>,
    /// If it is one of the spec's `tasks`, the project's folder in which it runs.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    task_folder: Option<String>,
}

fn only_zero() -> Vec<u32> {
    vec![0]
}

/// Arguments that depend on an input.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Conditional {
    /// Adds `args` if this input is given and not false.
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    condition: Option<String>,
    /// Adds `args` once for each `{{item}}` of this input.
    #[serde(skip_serializing_if = "Option::is_none")]
    each: Option<String>,
    #[schemars(with = "Vec<Or<Scalar, Conditional>>")]
    args: Vec<Or<String, Conditional>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Server {
    /// Such as `pkg@1.2.3`.
    pub npm: Option<String>,
    /// Such as `pkg==1.2.3`.
    pub pypi: Option<String>,
    /// Starts a server that the project holds, such as `[python3, scripts/notes.py]`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Scalar>")]
    pub command: Vec<String>,
    /// Which program to run, if the package has several.
    pub bin: Option<String>,
    #[serde(default)]
    #[schemars(with = "Vec<Scalar>")]
    pub args: Vec<String>,
    /// The MCP endpoint of a server that runs elsewhere. Its host is the tool's only network permission.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Sent with every request to `url`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub headers: IndexMap<String, String>,
    /// The only tools of the server that are listed and can be called, by their exact names.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "never_null")]
    pub allow_tools: Option<List<String>>,
    /// Tools that are neither listed nor callable, even if allowed. `*` stands for any text, and case is ignored.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub deny_tools: List<String>,
}

impl Handler {
    pub fn code(&self) -> Option<&Code> {
        match self {
            Self::Node(code) | Self::Python(code) => Some(code),
            _ => None,
        }
    }

    pub(super) fn validate(&self, at: &str, scope: Scope) -> Result<(), Fault> {
        match self {
            Self::Node(code) => validate_code(&format!("{at}.node"), code, &[".mjs", ".js", ".cjs", ".ts", ".mts"]),
            Self::Python(code) => validate_code(&format!("{at}.python"), code, &[".py"]),
            Self::Command(command) => command.validate(&format!("{at}.command"), scope),
            Self::Http(http) => http.validate(&format!("{at}.http"), scope),
            Self::Sql(sql) => sql.validate(&format!("{at}.sql"), scope),
            // It serves no declared tool, and is checked against the whole spec.
            Self::Server(_) => Ok(()),
        }
    }
}

fn validate_code(at: &str, code: &Code, extensions: &[&str]) -> Result<(), Fault> {
    let names_a_module = |name: &str| extensions.iter().any(|extension| name.ends_with(extension));
    match code {
        Or::Short(code) if names_a_module(code) && !code.contains(char::is_whitespace) => {
            Err(Fault::at(at, "this is a file's name where code is expected", format!("write `{{ file: {code} }}`")))
        }
        Or::Long(file) if !names_a_module(file.path()) => {
            let hint = format!("name a file that ends in {}", extensions.join(" or "));
            Err(Fault::at(at, format!("{} is not a module", file.path()), hint))
        }
        _ => Ok(()),
    }
}

impl Command {
    /// Gives the command of a task, which ends with the caller's `args`.
    pub(super) fn of_task(words: &[String], folder: String) -> Self {
        let item = vec![Or::Short("{{item}}".into())];
        let args = Or::Long(Conditional { condition: None, each: Some("args".into()), args: item });
        let argv = words.iter().map(|word| Or::Short(placeholder::literal(word))).chain([args]).collect();
        Self { argv, stdin: None, ok_exit: only_zero(), task_folder: Some(folder) }
    }

    /// `env` only prepares for the program that follows its options and variables.
    pub fn program(&self) -> &str {
        let words: Vec<_> = self.words().collect();
        let is_prepared = |pair: &&[&str]| !pair[1].starts_with('-') && !pair[1].contains('=') && pair[0] != "-C";
        let prepared = words.windows(2).find(is_prepared).filter(|_| words[0] == "env");
        prepared.map(|pair| pair[1]).or(words.first().copied()).unwrap_or_default()
    }

    /// The entries that depend on no condition.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.argv.iter().filter_map(|entry| if let Or::Short(word) = entry { Some(word.as_str()) } else { None })
    }

    fn validate(&self, at: &str, scope: Scope) -> Result<(), Fault> {
        let argv = format!("{at}.argv");
        let Some(Or::Short(program)) = self.argv.first() else {
            return Err(Fault::at(argv, "the first entry must name the program", "write such as `argv: [jq, .]`"));
        };
        if placeholder::inputs(program).next().is_some() {
            return Err(Fault::at(argv, "an input cannot choose the program", "name the program in the spec"));
        }
        // After `sh -c`, the next argument is code, so an input inside it would be code too.
        let words: Vec<_> = self.words().collect();
        let shell = words
            .iter()
            .position(|word| matches!(word.rsplit('/').next(), Some("sh" | "bash" | "dash" | "ash" | "zsh")));
        let runs_code = |word: &&&str| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
        let script = shell.and_then(|shell| {
            words[shell..].iter().skip_while(|word| !runs_code(word)).find(|word| !word.starts_with('-'))
        });
        let piped = (shell == Some(0) && words[1..].iter().all(|word| word.starts_with('-')))
            .then_some(self.stdin.as_deref())
            .flatten();
        if script.copied().or(piped).is_some_and(|script| placeholder::inputs(script).next().is_some()) {
            let hint = r#"pass it as an argument: [sh, -c, 'wc -l "$2"', sh, --, "{{file}}"]"#;
            return Err(Fault::at(argv, "an input inside a shell script would run as code", hint));
        }
        validate_arguments(&argv, &self.argv, scope)?;
        self.stdin.iter().try_for_each(|stdin| scope.check(&format!("{at}.stdin"), stdin))
    }
}

fn validate_arguments(at: &str, entries: &[Or<String, Conditional>], scope: Scope) -> Result<(), Fault> {
    for (index, entry) in entries.iter().enumerate() {
        let at = format!("{at}.{index}");
        match entry {
            Or::Short(argument) => scope.check(&at, argument)?,
            Or::Long(Conditional { condition: Some(name), each: None, args }) => {
                scope.input(&at, name)?;
                validate_arguments(&format!("{at}.args"), args, scope)?;
            }
            Or::Long(Conditional { condition: None, each: Some(name), args }) => {
                if scope.input(&at, name)?.kind() != Type::Array {
                    let message = format!("`each` needs an array, and `{name}` is not one");
                    return Err(Fault::at(at, message, "give it `type: array`, or use `if`"));
                }
                validate_arguments(&format!("{at}.args"), args, Scope { in_each: true, ..scope })?;
            }
            Or::Long(_) => return Err(Fault::at(at, "this entry needs one condition", "give either `if:` or `each:`")),
        }
    }
    Ok(())
}
