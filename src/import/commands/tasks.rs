//! Finds the tasks in a `package.json`, a Makefile, a justfile or a `pyproject.toml`, without running any of them.

use serde_json::Value;

use crate::{
    json::{as_text, fields},
    spec::programs_of,
    text::regex,
};

/// npm runs these itself, when it installs or publishes the package.
const LIFECYCLE: &str = "preinstall install postinstall preprepare prepare postprepare prepublish prepublishOnly \
    prepack postpack publish postpublish preversion version postversion dependencies";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runner {
    Package,
    Just,
    Make,
    /// The programs of `[project.scripts]`.
    Python,
}

#[derive(Debug, Default, PartialEq)]
pub struct Task {
    /// As its file has it.
    pub name: String,
    pub comment: Option<String>,
    /// The lines that a shell runs.
    pub recipe: Vec<String>,
}

impl Runner {
    /// The usual names of its file, with those that hold a project's commands first.
    pub const FILES: [(&str, Self); 8] = [
        ("justfile", Self::Just),
        ("Justfile", Self::Just),
        (".justfile", Self::Just),
        ("package.json", Self::Package),
        ("GNUmakefile", Self::Make),
        ("makefile", Self::Make),
        ("Makefile", Self::Make),
        ("pyproject.toml", Self::Python),
    ];

    pub fn of(file_name: &str) -> Option<Self> {
        let usual = Self::FILES.into_iter().find(|(name, _)| *name == file_name).map(|(_, runner)| runner);
        usual
            .or(file_name.ends_with(".mk").then_some(Self::Make))
            .or(file_name.ends_with(".just").then_some(Self::Just))
    }

    /// The error says why the file cannot be read.
    pub fn tasks(self, text: &str) -> Result<Vec<Task>, String> {
        Ok(match self {
            Self::Package => of_package(&serde_json::from_str(text).map_err(|cause| cause.to_string())?),
            Self::Python => of_pyproject(&toml_edit::de::from_str(text).map_err(|cause| cause.to_string())?),
            Self::Make => of_makefile(text),
            Self::Just => of_justfile(text),
        })
    }
}

impl Task {
    /// Gives the programs that its recipe is sure to need. A script's lines, or one that may fail, tell nothing.
    pub fn programs(&self) -> Vec<String> {
        let is_script = self.recipe.first().is_some_and(|line| line.starts_with("#!"));
        let lines = self.recipe.iter().filter(|line| !is_script && !line.starts_with('-'));
        lines.flat_map(|line| programs_of(line)).collect()
    }
}

/// Gives the lines of a Makefile or a justfile that name programs and folders, whether or not they belong to a task.
pub fn recipes_and_variables(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let kept =
        lines.filter_map(|line| if line.starts_with([' ', '\t']) { Some(line) } else { Some(line.split_once('=')?.1) });
    kept.map(|line| format!("{}\n", line.trim_start().trim_start_matches(['@', '-', '+']))).collect()
}

fn of_package(package: &Value) -> Vec<Task> {
    let scripts = &package["scripts"];
    let is_hook = |name: &str| {
        let hooked = name.strip_prefix("pre").or(name.strip_prefix("post"));
        hooked.is_some_and(|name| scripts.get(name).is_some()) || LIFECYCLE.split(' ').any(|own| own == name)
    };
    // A key such as "//" holds a comment.
    let own = fields(scripts)
        .filter(|(name, script)| !is_hook(name) && script.is_string() && name.contains(char::is_alphanumeric));
    own.map(|(name, script)| Task { name: name.clone(), comment: None, recipe: vec![as_text(script)] }).collect()
}

fn of_pyproject(pyproject: &Value) -> Vec<Task> {
    let scripts = fields(&pyproject["project"]["scripts"]).chain(fields(&pyproject["tool"]["poetry"]["scripts"]));
    scripts.map(|(name, _)| Task { name: name.clone(), ..Task::default() }).collect()
}

