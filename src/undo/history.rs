//! The records of a project, as `smith undo` uses them. All of it blocks.

use std::{
    path::PathBuf,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use super::{
    diff::diff,
    record::Record,
    restore::{Request, restore},
    running::Running,
    shelf::Shelf,
    watch::{Site, record_abandoned},
};
use crate::{
    error::{Kind, Result},
    text,
};

const ID_LENGTH: usize = 12;
/// A call that has just been cancelled, or whose smith has just been killed, is recorded within this time.
const PATIENCE: Duration = Duration::from_secs(4);

pub struct History {
    site: Arc<Site>,
    /// The newest comes first.
    pub records: Vec<Record>,
    /// The calls that began after the newest record, and have not ended.
    pending: Vec<Running>,
}

pub fn new_id() -> Result<String> {
    Ok(text::random_token()?[..ID_LENGTH].into())
}

impl History {
    /// With `waits`, a call that is about to be recorded is among the records.
    pub fn read(site: Arc<Site>, waits: bool) -> Result<Self> {
        let began = Instant::now();
        loop {
            let mut pending = record_abandoned(&site);
            let records = Shelf::of(&site.project).records()?;
            pending.retain(|one| records.first().is_none_or(|newest| newest.started < one.call.started));
            if pending.is_empty() || !waits || began.elapsed() > PATIENCE {
                return Ok(Self { site, records, pending });
            }
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// Gives the record whose ID begins with `id`, or else the newest of a call that has not been undone.
    pub fn find(&self, id: Option<&str>) -> Result<&Record> {
        let listed = "`smith undo --list` shows what is kept";
        let Some(id) = id else {
            if let Some(Running { call, .. }) = self.pending.first() {
                let error = Kind::Usage.error(format!("the last call, {}, is still running", call.title));
                return Err(error.hint(format!("wait for it, or name an earlier one; {listed}")));
            }
            let is_open = |record: &&Record| record.undoes.is_none() && !record.is_undone(&self.records);
            return self
                .records
                .iter()
                .find(is_open)
                .ok_or_else(|| Kind::NotFound.error("there is nothing to undo").hint(listed));
        };
        let matching: Vec<_> =
            self.records.iter().filter(|record| !id.is_empty() && record.id.starts_with(id)).collect();
        match matching[..] {
            [only] => Ok(only),
            [] => Err(Kind::NotFound.error(format!("no change has the ID `{}`", text::head(id, 40))).hint(listed)),
            _ => Err(Kind::Usage.error(format!("several IDs begin with `{id}`")).hint(listed)),
        }
    }

    pub fn diff(&self, record: &Record) -> Result<String> {
        let shelf = Shelf::of(&self.site.project);
        let _held = shelf.hold_objects()?;
        let mut blobs = shelf.objects().reader()?;
        let name = |path| text::visible(self.site.project.label(path).trim_start_matches('/'));
        Ok(record.files().into_iter().map(|change| diff(change, &name(change.path()), &mut blobs)).collect())
    }

    /// Gives the record of the undo, which has no changes if all was as before.
    pub fn undo(&self, record: &Record, except: &[PathBuf], force: bool) -> Result<Record> {
        let project = &self.site.project;
        let is_unknown = |path: &&PathBuf| !record.changes.iter().any(|change| change.path().starts_with(path));
        if let Some(path) = except.iter().find(is_unknown) {
            let error = Kind::Usage.error(format!("{} did not change during {}", project.label(path), record.id));
            return Err(error.hint(format!("`smith undo {} --list` shows the files that did", record.id)));
        }
        restore(Request { record, all: &self.records, id: new_id()?, except, force }, project)
    }
}
