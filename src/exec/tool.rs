//! A run as the inputs and the handler of a tool. Its code stays as it is.

use std::path::Path;

use heck::ToSnakeCase;
use serde_json::{Map, Value, json};

use super::{
    code::{Arguments, Code},
    command::{CodePlace, Command},
};
use crate::{
    error::Result,
    json,
    spec::{Folder, Source, Span, WORKSPACE, placeholder::literal},
    text,
};

/// What a spec takes from a run's code and arguments.
#[derive(Default)]
pub struct Outline {
    pub inputs: Vec<Value>,
    pub handler: Value,
    /// The project's script that it runs.
    pub include: Option<String>,
    /// The arguments with which it does what the run did.
    pub input: Map<String, Value>,
}

/// Gives the path under which a tool has the machine's `path`.
pub fn path_in_tool(path: &Path, project_root: &Path) -> String {
    let inside = path.strip_prefix(project_root).map(|inside| Path::new(WORKSPACE).join(inside));
    inside.as_deref().unwrap_or(path).display().to_string().trim_end_matches('/').into()
}

impl Outline {
    pub fn of_code(code: &Code) -> Self {
        let mut outline = Self::default();
        let named = if let Arguments::Named(named) = &code.arguments { named.clone() } else { Map::new() };
        let variables = named.into_iter().map(|(name, value)| format!("{name}={}", outline.add_input(&name, value)));
        let variables: Vec<_> = variables.collect();
        outline.handler = if code.is_handler() {
            json!({ json::as_text(&json!(code.language)): code.text })
        } else {
            json!({ "command": { "argv": after_env(variables, outline.argv(&code.words(), |_| None)) } })
        };
        outline
    }

    /// `stdin` is what it was given.
    pub fn of_command(command: &Command, stdin: &str, project_root: &Path) -> Self {
        let mut outline = Self::default();
        let folder = Path::new(&command.folder);
        let as_path = |word: &str| {
            let path = folder.join(word);
            let kind = if path.is_dir() { "folder" } else { "file" };
            // A clone has the project elsewhere.
            let relative = Path::new(word).strip_prefix(folder).map_or(word.into(), |rest| rest.display().to_string());
            let is_of_project = !word.is_empty() && path.exists() && path.starts_with(project_root);
            is_of_project.then(|| (kind, if relative.is_empty() { ".".into() } else { relative }))
        };
        let mut argv = outline.argv(&command.words, as_path);
        if let (Some(script), CodePlace::File(at)) = (&command.script, CodePlace::of(&command.words)) {
            argv[at] = literal(&format!("{WORKSPACE}/{}", script.path));
            outline.include = Some(script.path.clone());
        }
        let moving = (folder != project_root).then(|| ["-C".into(), literal(&path_in_tool(folder, project_root))]);
        outline.handler = json!({ "command": { "argv": after_env(moving.into_iter().flatten().collect(), argv) } });
        if !stdin.is_empty() {
            let is_code = command.reads_code_from_stdin();
            let template = if is_code { literal(stdin) } else { outline.add_input("stdin", stdin.into()) };
            outline.handler["command"]["stdin"] = template.into();
        }
        outline
    }

    /// Gives it as a spec that asks for nothing, whose rendered `tool/` folder a container can run.
    pub fn bare_source(&self, timeout: Option<Span>) -> Result<Source> {
        let mut spec = json!({
            "name": "run",
            "description": "A run",
            "inputs": self.inputs,
            "handler": self.handler,
            "tests": [{ "expect_exit_code": 0 }],
        });
        timeout.inspect(|timeout| spec["limits"] = json!({ "timeout": timeout }));
        Source::parse("the run", spec.to_string().as_bytes(), &Folder::Memory(Default::default()))
    }

    /// Makes inputs of the code's arguments. Those of another program may be code, so there only paths and URLs count.
    /// `as_path` gives a name and a value for a word that names a file or a folder.
    fn argv(&mut self, words: &[String], as_path: impl Fn(&str) -> Option<(&'static str, String)>) -> Vec<String> {
        let place = CodePlace::of(words);
        let first = match place {
            CodePlace::Before(first) | CodePlace::Stdin(first) => first,
            CodePlace::File(at) => at + 1,
            CodePlace::Unknown => 1,
        };
        let mut argv = Vec::new();
        for (at, word) in words.iter().enumerate() {
            let joined = word.split_once('=').filter(|(option, _)| long_option(option).is_some());
            let (before, value) =
                joined.map_or((String::new(), word.as_str()), |(option, value)| (format!("{option}="), value));
            let option = joined.map_or(words[at.saturating_sub(1)].as_str(), |(option, _)| option);
            let as_url =
                || (value.starts_with("https://") || value.starts_with("http://")).then(|| ("url", value.into()));
            let named = as_path(value).or_else(as_url).map(|(kind, value)| (kind.to_owned(), value));
            let other = || {
                (place != CodePlace::Unknown).then(|| (long_option(option).unwrap_or("argument".into()), value.into()))
            };
            argv.push(match named.or_else(other).filter(|_| at >= first && !value.starts_with('-')) {
                Some((name, value)) => before + &self.add_input(&name, value.into()),
                None => literal(word),
            });
        }
        argv
    }

    /// Gives its placeholder.
    fn add_input(&mut self, wanted: &str, value: Value) -> String {
        let name = text::free_name(wanted, |name| self.input.contains_key(name));
        let kind = match &value {
            Value::Number(number) if number.to_string().parse::<i64>().is_ok() => "integer",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Bool(_) => "boolean",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
            Value::Null => "json",
        };
        self.inputs.push(json!({ "name": name, "type": kind, "required": true }));
        self.input.insert(name.clone(), value);
        format!("{{{{{name}}}}}")
    }
}

/// Gives the name of an option such as `--max-rows`.
fn long_option(word: &str) -> Option<String> {
    word.strip_prefix("--").filter(|name| text::is_word(name, "-_") && name.len() <= 40).map(ToSnakeCase::to_snake_case)
}

fn after_env(settings: Vec<String>, argv: Vec<String>) -> Vec<String> {
    if settings.is_empty() { argv } else { [vec!["env".into()], settings, argv].concat() }
}
