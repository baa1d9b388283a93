//! The project's other files that a script loads. They are found by their names in its text, without running it.

use super::{Language, Script, python::Layout, read_text};
use crate::spec::{Repository, beside};

const NODE_ENDINGS: [&str; 6] = ["", ".ts", ".js", ".json", "/index.ts", "/index.js"];

/// The script, and then each file or package that it loads, directly or through another.
pub fn with_imports(script: &Script, python: &Layout, repository: &Repository) -> Vec<String> {
    let (mut found, mut next) = (vec![python.package().unwrap_or_else(|| script.path.clone())], 0);
    while let Some(path) = found.get(next).cloned() {
        next += 1;
        let files = repository.expand(&path).unwrap_or_default().into_iter();
        for file in files.filter(|file| *file == path || file.ends_with(".py")) {
            for line in read_text(repository, &file).unwrap_or_default().lines() {
                let imported = match script.language {
                    Language::Python => python.imports(line, repository),
                    Language::Node => node(line, &file, repository),
                    Language::Shell(_) => shell(line, &file, repository),
                };
                for path in imported {
                    found.extend((!found.contains(&path)).then_some(path));
                }
            }
        }
    }
    found
}

fn node(line: &str, file: &str, repository: &Repository) -> Vec<String> {
    let loads = ["import", "from", "require"].iter().any(|word| line.contains(word));
    let specifiers =
        line.split(['"', '\'']).filter(|word| loads && (word.starts_with("./") || word.starts_with("../")));
    let resolve = |specifier: &str| {
        let as_typescript = specifier.strip_suffix("js").map(|stem| format!("{stem}ts"));
        let meanings = NODE_ENDINGS.iter().map(|ending| format!("{specifier}{ending}")).chain(as_typescript);
        meanings.filter_map(|path| beside(file, &path)).find(|path| read_text(repository, path).is_some())
    };
    specifiers.filter_map(resolve).collect()
}

/// Finds `lib/common.sh` in `source "$(dirname "$0")/lib/common.sh"`.
fn shell(line: &str, file: &str, repository: &Repository) -> Vec<String> {
    let words = line.split(|c: char| !c.is_alphanumeric() && !"._-/$".contains(c));
    let paths = words.filter(|word| word.ends_with(".sh") || word.ends_with(".bash")).filter_map(|word| {
        let after_variable = if word.starts_with('$') { word.split_once('/')?.1 } else { word };
        beside(file, after_variable.trim_start_matches('/'))
    });
    paths.filter(|path| !line.trim_start().starts_with('#') && read_text(repository, path).is_some()).collect()
}
