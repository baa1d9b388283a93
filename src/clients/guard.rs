//! Claude Code's permission rules that keep an agent from granting its own tools.

use std::path::Path;

use serde_json::{Value, json};

use super::{Edits, edit, ignore};
use crate::{error::Result, files::real_path, host::Host};

/// It is the user's own, as the rules name folders of this machine.
pub const FILE: &str = ".claude/settings.local.json";

/// A rule's `*` stands for any text, so these hold for a path before `smith` and for options before its command.
const ASKED_COMMANDS: [&str; 10] = [
    "*smith* approve*",
    "*smith* confirm*",
    "*smith* --grant*",
    "*smith* --yes*",
    "*smith* secret*",
    "*smith* login*",
    "*smith* connect*",
    // A grant follows the new name, and a rule that denies the tool by its old name does not.
    "*smith* rename*",
    "*secret-tool*",
    "*security find-generic-password*",
];

/// What the user has said about the guard.
#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    /// It comes with the first of Claude Code's two ways to smith, and goes with the last.
    Usual,
    /// It comes or goes with this one.
    Named,
    Untouched,
}

/// Adds the rules or takes them out. `other` names the connection that also leads Claude Code to smith, if there is one.
pub(super) fn apply(edits: &mut Edits, choice: Choice, connects: bool, other: Option<&str>) -> Result<()> {
    let path = real_path(&edits.project.root.join(FILE));
    let rules = rules(edits.host);
    match choice {
        Choice::Untouched => Ok(()),
        _ if connects => add(edits, &path, &rules),
        Choice::Usual => remove(edits, &path, &rules, other),
        Choice::Named => remove(edits, &path, &rules, None),
    }
}

/// Adds the rules to the project's settings, and keeps that file out of git.
fn add(edits: &mut Edits, path: &Path, rules: &[(&str, String)]) -> Result<()> {
    edits.add(edits.read(path)?, |text| edit::with_rules(text, rules))?;
    if ignore::is_tracked(path) {
        let file = edits.project.label(path);
        edits.note(format!(
            "git tracks {file}, which names folders of this machine; to keep it out of git, run `git rm --cached {file}`"
        ));
    }
    ignore::add(edits, path)
}

/// Takes the rules out, unless `other` still leads Claude Code to smith.
fn remove(edits: &mut Edits, path: &Path, rules: &[(&str, String)], other: Option<&str>) -> Result<()> {
    // A damaged file that has none of the rules is no reason to fail.
    let has_rules = |text: &String| rules.iter().any(|(_, rule)| text.contains(rule));
    let settings = edits.read(path).ok().filter(|settings| settings.content.as_ref().is_some_and(has_rules));
    let Some(settings) = settings else { return Ok(()) };
    if let Some(other) = other {
        edits.note(format!("the guard stays in {FILE} until `smith connect {other} --remove`"));
        return Ok(());
    }
    let goes = settings.is_all_smiths();
    edits.take_out(settings, |text| edit::without_rules(text, rules))?;
    if goes { ignore::remove(edits, path) } else { Ok(()) }
}

/// Each with its list in `permissions`.
fn rules(host: &Host) -> Vec<(&'static str, String)> {
    let state = pattern(&host.state_dir, host);
    let config = pattern(&host.config_dir, host);
    let asked = ASKED_COMMANDS.iter().map(|command| format!("Bash({command})")).chain([format!("Edit(/{FILE})")]);
    // The config holds pre-approvals.
    let denied = [format!("Read({state})"), format!("Edit({state})"), format!("Edit({config})")];
    asked.map(|rule| ("ask", rule)).chain(denied.map(|rule| ("deny", rule))).collect()
}

/// All that is in `folder`, in the syntax of gitignore. An absolute path takes two slashes, since one means the project.
fn pattern(folder: &Path, host: &Host) -> String {
    let (start, rest) = folder.strip_prefix(&host.home).map_or(("/", folder), |rest| ("~/", rest));
    format!("{start}{}/**", ignore::escaped(rest))
}

/// Settings that have only the rules.
pub fn settings(host: &Host) -> Value {
    let list = |key| Vec::from_iter(rules(host).into_iter().filter(|(list, _)| *list == key).map(|(_, rule)| rule));
    json!({ "permissions": { "ask": list("ask"), "deny": list("deny") } })
}
