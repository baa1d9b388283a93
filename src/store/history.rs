//! The last revisions of each tool that passed and were registered, for diffs and for `rollback`.

use std::{collections::HashMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Project, Record, specs::SavedSource};
use crate::{
    error::Result,
    files::{self, Batch},
    revision::{Build, Draft, Submission},
    spec::is_spec_name,
};

const KEPT_REVISIONS: usize = 10;

pub struct History<'a>(pub(super) &'a Project);

#[derive(Clone, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub revision: String,
    pub version: String,
    /// When it was last registered.
    pub time: String,
    /// Whether `rollback` has left it, and so passes over it.
    pub rolled_back: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Entries {
    revisions: Vec<HistoryEntry>,
}

#[derive(Serialize, Deserialize)]
pub struct KeptRevision {
    #[serde(flatten)]
    pub source: SavedSource,
    pub build: Build,
    pub record: Record,
}

impl KeptRevision {
    pub fn submission(&self) -> Result<Submission> {
        let label = format!("{}@{}", self.record.name(), self.record.revision_id());
        Ok(Submission { source: self.source.clone().parse(&label)?, build: Some(self.build.clone()) })
    }
}

impl History<'_> {
    /// Oldest first.
    pub fn entries(&self, name: &str) -> Result<Vec<HistoryEntry>> {
        let stored = if is_spec_name(name) { files::load::<Entries>(&self.entries_path(name))? } else { None };
        Ok(stored.unwrap_or_default().revisions)
    }

    pub fn get(&self, name: &str, id: &str) -> Result<Option<KeptRevision>> {
        // Checked first, because the ID may have been typed, and becomes part of a path.
        let is_kept = self.entries(name)?.iter().any(|entry| entry.revision == id);
        if is_kept { files::load(&self.revision_path(name, id)) } else { Ok(None) }
    }

    /// Oldest first.
    pub fn all(&self, name: &str) -> Result<Vec<KeptRevision>> {
        let entries = self.entries(name)?;
        entries.iter().filter_map(|entry| files::load(&self.revision_path(name, &entry.revision)).transpose()).collect()
    }

    /// Makes `draft` the newest entry.
    pub fn stage(&self, batch: &mut Batch, draft: &Draft, record: &Record) -> Result<()> {
        let (name, id) = (draft.name(), &draft.revision.id);
        let kept = KeptRevision { source: (&draft.written).into(), build: draft.build.clone(), record: record.clone() };
        batch.write_private(&self.revision_path(name, id), files::stored(&kept))?;

        let mut revisions = self.entries(name)?;
        if revisions.last().is_some_and(|newest| newest.revision == *id) {
            return Ok(());
        }
        revisions.retain(|entry| entry.revision != *id);
        let time = format!("{:.0}", jiff::Timestamp::now());
        let version = record.version.clone();
        revisions.push(HistoryEntry { revision: id.clone(), version, time, rolled_back: false });
        for oldest in revisions.drain(..revisions.len().saturating_sub(KEPT_REVISIONS)) {
            batch.remove(self.revision_path(name, &oldest.revision));
        }
        batch.write_private(&self.entries_path(name), files::stored(&Entries { revisions }))
    }

    pub fn stage_rolled_back(&self, batch: &mut Batch, name: &str, id: &str) -> Result<()> {
        let mut revisions = self.entries(name)?;
        revisions.iter_mut().for_each(|entry| entry.rolled_back |= entry.revision == id);
        batch.write_private(&self.entries_path(name), files::stored(&Entries { revisions }))
    }

    /// Puts each of `rewritten` in the place of the revision with its key. If they have another name, `name` keeps its own.
    pub fn stage_rewritten(&self, batch: &mut Batch, name: &str, rewritten: HashMap<&str, KeptRevision>) -> Result<()> {
        let Some(holder) = rewritten.values().next().map(|kept| kept.record.name()) else { return Ok(()) };
        let mut revisions: Vec<HistoryEntry> = Vec::new();
        // Two revisions may have become one, and the newer then stays.
        for entry in self.entries(name)?.into_iter().rev() {
            let Some(kept) = rewritten.get(entry.revision.as_str()) else { continue };
            let id = kept.record.revision_id();
            if holder == name && rewritten.values().all(|other| other.record.revision_id() != entry.revision) {
                batch.replace(&self.revision_path(name, &entry.revision), None)?;
            }
            if revisions.iter().all(|newer| newer.revision != id) {
                batch.write_private(&self.revision_path(holder, id), files::stored(kept))?;
                revisions.insert(0, HistoryEntry { revision: id.into(), ..entry });
            }
        }
        batch.write_private(&self.entries_path(holder), files::stored(&Entries { revisions }))
    }

    /// An earlier revision may be the only copy of what its author wrote.
    pub fn stage_removal(&self, batch: &mut Batch, name: &str) -> Result<()> {
        let entries = self.entries(name).unwrap_or_default();
        let revisions = entries.iter().map(|entry| self.revision_path(name, &entry.revision));
        [self.entries_path(name)].into_iter().chain(revisions).try_for_each(|path| batch.replace(&path, None))
    }

    fn entries_path(&self, name: &str) -> PathBuf {
        self.0.state.join(format!("history/{name}.json"))
    }

    fn revision_path(&self, name: &str, id: &str) -> PathBuf {
        self.0.state.join(format!("history/{name}@{id}.json"))
    }
}
