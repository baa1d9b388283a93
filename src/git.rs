//! What git says about a folder. Without git or a repository, nothing is tracked.

use std::{
    cell::OnceCell,
    collections::BTreeMap,
    ffi::OsStr,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, SystemTime},
};

use bstr::ByteSlice;

use crate::files::{self, Stamp};

/// A lock on the index that is older than this may have been left by a crash.
const CHECKOUT_PATIENCE: Duration = Duration::from_secs(10);

const ANSWER_PATIENCE: Duration = Duration::from_secs(20);

/// The checkout that a folder lies in.
pub struct WorkTree {
    folder: PathBuf,
    top: Option<PathBuf>,
    index: OnceCell<Index>,
}

/// A file as git would check it out.
pub struct Staged {
    pub content: Vec<u8>,
    pub is_link: bool,
}

#[derive(Default)]
struct Index {
    /// The ID of each tracked file's content, by the file's absolute path.
    blobs: BTreeMap<PathBuf, Vec<u8>>,
    /// The index's own file, and its stamp from before it was read.
    file: Option<(PathBuf, Stamp)>,
}

impl WorkTree {
    /// `folder` must be a real path. git is not run until a question needs it.
    pub fn around(folder: &Path) -> Self {
        Self { folder: folder.into(), top: top_of(folder), index: OnceCell::new() }
    }

    pub fn top(&self) -> Option<&Path> {
        self.top.as_deref()
    }

    /// Whether it tracks the file at `path`, or a file below it.
    pub fn tracks(&self, path: &Path) -> bool {
        self.index().blobs.range(path.to_owned()..).next().is_some_and(|(first, _)| first.starts_with(path))
    }

    /// Whether `git add` would pass over `path`, which need not exist. A folder's path ends in `/`.
    pub fn ignores(&self, path: &Path) -> bool {
        !self.ask(&["--no-literal-pathspecs", "check-ignore", "--"], Some(path)).is_empty()
    }

    /// Whether a tracked file, of any name, has the content of the file at `path`.
    pub fn has_content_of(&self, path: &Path) -> bool {
        let id = self.ask(&["hash-object", "--no-filters", "--"], Some(path));
        self.index().blobs.values().any(|blob| blob == id.trim_ascii())
    }

    /// What the index holds for `path`. It waits a moment for a checkout, which writes the index after the files.
    pub fn staged(&self, path: &Path) -> Option<Staged> {
        let lock = self.own_file("index.lock")?;
        let is_fresh = |time: SystemTime| time.elapsed().is_ok_and(|age| age < CHECKOUT_PATIENCE);
        while lock.metadata().and_then(|found| found.modified()).is_ok_and(is_fresh) {
            thread::sleep(Duration::from_millis(10));
        }
        let entry = self.ask(&["ls-files", "--stage", "--"], Some(path));
        let mut fields = entry.fields_with(|c| c.is_ascii_whitespace());
        let is_link = fields.next()? == b"120000";
        Some(Staged { content: self.ask(&["cat-file", "blob", fields.next()?.to_str().ok()?], None), is_link })
    }

    /// The files below `folder` that it tracks although a rule would ignore them.
    pub fn tracked_despite_rules(&self, folder: &Path) -> Vec<PathBuf> {
        let listing = self.ask(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard", "--"], Some(folder));
        listing.split_str("\0").filter_map(|path| self.locate(path)).collect()
    }

    /// The file of rules that `core.excludesFile` names, in any of git's configs.
    pub fn excludes_file(&self) -> Option<PathBuf> {
        self.locate(self.ask(&["config", "--path", "core.excludesFile"], None).trim_ascii_end())
    }

    /// A file in the repository's own folder, such as `index`, wherever that folder is.
    pub fn own_file(&self, name: &str) -> Option<PathBuf> {
        self.locate(self.ask(&["rev-parse", "--git-path", name], None).trim_ascii_end())
    }

    /// The paths of the tracked files from its top, sorted, each ending in a NUL.
    pub fn tracked_names(&self) -> Vec<u8> {
        self.ask(&["ls-files", "-z"], None)
    }

    /// Whether what it has said about tracked files still holds.
    pub fn is_current(&self) -> bool {
        self.index.get().is_none_or(|index| {
            let is_unchanged = |(file, stamp): &(PathBuf, Stamp)| files::stamp(file.clone()) == *stamp;
            top_of(&self.folder) == self.top && index.file.as_ref().is_none_or(is_unchanged)
        })
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let file = self.own_file("index");
            let file = file.map(|file| (file.clone(), files::stamp(file)));
            // An entry is the mode, the ID and the stage, and then a tab and the path.
            let read_entry = |entry: &[u8]| {
                let (about, path) = entry.split_once_str("\t")?;
                Some((self.locate(path)?, about.split_str(" ").nth(1)?.to_vec()))
            };
            let listing = self.ask(&["ls-files", "-z", "--stage"], None);
            Index { blobs: listing.split_str("\0").filter_map(read_entry).collect(), file }
        })
    }

    fn locate(&self, printed: &[u8]) -> Option<PathBuf> {
        Some(self.top()?.join(OsStr::from_bytes(printed))).filter(|_| !printed.is_empty())
    }

    /// Gives what git prints, or nothing if it fails.
    fn ask(&self, words: &[&str], path: Option<&Path>) -> Vec<u8> {
        let Some(top) = &self.top else { return Vec::new() };
        let mut git = command(top);
        // Inside a git hook these name the hook's repository.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        printed_in_time(git.arg("--literal-pathspecs").args(words).args(path)).unwrap_or_default()
    }
}

/// A tool may have made the repository around `folder`, so its config must start no program: no monitor, and no fetch.
pub fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false"]).env("GIT_ALLOW_PROTOCOL", "").current_dir(folder);
    git
}

/// `None` if git says no, if there is no repository, or if there is no git.
pub fn printed_by(git: &mut Command) -> Option<Vec<u8>> {
    git.output().ok().filter(|output| output.status.success()).map(|output| output.stdout)
}

/// A tool may have left a pipe in place of one of a repository's files, for which git would wait forever.
fn printed_in_time(git: &mut Command) -> Option<Vec<u8>> {
    let mut child = git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut stdout = child.stdout.take()?;
    let (sender, received) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || {
        let mut printed = Vec::new();
        sender.send(stdout.read_to_end(&mut printed).map(|_| printed))
    });
    let printed = received.recv_timeout(ANSWER_PATIENCE).inspect_err(|_| _ = child.kill());
    child.wait().ok().filter(ExitStatus::success).and(printed.ok()?.ok())
}

/// Gives the top of the checkout that `folder` lies in.
pub fn top_of(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find(|folder| folder.join(".git").exists()).map(Into::into)
}
