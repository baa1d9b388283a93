//! The jobs of the project's gateways: requests that were answered before they had ended. Any process can read them.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    in_flight::CallProgress,
    results::{self, is_id},
};
use crate::{
    error::{OnPath, Result},
    files::{self, Presence},
};

/// As long as a job's result is kept.
pub const JOB_LIFETIME: Duration = results::LIFETIME;
const MAX_ENDED: usize = 500;
const LISTED_ENDED: usize = 10;

/// The time since a job was last written, and its ID.
type Aged = (Duration, String);

pub struct Jobs {
    pub folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobStatus {
    Running,
    Succeeded,
    Failed,
    Cancelled,
    /// It has ended with its gateway.
    Lost,
}

/// What `smith status` and the page show of a job.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobSummary {
    pub id: String,
    pub client: String,
    pub name: String,
    pub tool: String,
    /// That of its gateway.
    pub pid: u32,
    pub status: JobStatus,
    pub started: String,
    /// How long it had run when this was written.
    pub ms: u64,
    pub progress: Option<CallProgress>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobRecord {
    pub summary: JobSummary,
    /// The last lines that it has printed.
    pub printed: String,
    /// The ID under which its result is kept.
    pub result: Option<String>,
}

impl Jobs {
    /// The job counts as running for as long as what this gives lives.
    pub fn begin(&self, record: &JobRecord) -> Result<Presence> {
        self.expire();
        let presence = Presence::at(self.path(&record.summary.id, "lock"))?;
        self.put(record).map(|()| presence)
    }

    /// A running job is written several times a second, so this does not wait for the disk.
    pub fn put(&self, record: &JobRecord) -> Result<()> {
        let path = self.path(&record.summary.id, "json");
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(files::stored(record).as_bytes())?;
            file.persist(&path).map(drop).map_err(io::Error::from)
        };
        write().on("write", &path)
    }

    pub fn get(&self, id: &str) -> Result<Option<JobRecord>> {
        if !is_id(id) {
            return Ok(None);
        }
        // The lock is tried first, since a job writes its end before it lets go.
        let is_running = Presence::is_at(&self.path(id, "lock"));
        let mut record: Option<JobRecord> = files::load(&self.path(id, "json"))?;
        if let Some(record) = record.as_mut().filter(|one| one.summary.status == JobStatus::Running && !is_running) {
            record.summary.status = JobStatus::Lost;
        }
        Ok(record)
    }

    /// Gives those that run and the last that have ended, in the order of their start.
    pub fn list(&self) -> Vec<JobSummary> {
        let (running, mut ended) = self.ids();
        ended.retain(|(age, _)| *age <= JOB_LIFETIME);
        let ids = running.into_iter().chain(ended.into_iter().take(LISTED_ENDED));
        let mut jobs: Vec<_> = ids.filter_map(|(_, id)| Some(self.get(&id).ok()??.summary)).collect();
        jobs.sort_by(|one, other| one.started.cmp(&other.started));
        jobs
    }

    pub fn expire(&self) {
        for (newer_count, (age, id)) in self.ids().1.into_iter().enumerate() {
            if age > JOB_LIFETIME || newer_count >= MAX_ENDED {
                let _ = ["json", "lock"].map(|extension| files::remove(&self.path(&id, extension)));
            }
        }
    }

    /// Gives the running jobs and the others, the newest first.
    fn ids(&self) -> (Vec<Aged>, Vec<Aged>) {
        let with_age = |id: String| Some((files::age(&self.path(&id, "json"))?, id));
        let mut all: Vec<_> = files::stems(&self.folder, &["json"]).filter_map(with_age).collect();
        all.sort();
        all.into_iter().partition(|(_, id)| Presence::is_at(&self.path(id, "lock")))
    }

    fn path(&self, id: &str, extension: &str) -> PathBuf {
        self.folder.join(id).with_extension(extension)
    }
}
