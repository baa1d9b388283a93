//! The order of the modules, as docs/development.md gives it.

use std::{fs, path::Path};

use crate::support::*;

/// The modules of each row of the manual's table.
fn rows() -> Vec<Vec<String>> {
    let manual = fs::read_to_string(repo("docs/development.md")).unwrap();
    let first_cells =
        manual.lines().filter(|line| line.starts_with("| `src/")).map(|line| line.split('|').nth(1).unwrap());
    first_cells.map(|cell| cell.split("`src/").skip(1).map(identifier).collect()).collect()
}

fn identifier(text: &str) -> String {
    text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()
}

/// The top-level modules that `code` names after `root`, in `root::a` or in `root::{a::b, c}`.
fn named_after(root: &str, code: &str) -> Vec<String> {
    let mut names = Vec::new();
    for path in code.split(root).skip(1) {
        names.push(identifier(path));
        let mut depth = 0;
        for (at, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => names.push(identifier(&path[at + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn each_module_uses_only_the_rows_above_it() {
    let (rows, source) = (rows(), repo("src"));
    let row_of = |module: &str| {
        let row = rows.iter().position(|row| row.iter().any(|name| name == module));
        row.unwrap_or_else(|| panic!("the manual's table lacks `{module}`"))
    };
    let mut uses = 0;
    for file in walkdir::WalkDir::new(&source).into_iter().flatten().map(walkdir::DirEntry::into_path) {
        let path = file.strip_prefix(&source).unwrap().to_str().unwrap();
        if !path.ends_with(".rs") || matches!(path, "lib.rs" | "main.rs") {
            continue;
        }
        let (module, code) = (identifier(path), fs::read_to_string(&file).unwrap());
        let depth = Path::new(path.trim_end_matches("/mod.rs")).iter().count();
        let above = "super::".repeat(depth + usize::from(code.contains("mod tests {")));
        for used in ["crate::", &above].iter().flat_map(|root| named_after(root, &code)) {
            assert!(used == module || row_of(&used) < row_of(&module), "{path} uses `{used}`");
            uses += 1;
        }
    }
    assert!(uses > 100, "only {uses} uses were found");
}

#[test]
fn the_pure_modules_know_no_command_line_and_write_no_file() {
    for module in ["spec", "render", "sandbox", "revision"] {
        for file in walkdir::WalkDir::new(repo(&format!("src/{module}"))).into_iter().flatten() {
            let code = fs::read_to_string(file.path()).unwrap_or_default();
            for word in ["clap::", "create_dir", "::write", "Batch"] {
                assert!(!code.contains(word), "{} has {word}", file.path().display());
            }
        }
    }
}
