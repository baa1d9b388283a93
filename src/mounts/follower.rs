//! The thread that compares the mounts with what they held when the container started.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{Receiver, Sender},
    },
    time::{Duration, Instant},
};

use notify::{Event, EventKind, event::ModifyKind};
use tokio::sync::{oneshot, watch};

use super::{
    covers,
    survey::{Findings, Survey},
    watcher::Watcher,
};
use crate::{
    error::Result,
    files::{self, Identity, real_path},
    sandbox::Bind,
    text,
};

/// How often the protected files are looked at when no event comes.
const IDLE_INTERVAL: Duration = Duration::from_millis(250);
/// A marker whose event takes longer is taken to be lost.
const MARKER_PATIENCE: Duration = Duration::from_secs(1);
/// The most messages that are taken before they are acted on, so that a flood of events delays nothing for long.
const MAX_BATCH: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Current,
    /// This file must now be hidden or shown, so the next call needs a new container.
    Outdated(PathBuf),
    /// This protected file has lost its read-only bind, so the container must end at once.
    Unprotected(PathBuf),
    /// This folder was moved before the engine had bound it, which may have bound another in its place.
    Misplaced(PathBuf),
}

pub enum Message {
    Event(Event),
    /// Events were lost.
    Overflow,
    /// This marker's event has come, and so have all before it.
    Marker(PathBuf),
    CatchUp(oneshot::Sender<()>),
    Stop,
}

pub struct Follower {
    /// Each with what it hid at the start.
    surveys: Vec<(Survey, Findings)>,
    watcher: Watcher,
    /// With a number as its extension, a file that is made and removed to find the end of the queue of events.
    marker: PathBuf,
    markers_made: u64,
    /// The files and folders that a read-only bind protects inside a writable mount.
    protected: Vec<(PathBuf, Option<Identity>)>,
    /// The folders that are bound by a path which another tool could change. Empty once the engine has bound them.
    pinned: Vec<(PathBuf, Option<Identity>)>,
    /// It is set by every event, and when one may have been lost.
    pub has_changed: Arc<AtomicBool>,
}

/// The messages that have been taken and not yet acted on.
#[derive(Default)]
struct Batch {
    changed: BTreeSet<PathBuf>,
    renamed: BTreeSet<PathBuf>,
    is_overflowed: bool,
    waiting: Vec<oneshot::Sender<()>>,
    is_stopped: bool,
}

impl Follower {
    /// Walks the mounts, and gives `binds` back with the covers, whose files are kept in `store`.
    pub fn start(
        surveys: Vec<Survey>,
        mut binds: Vec<Bind>,
        store: &Path,
        events: Sender<Message>,
    ) -> Result<(Self, Vec<Bind>)> {
        let marker = real_path(store).join("markers").join(text::random_token()?);
        files::create_parent(&marker, 0o700)?;
        let markers = marker.parent().unwrap_or(store);
        let sources: Vec<_> = surveys.iter().map(|survey| &*survey.mount.source).collect();
        let mut watcher = Watcher::new(&sources, markers, forward_to(events, marker.clone()));

        let identify = |path: PathBuf| {
            let identity = Identity::of(&path);
            (path, identity)
        };
        let is_mount = |bind: &&Bind| surveys.iter().any(|survey| survey.mount.target == bind.target);
        let protected = binds.iter().filter(|bind| !is_mount(bind)).map(|bind| identify(bind.source.clone())).collect();
        let mut pinned = Vec::new();
        let mut surveyed = Vec::new();
        for mut survey in surveys {
            let findings = survey.look_at([survey.mount.source.clone()], &mut |folders| watcher.add(folders));
            pinned.extend(covers::add(&mut binds, &survey.mount, &findings, store)?.into_iter().map(identify));
            surveyed.push((survey, findings));
        }
        let has_changed = Arc::default();
        Ok((Self { surveys: surveyed, watcher, marker, markers_made: 0, protected, pinned, has_changed }, binds))
    }

    pub fn follow(mut self, messages: &Receiver<Message>, announcer: &watch::Sender<State>) {
        loop {
            let mut batch = Batch::default();
            for message in messages.recv_timeout(IDLE_INTERVAL).into_iter().chain(messages.try_iter().take(MAX_BATCH)) {
                batch.take(message);
            }
            // One who asks during the wait for the marker needs a later marker.
            let mut answered = Vec::new();
            while !batch.waiting.is_empty() {
                answered.append(&mut batch.waiting);
                self.take_events_up_to_now(messages, &mut batch);
            }
            if batch.is_stopped {
                return;
            }
            self.has_changed.fetch_or(batch.is_overflowed || !batch.changed.is_empty(), Ordering::Relaxed);
            let state = announcer.borrow().clone();
            if let Some(worse) = self.judge(&state, &batch, !answered.is_empty()) {
                announcer.send_replace(worse);
            }
            for done in answered {
                let _ = done.send(());
            }
        }
    }

