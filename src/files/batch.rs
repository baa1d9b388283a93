//! Changes to several files that take effect together.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use super::{Backup, create_parent, is_program, read, real_path, remove};
use crate::{
    error::{Kind, OnPath, Result},
    text,
};

/// All writes are staged beside their targets before the first is renamed.
/// So a full disk changes nothing. Staged names are fixed, so the caller holds a lock, and a killed
/// writer's leftovers are taken over or removed by the next.
#[derive(Default)]
pub struct Batch {
    staged: Vec<(PathBuf, PathBuf)>,
    removals: Vec<PathBuf>,
    root: Option<PathBuf>,
    backup: Option<Backup>,
    /// Goes into the staged names.
    writer: String,
}

impl Batch {
    /// For a folder that may come from git, where a link must not lead a change out of it.
    pub fn confined_to(folder: PathBuf) -> Self {
        Self { staged: Vec::new(), removals: Vec::new(), root: Some(folder), backup: None, writer: String::new() }
    }

    /// For a caller that holds no lock. Its staged names are its own, so nobody takes over its leftovers.
    fn unlocked() -> Result<Self> {
        let mut batch = Self::default();
        batch.writer = format!(".{}", &text::random_token()?[..12]);
        Ok(batch)
    }

    /// For a batch that may replace or delete a person's files.
    pub fn backed_up_in(mut self, backup: Backup) -> Self {
        self.backup = Some(backup);
        self
    }

    pub fn back_up(&mut self, path: &Path) -> Result<()> {
        self.backup.as_mut().expect("a batch that changes a person's files has a backup").keep(path)
    }

    /// Writes over a person's file, or removes it for `None`, and keeps a copy.
    pub fn replace(&mut self, path: &Path, content: Option<&[u8]>) -> Result<()> {
        if read(path)?.as_deref() != content {
            self.back_up(path)?;
        }
        match content {
            Some(content) => return self.write(path, content),
            None => self.remove(path.into()),
        }
        Ok(())
    }

    fn check_confined(&self, path: &Path) -> Result<()> {
        let Some(root) = self.root.as_ref().filter(|root| path.starts_with(root)) else { return Ok(()) };
        if real_path(path.parent().unwrap_or(path)).starts_with(real_path(root)) {
            return Ok(());
        }
        let problem = format!("{} is behind a link that leads out of the project's tools", path.display());
        Err(Kind::Usage.error(problem).hint("replace the link with a folder"))
    }

    pub fn write(&mut self, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
        self.stage(path, content.as_ref(), 0o666, true)
    }

    /// For a file that only its owner may read.
    pub fn write_private(&mut self, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
        self.stage(path, content.as_ref(), 0o600, true)
    }

    /// For a file that can be made again, and so is not worth waiting for the disk.
    pub fn write_derived(&mut self, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
        self.stage(path, content.as_ref(), if is_program(content.as_ref()) { 0o777 } else { 0o666 }, false)
    }

    pub fn remove(&mut self, path: PathBuf) {
        self.removals.push(path);
    }

    pub fn commit(mut self) -> Result<()> {
        self.removals.iter().try_for_each(|path| self.check_confined(path))?;
        for (staged, path) in &self.staged {
            fs::rename(staged, path).on("replace", path)?;
        }
        self.staged.clear();
        self.backup.iter().for_each(Backup::finish);
        self.removals.iter().try_for_each(|path| remove(path))
    }

    fn stage(&mut self, path: &Path, content: &[u8], mode: u32, durable: bool) -> Result<()> {
        let name = path.file_name().unwrap_or_default().display();
        let staged = path.with_file_name(format!(".{name}{}.smith-tmp", self.writer));
        let existing = fs::metadata(path).ok();
        let same_size = existing.as_ref().is_some_and(|metadata| metadata.len() == content.len() as u64);
        if same_size && read(path)?.as_deref() == Some(content) {
            self.removals.extend(staged.exists().then_some(staged));
            return Ok(());
        }
        self.check_confined(path)?;
        create_parent(path, mode | 0o111 & (mode >> 2))?;
        remove(&staged)?;
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(&staged).on("write", path)?;
        self.staged.push((staged, path.to_owned()));
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions()).on("write", path)?;
        }
        file.write_all(content).on("write", path)?;
        if durable { file.sync_data().on("write", path) } else { Ok(()) }
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        for (staged, _) in &self.staged {
            let _ = fs::remove_file(staged);
        }
    }
}

/// Replaces one file atomically, which needs no lock.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let mut batch = Batch::unlocked()?;
    batch.write(path, content)?;
    batch.commit()
}

/// Replaces one file atomically, which only its owner may read.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let mut batch = Batch::unlocked()?;
    batch.write_private(path, content)?;
    batch.commit()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_that_many_write_at_once_is_always_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("new/file");
        std::thread::scope(|scope| {
            for byte in 0..8 {
                scope.spawn(move || {
                    for _ in 0..20 {
                        super::write(path, [byte; 10_000]).unwrap();
                        let found = std::fs::read(path).unwrap();
                        assert!(found.len() == 10_000 && found.iter().all(|other| *other == found[0]));
                    }
                });
            }
        });
    }
}
