//! What is at a path at one moment.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use bstr::BString;
use serde::{Deserialize, Serialize};

/// A larger file is not copied ahead of a call.
pub const MAX_FILE_BYTES: u64 = 16 << 20;
/// Of the files of one mount. The smallest are copied first.
pub const MAX_MOUNT_BYTES: u64 = 512 << 20;

/// Nanoseconds since 1970.
pub type Time = i64;
pub const SECOND: Time = 1_000_000_000;

/// git's name for a content.
pub type BlobId = [u8; 20];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    pub content: Content,
    /// The permissions.
    pub mode: u32,
    pub owner: (u32, u32),
    pub stamp: Stamp,
}

/// The order of the variants is part of the stored format, here and in [`Reason`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    File(#[serde(with = "serde_bytes")] BlobId),
    Link(BString),
    Folder,
    NotKept(Reason),
    /// A file that has been found, and is yet to be read.
    Unread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
pub enum Reason {
    #[display("over {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[display("past the mount's first {} MiB", MAX_MOUNT_BYTES >> 20)]
    NoRoom,
    #[display("hidden or a credential")]
    Hidden,
    #[display("unreadable")]
    Unreadable,
    #[display("not a regular file")]
    Special,
    #[display("git's or a client's own")]
    Protected,
    #[display("too many files or levels")]
    TooMany,
    /// smith cannot put it back where it came from, so to remove it would lose a file that is older than the call.
    #[display("moved from a place that is not kept")]
    MovedIn,
}

/// Differs once a file has been written. A tool can set the time of modification, but not that of the change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    #[serde(with = "postcard::fixint::le")]
    pub modified: Time,
    #[serde(with = "postcard::fixint::le")]
    pub changed: Time,
}

impl State {
    /// For something that is there, and is not looked into.
    pub fn unknown(reason: Reason) -> Self {
        Self { content: Content::NotKept(reason), mode: 0, owner: (0, 0), stamp: Stamp::default() }
    }

    pub fn is_folder(&self) -> bool {
        self.content == Content::Folder
    }

    pub fn blob(&self) -> Option<BlobId> {
        if let Content::File(id) = self.content { Some(id) } else { None }
    }

    pub fn why_not_kept(&self) -> Option<Reason> {
        if let Content::NotKept(reason) = self.content { Some(reason) } else { None }
    }
}

pub fn is_precise(time: Time) -> bool {
    time % (SECOND / 100) != 0
}

/// Whether a file's `time` is surely before `moment`. File systems round their times.
pub fn is_before(time: Time, moment: Time) -> bool {
    let tick = if is_precise(time) { SECOND / 50 } else { 2 * SECOND };
    time.saturating_add(tick) < moment
}

/// Whether two states are alike to a reader. Without a content to compare, the stamps decide.
pub fn is_same(one: Option<&State>, other: Option<&State>) -> bool {
    let Some((one, other)) = one.zip(other) else { return one.is_none() && other.is_none() };
    let is_unknown = |state: &State| matches!(state.content, Content::NotKept(_) | Content::Unread);
    let has_same_content =
        if is_unknown(one) || is_unknown(other) { one.stamp == other.stamp } else { one.content == other.content };
    has_same_content && one.mode == other.mode
}

pub fn time_of(time: SystemTime) -> Time {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_nanos() as Time)
}

pub fn now() -> Time {
    time_of(SystemTime::now())
}

/// Paths are stored as bytes, since they need not be UTF-8.
pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn as_bytes(path: impl Into<PathBuf>) -> BString {
    path.into().into_os_string().into_encoded_bytes().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_trusted_only_once_the_file_systems_clock_has_moved_on() {
        assert!(!is_before(SECOND + 1, SECOND + SECOND / 1000));
        assert!(is_before(SECOND + 1, SECOND + SECOND / 10));
        assert!(!is_before(SECOND, 2 * SECOND));
        assert!(is_before(SECOND, 4 * SECOND));
    }
}