/// A target is a task if it is declared phony, or is named unlike a file.
fn of_makefile(text: &str) -> Vec<Task> {
    let text = regex(r"(?ms)^define .*?^endef").replace_all(text, "").replace("\\\n", " ");
    let phony: Vec<_> = text
        .lines()
        .filter_map(|line| line.strip_prefix(".PHONY"))
        .flat_map(|names| names.split([' ', '\t', ':']))
        .collect();
    let rule = regex(r"^([\w./ -]+?)\s*::?(?:$|[^=:])");
    let names_in = |line: &str| {
        let is_setting = line.split(['#', ';']).next().is_some_and(|head| head.contains('='));
        let names = rule.captures(line).filter(|_| !is_setting).map(|found| found[1].to_owned()).unwrap_or_default();
        let is_task =
            |name: &&str| !name.starts_with(['.', '_', '-']) && (phony.contains(name) || !name.contains(['.', '/']));
        names.split_whitespace().filter(is_task).map(String::from).collect()
    };
    let mut tasks = of_recipes(&text, names_in, |line| line.starts_with('\t'));
    // Which of a conditional's lines run is not known.
    let has_conditionals = regex(r"(?m)^\s*if(n?eq|n?def)\b").is_match(&text);
    tasks
        .iter_mut()
        .filter(|_| has_conditionals)
        .for_each(|task| task.recipe.iter_mut().for_each(|line| line.insert(0, '-')));
    tasks
}

fn of_justfile(text: &str) -> Vec<Task> {
    let text =
        regex(r"(?m)^\[(?:.*\bprivate\b|macos|windows).*\n(?:\[.*\n)*@?").replace_all(text, "_").replace("\\\n", " ");
    let recipe = regex(r#"^@?([A-Za-z][\w-]*)(?:\s+(?:[^:'"]|'[^']*'|"[^"]*")*)?:(?:$|[^=])"#);
    let names_in = |line: &str| recipe.captures(line).map(|found| found[1].to_owned()).into_iter().collect();
    of_recipes(&text, names_in, |line| line.starts_with([' ', '\t']))
}

/// Both kinds of file have a line that names tasks, a comment above or beside it, and an indented recipe.
fn of_recipes(text: &str, names_in: impl Fn(&str) -> Vec<String>, is_indented: fn(&str) -> bool) -> Vec<Task> {
    let mut tasks: Vec<Task> = Vec::new();
    let mut current = Vec::new();
    let mut comment = None;
    for line in text.lines() {
        if is_indented(line) {
            let command = line.trim().trim_start_matches(['@', '+']);
            tasks
                .iter_mut()
                .filter(|task| current.contains(&task.name))
                .for_each(|task| task.recipe.push(command.into()));
        } else if line.starts_with('#') {
            comment = Some(line.trim_start_matches(['#', ' ']).to_owned());
        } else if line.is_empty() {
            comment = None;
        } else if !line.starts_with(['[', '.']) || line.starts_with("./") {
            current = names_in(line);
            let comment = line.split_once("##").map(|(_, beside)| beside.trim().into()).or(comment.take());
            let new: Vec<_> =
                current.iter().filter(|name| tasks.iter().all(|task| task.name != **name)).cloned().collect();
            tasks.extend(new.into_iter().map(|name| Task { name, comment: comment.clone(), recipe: Vec::new() }));
        } else {
            current.clear();
        }
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::Runner;

    fn found(runner: Runner, text: &str) -> Vec<String> {
        let tasks = runner.tasks(text).unwrap().into_iter();
        tasks.map(|task| format!("{} {:?} {}", task.name, task.programs(), task.comment.unwrap_or_default())).collect()
    }

    #[test]
    fn a_makefile_gives_its_phony_and_plain_targets() {
        let text = "CC := cc\nURL = http://a\n.PHONY: test docs.html\n# Runs the tests\ntest: build\n\t@pytest \\\n\t  -q\n\t-flaky\n\
            lint fix: ## Checks it\n\truff check\n%.o: %.c\n\tcc\nout.txt:\n\ttouch $@\ndocs.html:\ntest: CC = gcc\n\
            define help\nusage: make\nendef\n_hidden:\n";
        let expected = [
            r#"test ["pytest"] Runs the tests"#,
            r#"lint ["ruff"] Checks it"#,
            r#"fix ["ruff"] Checks it"#,
            "docs.html [] ",
        ];
        assert_eq!(found(Runner::Make, text), expected);
    }

    #[test]
    fn a_justfile_gives_its_public_recipes() {
        let text = "set shell := [\"sh\", \"-c\"]\nalias t := test\nport := \"1\"\n# Tests it\n[group('a')]\n@test *options: lint\n  uv run pytest\n\n\
            serve host='a:b':\n  #!/bin/sh\n  anything\n[private]\nsecret:\n  x\n_also:\n  y\n";
        assert_eq!(found(Runner::Just, text), [r#"test ["uv"] Tests it"#, "serve [] "]);
    }

    #[test]
    fn a_package_gives_no_hook_and_no_comment() {
        let text = r#"{ "scripts": { "//": "a", "pretest": "a", "test": "b", "prepare": "c", "prettier": "d" } }"#;
        assert_eq!(found(Runner::Package, text), [r#"test ["b"] "#, r#"prettier ["d"] "#]);
    }
}
