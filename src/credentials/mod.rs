//! Which files hold credentials. Mounts, a spec's files and `import script` all ask here.

mod git_config;
mod names;
#[cfg(test)]
mod tests;

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;
pub use git_config::GitConfig;
use names::Sort;
use rustix::fs::{Mode, OFlags};

use crate::git::WorkTree;

/// A key or a git config is far smaller, so no more of a file is read.
const MAX_READ_BYTES: u64 = 4 << 20;

/// The credential files of one project, and of the folders around it. All paths are absolute.
pub struct Credentials {
    root: PathBuf,
    /// smith's state for the project, which is older than anything that the project's tools have written.
    state: Option<PathBuf>,
    work_tree: WorkTree,
}

impl Credentials {
    /// `root` must be a real path.
    pub fn of(root: &Path, state: Option<&Path>) -> Self {
        Self { root: root.into(), state: state.map(Into::into), work_tree: WorkTree::around(root) }
    }

    /// Whether the file at `path`, or the file that it links to, holds credentials and is not tracked.
    pub fn are_in(&self, path: &Path) -> bool {
        let Ok(real) = path.canonicalize() else { return false };
        let is_in_config = || self.is_git_config(&real) && GitConfig::read(&real).without_credentials().is_some();
        (self.are_named_by(path, &real) || self.are_named_by(&real, &real) || is_in_config()) && !self.is_tracked(&real)
    }

    /// Whether the name `path` stands for credentials. `real` is the file that it leads to.
    pub fn are_named_by(&self, path: &Path, real: &Path) -> bool {
        match names::of_file(self.shorten(path)) {
            Sort::Harmless | Sort::GitConfig => false,
            Sort::Credential => !names::is_example(real),
            Sort::Key { is_private_by_default } => is_private_key(&read_start(real), is_private_by_default),
        }
    }

    /// Whether all files in the folder at `path` count as credentials.
    pub fn fill_folder(&self, path: &Path) -> bool {
        names::is_credential_folder(self.shorten(path))
    }

    /// Whether a package manager has filled the folder at `path`, so that nothing in it is the user's credential.
    pub fn is_package_folder(&self, path: &Path) -> bool {
        names::is_package_folder(self.shorten(path))
    }

    pub fn is_git_config(&self, path: &Path) -> bool {
        names::of_file(self.shorten(path)) == Sort::GitConfig
    }

    /// Whether the project's own repository tracks the file at `path`, or a file below it.
    pub fn is_tracked(&self, path: &Path) -> bool {
        // A tool can write any name into a repository that it has made, but not a content that it has never seen.
        self.work_tree.tracks(path)
            && (path.is_dir() || self.is_users_repository() || self.work_tree.has_content_of(path))
    }

    pub fn work_tree(&self) -> &WorkTree {
        &self.work_tree
    }

    /// Tells whether git's index has changed, and if so forgets what was read from it.
    pub fn notice_new_index(&mut self) -> bool {
        let is_new = !self.work_tree.is_current();
        if is_new {
            self.work_tree = WorkTree::around(&self.root);
        }
        is_new
    }

    /// Whether the repository was there before any tool of the project ran.
    fn is_users_repository(&self) -> bool {
        let birth = |path: &Path| path.symlink_metadata().and_then(|found| found.created()).ok();
        let Some(state) = self.state.as_ref().filter(|state| state.exists()) else { return true };
        let repository = self.work_tree.top().and_then(|top| birth(&top.join(".git")));
        repository.zip(birth(state)).is_some_and(|(repository, state)| repository <= state)
    }

    /// The folders above the project say nothing about its files.
    fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

/// Certificates and private keys share their extensions, so the content decides where it can.
fn is_private_key(content: &[u8], by_default: bool) -> bool {
    let is_public = ["-----BEGIN CERTIFICATE", "-----BEGIN TRUSTED", "PUBLIC KEY", " CRL-----", " PARAMETERS-----"]
        .iter()
        .any(|mark| content.contains_str(mark));
    // A Keynote presentation is a zip file that ends in `.key`.
    let is_no_key = content.is_empty() || content.starts_with(b"PK\x03\x04");
    content.contains_str("PRIVATE KEY") || (by_default && !is_public && !is_no_key)
}

/// Gives nothing for a file that cannot be read. A tool may have put a link or a pipe in the file's place by now.
fn read_start(path: &Path) -> Vec<u8> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut content = Vec::new();
    if let Ok(file) = rustix::fs::open(path, flags, Mode::empty()) {
        let _ = File::from(file).take(MAX_READ_BYTES).read_to_end(&mut content);
    }
    content
}
