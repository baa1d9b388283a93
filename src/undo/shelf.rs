//! The files in a project's `undo` folder, which lies in smith's state, where no tool can see it.
//!
//! ```text
//! objects/       the contents, in a bare repository
//! listings/KEY   the last listing of each area, which spares the next call from reading unchanged files
//! running/ID/    a call in progress, with a link to the listing that each of its areas began with
//! records/ID     what changed during a call that has ended
//! ```

use std::{
    cmp::Reverse,
    fs::{DirBuilder, File, OpenOptions},
    io::Write,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};

use super::{objects::Objects, record::Record};
use crate::{
    error::{Kind, OnPath, Result},
    files,
    store::Project,
};

/// It begins each file. The rest is postcard, since JSON would take longer to read than the mount to walk.
const FORMAT: u32 = 1;

#[derive(Clone)]
pub struct Shelf {
    pub folder: PathBuf,
}

impl Shelf {
    pub fn of(project: &Project) -> Self {
        Self { folder: project.undo_folder() }
    }

    pub fn create(&self) -> Result<()> {
        // It is written last. The state may lie in a repository, such as one of a home folder.
        let ignore = self.folder.join(".gitignore");
        if ignore.exists() {
            return Ok(());
        }
        for folder in [self.listings(), self.running(), self.records_folder(), self.folder.join("locks")] {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder).on("create", &folder)?;
        }
        self.objects().create()?;
        files::write_private(&ignore, "*\n")
    }

    pub fn objects(&self) -> Objects {
        Objects { folder: self.folder.join("objects") }
    }

    pub fn listings(&self) -> PathBuf {
        self.folder.join("listings")
    }

    /// For a store that has lost a blob. The next call then copies every file again.
    pub fn forget_listings(&self) {
        stored_in(&self.listings()).for_each(|path| _ = files::remove(&path));
    }

    pub fn running(&self) -> PathBuf {
        self.folder.join("running")
    }

    pub fn records_folder(&self) -> PathBuf {
        self.folder.join("records")
    }

    /// The newest comes first.
    pub fn records(&self) -> Result<Vec<Record>> {
        let loaded = stored_in(&self.records_folder()).filter_map(|path| load::<Record>(&path).transpose());
        let mut records = loaded.collect::<Result<Vec<_>>>()?;
        records.sort_by_key(|record| Reverse(record.ended));
        Ok(records)
    }

    pub fn put(&self, record: &Record) -> Result<File> {
        save(&self.records_folder().join(&record.id), record)
    }

    /// Keeps blobs from being removed until a file on the shelf names them. The lock lasts as long as the file.
    pub fn hold_objects(&self) -> Result<File> {
        self.lock("objects", File::lock_shared)
    }

    pub fn lock(&self, name: &str, lock: fn(&File) -> std::io::Result<()>) -> Result<File> {
        let path = self.folder.join("locks").join(name);
        let file = OpenOptions::new().create(true).append(true).open(&path).on("open", &path)?;
        lock(&file).on("lock", &path).map(|()| file)
    }
}

/// Gives the files in `folder`, less those that are being written.
pub fn stored_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files::children(folder)
        .filter(|path| path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")))
}

/// Gives `None` for a file that is missing, or that a crash has cut short.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let content = files::read(path)?.unwrap_or_default();
    let Ok((format, rest)) = postcard::take_from_bytes::<u32>(&content) else { return Ok(None) };
    if format > FORMAT {
        return Err(files::too_new(path, format));
    }
    Ok(postcard::from_bytes(rest).ok().filter(|_| format == FORMAT))
}

/// Gives the file locked. No reader sees half of it. Every call waits for this, so it does not wait for the disk.
pub fn save(path: &Path, value: &impl Serialize) -> Result<File> {
    let content = postcard::to_stdvec(&(FORMAT, value));
    let content =
        content.map_err(|cause| Kind::Unexpected.error(format!("cannot encode {}: {cause}", path.display())))?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).on("write", path)?;
    file.write_all(&content).and_then(|()| file.as_file().lock()).on("write", path)?;

    file.persist(path).map_err(|failure| failure.error).on("write", path)
}