    fn take_events_up_to_now(&mut self, messages: &Receiver<Message>, batch: &mut Batch) {
        self.markers_made += 1;
        let marker = self.marker.with_extension(self.markers_made.to_string());
        let mark = || fs::write(&marker, "").and_then(|()| fs::remove_file(&marker));
        let is_marked = !batch.is_overflowed && self.watcher.is_working() && mark().is_ok();
        let deadline = Instant::now() + MARKER_PATIENCE;
        while is_marked && let Ok(message) = messages.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            if matches!(&message, Message::Marker(arrived) if *arrived == marker) {
                return;
            }
            batch.take(message);
            if Instant::now() > deadline {
                break;
            }
        }
        batch.is_overflowed = true;
    }

    /// Gives the new state, if it is worse than `state`.
    fn judge(&mut self, state: &State, batch: &Batch, is_asked: bool) -> Option<State> {
        let is_replaced = |(path, identity): &&(PathBuf, Option<Identity>)| Identity::of(path) != *identity;
        if matches!(state, State::Unprotected(_) | State::Misplaced(_)) {
            return None;
        }
        if let Some((path, _)) = self.protected.iter().find(is_replaced) {
            return Some(State::Unprotected(path.clone()));
        }
        if let Some((path, _)) = self.pinned.iter().find(|pin| is_replaced(pin) || batch.renamed.contains(&pin.0)) {
            return Some(State::Misplaced(path.clone()));
        }
        if is_asked {
            self.pinned.clear();
        }
        if *state != State::Current {
            return None;
        }
        let watcher = &mut self.watcher;
        let mut surveys = self.surveys.iter_mut();
        surveys
            .find_map(|(survey, at_start)| difference(survey, at_start, batch, is_asked, watcher))
            .map(State::Outdated)
    }
}

/// Gives a path that must now be treated in another way than it was `at_start`.
fn difference(
    survey: &mut Survey,
    at_start: &Findings,
    batch: &Batch,
    is_asked: bool,
    watcher: &mut Watcher,
) -> Option<PathBuf> {
    let mut paths = batch.changed.clone();
    if batch.is_overflowed {
        paths.insert(survey.mount.source.clone());
    }
    if is_asked && survey.credentials.notice_new_index() {
        paths.extend(survey.trackable.iter().cloned());
    }
    // A bind goes on covering a folder whatever is put into it.
    paths.retain(|path| !path.ancestors().skip(1).any(|above| at_start.contains_key(above)));
    if paths.is_empty() {
        return None;
    }
    paths.extend(survey.links.iter().cloned());
    let now = survey.look_at(paths.iter().cloned(), &mut |folders| watcher.add(folders));
    let uncovered = now.iter().find(|(path, hidden)| at_start.get(*path) != Some(hidden));
    let is_covered_needlessly = |path: &&PathBuf| {
        !now.contains_key(*path) && at_start.get(*path).is_some_and(|old| Identity::of(path) == Some(old.identity))
    };
    uncovered.map(|(path, _)| path).or_else(|| paths.iter().find(is_covered_needlessly)).cloned()
}

impl Batch {
    fn take(&mut self, message: Message) {
        match message {
            Message::Event(event) => {
                if matches!(event.kind, EventKind::Modify(ModifyKind::Name(_)) | EventKind::Remove(_)) {
                    self.renamed.extend(event.paths.iter().cloned());
                }
                self.changed.extend(event.paths);
            }
            Message::Overflow => self.is_overflowed = true,
            Message::Marker(_) => {}
            Message::CatchUp(done) => self.waiting.push(done),
            Message::Stop => self.is_stopped = true,
        }
    }
}

/// Passes over the markers of other containers.
fn forward_to(events: Sender<Message>, marker: PathBuf) -> impl FnMut(notify::Result<Event>) {
    move |event| {
        let message = match event {
            Ok(event) if event.need_rescan() => Message::Overflow,
            Ok(event) => match event.paths.first().filter(|path| path.parent() == marker.parent()) {
                Some(path) if path.file_stem() == marker.file_stem() => Message::Marker(path.clone()),
                Some(_) => return,
                None => Message::Event(event),
            },
            Err(_) => Message::Overflow,
        };
        let _ = events.send(message);
    }
}
