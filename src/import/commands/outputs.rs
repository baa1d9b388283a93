//! The folders that a project's tasks write. Each is one that they name, and that holds nothing of a person's.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    files::Tree,
    import::read_text,
    spec::{Repository, beside},
    text::{self, regex},
};

/// Such a folder counts even if git does not ignore it.
const USUAL: [&str; 5] = ["dist", "build", "out", "coverage", "htmlcov"];
/// A package names the files that its build makes under these keys.
const NAMING_KEYS: [&str; 7] = ["main", "module", "types", "exports", "bin", "files", "publishConfig"];
/// Programs, and where they write without being told.
const WRITTEN_BY: [(&str, &str); 7] = [
    (r"\b(vite build|astro build|tsup|tsdown|unbuild|webpack|parcel|uv build|poetry build|-m build)\b", "dist"),
    (r"\bnext build\b", ".next"),
    (r"\bnuxt build\b", ".output"),
    (r"\b(react-scripts|docusaurus) build\b", "build"),
    (r"--coverage\b|\b(c8|nyc)\b", "coverage"),
    (r"\bcoverage html\b|--cov-report[= ]html", "htmlcov"),
    (r"\bmkdocs build\b", "site"),
];
const INSTALLED: [&str; 5] = ["node_modules", ".venv", "venv", "vendor", ".git"];

/// What git and the disk say about a folder, by its path from the project's root.
pub struct Facts {
    pub is_ignored: bool,
    pub is_tracked: bool,
    pub is_file: bool,
    /// Whether it has files, and is not ignored.
    pub has_own_files: bool,
    pub has_parent: bool,
}

/// `commands` is the text of the tasks in `folder`, and `manifests` are those of its workspace.
pub fn find(
    folder: &str,
    commands: &str,
    manifests: &Tree,
    repository: &Repository,
    facts_of: impl Fn(&str) -> Facts,
) -> BTreeSet<String> {
    let mut named = named_in(folder, commands, commands, repository);
    for path in manifests.keys().filter(|path| path.ends_with("package.json")) {
        let package: Value = serde_json::from_str(&read_text(repository, path).unwrap_or_default()).unwrap_or_default();
        let own_folder = path.trim_end_matches("package.json");
        // The tasks of a workspace's root run those of its packages.
        let scripts = if own_folder == folder { String::new() } else { package["scripts"].to_string() };
        if own_folder.starts_with(folder) {
            let made = NAMING_KEYS.map(|key| package[key].to_string()).join(" ");
            named.extend(named_in(own_folder, &format!("{made} {scripts}"), &scripts, repository));
        }
    }
    let output_of = |path: &String| {
        let steps: Vec<_> = path.split('/').collect();
        let mut folders = (1..=steps.len()).map(|count| (steps[..count].join("/"), steps[count - 1]));
        folders.find(|(path, name)| is_output(name, &facts_of(path))).map(|(path, _)| path)
    };
    let is_installed = |path: &&String| path.split('/').any(|step| INSTALLED.contains(&step));
    named.iter().filter(|path| !is_installed(path)).filter_map(output_of).collect()
}

fn is_output(name: &str, facts: &Facts) -> bool {
    let is_cache = name.contains("cache") || name.ends_with(".egg-info");
    let looks_like_a_file =
        name.trim_start_matches('.').contains('.') || name.starts_with(".env") || name == ".coverage";
    let is_derived = facts.is_ignored || (USUAL.contains(&name) && !facts.has_own_files);
    is_derived && facts.has_parent && !facts.is_tracked && !facts.is_file && !is_cache && !looks_like_a_file
}

/// Gives the paths in `text`, in the files that `commands` run and in TypeScript's settings.
fn named_in(folder: &str, text: &str, commands: &str, repository: &Repository) -> BTreeSet<String> {
    let word = regex(r"[\w.][\w./-]*");
    // In `npm run build` and `vite build`, the word names no folder.
    let without_verbs = |text: &str| {
        regex(r"\b(run(-script)?|vite|next|uv|poetry|make|just|yarn|pnpm|-m) +build\b|\x22build[\w:-]*\x22:")
            .replace_all(text, " ")
            .into_owned()
    };
    let paths_in = |text: &str| Vec::from_iter(word.find_iter(text).filter_map(|found| beside(folder, found.as_str())));
    let mut paths = BTreeSet::from_iter(paths_in(&without_verbs(text)));

    let is_script = |path: &&String| regex(r"\.([cm]?[jt]s|py|sh)$").is_match(path);
    let scripts: Vec<_> =
        paths_in(commands).iter().filter(is_script).filter_map(|path| read_text(repository, path)).collect();
    let is_usual = |path: &String| {
        path.strip_prefix(folder).and_then(|path| path.split('/').next()).is_some_and(|name| USUAL.contains(&name))
    };
    let quoted = regex(r#"["'`](?:\./)?(\w+)["'`/]|(?:mkdir|rm) (?:-\w+ )*(\w+)"#);
    let in_scripts = scripts
        .iter()
        .flat_map(|script| quoted.captures_iter(script))
        .filter_map(|found| beside(folder, found.get(1).or(found.get(2))?.as_str()));
    paths.extend(in_scripts.filter(is_usual));

    let unnamed = WRITTEN_BY.iter().filter(|(program, _)| regex(program).is_match(commands));
    paths.extend(unnamed.map(|(_, name)| format!("{folder}{name}")));
    let setting = regex(r#""(?:outDir|declarationDir)"\s*:\s*"([^"]+)""#);
    for path in repository
        .expand(&format!("{folder}tsconfig*.json"))
        .unwrap_or_default()
        .iter()
        .filter(|_| commands.contains("tsc"))
    {
        let settings = read_text(repository, path).unwrap_or_default();
        paths.extend(setting.captures_iter(&settings).filter_map(|found| beside(folder, &found[1])));
    }
    paths.retain(|path| text::consists_of(path, "._-/"));
    paths
}
