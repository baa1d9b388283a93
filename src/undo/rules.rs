//! Which files git ignores. The rules are read before a call and kept, so that a tool cannot hide its work by editing them.

use std::{
    collections::HashMap,
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use bstr::{BString, ByteSlice};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::state::{as_bytes, as_path};
use crate::{
    files::{self, Stamp, real_path},
    git::WorkTree,
    host::Host,
};

pub const MAX_RULES_BYTES: u64 = 1 << 20;

/// What one folder says about the files below it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    /// The repository's excludes, if it is the top of one, and then its `.gitignore`.
    pub text: BString,
    pub repository: Option<Arc<Repository>>,
}

/// What only git can tell. Asking takes as long as a walk, so the answers are kept.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Repository {
    /// The answers hold while these files are unchanged.
    sources: Vec<(BString, Stamp)>,
    /// The files of rules outside the work tree, the weakest first.
    excludes: Vec<BString>,
    /// Sorted paths, each ending in a NUL. No rule ignores these.
    tracked: BString,
}

/// Whether both ignore the same files.
pub fn are_alike(one: Option<&Rules>, other: Option<&Rules>) -> bool {
    fn effect(rules: &Rules) -> (&BString, Option<&BString>) {
        (&rules.text, rules.repository.as_ref().map(|repository| &repository.tracked))
    }
    one.map(effect) == other.map(effect)
}

impl Repository {
    pub fn at(top: &Path, known: Option<&Arc<Self>>, host: &Host) -> Arc<Self> {
        let is_unchanged = |(path, stamp): &(BString, Stamp)| files::stamp(as_path(path).into()) == *stamp;
        if let Some(known) = known.filter(|known| known.sources.iter().all(is_unchanged)) {
            return Arc::clone(known);
        }
        let stamped = |path: PathBuf| (as_bytes(&path), files::stamp(path));
        let work_tree = WorkTree::around(top);
        let Some(index) = work_tree.own_file("index") else {
            let sources = [".git", ".git/HEAD", ".git/index"].map(|name| top.join(name)).map(stamped).into();
            return Arc::new(Self { sources, excludes: Vec::new(), tracked: BString::default() });
        };
        let [config, exclude] = ["config", "info/exclude"].map(|name| work_tree.own_file(name));
        let of_user = host.xdg("XDG_CONFIG_HOME", ".config").join("git");
        let sources = [index, host.home.join(".gitconfig"), of_user.join("config")].into_iter().chain(config);
        let sources = sources.map(stamped).collect();
        let global = work_tree.excludes_file().unwrap_or_else(|| of_user.join("ignore"));
        let excludes = [global].into_iter().chain(exclude).map(as_bytes).collect();
        Arc::new(Self { sources, excludes, tracked: work_tree.tracked_names().into() })
    }

    pub fn excludes(&self) -> Vec<u8> {
        let read = |path: &BString| files::read_untrusted(&real_path(as_path(path)), MAX_RULES_BYTES);
        self.excludes.iter().filter_map(read).flat_map(|text| text.into_iter().chain(*b"\n")).collect()
    }
}

/// Compiles each text once, since many folders have the same, and a call needs each twice.
#[derive(Default)]
pub struct Matchers(Mutex<HashMap<BString, Arc<Gitignore>>>);

impl Matchers {
    fn of(&self, text: &BString) -> Arc<Gitignore> {
        if let Some(matcher) = self.0.lock().get(text) {
            return Arc::clone(matcher);
        }
        let mut builder = GitignoreBuilder::new(".");
        for line in text.lines().filter_map(|line| line.to_str().ok()) {
            // git takes braces as they are, and passes over a rule that it cannot read.
            let line = line.trim_start_matches('\u{feff}').replace('{', "\\{").replace('}', "\\}");
            let _ = builder.add_line(None, &line);
        }
        let matcher = Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()));
        self.0.lock().insert(text.clone(), Arc::clone(&matcher));
        matcher
    }
}

/// The rules of one folder, with those of the folders above it in the same repository.
pub struct Scope<'a> {
    outer: Option<&'a Scope<'a>>,
    /// The length of the folder's path with its last slash.
    prefix: usize,
    rules: &'a Rules,
    matchers: &'a Matchers,
    /// Most walks need it for no folder.
    matcher: OnceLock<Arc<Gitignore>>,
    /// Where each tracked path lies in the repository's list.
    tracked: OnceLock<Vec<Range<usize>>>,
}

impl<'a> Scope<'a> {
    pub fn new(outer: Option<&'a Self>, prefix: usize, rules: &'a Rules, matchers: &'a Matchers) -> Self {
        let outer = outer.filter(|_| rules.repository.is_none());
        Self { outer, prefix, rules, matchers, matcher: OnceLock::new(), tracked: OnceLock::new() }
    }

    /// Whether a rule ignores `path` itself. The innermost that names it decides.
    pub fn excludes(&self, path: &[u8], is_folder: bool) -> bool {
        let matcher = self.matcher.get_or_init(|| self.matchers.of(&self.rules.text));
        let verdict = matcher.matched(as_path(&path[self.prefix..]), is_folder);
        verdict.is_ignore() || (verdict.is_none() && self.outer.is_some_and(|outer| outer.excludes(path, is_folder)))
    }

    /// Whether git tracks `path`, or a file below it.
    pub fn tracks(&self, path: &[u8]) -> bool {
        let Some(repository) = &self.rules.repository else {
            return self.outer.is_some_and(|outer| outer.tracks(path));
        };
        let names = repository.tracked.as_slice();
        let tracked = self.tracked.get_or_init(|| {
            let mut start = 0;
            names.find_iter("\0").map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
        });
        let first_from = |wanted: &[u8]| {
            let at = tracked.partition_point(|one| names[one.clone()] < *wanted);
            tracked.get(at).map(|one| &names[one.clone()])
        };
        let path = &path[self.prefix..];
        let below = [path, b"/"].concat();
        first_from(path) == Some(path) || first_from(&below).is_some_and(|first| first.starts_with(&below))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(text: &str, tracked: Option<&str>) -> Rules {
        let repository = |names: &str| Repository { sources: vec![], excludes: vec![], tracked: names.into() };
        Rules { text: text.into(), repository: tracked.map(repository).map(Arc::new) }
    }

    #[test]
    fn the_innermost_rule_decides_and_a_repository_begins_anew() {
        let matchers = Matchers::default();
        let of_top = rules("*.log\nout/\n*.{a,b}\n", Some("out.txt\0out/kept\0x.log\0"));
        let top = Scope::new(None, 3, &of_top, &matchers);
        assert!(
            top.excludes(b"/p/a.log", false) && top.excludes(b"/p/out", true) && top.excludes(b"/p/x.{a,b}", false)
        );
        assert!(!top.excludes(b"/p/out", false) && !top.excludes(b"/p/x.a", false));
        assert!(top.tracks(b"/p/out") && top.tracks(b"/p/x.log") && !top.tracks(b"/p/ou"));

        let of_folder = rules("!/a.log", None);
        let folder = Scope::new(Some(&top), 7, &of_folder, &matchers);
        assert!(!folder.excludes(b"/p/out/a.log", false) && folder.excludes(b"/p/out/b.log", false));
        assert!(folder.tracks(b"/p/out/kept"));

        let of_nested = rules("", Some(""));
        assert!(!Scope::new(Some(&top), 7, &of_nested, &matchers).excludes(b"/p/sub/b.log", false));
    }
}
