//! Lists what a call can write before and after it, and records the difference.

use std::{
    collections::HashSet,
    fs::{self, File, Metadata},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    copy::{Area, copy_unread},
    listing::{Change, Listing},
    record::Record,
    rules::Matchers,
    running::{Call, Claim, Running},
    shelf::{self, Shelf},
    state::{Content, Reason, Stamp, Time, as_path, is_before, now, time_of},
    walk::{Earlier, walk},
};
use crate::{
    changed::Changed,
    error::{Error, Result},
    files,
    host::Host,
    store::Project,
    timer::Timer,
};

/// A machine and a project, which other threads can share.
pub struct Site {
    pub host: Host,
    pub project: Project,
}

/// One call's areas, as they were when it began.
pub struct Watch {
    site: Arc<Site>,
    shelf: Shelf,
    running: Running,
    _claim: Claim,
    matchers: Matchers,
    starts: Vec<(Area, Listing)>,
    /// Why an area is not among `starts`, or could not be compared.
    problems: Vec<Error>,
}

impl Watch {
    /// Gives `None` if the calls of the tools that `is_caller` watch all its areas, since it is a part of those.
    pub fn begin(site: Arc<Site>, mut call: Call, is_caller: impl Fn(&str) -> bool) -> Result<Option<Self>> {
        let _timer = Timer::start("keep the undo");
        let shelf = Shelf::of(&site.project);
        shelf.create()?;
        let mut callers = record_abandoned(&site);
        callers.retain(|other| other.call.process == call.process && is_caller(&other.call.tool));
        let is_watched = |area: &Area| {
            callers.iter().any(|one| one.call.areas.iter().any(|own| own.covers(area) && one.start_path(own).exists()))
        };
        call.areas.retain(|area| !is_watched(area));
        if call.areas.is_empty() {
            return Ok(None);
        }
        let (running, claim) = Running::begin(&shelf, call)?;
        let mut watch = Self::new(site, running, claim);
        for area in watch.running.call.areas.clone() {
            match watch.list_start(&area) {
                Ok(start) => watch.starts.push((area, start)),
                Err(problem) => watch.problems.push(problem),
            }
        }
        Ok(Some(watch))
    }

    fn new(site: Arc<Site>, running: Running, claim: Claim) -> Self {
        let shelf = Shelf::of(&site.project);
        Self { site, shelf, running, _claim: claim, matchers: Matchers::default(), starts: vec![], problems: vec![] }
    }

    /// Records what has changed, and gives the report if anything has. A call that was abandoned has an `end`.
    pub fn finish(&mut self, end: Option<Time>) -> (Option<Changed>, Vec<Error>) {
        let _timer = Timer::start("find the changed files");
        let report = self.record(end).unwrap_or_else(|problem| {
            self.problems.push(problem);
            None
        });
        self.running.end();
        (report, std::mem::take(&mut self.problems))
    }

    fn record(&mut self, end: Option<Time>) -> Result<Option<Changed>> {
        let _held = self.shelf.hold_objects()?;
        let mut changes = Vec::new();
        for (area, start) in &self.starts {
            match self.changes_in(area, start, end.unwrap_or(Time::MAX)) {
                Ok(found) => changes.extend(found),
                Err(problem) => self.problems.push(problem),
            }
        }
        if changes.is_empty() {
            return Ok(None);
        }
        let Call { id, title, started, .. } = &self.running.call;
        let ended = end.unwrap_or_else(now);
        let record = Record { id: id.clone(), title: title.clone(), started: *started, ended, undoes: None, changes };
        let overlapped = self.has_overlapped(&record);
        self.shelf.put(&record)?;
        Ok(Some(record.report(&self.site.project, overlapped)))
    }

