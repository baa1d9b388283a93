//! The order of the modules, as docs/development.md gives it, and which files import which.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::LazyLock,
};

use regex::{Captures, Regex};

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

static USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^ *(pub\S* )?use ([^;]+);").unwrap());
static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:[A-Za-z0-9_]+::)+[A-Za-z0-9_*]+").unwrap());
static GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([\w:]+::)\{([^{}]*)\}").unwrap());

/// The code of each file, without its comments and its tests, by the path of its module, such as `crate::spec::case`.
struct Modules(BTreeMap<String, String>);

impl Modules {
    fn read() -> Self {
        let source = repo("src");
        let comment = Regex::new(r"(?m)(^|\s)//.*").unwrap();
        let mut modules = BTreeMap::new();
        for file in walkdir::WalkDir::new(&source).into_iter().flatten().map(walkdir::DirEntry::into_path) {
            let Some(path) = file.strip_prefix(&source).unwrap().to_str().unwrap().strip_suffix(".rs") else {
                continue;
            };
            let module =
                format!("crate/{path}").trim_end_matches("/mod").replace("crate/lib", "crate").replace('/', "::");
            let text = fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            modules.insert(module, comment.replace_all(code, "").into_owned());
        }
        Self(modules)
    }

    /// The other modules whose items `module` names. To pass an item on with `pub use` is not to name it.
    fn imported_by(&self, module: &str) -> BTreeSet<String> {
        let body = USE.replace_all(&self.0[module], "");
        let words: BTreeSet<_> = body.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let mut paths = self.paths_in(module, &body);
        for statement in USE.captures_iter(&self.0[module]) {
            let is_named = |path: &String| statement.get(1).is_none() || words.contains(last_step(path));
            paths.extend(self.paths_in(module, &ungrouped(&statement[2])).into_iter().filter(is_named));
        }
        paths.iter().map(|path| self.home_of(path)).filter(|home| home != module).collect()
    }

    /// The paths in `code` that lead into this crate, each from `crate`.
    fn paths_in(&self, module: &str, code: &str) -> Vec<String> {
        let absolute = |path: &str| match path.split("::").next()? {
            "crate" => Some(path.to_owned()),
            "super" => {
                let above = module.rsplitn(path.matches("super::").count() + 1, "::").last()?;
                Some(format!("{above}::{}", path.trim_start_matches("super::")))
            }
            child => self.0.contains_key(&format!("{module}::{child}")).then(|| format!("{module}::{path}")),
        };
        PATH.find_iter(code).filter_map(|path| absolute(path.as_str().trim_end_matches("::self"))).collect()
    }

    /// The module that defines what `path` names, whichever others pass it on.
    fn home_of(&self, path: &str) -> String {
        if self.0.contains_key(path) {
            return path.into();
        }
        let (parent, name) = path.rsplit_once("::").unwrap();
        let Some(code) = self.0.get(parent) else { return self.home_of(parent) };
        let mut imports =
            USE.captures_iter(code).flat_map(|statement| self.paths_in(parent, &ungrouped(&statement[2])));
        match imports.find(|import| last_step(import) == name && import != path) {
            Some(import) => self.home_of(&import),
            None => parent.into(),
        }
    }
}

/// `a::b, a::c` for `a::{b, c}`.
fn ungrouped(tree: &str) -> String {
    if !GROUP.is_match(tree) {
        return tree.into();
    }
    let spread = |group: &Captures| {
        let items = group[2].split(',').map(str::trim).filter(|item| !item.is_empty());
        items.map(|item| format!("{}{item}", &group[1])).collect::<Vec<_>>().join(", ")
    };
    ungrouped(&GROUP.replace_all(tree, spread))
}

fn last_step(path: &str) -> &str {
    path.rsplit("::").next().unwrap()
}

#[test]
fn no_two_files_import_each_other() {
    let modules = Modules::read();
    let imports: BTreeMap<_, _> = modules.0.keys().map(|module| (module, modules.imported_by(module))).collect();
    // `spec/mod.rs` passes `Route` on, so this holds only if re-exports are followed.
    assert!(imports[&"crate::deploy::network_policy".to_owned()].contains("crate::spec::route"));
    let mut pairs = Vec::new();
    for (&module, imported) in &imports {
        let partners = imported.iter().filter(|other| module < *other && imports[other].contains(module));
        pairs.extend(partners.map(|other| format!("{module} and {other}")));
    }
    assert!(pairs.is_empty(), "these import each other:\n{}", pairs.join("\n"));
}
