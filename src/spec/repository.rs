//! Reads a project's files, from its folder or from the copies that a revision has.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use globset::GlobBuilder;

use super::{
    file_ref::{relative_path, too_large},
    listing,
};
use crate::{
    credentials::Credentials,
    files::{self, Tree},
};

const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

/// Where a project's files are read from.
pub enum Repository<'a> {
    Disk {
        /// With its links followed.
        root: &'a Path,
        /// Folders that no spec may read, even if they lie in the project.
        private: &'a [PathBuf],
        credentials: Box<Credentials>,
    },
    /// As they were kept with a revision.
    Memory(&'a Tree),
    /// Another project's, from a pulled image.
    Copies(&'a Tree),
}

impl Repository<'_> {
    /// `None` if there is no such file.
    pub fn read(&self, path: &str, bytes_left: &mut u64) -> Result<Option<Vec<u8>>, String> {
        let content = self.read_any(path, bytes_left)?;
        match self {
            Self::Disk { root, credentials, .. } if content.is_some() && credentials.are_in(&root.join(path)) => {
                Err(listing::holds_credentials(path))
            }
            _ => Ok(content),
        }
    }

    /// Whether there is such a file, and git does not ignore it.
    pub fn is_shared(&self, path: &str) -> bool {
        match self {
            Self::Memory(files) | Self::Copies(files) => files.contains_key(path),
            Self::Disk { root, credentials, .. } => {
                root.join(path).is_file() && !credentials.work_tree().ignores(&root.join(path))
            }
        }
    }

    fn read_any(&self, path: &str, bytes_left: &mut u64) -> Result<Option<Vec<u8>>, String> {
        let (root, private) = match self {
            Self::Memory(files) | Self::Copies(files) => return Ok(files.get(path).cloned()),
            Self::Disk { root, private, .. } => (root, private),
        };
        let Some(file) = locate(root, private, path)?.filter(|file| file.is_file()) else { return Ok(None) };
        let content = files::read_within(&file, bytes_left).map_err(|cause| format!("cannot read {path}: {cause}"))?;
        content.map(Some).ok_or_else(too_large)
    }

    /// The files below a folder, or else those that a glob matches.
    pub fn expand(&self, pattern: &str) -> Result<Vec<String>, String> {
        let below = self.list(pattern, None)?;
        let Some(first_wildcard) = pattern.find(GLOB_CHARACTERS).filter(|_| below.is_empty()) else { return Ok(below) };
        let glob = GlobBuilder::new(pattern).literal_separator(true).build().map_err(|cause| cause.to_string())?;
        let (folder, _) = pattern[..first_wildcard].rsplit_once('/').unwrap_or_default();
        let depth =
            (!pattern.contains("**")).then(|| pattern[folder.len()..].trim_start_matches('/').split('/').count());
        let matcher = glob.compile_matcher();
        Ok(self.list(folder, depth)?.into_iter().filter(|path| matcher.is_match(path)).collect())
    }

    fn list(&self, folder: &str, depth: Option<usize>) -> Result<Vec<String>, String> {
        let (root, private, credentials) = match self {
            Self::Memory(files) | Self::Copies(files) => {
                return Ok(files.keys().filter(|path| Path::new(path).starts_with(folder)).cloned().collect());
            }
            Self::Disk { root, private, credentials } => (root, private, credentials),
        };
        if locate(root, private, folder)?.is_none() {
            return Ok(Vec::new());
        }
        let files = listing::files_below(&root.join(folder), depth, credentials)
            .map_err(|cause| format!("cannot list the project's files: {cause}"))?;
        let name = |file: &PathBuf| relative_path(&file.strip_prefix(root).unwrap_or(file).display().to_string());
        Ok(files.iter().filter_map(name).collect())
    }
}

/// Where `path` leads once its links are followed, if anywhere.
fn locate(root: &Path, private: &[PathBuf], path: &str) -> Result<Option<PathBuf>, String> {
    match root.join(path).canonicalize() {
        Ok(real) if !real.starts_with(root) => Err(format!("{path} is behind a link that leads outside the project")),
        Ok(real) if private.iter().any(|folder| real.starts_with(folder)) => {
            Err(format!("{path} is among smith's grants, secrets and settings"))
        }
        Ok(real) => Ok(Some(real)),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(cause) => Err(format!("cannot read {path}: {cause}")),
    }
}

/// Keeps what it reads, up to a limit on the whole.
pub(super) struct Reader<'a> {
    pub repository: &'a Repository<'a>,
    /// All that has been read.
    pub files: Tree,
    pub bytes_left: u64,
}

impl Reader<'_> {
    pub fn read(&mut self, path: &str) -> Result<Option<Vec<u8>>, String> {
        if !self.files.contains_key(path) {
            let Some(content) = self.repository.read(path, &mut self.bytes_left)? else { return Ok(None) };
            self.files.insert(path.into(), content);
        }
        Ok(self.files.get(path).cloned())
    }

    /// Reads a file even if it holds credentials, and keeps none of it.
    pub fn peek_at_credentials(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        self.repository.read_any(path, &mut { self.bytes_left })
    }
}
