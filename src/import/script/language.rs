//! What a script is written in, and what it takes to run that.

use serde_json::{Value, json};

use crate::spec::{Interpreter, NODE_SLIM};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    /// With the shell's name.
    Shell(&'static str),
    Python,
    /// TypeScript too.
    Node,
}

impl Language {
    /// By its `#!` line, or else by its extension.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let Some(line) = first_line(text) else {
            return match path.rsplit_once('.')?.1 {
                "sh" | "bash" => Some(Self::Shell("bash")),
                "zsh" => Some(Self::Shell("zsh")),
                "py" => Some(Self::Python),
                "js" | "mjs" | "cjs" | "ts" | "mts" => Some(Self::Node),
                _ => None,
            };
        };
        line.split_whitespace().find_map(|word| match program(word) {
            "sh" | "dash" => Some(Self::Shell("sh")),
            "bash" => Some(Self::Shell("bash")),
            "zsh" => Some(Self::Shell("zsh")),
            "python" | "uv" | "pipx" => Some(Self::Python),
            "node" | "tsx" | "ts-node" => Some(Self::Node),
            _ => None,
        })
    }

    /// The interpreter, with the options that the script's `#!` line gives it, such as `-e`.
    pub fn command_line(self, text: &str) -> Vec<&str> {
        let (interpreter, names): (_, &[&str]) = match self {
            Self::Shell(name) => (name, &[name, "dash"]),
            Self::Python => ("python3", &["python"]),
            Self::Node => ("node", &["node"]),
        };
        let words = first_line(text).unwrap_or_default().split_whitespace();
        let options = words.skip_while(|word| !names.contains(&program(word))).skip(1);
        [interpreter].into_iter().chain(options.filter(|word| !matches!(*word, "-" | "--"))).collect()
    }

    /// The spec's `docker`. Shell scripts count on bash and GNU's tools, which the default image lacks.
    pub fn docker(self, mut packages: Vec<&str>) -> Value {
        packages.extend((self == Self::Shell("zsh")).then_some("zsh"));
        json!({ "base_image": matches!(self, Self::Shell(_)).then_some(NODE_SLIM), "packages": packages })
    }

    pub fn interpreter(self) -> Option<Interpreter> {
        match self {
            Self::Shell(_) => None,
            Self::Python => Some(Interpreter::Python),
            Self::Node => Some(Interpreter::Node),
        }
    }

    /// Those with pins come first. The lock beside a `package.json` is found at every build.
    pub fn manifests(self) -> &'static [&'static str] {
        match self {
            Self::Shell(_) => &[],
            Self::Python => &["uv.lock", "poetry.lock", "requirements.txt", "pyproject.toml"],
            Self::Node => &["package.json"],
        }
    }
}

/// Without its `#!`.
fn first_line(text: &str) -> Option<&str> {
    text.lines().next()?.strip_prefix("#!")
}

/// `python` for `/usr/bin/python3.12`.
fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

#[cfg(test)]
mod tests {
    use super::Language::{self, Node, Python, Shell};

    #[test]
    fn the_interpreter_keeps_its_options_and_gets_none_of_another_programs() {
        assert_eq!(Shell("bash").command_line("#!/usr/bin/env -S bash -eo pipefail"), ["bash", "-eo", "pipefail"]);
        assert_eq!(Shell("sh").command_line("#!/bin/sh -\n"), ["sh"]);
        assert_eq!(Python.command_line("#!/usr/bin/env -S uv run --script"), ["python3"]);
    }

    #[test]
    fn the_first_line_outranks_the_extension() {
        let table = [
            ("a.sh", "#!/bin/sh -e", Some(Shell("sh"))),
            ("a.sh", "echo", Some(Shell("bash"))),
            ("a", "#!/usr/bin/env python3.12\r\n", Some(Python)),
            ("a", "#!/usr/bin/env -S uv run --script", Some(Python)),
            ("a.ts", "#!/usr/bin/env -S npx tsx", Some(Node)),
            ("a.ts", "#!/usr/bin/env -S deno run", None),
            ("a.rb", "", None),
        ];
        for (path, text, expected) in table {
            assert_eq!(Language::of(path, text), expected, "{path} {text}");
        }
    }
}
