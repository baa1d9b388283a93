//! Where a Python script finds the project's own modules, and how it must be started.

use super::{Script, read_text};
use crate::spec::{Repository, folder_of};

pub struct Layout {
    /// The dotted name under which it runs, if it imports from the package that it lies in.
    pub module: Option<String>,
    /// The folders that its imports are looked for in, in order. Each is empty or ends in `/`.
    pub roots: Vec<String>,
}

impl Layout {
    pub fn of(script: &Script, manifest: Option<&str>, repository: &Repository) -> Self {
        let mut root = folder_of(&script.path);
        let is_package =
            |folder: &str| !folder.is_empty() && read_text(repository, &format!("{folder}__init__.py")).is_some();
        let is_module = is_package(root) && script.text.lines().any(|line| line.trim_start().starts_with("from ."));
        while is_module && is_package(root) {
            root = folder_of(root.trim_end_matches('/'));
        }
        let dotted = script.path[root.len()..].trim_end_matches(".py").trim_end_matches("/__main__").replace('/', ".");
        // On a developer's machine the project is installed, so its scripts import it without saying where it is.
        let project = manifest.filter(|manifest| *manifest != script.path).map_or("", folder_of);
        Self { module: is_module.then_some(dotted), roots: vec![root.into(), project.into(), format!("{project}src/")] }
    }

    /// The outermost package around a script that runs as a module.
    pub fn package(&self) -> Option<String> {
        Some(format!("{}{}", self.roots[0], self.module.as_ref()?.split('.').next()?))
    }

    /// The modules and packages of the project that `line` imports.
    pub fn imports(&self, line: &str, repository: &Repository) -> Vec<String> {
        let modules: Vec<_> = match line.trim_start().split_once(' ') {
            Some(("import", modules)) => modules.split(',').collect(),
            Some(("from", module)) if module.contains(" import") => vec![module],
            _ => Vec::new(),
        };
        let names = modules.into_iter().filter_map(|module| module.trim_start().split(['.', ' ', ';']).next());
        let names = names.filter(|name| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'));
        names.filter_map(|name| self.roots.iter().find_map(|root| self.find(root, name, repository))).collect()
    }

    fn find(&self, root: &str, name: &str, repository: &Repository) -> Option<String> {
        let (folder, file) = (format!("{root}{name}"), format!("{root}{name}.py"));
        // Away from the script, a plain folder is more likely named like a library than imported.
        let marker = if root == self.roots[0] { "**/*.py" } else { "__init__.py" };
        let is_package = || repository.expand(&format!("{folder}/{marker}")).is_ok_and(|files| !files.is_empty());
        read_text(repository, &file).map(|_| file).or_else(|| is_package().then(|| folder.clone()))
    }

    /// The `PYTHONPATH` that finds `files` below `folder`. Python itself adds the folder of a script, unless it runs as a module.
    pub fn search_path(&self, folder: &str, files: &[String]) -> Option<String> {
        let mut roots: Vec<_> =
            self.roots.iter().filter(|root| files.iter().any(|file| folder_of(file) == root.as_str())).collect();
        roots.retain(|root| self.module.is_some() || **root != self.roots[0]);
        roots.dedup();
        let folders: Vec<_> = roots.iter().map(|root| format!("{folder}/{root}")).collect();
        (!folders.is_empty()).then(|| folders.join(":"))
    }
}
