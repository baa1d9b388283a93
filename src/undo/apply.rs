//! Makes the changes of an undo on disk. It replaces files and never writes into one, so it follows no link of any kind.

use std::{
    fs::{File, Permissions},
    io::{self, Write},
    os::unix::fs::{PermissionsExt, fchown},
};

use rustix::fs::{self, AtFlags, Gid, Mode, OFlags, Uid};

use super::{
    folder::Folder,
    listing::Change,
    objects::Reader,
    state::{Content, State},
};
use crate::error::{OnPath, Result};

/// `changes` have each folder before its files. `draft` is a name that no file has.
pub fn apply(changes: &[Change], blobs: &mut Reader, draft: &str) -> Result<()> {
    let is_folder = |state: &Option<State>| state.as_ref().is_some_and(State::is_folder);
    let each = |change: &Change, work: &mut dyn FnMut(&Folder, &[u8]) -> io::Result<()>| {
        Folder::around(change.path()).and_then(|(folder, name)| work(&folder, name)).on("put back", change.path())
    };
    // Folders stay writable until their files are in place.
    for change in changes {
        if let Some(folder) = change.before.as_ref().filter(|state| state.is_folder()) {
            each(change, &mut |parent, name| set_mode(parent, name, folder.mode | 0o700))?;
        }
    }
    for change in changes.iter().rev().filter(|change| change.before.is_some()) {
        let flags = if is_folder(&change.before) { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        if change.after.is_none() || is_folder(&change.before) != is_folder(&change.after) {
            each(change, &mut |parent, name| {
                check_unchanged(parent, name, change)?;
                Ok(fs::unlinkat(parent, name, flags)?)
            })?;
        }
    }
    for change in changes.iter().filter(|change| !(is_folder(&change.before) && is_folder(&change.after))) {
        let Some(state) = &change.after else { continue };
        each(change, &mut |parent, name| {
            if state.is_folder() {
                fs::mkdirat(parent, name, Mode::RWXU)?;
                set_owner(parent, name, state);
                return Ok(());
            }
            let placed = write(parent, draft, state, blobs)
                .and_then(|()| check_unchanged(parent, name, change))
                .and_then(|()| Ok(fs::renameat(parent, draft, parent, name)?));
            placed.inspect_err(|_| _ = fs::unlinkat(parent, draft, AtFlags::empty()))
        })?;
    }
    for change in changes.iter().rev() {
        if let Some(folder) = change.after.as_ref().filter(|state| state.is_folder()) {
            each(change, &mut |parent, name| set_mode(parent, name, folder.mode))?;
        }
    }
    Ok(())
}

/// The store has no copy of an edit that is made while the undo runs.
fn check_unchanged(parent: &Folder, name: &[u8], change: &Change) -> io::Result<()> {
    let Ok(found) = parent.state_of(name) else { return Ok(()) };
    // The time of change moves when another name of the same file is removed.
    let outline = |state: &State| (state.stamp.inode, state.stamp.size, state.stamp.modified);
    let is_unchanged = found.is_folder() || change.before.as_ref().map(outline) == Some(outline(&found));
    if is_unchanged { Ok(()) } else { Err(io::Error::other("it was edited during the undo")) }
}

fn write(parent: &Folder, name: &str, state: &State, blobs: &mut Reader) -> io::Result<()> {
    if let Content::Link(target) = &state.content {
        fs::symlinkat(target.as_slice(), parent, name)?;
        set_owner(parent, name.as_bytes(), state);
        return Ok(());
    }
    let content = state.blob().and_then(|id| blobs.get(&id)).ok_or_else(|| io::Error::other("its copy is damaged"))?;
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(fs::openat(parent, name, flags, Mode::RUSR | Mode::WUSR)?);
    file.write_all(&content)?;
    let has_owner = fchown(&file, Some(state.owner.0), Some(state.owner.1)).is_ok();
    // Another owner's file must not become a program that runs as this user.
    file.set_permissions(Permissions::from_mode(if has_owner { state.mode } else { state.mode & 0o777 }))
}

/// Only root can give a file away, so a failure is no error.
fn set_owner(parent: &Folder, name: &[u8], State { owner: (user, group), .. }: &State) {
    let _ =
        fs::chownat(parent, name, Some(Uid::from_raw(*user)), Some(Gid::from_raw(*group)), AtFlags::SYMLINK_NOFOLLOW);
}

fn set_mode(parent: &Folder, name: &[u8], mode: u32) -> io::Result<()> {
    if parent.state_of(name)?.mode == mode {
        return Ok(());
    }
    Ok(fs::fchmod(parent.enter(name)?, Mode::from_raw_mode(mode as _))?)
}
