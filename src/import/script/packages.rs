//! The programs that a script runs and the default images lack.

use super::Language;
use crate::text::regex;

/// Each with its Debian package.
const PROGRAMS: [(&str, &str); 11] = [
    ("curl", "curl"),
    ("git", "git"),
    ("jq", "jq"),
    ("make", "make"),
    ("psql", "postgresql-client"),
    ("python3", "python3"),
    ("rg", "ripgrep"),
    ("rsync", "rsync"),
    ("sqlite3", "sqlite3"),
    ("unzip", "unzip"),
    ("wget", "wget"),
];
/// What may stand before a program's name in a shell script, and in the call that starts one from another language.
const BEFORE_IN_SHELL: &str = r"(^|[|;&(`!{]|\b(if|then|else|do|while|exec|xargs)\s)\s*";
const BEFORE_IN_CALL: &str = r#"(run|call|output|Popen|system|exec\w*|spawn\w*)\(\s*\[?\s*["'`]"#;

pub fn needed_by(script: &str, language: Language) -> Vec<&'static str> {
    let before = if matches!(language, Language::Shell(_)) { BEFORE_IN_SHELL } else { BEFORE_IN_CALL };
    let code = script.lines().filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join("\n");
    let is_run = |program| regex(&format!(r#"(?m){before}{program}($|[\s"'`)])"#)).is_match(&code);
    let has_already = |program| language == Language::Python && program == "python3";
    let needed = PROGRAMS.into_iter().filter(|(program, _)| !has_already(*program) && is_run(*program));
    needed.map(|(_, package)| package).collect()
}

#[cfg(test)]
mod tests {
    use super::{Language, needed_by};

    #[test]
    fn a_program_counts_where_it_is_run_and_not_where_it_is_mentioned() {
        let shell = "# curl x\nroot=$(git rev-parse)\necho make sure .git | jq .\nif rg -q x; then :; fi";
        assert_eq!(needed_by(shell, Language::Shell("sh")), ["git", "jq", "ripgrep"]);
        assert_eq!(needed_by("import sqlite3\nrun(\n  ['git', 'log'])\nprint('make it')", Language::Python), ["git"]);
    }
}
