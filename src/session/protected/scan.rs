//! Finds the files of a writable mount that make git, an editor or an MCP client run code. It follows no links.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{BLOCKED, git};
use crate::files::read_untrusted;

/// A larger file is told apart by its size and time, and cannot be put back.
const MAX_KEPT_BYTES: u64 = 1 << 20;
const OWNER_MAY_READ: u32 = 0o400;
/// What is watched inside a protected folder if the tool can reach that under another spelling.
const COMMAND_FILES: [&str; 6] = [
    ".claude/settings.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".vscode/mcp.json",
    ".vscode/tasks.json",
];

/// By path.
pub type Findings = BTreeMap<PathBuf, Finding>;

#[derive(Serialize, Deserialize)]
pub struct Finding {
    /// Differs whenever what it would run does. It is empty if that is nothing.
    pub effect: Vec<u8>,
    pub content: Option<Content>,
}

#[derive(Serialize, Deserialize)]
pub enum Content {
    File { bytes: Vec<u8>, mode: u32 },
    Link(OsString),
}

#[derive(Serialize, Deserialize)]
pub struct Scanner {
    pub root: PathBuf,
    /// The protected paths that no read-only bind covers.
    watched: Vec<PathBuf>,
    /// The ones that it covers. Only the user can change those.
    read_only: BTreeSet<PathBuf>,
}

impl Scanner {
    pub fn new(root: PathBuf, protected: BTreeSet<PathBuf>) -> Self {
        let (mut watched, mut read_only) = (Vec::new(), BTreeSet::new());
        for path in protected.into_iter().filter(|path| path.starts_with(&root) && *path != root) {
            let is_bound = path.symlink_metadata().is_ok_and(|found| !found.is_symlink());
            // `.git` is left to the walk, and Claude Code rewrites its `.claude.json` all the time.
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

    /// The configs of clients and editors. This takes a few system calls.
    pub fn configs(&self) -> Findings {
        self.watched.iter().filter_map(|path| Some((path.clone(), inspect(path)?))).collect()
    }

    /// The hooks and settings of each git repository, at any depth. This reads every folder.
    pub fn repositories(&self) -> Findings {
        let (mut findings, mut unwalked) = (Findings::new(), vec![self.root.clone()]);
        let is_walked = |entry: &DirEntry| {
            let is_git_data = || entry.file_type().is_dir() && git::is_data(self.relative(entry.path()));
            !self.read_only.contains(entry.path()) && !is_git_data()
        };
        while let Some(folder) = unwalked.pop() {
            for entry in WalkDir::new(folder).follow_root_links(false).into_iter().filter_entry(is_walked) {
                match entry {
                    Ok(entry) => findings.extend(self.inspect_in_git(&entry).map(|found| (entry.into_path(), found))),
                    // git needs no listing to run a hook, so a tool could hide one in a folder that cannot be listed.
                    Err(error) => unwalked.extend(error.path().filter(|folder| make_readable(folder)).map(Into::into)),
                }
            }
        }
        findings
    }

    /// Whether a change at `path` is found.
    pub fn covers(&self, path: &Path) -> bool {
        let is_walked =
            || git::is_inside(self.relative(path)) && !self.read_only.iter().any(|top| path.starts_with(top));
        self.watched.iter().any(|watched| watched == path) || is_walked()
    }

    /// What another tool may have made is not the user's, although it exists.
    pub fn watch_what_is_watched_by(&mut self, other: &Self) {
        self.watched
            .extend(self.read_only.extract_if(.., |path| other.covers(path)).filter(|path| !path.ends_with(".git")));
    }

    /// Empty for a path outside the mount.
    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(Path::new(""))
    }

    fn inspect_in_git(&self, entry: &DirEntry) -> Option<Finding> {
        let (path, kind) = (self.relative(entry.path()), entry.file_type());
        if kind.is_dir() || !git::is_inside(path) || entry.file_name().to_string_lossy().contains(BLOCKED) {
            return None;
        }
        if kind.is_symlink() || git::is_hook(path) {
            return inspect(entry.path());
        }
        let effect_of = git::effect_of_file(path)?;
        let mut finding = inspect(entry.path())?;
        if let Some(Content::File { bytes, .. }) = &finding.content {
            finding.effect = effect_of(bytes);
        }
        Some(finding)
    }
}

/// On macOS `.MCP.JSON` is the same file, and a bind covers only the spelling that it names.
fn has_another_spelling(path: &Path) -> bool {
    let inode = |path: &Path| path.symlink_metadata().ok().map(|found| found.ino());
    inode(&path.with_file_name(path.file_name().unwrap_or_default().to_ascii_uppercase())) == inode(path)
}

/// Tells whether it was not readable, and is now.
fn make_readable(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|found| {
        let readable = Permissions::from_mode(found.mode() | OWNER_MAY_READ);
        found.is_dir() && found.mode() & OWNER_MAY_READ == 0 && fs::set_permissions(folder, readable).is_ok()
    })
}

/// `None` if nothing is there.
pub fn inspect(path: &Path) -> Option<Finding> {
    let found = path.symlink_metadata().ok()?;
    let content = if found.is_symlink() {
        fs::read_link(path).ok().map(|target| Content::Link(target.into()))
    } else {
        let bytes =
            (found.is_file() && found.len() <= MAX_KEPT_BYTES).then(|| read_untrusted(path, MAX_KEPT_BYTES)).flatten();
        bytes.map(|bytes| Content::File { bytes, mode: found.mode() })
    };
    let effect = match &content {
        Some(Content::File { bytes, mode }) => [&mode.to_le_bytes(), &bytes[..]].concat(),
        Some(Content::Link(target)) => [b"-> ", target.as_encoded_bytes()].concat(),
        None => format!("{} {}.{}", found.len(), found.ctime(), found.ctime_nsec()).into(),
    };
    Some(Finding { effect, content })
}