    fn list_start(&self, area: &Area) -> Result<Listing> {
        let _held = self.shelf.hold_objects()?;
        // A second call would have to copy the same files, so it loses nothing by waiting for the first.
        let _only = self.shelf.lock(&area.key(), File::lock)?;
        let path = self.shelf.listings().join(area.key());
        let hint = shelf::load::<Listing>(&path)?;
        let start = self.list(area, Earlier::Hint(hint.as_ref()), hint.as_ref())?;
        if hint.is_none_or(|hint| hint.top != start.top) {
            replace(&path, &start)?;
        }
        let pinned = self.running.start_path(area);
        fs::hard_link(&path, &pinned).or_else(|_| shelf::save(&pinned, &start).map(drop))?;
        Ok(start)
    }

    fn changes_in(&self, area: &Area, start: &Listing, end: Time) -> Result<Vec<Change>> {
        let now = self.list(area, Earlier::Start(start), Some(start))?;
        let mut changes = start.changes_to(&now, end);
        changes.retain(|change| change.path().starts_with(area.source()));
        mark_moved_in(&mut changes, start.time);
        // The listing only spares work, so it is not worth a wait.
        if !changes.is_empty()
            && let Ok(_only) = self.shelf.lock(&area.key(), |file| Ok(file.try_lock()?))
        {
            let _ = replace(&self.shelf.listings().join(area.key()), &now);
        }
        Ok(changes)
    }

    fn list(&self, area: &Area, earlier: Earlier, stored: Option<&Listing>) -> Result<Listing> {
        let Site { host, project } = &*self.site;
        let walked = walk(area.source(), earlier, &self.matchers, host, project)?;
        copy_unread(walked, stored, area, &self.shelf.objects(), host, project)
    }

    /// Whether another call still runs in one of its areas, or has ended with one of its files.
    fn has_overlapped(&self, record: &Record) -> bool {
        let areas = &self.running.call.areas;
        let is_beside = |other: &Running| {
            other.call.id != record.id && other.call.areas.iter().any(|one| areas.iter().any(|own| own.overlaps(one)))
        };
        let is_recent = |path: &PathBuf| {
            path.metadata().and_then(|found| found.modified()).is_ok_and(|time| time_of(time) >= record.started)
        };
        let is_in_areas = |change: &Change| areas.iter().any(|area| change.path().starts_with(area.source()));
        let recent = shelf::stored_in(&self.shelf.records_folder()).filter(is_recent);
        let mut recent = recent.filter_map(|path| shelf::load::<Record>(&path).ok()?);
        Running::all(&self.shelf).iter().any(is_beside)
            || recent.any(|other| other.overlaps(record) && other.changes.iter().any(is_in_areas))
    }
}

/// Some file systems write a file out at once if it is renamed over another, and the call would wait for that.
fn replace(path: &Path, listing: &Listing) -> Result<()> {
    files::remove(path)?;
    shelf::save(path, listing).map(drop)
}

/// Marks the files that are older than `start`, and that an undo would not put back where they came from.
fn mark_moved_in(changes: &mut [Change], start: Time) {
    let undoable = changes.iter().filter(|change| change.why_not_kept().is_none());
    let known: HashSet<_> = undoable.filter_map(|change| Some(change.before.as_ref()?.stamp.inode)).collect();
    let is_old =
        |found: Metadata| found.nlink() == 1 && found.created().is_ok_and(|time| is_before(time_of(time), start));
    for Change { path, after, .. } in changes {
        let Some(after) = after.as_mut().filter(|after| !after.is_folder() && after.stamp != Stamp::default()) else {
            continue;
        };
        if !known.contains(&after.stamp.inode) && as_path(path).symlink_metadata().is_ok_and(is_old) {
            after.content = Content::NotKept(Reason::MovedIn);
        }
    }
}

/// Records the calls whose smith was killed, and gives those that still run.
pub fn record_abandoned(site: &Arc<Site>) -> Vec<Running> {
    let mut alive = Vec::new();
    for running in Running::all(&Shelf::of(&site.project)) {
        let Some((claim, end)) = running.claim_if_abandoned() else {
            alive.push(running);
            continue;
        };
        let start_of = |area: &Area| Some((area.clone(), running.start_of(area).ok()??));
        let starts = running.call.areas.iter().filter_map(start_of).collect();
        Watch { starts, ..Watch::new(Arc::clone(site), running, claim) }.finish(Some(end));
    }
    alive
}
