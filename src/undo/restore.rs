//! An undo from start to end. All is checked, and all that it replaces is kept, before the first file is touched.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use bstr::BString;
use rustix::fs::{Access, AtFlags, accessat};

use super::{
    apply::apply,
    folder::Folder,
    listing::Change,
    objects::{Reader, Writer, id_of},
    plan::{Found, Obstacle, Parent, plan},
    record::{Record, name_of},
    running::Running,
    shelf::Shelf,
    state::{Content, MAX_MOUNT_BYTES, Reason, State, as_path, is_same, now},
};
use crate::{
    error::{Error, Kind, OnPath, Result},
    store::Project,
    text,
};

const MAX_NAMED_OBSTACLES: usize = 10;

pub struct Request<'a> {
    pub record: &'a Record,
    pub all: &'a [Record],
    /// The ID for the undo's own record.
    pub id: String,
    /// What is at these real paths or below them stays as it is.
    pub except: &'a [PathBuf],
    pub force: bool,
}

/// Gives the record of the undo itself, which is stored unless there was nothing to do.
pub fn restore(Request { record, all, id, except, force }: Request, project: &Project) -> Result<Record> {
    let shelf = Shelf::of(project);
    let _only = shelf.lock("undo", File::lock)?;
    let _held = shelf.hold_objects()?;
    let started = now();
    let objects = shelf.objects();
    let mut blobs = objects.reader()?;

    let shared = shared_files(record, all, &shelf)?;
    let is_wanted = |change: &&Change| {
        change.why_not_kept().is_none() && !except.iter().any(|path| change.path().starts_with(path))
    };
    let mut disk = Disk::default();
    let look = |change| disk.look_at(change, &shared).on("read", change.path());
    let found = record.changes.iter().filter(is_wanted).map(look).collect::<Result<Vec<_>>>()?;
    let changes = plan(&found, force).map_err(|obstacles| refusal(&record.id, &obstacles, project))?;
    check_copies(&changes, &mut blobs, &shelf)?;

    let mut writer = objects.writer();
    changes.iter().try_for_each(|change| keep_replaced(change, &mut writer))?;
    writer.finish()?;
    let title = format!("undo {}", record.id);
    let mut undo = Record { id, title, started, ended: now(), undoes: Some(record.id.clone()), changes };
    if undo.changes.is_empty() {
        return Ok(undo);
    }
    shelf.put(&undo)?.sync_all().on("write to", &shelf.folder)?;
    let hint = format!("`smith undo {}` goes on, and `smith undo {}` takes back what was done", record.id, undo.id);
    apply(&undo.changes, &mut blobs, &format!(".smith-undo-{}", undo.id)).map_err(|error| error.hint(hint))?;
    undo.ended = now();
    shelf.put(&undo).map(|_| undo)
}

/// Gives each path of `record` that also changed during another call at the same time, with the ID of that.
fn shared_files(record: &Record, all: &[Record], shelf: &Shelf) -> Result<HashMap<BString, String>> {
    let mut shared = HashMap::new();
    for other in all.iter().filter(|other| other.overlaps(record)) {
        shared.extend(other.changes.iter().map(|change| (change.path.clone(), other.id.clone())));
    }
    let is_beside = |other: &&Running| other.call.id != record.id && other.call.started < record.ended;
    for other in Running::all(shelf).iter().filter(is_beside) {
        for area in &other.call.areas {
            let Some(start) = other.start_of(area)? else { continue };
            let is_shared = |change: &&Change| {
                change.path().starts_with(area.source())
                    && !is_same(start.state_at(change.path()), change.after.as_ref())
            };
            let paths = record.changes.iter().filter(is_shared).map(|change| change.path.clone());
            shared.extend(paths.map(|path| (path, other.call.id.clone())));
        }
    }
    Ok(shared)
}

/// The names in each folder that has been looked at. A file system that ignores case would also answer to other names.
#[derive(Default)]
struct Disk<'a>(HashMap<&'a Path, Vec<BString>>);

impl<'a> Disk<'a> {
    fn look_at(&mut self, change: &'a Change, shared: &HashMap<BString, String>) -> io::Result<Found<'a>> {
        let path = change.path();
        let shared_with = shared.get(&change.path).cloned();
        let mut found = Found { change, now: None, children: Vec::new(), parent: Parent::Missing, shared_with };
        let (folder, name) = match Folder::around(path) {
            Err(cause) if is_missing(&cause) => return Ok(found),
            opened => opened?,
        };
        let is_writable = accessat(&folder, ".", Access::WRITE_OK, AtFlags::empty()).is_ok();
        found.parent = if is_writable { Parent::Writable } else { Parent::ReadOnly };
        let parent = path.parent().unwrap_or(path);
        if !self.0.contains_key(parent) {
            self.0.insert(parent, folder.names()?);
        }
        if self.0[parent].binary_search(&name.into()).is_err() {
            return Ok(found);
        }
        let mut state = folder.state_of(name)?;
        if state.is_folder() {
            found.children = folder.enter(name)?.names()?.iter().map(|name| path.join(as_path(name))).collect();
        }
        if state.content == Content::Unread {
            let content = folder.read(name, MAX_MOUNT_BYTES);
            state.content =
                content.map_or(Content::NotKept(Reason::Unreadable), |content| Content::File(id_of(&content)));
        }
        Ok(Found { now: Some(state), ..found })
    }
}

fn is_missing(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) || cause.raw_os_error() == Some(libc::ELOOP)
}

fn check_copies(changes: &[Change], blobs: &mut Reader, shelf: &Shelf) -> Result<()> {
    let is_lost =
        |change: &&Change| change.after.as_ref().and_then(State::blob).is_some_and(|id| blobs.get(&id).is_none());
    let Some(lost) = changes.iter().find(is_lost) else { return Ok(()) };
    shelf.forget_listings();
    let error =
        Kind::Unexpected.error(format!("the copy of {} is damaged, so nothing is undone", lost.path().display()));
    Err(error.hint("leave it out with --except"))
}

fn keep_replaced(change: &Change, writer: &mut Writer) -> Result<()> {
    let Some(id) = change.before.as_ref().and_then(State::blob) else { return Ok(()) };
    let path = change.path();
    let content =
        Folder::around(path).and_then(|(folder, name)| folder.read(name, MAX_MOUNT_BYTES)).on("read", path)?;
    if id_of(&content) != id {
        let error = Kind::Drift.error(format!("{} is being edited, so nothing is undone", path.display()));
        return Err(error.hint("try again"));
    }
    writer.add(&content)
}

fn refusal(id: &str, obstacles: &[(PathBuf, Obstacle)], project: &Project) -> Error {
    let lines: Vec<_> =
        obstacles.iter().map(|(path, obstacle)| format!("{} {obstacle}", name_of(path, project))).collect();
    let named = text::some_of(lines.iter().map(String::as_str), MAX_NAMED_OBSTACLES);
    let mut hint = format!("`smith undo {id} --except FILE` leaves a file as it is");
    if obstacles.iter().all(|(_, obstacle)| obstacle.yields_to_force()) {
        hint += ", and --force puts all back, keeping a copy of what it replaces";
    }
    let files = Vec::from_iter(obstacles.iter().map(|(path, _)| project.label(path)));
    Kind::Drift.error(format!("nothing is undone: {named}")).hint(hint).with("files", files)
}
