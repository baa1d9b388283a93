//! Reads the files of a writable mount that can make git, an editor or an MCP client run code. It follows no links.

use std::{
    collections::BTreeSet,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{
    content::{Content, Contents},
    git,
    repositories::make_readable,
    set_aside::is_set_aside,
};

/// What is watched inside a protected folder if the tool can reach that under another spelling.
const COMMAND_FILES: [&str; 6] = [
    ".claude/settings.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".vscode/mcp.json",
    ".vscode/tasks.json",
];
/// Claude Code keeps whole checkouts here.
const WORKTREES: &str = ".claude/worktrees";

#[derive(Serialize, Deserialize)]
pub struct Scanner {
    pub root: PathBuf,
    /// The protected paths that no read-only bind covers.
    watched: Vec<PathBuf>,
    /// The ones that a bind covers. Only the user can change those.
    pub read_only: BTreeSet<PathBuf>,
}

impl Scanner {
    pub fn new(root: PathBuf, protected: BTreeSet<PathBuf>) -> Self {
        let mut watched = Vec::new();
        let mut read_only = BTreeSet::new();
        for path in protected {
            let is_bound = can_be_bound(&path);
            // `.git` is found with the other repositories, and Claude Code rewrites its `.claude.json` all the time.
            let is_exempt = path.ends_with(".git") || (is_bound && path.ends_with(".claude.json"));
            if is_bound && !has_another_spelling(&path) {
                read_only.insert(path);
            } else if is_bound && path.is_dir() {
                let files = COMMAND_FILES.iter().map(|file| path.with_file_name(file));
                watched.extend(files.filter(|file| file.starts_with(&path)));
            } else if !is_exempt {
                watched.push(path);
            }
        }
        Self { root, watched, read_only }
    }

    /// The configs of clients and editors.
    pub fn configs(&self) -> Contents {
        let below = |top: &PathBuf| walk(top, |folder| !folder.ends_with(WORKTREES));
        let entries = self.watched.iter().flat_map(below);
        contents_of(entries.filter(|entry| entry.depth() == 0 || !entry.file_type().is_dir()))
    }

    /// The hooks and settings of each of these `.git`s.
    pub fn repositories(&self, tops: &[PathBuf]) -> Contents {
        let below = |top: &PathBuf| walk(top, |folder| !git::is_data(self.relative(folder)));
        let can_run_code = |entry: &DirEntry| {
            let kind = entry.file_type();
            kind.is_symlink() || (!kind.is_dir() && git::Role::of(self.relative(entry.path())).is_some())
        };
        contents_of(tops.iter().flat_map(below).filter(can_run_code))
    }

    /// Whether a change at `path` is found.
    pub fn covers(&self, path: &Path) -> bool {
        let is_walked =
            || git::is_inside(self.relative(path)) && !self.read_only.iter().any(|top| path.starts_with(top));
        self.watched.iter().any(|watched| path.starts_with(watched)) || is_walked()
    }

    /// What another tool may have made is not the user's, although it exists.
    pub fn watch_what_is_watched_by(&mut self, other: &Self) {
        self.watched
            .extend(self.read_only.extract_if(.., |path| other.covers(path)).filter(|path| !path.ends_with(".git")));
    }

    /// Empty for a path outside the mount.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(Path::new(""))
    }
}

fn walk(top: &Path, is_entered: impl Fn(&Path) -> bool) -> Vec<DirEntry> {
    let mut found = Vec::new();
    let mut unwalked = vec![top.to_owned()];
    while let Some(folder) = unwalked.pop() {
        let entries = WalkDir::new(folder).follow_root_links(false).into_iter();
        for entry in entries.filter_entry(|entry| !entry.file_type().is_dir() || is_entered(entry.path())) {
            match entry {
                Ok(entry) => found.push(entry),
                Err(error) => unwalked.extend(error.path().filter(|folder| make_readable(folder)).map(Into::into)),
            }
        }
    }
    found
}

fn contents_of(entries: impl Iterator<Item = DirEntry>) -> Contents {
    let live = entries.filter(|entry| !(entry.file_type().is_file() && is_set_aside(entry.path())));
    live.filter_map(|entry| Content::at(entry.path()).map(|content| (entry.into_path(), content))).collect()
}

pub fn can_be_bound(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| !found.is_symlink())
}

/// On macOS `.MCP.JSON` is the same file, and a bind covers only the spelling that it names.
fn has_another_spelling(path: &Path) -> bool {
    let inode = |path: &Path| path.symlink_metadata().ok().map(|found| found.ino());
    inode(&path.with_file_name(path.file_name().unwrap_or_default().to_ascii_uppercase())) == inode(path)
}
