//! Finds the files of a writable mount that make git, an editor or an MCP client run code. It follows no links.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs::{self, File},
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

use bstr::ByteSlice;
use regex::bytes::Regex;
use rustix::fs::{Mode, OFlags};
use walkdir::{DirEntry, WalkDir};

use super::BLOCKED;

/// A larger file is told apart by its size and time, and cannot be put back.
const MAX_KEPT_BYTES: u64 = 1 << 20;
/// Folders inside `.git` that are large, or whose names the user chooses. git runs nothing from them.
const GIT_DATA: [&str; 3] = ["objects", "refs", "logs"];
/// What is watched inside a protected folder if the tool can reach that under another spelling.
const COMMAND_FILES: [&str; 6] = [
    ".claude/settings.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".vscode/mcp.json",
    ".vscode/tasks.json",
];
/// The lines of a git config that name a program, a folder of hooks or another config.
static GIT_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let keys = "askpass|browser|clean|cmd|command|driver|editor|external|fsmonitor|helper|pager|path|process|program|proxy|receivepack|smudge|textconv|uploadpack";
    Regex::new(&format!(r"(?i-u)^.*(({keys})\s*=|=[\s\x22]*(!|ext::)|\[pager|\\\r?$).*"))
        .expect("it is part of the binary")
});

/// By path.
pub type Findings = BTreeMap<PathBuf, Finding>;

pub struct Finding {
    /// Differs whenever what it would run does. It is empty if that is nothing.
    pub effect: Vec<u8>,
    pub content: Option<Content>,
}

pub enum Content {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
}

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
        let inside = |entry: &DirEntry| entry.path().strip_prefix(&self.root).unwrap_or(Path::new("")).to_owned();
        let is_walked = |entry: &DirEntry| {
            !entry.file_type().is_dir() || !(self.read_only.contains(entry.path()) || is_git_data(&inside(entry)))
        };
        let entries = WalkDir::new(&self.root).into_iter().filter_entry(is_walked).flatten();
        let of_git = entries.filter(|entry| in_git(&inside(entry)).is_some() && !self.read_only.contains(entry.path()));
        of_git.filter_map(|entry| Some((entry.path().to_owned(), inspect_in_git(&entry)?))).collect()
    }
}

/// On macOS `.MCP.JSON` is the same file, and a bind covers only the spelling that it names.
fn has_another_spelling(path: &Path) -> bool {
    let inode = |path: &Path| path.symlink_metadata().ok().map(|found| found.ino());
    inode(&path.with_file_name(path.file_name().unwrap_or_default().to_ascii_uppercase())) == inode(path)
}

/// The steps of `path` after the first `.git`, if it has one.
fn in_git(path: &Path) -> Option<impl Iterator<Item = Component<'_>>> {
    let mut steps = path.components();
    steps.any(|step| step.as_os_str().eq_ignore_ascii_case(".git")).then_some(steps)
}

fn is_git_data(path: &Path) -> bool {
    in_git(path).is_some_and(|mut steps| steps.any(|step| GIT_DATA.iter().any(|name| step.as_os_str() == *name)))
}

fn inspect_in_git(entry: &DirEntry) -> Option<Finding> {
    let lower = |name: Option<&OsStr>| name.unwrap_or_default().to_string_lossy().to_lowercase();
    let (path, kind) = (entry.path(), entry.file_type());
    let (name, folder) = (lower(path.file_name()), lower(path.parent()?.file_name()));
    if kind.is_dir() || name.contains(BLOCKED) || name.ends_with(".sample") {
        return None;
    }
    if kind.is_symlink() || folder == "hooks" {
        return inspect(path);
    }
    let effect_of: fn(&[u8]) -> Vec<u8> = match name.as_str() {
        "config" | "config.worktree" => |text| bstr::join("\n", text.lines().filter(|line| GIT_COMMAND.is_match(line))),
        // These two send git to another folder for its hooks. The usual ones lead where the walk looks too.
        ".git" => |text| if leads_into_git(text) { Vec::new() } else { text.into() },
        "commondir" => |text| if text.trim_ascii() == b"../.." { Vec::new() } else { text.into() },
        _ => return None,
    };
    let mut finding = inspect(path)?;
    if let Some(Content::File { bytes, .. }) = &finding.content {
        finding.effect = effect_of(bytes);
    }
    Some(finding)
}

fn leads_into_git(git_file: &[u8]) -> bool {
    let target = git_file.trim_ascii().strip_prefix(b"gitdir: ").and_then(|target| target.to_path().ok());
    target.is_some_and(|target| {
        !is_git_data(target) && in_git(target).is_some_and(|mut steps| steps.all(|step| step != Component::ParentDir))
    })
}

/// `None` if nothing is there.
fn inspect(path: &Path) -> Option<Finding> {
    let found = path.symlink_metadata().ok()?;
    let content = if found.is_symlink() {
        fs::read_link(path).ok().map(Content::Link)
    } else {
        let bytes = (found.is_file() && found.len() <= MAX_KEPT_BYTES).then(|| read(path)).flatten();
        bytes.map(|bytes| Content::File { bytes, mode: found.mode() })
    };
    let effect = match &content {
        Some(Content::File { bytes, mode }) => [&mode.to_le_bytes(), &bytes[..]].concat(),
        Some(Content::Link(target)) => [b"-> ", target.as_os_str().as_encoded_bytes()].concat(),
        None => format!("{} {}.{}", found.len(), found.ctime(), found.ctime_nsec()).into(),
    };
    Some(Finding { effect, content })
}

/// The tool may have put a link or a pipe in the file's place by now.
fn read(path: &Path) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let (file, mut bytes) = (File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?), Vec::new());
    file.take(MAX_KEPT_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
}
