//! An open folder. Nothing here follows a link, since a tool may have left one in place of any file or folder.

use std::{
    fs::File,
    io,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    path::Path,
};

use bstr::BString;
use rustix::fs::{self, AtFlags, Dir, FileType, Mode, OFlags};

use super::state::{Content, Reason, SECOND, Stamp, State, Time};

const READ: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);
/// A folder on the way need not be readable.
#[cfg(target_os = "linux")]
const PASS: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
#[cfg(not(target_os = "linux"))]
const PASS: OFlags = READ;

pub struct Folder(OwnedFd);

impl Folder {
    /// `path` is absolute.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut folder = fs::open("/", PASS, Mode::empty())?;
        for step in path.iter().skip(1) {
            folder = fs::openat(&folder, step, PASS | OFlags::DIRECTORY, Mode::empty())?;
        }
        Self(folder).enter(b".")
    }

    /// Gives the folder that holds `path`, and its name there.
    pub fn around(path: &Path) -> io::Result<(Self, &[u8])> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        Ok((Self::open(parent)?, name.as_encoded_bytes()))
    }

    pub fn enter(&self, name: &[u8]) -> io::Result<Self> {
        Ok(Self(fs::openat(self, name, READ | OFlags::DIRECTORY, Mode::empty())?))
    }

    /// They are sorted.
    pub fn names(&self) -> io::Result<Vec<BString>> {
        let mut names = Vec::new();
        for entry in Dir::read_from(self)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if name != b"." && name != b".." {
                names.push(BString::from(name));
            }
        }
        names.sort_unstable();
        Ok(names)
    }

    /// A file comes back unread.
    #[allow(clippy::unnecessary_cast, reason = "the fields have other types on other systems")]
    pub fn state_of(&self, name: &[u8]) -> io::Result<State> {
        let found = fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW)?;
        let content = match FileType::from_raw_mode(found.st_mode) {
            FileType::RegularFile => Content::Unread,
            FileType::Directory => Content::Folder,
            FileType::Symlink => Content::Link(fs::readlinkat(self, name, Vec::new())?.into_bytes().into()),
            _ => Content::NotKept(Reason::Special),
        };
        let time = |seconds: Time, nanos: Time| seconds.saturating_mul(SECOND).saturating_add(nanos);
        let stamp = Stamp {
            inode: found.st_ino as u64,
            size: found.st_size as u64,
            modified: time(found.st_mtime as Time, found.st_mtime_nsec as Time),
            changed: time(found.st_ctime as Time, found.st_ctime_nsec as Time),
        };
        let mode = if matches!(content, Content::Link(_)) { 0o777 } else { found.st_mode as u32 & 0o7777 };
        Ok(State { content, mode, owner: (found.st_uid, found.st_gid), stamp })
    }

    /// Fails for anything but a regular file of at most `max_bytes`.
    pub fn read(&self, name: &[u8], max_bytes: u64) -> io::Result<Vec<u8>> {
        let file = File::from(fs::openat(self, name, READ, Mode::empty())?);
        let found = file.metadata()?;
        if !found.is_file() || found.len() > max_bytes {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut content = Vec::with_capacity(found.len() as usize);
        io::Read::read_to_end(&mut io::Read::take(file, found.len()), &mut content)?;
        Ok(content)
    }
}

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
