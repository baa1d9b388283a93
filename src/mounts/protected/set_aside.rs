//! Takes a file out of use, and deletes nothing.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Write},
    os::fd::OwnedFd,
    path::Path,
};

use rustix::{
    fs::{AtFlags, CWD, Mode, OFlags, fchmod, fstat, openat, readlinkat, renameat, symlinkat, unlinkat},
    io::Errno,
};

use super::content::Content;
use crate::text;

const MARK: &str = "blocked-by-smith-";

pub fn is_set_aside(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.as_encoded_bytes().starts_with(MARK.as_bytes()))
}

/// Renames `path`, which is in the mount `root`, and puts `replacement` in its place. Gives its new name, unless it is gone.
pub fn set_aside(root: &Path, path: &Path, replacement: Option<&Content>) -> io::Result<Option<String>> {
    let name = path.file_name().unwrap_or_default();
    // The end is random, so that the tool cannot have taken the name.
    let new_name = format!("{}.{MARK}{:.6}", name.display(), text::random_token().map_err(io::Error::other)?);
    let folder = match open_parent(root, path).and_then(|folder| rename(&folder, name, &new_name).map(|()| folder)) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(None),
        renamed => renamed?,
    };
    // A client would follow a link of any name, as to a folder of skills. So only its text stays.
    if let Ok(target) = readlinkat(&folder, &new_name, Vec::new()) {
        unlinkat(&folder, &new_name, AtFlags::empty())?;
        create(&folder, new_name.as_ref(), target.as_bytes(), 0o644)?;
    }
    match replacement {
        Some(Content::Link(target)) => symlinkat(target, &folder, name)?,
        Some(Content::File { bytes, mode }) => create(&folder, name, bytes, *mode)?,
        Some(Content::Folder | Content::Unread(_)) | None => {}
    }
    Ok(Some(new_name))
}

fn rename(folder: &OwnedFd, name: &OsStr, new_name: &str) -> Result<(), Errno> {
    renameat(folder, name, folder, new_name).or_else(|_| {
        // The tool may have made the folder read-only.
        fchmod(folder, Mode::from_raw_mode(fstat(folder)?.st_mode) | Mode::WUSR)?;
        renameat(folder, name, folder, new_name)
    })
}

fn create(folder: &OwnedFd, name: &OsStr, bytes: &[u8], mode: u32) -> io::Result<()> {
    let file = openat(folder, name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC, Mode::empty())?;
    fchmod(&file, Mode::from_raw_mode(mode as _))?;
    File::from(file).write_all(bytes)
}

/// One step at a time and through no link, so that the tool cannot lead smith out of the mount.
fn open_parent(root: &Path, path: &Path) -> Result<OwnedFd, Errno> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let steps = path.parent().and_then(|parent| parent.strip_prefix(root).ok()).ok_or(Errno::NOENT)?;
    let top = openat(CWD, root, flags, Mode::empty())?;
    steps.iter().try_fold(top, |folder, step| openat(folder, step, flags, Mode::empty()))
}
