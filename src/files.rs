//! Files that survive a crash, a full disk and a second process.

use std::{
    collections::BTreeMap,
    fs::{self, DirBuilder, File, OpenOptions},
    io::{ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Component, Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::error::{Error, Kind, OnPath, Result};

/// Relative paths and their contents, in a stable order.
pub type Tree = BTreeMap<String, Vec<u8>>;

/// The version of every JSON file that smith stores.
const FORMAT: u32 = 1;

/// A file's content, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Ok(content) => Ok(Some(content)),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(cause) => Err(Error::io("read", path, &cause)),
    }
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

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::io("remove", path, &cause)),
        _ => Ok(()),
    }
}

/// Replaces one file atomically.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let mut batch = Batch::default();
    batch.write(path, content)?;
    batch.commit()
}

/// Replaces one file atomically, which only its owner may read.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let mut batch = Batch::default();
    batch.write_private(path, content)?;
    batch.commit()
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }

    let Some(content) = read(path)? else { return Ok(None) };
    let damaged = |cause| {
        Kind::Unexpected.error(format!("{} is damaged: {cause}", path.display())).hint("repair or delete the file")
    };
    // What smith wrote itself begins with its format, which spares parsing it twice.
    let is_current = content.starts_with(format!("{{\n  \"format\": {FORMAT},").as_bytes());
    let Header { format } =
        if is_current { Header { format: FORMAT } } else { serde_json::from_slice(&content).map_err(damaged)? };
    if format > FORMAT {
        return Err(too_new(path, format));
    }
    serde_json::from_slice(&content).map(Some).map_err(damaged)
}

pub fn too_new(path: &Path, format: impl std::fmt::Display) -> Error {
    Kind::Usage
        .error(format!("{} has format version {format}, which this smith cannot read", path.display()))
        .hint("upgrade smith")
}

/// A struct as the JSON that [`load`] reads.
pub fn stored(value: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Stored<T> {
        format: u32,
        #[serde(flatten)]
        value: T,
    }
    format!("{:#}\n", json!(Stored { format: FORMAT, value }))
}

/// Writes that take effect together: all are staged beside their targets before the first is renamed.
/// So a full disk changes nothing. Staged names are fixed, so the caller holds a lock, and a killed
/// writer's leftovers are taken over by the next.
#[derive(Default)]
pub struct Batch {
    staged: Vec<(PathBuf, PathBuf)>,
    removals: Vec<PathBuf>,
    fence: Option<PathBuf>,
}

impl Batch {
    /// For a folder that may come from git, where a link must not lead a change out of it.
    pub fn fenced(folder: PathBuf) -> Self {
        Self { staged: Vec::new(), removals: Vec::new(), fence: Some(folder) }
    }

    fn check_fence(&self, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        if self
            .fence
            .as_ref()
            .is_some_and(|fence| path.starts_with(fence) && !real_path(folder).starts_with(real_path(fence)))
        {
            let error =
                Kind::Usage.error(format!("{} is behind a link that leads out of the project's tools", path.display()));
            return Err(error.hint("replace the link with a folder"));
        }
        Ok(())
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
        self.stage(path, content.as_ref(), 0o666, false)
    }

    pub fn remove(&mut self, path: PathBuf) {
        self.removals.push(path);
    }

    pub fn commit(mut self) -> Result<()> {
        self.removals.iter().try_for_each(|path| self.check_fence(path))?;
        for (staged, path) in &self.staged {
            fs::rename(staged, path).on("replace", path)?;
        }
        self.staged.clear();
        self.removals.iter().try_for_each(|path| remove(path))
    }

    fn stage(&mut self, path: &Path, content: &[u8], mode: u32, durable: bool) -> Result<()> {
        let existing = fs::metadata(path).ok();
        let same_size = existing.as_ref().is_some_and(|metadata| metadata.len() == content.len() as u64);
        if same_size && read(path)?.as_deref() == Some(content) {
            return Ok(());
        }
        self.check_fence(path)?;
        create_parent(path, mode | 0o111 & (mode >> 2))?;
        let staged = path.with_file_name(format!(".{}.smith-tmp", path.file_name().unwrap_or_default().display()));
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

pub fn create_parent(path: &Path, mode: u32) -> Result<()> {
    let Some(parent) = path.parent() else { return Ok(()) };
    DirBuilder::new().recursive(true).mode(mode).create(parent).on("create", parent)
}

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
