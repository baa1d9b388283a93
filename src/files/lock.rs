//! Locks between processes.

use std::{
    fs::{self, File, OpenOptions},
    path::{Path, PathBuf},
};

use super::{create_parent, remove};
use crate::error::{OnPath, Result};

/// An advisory lock, which the system releases when the process ends, however it ends.
pub struct Lock(#[expect(dead_code, reason = "closing it unlocks")] File);

impl Lock {
    pub async fn exclusive(path: &Path) -> Result<Self> {
        Self::take(Self::open(path)?, path, File::lock).await
    }

    pub async fn shared(path: &Path) -> Result<Self> {
        Self::take(Self::open(path)?, path, File::lock_shared).await
    }

    /// Locks a folder itself, which leaves no lock file in the user's project.
    pub async fn folder(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).on("create", path)?;
        Self::take(File::open(path).on("open", path)?, path, File::lock).await
    }

    fn open(path: &Path) -> Result<File> {
        create_parent(path, 0o700)?;
        OpenOptions::new().create(true).append(true).open(path).on("open", path)
    }

    async fn take(file: File, path: &Path, lock: fn(&File) -> std::io::Result<()>) -> Result<Self> {
        let waiting = tokio::task::spawn_blocking(move || lock(&file).map(|()| Self(file)));
        waiting.await.map_err(std::io::Error::from).and_then(|locked| locked).on("lock", path)
    }
}

/// A locked file, by which other processes can tell that something still goes on here. It is removed with this.
pub struct Presence(PathBuf, #[expect(dead_code, reason = "closing it unlocks")] File);

impl Presence {
    /// A file that is there already keeps its content.
    pub fn at(path: PathBuf) -> Result<Self> {
        let file = Lock::open(&path)?;
        file.lock().on("lock", &path)?;
        Ok(Self(path, file))
    }

    /// It is false for a file that a killed process has left.
    pub fn is_at(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = remove(&self.0);
    }
}
