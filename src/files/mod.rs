//! Files that survive a crash, a full disk and a second process.

mod backups;
pub mod base64_tree;
mod batch;
mod format;
mod lock;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, DirBuilder},
    io::{self, ErrorKind, Read},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

pub use backups::Backup;
pub use batch::{Batch, write, write_private};
pub use format::{load, load_up_to, stored, stored_as, too_new};
use include_dir::{Dir, DirEntry};
pub use lock::{Lock, Presence};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use crate::error::{Error, OnPath, Result};

/// Relative paths and their contents, in a stable order.
pub type Tree = BTreeMap<String, Vec<u8>>;

/// The paths and contents of `files` in turn, as parts of a digest.
pub fn parts(files: &Tree) -> impl Iterator<Item = &[u8]> {
    files.iter().flat_map(|(path, content)| [path.as_bytes(), content])
}

/// A [`Tree`] holds no modes, so a file is made executable by what it begins with.
pub fn is_program(content: &[u8]) -> bool {
    content.starts_with(b"#!") || content.starts_with(b"\x7fELF")
}

/// git may check a text file out with CRLF, which is no edit.
pub fn unix_lines(content: Vec<u8>) -> Vec<u8> {
    String::from_utf8(content)
        .map_or_else(std::string::FromUtf8Error::into_bytes, |text| text.replace("\r\n", "\n").into())
}

/// A file's content, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Ok(content) => Ok(Some(content)),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(cause) => Err(Error::io("read", path, cause)),
    }
}

/// A file's content, which is taken off `bytes_left`. `None` if it is more than that, without reading the rest.
pub fn read_within(path: &Path, bytes_left: &mut u64) -> io::Result<Option<Vec<u8>>> {
    let mut content = Vec::new();
    fs::File::open(path)?.take(*bytes_left + 1).read_to_end(&mut content)?;
    let Some(rest) = bytes_left.checked_sub(content.len() as u64) else { return Ok(None) };
    *bytes_left = rest;
    Ok(Some(content))
}

/// Gives the start of a file that a tool can reach, and so may have swapped for a link or a pipe by now.
pub fn read_untrusted(path: &Path, max_bytes: u64) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = std::fs::File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let mut content = Vec::new();
    file.take(max_bytes).read_to_end(&mut content).ok().map(|_| content)
}

/// Differs once a file has been replaced. The inode alone would not, since its number is soon used again.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Identity(u64, Option<SystemTime>);

impl Identity {
    pub fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|found| Self(found.ino(), found.created().ok()))
    }

    /// Whether it can be relied on after its file is gone, which takes a file system that knows when a file was made.
    pub fn is_lasting(&self) -> bool {
        self.1.is_some()
    }
}

/// Changes whenever a file does. Files are replaced by renaming, which also stamps the folder that holds them.
pub type Stamp = Option<(u64, i64, i64)>;

pub fn stamp(path: PathBuf) -> Stamp {
    path.metadata().ok().map(|found| (found.ino(), found.mtime(), found.mtime_nsec()))
}

/// An absolute path with every link followed, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        path.components().fold(PathBuf::new(), |mut real, step| {
            if step == Component::ParentDir {
                real.pop();
                return real;
            }
            real.push(step);
            real.canonicalize().unwrap_or(real)
        })
    })
}

/// The time since a file was last written, or `None` if there is no such file.
pub fn age(path: &Path) -> Option<Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// The paths in a folder, or none if it cannot be listed.
pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The sorted names, less their extension, of a folder's files that have one of `extensions`.
pub fn stems(folder: &Path, extensions: &[&str]) -> impl Iterator<Item = String> + use<> {
    let wanted = children(folder).filter(|path| extensions.iter().any(|&one| path.extension() == Some(one.as_ref())));
    wanted.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).collect::<BTreeSet<_>>().into_iter()
}

/// Every file below a folder that is embedded in the binary.
pub fn embedded(dir: &Dir) -> Tree {
    let entries = dir.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(dir) if dir.path().ends_with("node_modules") || dir.path().ends_with("__pycache__") => {
            Tree::new()
        }
        DirEntry::Dir(dir) => embedded(dir),
        DirEntry::File(file) => Tree::from([(file.path().display().to_string(), file.contents().to_vec())]),
    });
    entries.collect()
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::io("remove", path, cause)),
        _ => Ok(()),
    }
}

pub fn create_parent(path: &Path, mode: u32) -> Result<()> {
    let Some(parent) = path.parent() else { return Ok(()) };
    DirBuilder::new().recursive(true).mode(mode).create(parent).on("create", parent)
}
