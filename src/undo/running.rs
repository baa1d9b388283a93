//! The calls in progress, in any process. One whose smith was killed stays here until another smith records it.

use std::{
    fs::{self, File},
    path::PathBuf,
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use super::{
    copy::Area,
    listing::Listing,
    shelf::{self, Shelf},
    state::{SECOND, Time, now, time_of},
};
use crate::error::{OnPath, Result};

const HEARTBEAT: Duration = Duration::from_millis(500);
/// After its last heartbeat, a call whose smith was killed may write for this long.
const AFTERMATH: Time = 2 * SECOND;
const FILE: &str = "call";

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    pub title: String,
    pub process: u32,
    pub started: Time,
    pub areas: Vec<Area>,
}

pub struct Running {
    pub call: Call,
    folder: PathBuf,
}

/// While it lives, other processes see that someone attends to the call.
pub struct Claim {
    _lock: File,
    _heartbeat: Option<mpsc::Sender<()>>,
}

impl Running {
    pub fn begin(shelf: &Shelf, call: Call) -> Result<(Self, Claim)> {
        let folder = shelf.running().join(&call.id);
        fs::create_dir(&folder).on("create", &folder)?;
        let path = folder.join(FILE);
        let lock = shelf::save(&path, &call)?;
        let file = File::open(&path).on("open", &path)?;
        let (heartbeat, stopped) = mpsc::channel();
        let beat = move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        };
        std::thread::Builder::new().spawn(beat).on("keep up", &path)?;
        Ok((Self { call, folder }, Claim { _lock: lock, _heartbeat: Some(heartbeat) }))
    }

    pub fn all(shelf: &Shelf) -> Vec<Self> {
        let read = |folder: PathBuf| Some(Self { call: shelf::load(&folder.join(FILE)).ok()??, folder });
        shelf::stored_in(&shelf.running()).filter_map(read).collect()
    }

    /// If nobody attends to it and its tool has had the time to stop, gives the claim and that time.
    pub fn claim_if_abandoned(&self) -> Option<(Claim, Time)> {
        let path = self.folder.join(FILE);
        let file = File::open(&path).ok()?;
        let end = time_of(file.metadata().ok()?.modified().ok()?) + AFTERMATH;
        let is_abandoned = end < now() && file.try_lock().is_ok() && path.exists();
        is_abandoned.then_some((Claim { _lock: file, _heartbeat: None }, end))
    }

    pub fn start_path(&self, area: &Area) -> PathBuf {
        self.folder.join(area.key())
    }

    /// Gives the listing that `area` began with.
    pub fn start_of(&self, area: &Area) -> Result<Option<Listing>> {
        shelf::load(&self.start_path(area))
    }

    pub fn end(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}
