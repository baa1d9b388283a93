//! What a script is written in, and what it takes to run that.

use serde_json::{Value, json};

use crate::spec::NODE_SLIM;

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
        let Some(line) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
            return match path.rsplit_once('.')?.1 {
                "sh" | "bash" => Some(Self::Shell("bash")),
                "zsh" => Some(Self::Shell("zsh")),
                "py" => Some(Self::Python),
                "js" | "mjs" | "cjs" | "ts" | "mts" => Some(Self::Node),
                _ => None,
            };
        };
        let mut programs = line.split_whitespace().filter_map(|word| word.rsplit('/').next());
        programs.find_map(|program| match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "sh" | "dash" => Some(Self::Shell("sh")),
            "bash" => Some(Self::Shell("bash")),
            "zsh" => Some(Self::Shell("zsh")),
            "python" | "uv" | "pipx" => Some(Self::Python),
            "node" | "tsx" | "ts-node" => Some(Self::Node),
            _ => None,
        })
    }

    pub fn interpreter(self) -> &'static str {
        match self {
            Self::Shell(name) => name,
            Self::Python => "python3",
            Self::Node => "node",
        }
    }

    /// The spec's `docker`. Shell scripts count on bash and GNU's tools, which the default image lacks.
    pub fn docker(self) -> Value {
        match self {
            Self::Shell("zsh") => json!({ "packages": ["zsh"] }),
            Self::Shell(_) => json!({ "base_image": NODE_SLIM }),
            Self::Python | Self::Node => json!({}),
        }
    }

    /// Those with pins come first.
    pub fn manifests(self) -> &'static [&'static str] {
        match self {
            Self::Shell(_) => &[],
            Self::Python => &["uv.lock", "requirements.txt", "pyproject.toml"],
            Self::Node => &["package-lock.json", "package.json"],
        }
    }
}

/// A `pyproject.toml` may hold nothing but the settings of linters.
pub fn declares_dependencies(path: &str, text: &str) -> bool {
    !path.ends_with("pyproject.toml") || text.contains("dependencies")
}

#[cfg(test)]
mod tests {
    use super::Language::{self, Node, Python, Shell};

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
