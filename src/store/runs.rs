//! One-off runs: those that wait for approval, those that `smith keep` can still take, and the locks of their packages.
//! All of it is outside the project, and none of it stays.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    error::{OnPath, Result},
    exec::Run,
    files,
    revision::LockFile,
};

const LIFETIME: Duration = Duration::from_hours(7 * 24);
/// Of each kind.
const MAX_COUNT: usize = 100;
const PAST: &str = "past";
const WAITING: &str = "waiting";
const LOCKS: &str = "locks";

pub struct Runs {
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct WaitingRun {
    pub run: Run,
    /// What installing its packages runs outside the sandbox, as far as that is known.
    pub outside: Vec<String>,
}

impl Runs {
    /// Every run waits for this, so it does not wait for the disk. A slow run must not pass for newer than one that `began` later.
    pub fn put_past(&self, id: &str, run: &impl Serialize, began: SystemTime) -> Result<()> {
        let path = self.path(PAST, id);
        files::create_parent(&path, 0o700)?;
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path);
        let mut file = file.on("write", &path)?;
        file.write_all(files::stored(run).as_bytes()).and_then(|()| file.set_modified(began)).on("write", &path)
    }

    pub fn past<T: DeserializeOwned>(&self, id: &str) -> Result<Option<T>> {
        self.load(PAST, id)
    }

    /// The newest comes first.
    pub fn past_ids(&self) -> Vec<String> {
        self.ids(PAST)
    }

    pub fn put_waiting(&self, waiting: &WaitingRun) -> Result<()> {
        self.expire();
        files::write_private(&self.path(WAITING, &waiting.run.revision_id()), files::stored(waiting))
    }

    /// Without a `revision`, gives the newest.
    pub fn waiting(&self, revision: Option<&str>) -> Result<Option<WaitingRun>> {
        let revision = revision.map(String::from).or_else(|| self.ids(WAITING).into_iter().next());
        revision.map_or(Ok(None), |revision| self.load(WAITING, &revision))
    }

    pub fn put_lock(&self, lock: &LockFile) -> Result<()> {
        files::write_private(&self.path(LOCKS, &lock.made_for), files::stored(lock))
    }

    pub fn lock(&self, made_for: &str) -> Option<LockFile> {
        let is_fresh = files::age(&self.path(LOCKS, made_for))? <= LIFETIME;
        self.load(LOCKS, made_for).ok()?.filter(|_| is_fresh)
    }

    pub fn expire(&self) {
        for kind in [PAST, WAITING, LOCKS] {
            for (newer_count, (age, path)) in newest_first(&self.folder.join(kind)).into_iter().enumerate() {
                if age > LIFETIME || newer_count >= MAX_COUNT {
                    let _ = fs::remove_file(path);
                }
            }
        }
    }

    fn ids(&self, kind: &str) -> Vec<String> {
        let paths = newest_first(&self.folder.join(kind)).into_iter();
        paths.filter_map(|(_, path)| Some(path.file_name()?.to_str()?.strip_suffix(".json")?.into())).collect()
    }

    /// An ID may have been typed, and becomes part of a path.
    fn load<T: DeserializeOwned>(&self, kind: &str, id: &str) -> Result<Option<T>> {
        let is_id = id.len() <= 64 && id.bytes().all(|c| c.is_ascii_hexdigit());
        if is_id { files::load(&self.path(kind, id)) } else { Ok(None) }
    }

    fn path(&self, kind: &str, id: &str) -> PathBuf {
        self.folder.join(kind).join(format!("{id}.json"))
    }
}

fn newest_first(folder: &Path) -> Vec<(Duration, PathBuf)> {
    let mut found: Vec<_> =
        files::children(folder).filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path))).collect();
    found.sort_by(|one, other| other.cmp(one));
    found.into_iter().map(|(time, path)| (time.elapsed().unwrap_or_default(), path)).collect()
}
