//! What is at a path that a tool can reach.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    files::{read_untrusted, unix_lines},
    git::Staged,
};

const MAX_KEPT_BYTES: u64 = 1 << 20;

/// By path.
pub type Contents = BTreeMap<PathBuf, Content>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Link(OsString),
    Folder,
    /// A file that is large or cannot be read. It is told apart by its size and time, and cannot be put back.
    Unread(String),
}

impl Content {
    /// It follows no link at the end of `path`.
    pub fn at(path: &Path) -> Option<Self> {
        let found = path.symlink_metadata().ok()?;
        if found.is_dir() {
            return Some(Self::Folder);
        }
        if found.is_symlink() {
            return fs::read_link(path).ok().map(|target| Self::Link(target.into()));
        }
        let is_kept = found.is_file() && found.len() <= MAX_KEPT_BYTES;
        Some(match is_kept.then(|| read_untrusted(path, MAX_KEPT_BYTES)).flatten() {
            Some(bytes) => Self::File { bytes, mode: found.mode() },
            None => Self::Unread(format!("{} {}.{}", found.len(), found.ctime(), found.ctime_nsec())),
        })
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::File { bytes, .. } = self { Some(bytes) } else { None }
    }

    pub fn is_checkout_of(&self, Staged { content, is_link }: &Staged) -> bool {
        match self {
            Self::Link(target) => *is_link && target.as_encoded_bytes() == content,
            Self::File { bytes, .. } => !is_link && unix_lines(bytes.clone()) == unix_lines(content.clone()),
            Self::Folder | Self::Unread(_) => false,
        }
    }
}
