//! The calls that are running now, in any process of the project. Each has a file for as long as it runs.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use rmcp::model::ProgressNotificationParam;
use serde::{Deserialize, Serialize};

use crate::{files, text};

/// A call rewrites its file much more often than this, so an older file was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(10);
const MAX_MESSAGE_CHARS: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct CallInFlight {
    pub client: String,
    pub name: String,
    pub tool: String,
    /// How long it has run.
    pub ms: u64,
    pub progress: Option<CallProgress>,
}

/// What a call last reported, in the words of the protocol.
#[derive(Clone, Serialize, Deserialize)]
pub struct CallProgress {
    pub progress: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

impl From<&ProgressNotificationParam> for CallProgress {
    fn from(update: &ProgressNotificationParam) -> Self {
        let message = update.message.as_ref().map(|message| text::head(message, MAX_MESSAGE_CHARS).into());
        Self { progress: update.progress, total: update.total, message }
    }
}

impl fmt::Display for CallProgress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // Rounding hides the least steps that keep progress rising.
        let done = (self.progress * 100.0).round() / 100.0;
        match (self.total, &self.message) {
            (Some(total), Some(message)) => write!(f, "{done} of {total}: {message}"),
            (Some(total), None) => write!(f, "{done} of {total}"),
            (None, Some(message)) => write!(f, "{message}"),
            (None, None) => write!(f, "{done} done"),
        }
    }
}

/// The file of one call, which is removed with this.
pub(super) struct CallFile(PathBuf);

impl CallFile {
    pub fn in_folder(folder: &Path) -> Option<Self> {
        let path = folder.join(text::random_token().ok()?).with_extension("json");
        files::create_parent(&path, 0o700).ok().map(|()| Self(path))
    }

    /// The file is worth nothing after a crash, so this does not wait for the disk. A failure must not fail the call.
    pub fn write(&self, call: &CallInFlight) {
        let draft = self.0.with_extension("tmp");
        let _ = fs::write(&draft, files::stored(call)).and_then(|()| fs::rename(&draft, &self.0));
    }
}

impl Drop for CallFile {
    fn drop(&mut self) {
        let _ = files::remove(&self.0);
    }
}

/// The one that has run longest comes first. Abandoned files are removed.
pub(super) fn calls_in(folder: &Path) -> Vec<CallInFlight> {
    let mut calls: Vec<CallInFlight> = Vec::new();
    for path in files::stems(folder, &["json"]).map(|stem| folder.join(stem).with_extension("json")) {
        if files::age(&path).is_some_and(|age| age > ABANDONED_AFTER) {
            let _ = files::remove(&path);
        } else {
            calls.extend(files::load(&path).ok().flatten());
        }
    }
    calls.sort_by_key(|call| std::cmp::Reverse(call.ms));
    calls
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_call_is_listed_until_it_ends_or_its_process_stops_writing() {
        let folder = tempfile::tempdir().unwrap();
        let start = |name: &str, ms| {
            let file = CallFile::in_folder(folder.path()).unwrap();
            file.write(&CallInFlight { client: "a".into(), name: name.into(), tool: "b".into(), ms, progress: None });
            file
        };
        let listed = || calls_in(folder.path()).into_iter().map(|call| call.name).collect::<Vec<_>>();
        let (ended, killed, _running) = (start("ended", 1), start("killed", 3), start("running", 2));
        assert_eq!(listed(), ["killed", "running", "ended"]);

        drop(ended);
        fs::File::open(&killed.0).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        assert_eq!(listed(), ["running"]);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
