//! What changed during one call, run or undo. Nothing here does I/O.

use std::{collections::HashSet, path::Path};

use serde::{Deserialize, Serialize};

use super::{
    listing::Change,
    state::{State, Time},
};
use crate::{
    changed::{Changed, MAX_NAMED},
    store::Project,
    text,
};

const MAX_NAME_CHARS: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    /// What ran, under the name that it had then.
    pub title: String,
    pub started: Time,
    pub ended: Time,
    /// The record that this one has put back.
    pub undoes: Option<String>,
    /// Each folder comes before its files.
    pub changes: Vec<Change>,
}

impl Record {
    /// Gives the changes that a person would count. A folder that came or went with its files is not among them.
    pub fn files(&self) -> Vec<&Change> {
        let filled: HashSet<_> = self.changes.iter().filter_map(|change| change.path().parent()).collect();
        let is_implied = |change: &Change| {
            change.states().count() == 1 && change.states().all(State::is_folder) && filled.contains(change.path())
        };
        self.changes.iter().filter(|change| !is_implied(change)).collect()
    }

    /// Gives each file that an undo cannot put back, with the reason.
    pub fn not_kept(&self, project: &Project) -> Vec<String> {
        let describe = |change: &Change| {
            let reason = change.why_not_kept()?;
            Some(format!("{} ({reason})", name_of(change.path(), project)))
        };
        self.changes.iter().filter_map(describe).collect()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.id != other.id && self.started < other.ended && other.started < self.ended
    }

    /// Whether an undo of it is in force. `all` are the newest first.
    pub fn is_undone(&self, all: &[Self]) -> bool {
        let newer = all.iter().take_while(|other| other.id != self.id);
        newer.into_iter().any(|other| other.undoes.as_ref() == Some(&self.id) && !other.is_undone(all))
    }

    pub fn report(&self, project: &Project, overlapped: bool) -> Changed {
        let files = self.files();
        let mut not_kept = self.not_kept(project);
        let not_kept_count = not_kept.len();
        not_kept.truncate(MAX_NAMED);
        let names = files.iter().take(MAX_NAMED).map(|change| name_of(change.path(), project)).collect();
        Changed { id: self.id.clone(), count: files.len(), files: names, not_kept_count, not_kept, overlapped }
    }
}

/// A tool chooses the names of its files, so one must not pass for a line of smith's, or fill the report.
pub fn name_of(path: &Path, project: &Project) -> String {
    let label = project.label(path);
    text::visible(&text::head(if label.is_empty() { "." } else { &label }, MAX_NAME_CHARS))
}
