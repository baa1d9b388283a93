//! Which files hold credentials. Mounts, a spec's files and `import script` all ask here.

mod git_file;
mod names;
#[cfg(test)]
mod tests;

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use bstr::ByteSlice;
pub use git_file::GitFile;
use git_file::{MAX_TEXT_BYTES, compile};
use names::Sort;
use regex::bytes::Regex;

use crate::{files, git::WorkTree};

/// No more is read of a file that may be a key.
const MAX_KEY_BYTES: u64 = 1 << 20;

/// In JSON or TOML, a setting that is named as a credential and has a value of its own, or a URL with a password.
static LITERAL_CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let names = "token|key|secret|password|passwd|authorization|credentials?|_pat";
    compile(&format!(r#"(?:{names})(?:"?\s*[:=]\s*["']|"\s*,\s*"|=)[^"'$<]{{6,}}["'&]|://[^/"\s$]+:[^/"\s$]+@"#))
});

pub enum Share {
    None,
    Whole,
    /// git needs the file, so only its credentials are to be kept from a tool, if it has any.
    OfGit(GitFile),
}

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
        let holds_some = |name: &Path| match self.share_of(name, &real) {
            Share::None => false,
            Share::Whole => true,
            Share::OfGit(file) => file.without_credentials().is_some(),
        };
        (holds_some(path) || (real != path && holds_some(&real))) && !self.is_tracked(&real)
    }

    /// How much of the file at `real` is a credential, going by the name `path` that leads to it.
    pub fn share_of(&self, path: &Path, real: &Path) -> Share {
        let is_whole = match names::of_file(self.shorten(path)) {
            Sort::Harmless => false,
            Sort::Credential => !names::is_example(real),
            Sort::Key { is_private_by_default } => is_private_key(&read(real, MAX_KEY_BYTES), is_private_by_default),
            Sort::ClientConfig => LITERAL_CREDENTIAL.is_match(&read(real, MAX_TEXT_BYTES)),
            Sort::GitConfig => return Share::OfGit(GitFile::config(real)),
            Sort::GitLog => return Share::OfGit(GitFile::Log(read(real, MAX_TEXT_BYTES))),
        };
        if is_whole { Share::Whole } else { Share::None }
    }

    /// Whether all files in the folder at `path` count as credentials.
    pub fn fill_folder(&self, path: &Path) -> bool {
        names::is_credential_folder(self.shorten(path))
    }

    /// Whether a package manager has filled the folder at `path`, so that nothing in it is the user's credential.
    pub fn is_package_folder(&self, path: &Path) -> bool {
        names::is_package_folder(self.shorten(path))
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

/// Whether the name alone suggests credentials, for a file that is no longer on disk.
pub fn may_be_in(path: &Path) -> bool {
    names::of_file(path) != Sort::Harmless && !names::is_example(path)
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

/// Gives nothing for a file that cannot be read.
fn read(path: &Path, max_bytes: u64) -> Vec<u8> {
    files::read_untrusted(path, max_bytes).unwrap_or_default()
}
