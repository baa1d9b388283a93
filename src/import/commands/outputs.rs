//! The folders that a project's tasks write. Each is one that they name, and that holds nothing of a person's.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    files::{self, Tree},
    import::read_text,
    spec::{Repository, beside},
    store::Project,
    text::{self, regex},
};

/// Such a folder counts even if git does not ignore it.
const USUAL: [&str; 5] = ["dist", "build", "out", "coverage", "htmlcov"];
const INSTALLED: [&str; 5] = ["node_modules", ".venv", "venv", "vendor", ".git"];
/// A package names the files that its build makes under these keys.
const NAMING_KEYS: [&str; 7] = ["main", "module", "types", "exports", "bin", "files", "publishConfig"];
/// Programs, and where they write without being told.
const WRITTEN_BY: [(&str, &str); 7] = [
    (r"\b(vite build|astro build|tsup|tsdown|unbuild|webpack|parcel|uv build|poetry build)\b|-m build\b", "dist"),
    (r"\bnext build\b", ".next"),
    (r"\bnuxt build\b", ".output"),
    (r"\b(react-scripts|docusaurus) build\b", "build"),
    (r"--coverage\b|\b(c8|nyc)\b", "coverage"),
    (r"\bcoverage html\b|--cov-report[= ]html", "htmlcov"),
    (r"\bmkdocs build\b", "site"),
];
/// Here `build` is a command, and names no folder.
const BUILD_AS_VERB: &str =
    r#"(\b(run|vite|next|uv|poetry|cargo|go|docker|make|just|yarn|pnpm)|-m) +build\b|"build[\w:-]*":"#;
/// In a script's code, a quoted folder or one that a shell makes or removes.
const FOLDER_IN_CODE: &str = r#"["'`](?:\./)?(\w+)["'`/]|(?:mkdir|rm) (?:-\w+ )*(\w+)"#;

/// `commands` is the text of the tasks in `folder`, and `manifests` are those of its workspace.
pub fn find(folder: &str, commands: &str, manifests: &Tree, project: &Project) -> BTreeSet<String> {
    let repository = project.repository();
    let mut named = written_by(commands, folder, &repository);
    for path in manifests.keys().filter(|path| path.starts_with(folder) && path.ends_with("package.json")) {
        let package: Value =
            serde_json::from_str(&read_text(&repository, path).unwrap_or_default()).unwrap_or_default();
        let own_folder = path.trim_end_matches("package.json");
        named.extend(paths_in(&NAMING_KEYS.map(|key| package[key].to_string()).join(" "), own_folder));
        // The tasks of a workspace's root run those of its packages.
        named.extend(written_by(&package["scripts"].to_string(), own_folder, &repository));
    }
    let is_installed = |path: &str| path.split('/').any(|step| INSTALLED.contains(&step));
    let candidates = named.iter().filter(|path| text::consists_of(path, "._-/") && !is_installed(path));
    let credentials = project.credentials();
    let git = credentials.work_tree();
    let is_output = |path: &&str| {
        let (place, name) = (project.root.join(path), path.rsplit('/').next().unwrap_or_default());
        let is_free = !place.is_file() && !place.is_symlink() && place.parent().is_some_and(std::path::Path::is_dir);
        // Without a repository, nothing tells a person's files from a build's.
        let is_unused = || git.top().is_none() || files::children(&place).next().is_none();
        let is_derived =
            || git.ignores(&project.root.join(format!("{path}/"))) || (USUAL.contains(&name) && is_unused());
        may_name_output(name) && is_free && !credentials.fill_folder(&place) && !git.tracks(&place) && is_derived()
    };
    candidates.filter_map(|path| from_outermost(path).find(is_output)).map(Into::into).collect()
}

/// Gives `a`, `a/b` and `a/b/c` for the last of those.
fn from_outermost(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).chain([path])
}

fn may_name_output(name: &str) -> bool {
    let is_of_file = name.trim_start_matches('.').contains('.') || name.starts_with(".env") || name == ".coverage";
    !is_of_file && !name.contains("cache")
}

/// Gives the paths that `commands` name, that their scripts and TypeScript's settings name, and that their programs write.
fn written_by(commands: &str, folder: &str, repository: &Repository) -> BTreeSet<String> {
    let mut paths = paths_in(&regex(BUILD_AS_VERB).replace_all(commands, " "), folder);
    let captured = |pattern: &str, file: &String| {
        let text = read_text(repository, file).unwrap_or_default();
        Vec::from_iter(
            regex(pattern)
                .captures_iter(&text)
                .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned())),
        )
    };
    let is_script = regex(r"\.([cm]?[jt]s|py|sh)$");
    let in_scripts =
        paths.iter().filter(|path| is_script.is_match(path)).flat_map(|script| captured(FOLDER_IN_CODE, script));
    let mut names: Vec<_> = in_scripts.filter(|name| USUAL.contains(&name.as_str())).collect();
    names.extend(
        WRITTEN_BY.iter().filter(|(program, _)| regex(program).is_match(commands)).map(|(_, name)| (*name).into()),
    );
    if commands.contains("tsc") {
        let settings = repository.expand(&format!("{folder}tsconfig*.json")).unwrap_or_default();
        names.extend(settings.iter().flat_map(|file| captured(r#""(?:outDir|declarationDir)"\s*:\s*"([^"]+)""#, file)));
    }
    paths.extend(names.iter().filter_map(|name| beside(folder, name)));
    paths
}

fn paths_in(text: &str, folder: &str) -> BTreeSet<String> {
    regex(r"[\w.][\w./-]*").find_iter(text).filter_map(|found| beside(folder, found.as_str())).collect()
}
