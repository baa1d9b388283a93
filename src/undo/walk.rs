//! Lists a mount, on all cores. It reads no content: a file is as it was known, or comes back unread.
//!
//! git could do this with an index of smith's own. But an index knows neither modes nor empty folders, stops at a
//! nested repository, and takes longer to bring up to date than the two walks of a call may.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use bstr::BString;
use rayon::prelude::*;

use super::{
    folder::Folder,
    listing::{Inside, Listing, Node},
    rules::{self, MAX_RULES_BYTES, Matchers, Repository, Rules, Scope},
    state::{Content, Reason, State, as_bytes, as_path, is_before, is_precise, now},
};
use crate::{
    error::{Kind, OnPath, Result},
    git,
    host::Host,
    sandbox::protected_paths,
    store::Project,
    timer::Timer,
};

/// Of one mount, less what git ignores.
pub const MAX_FILES: usize = 300_000;
const MAX_DEPTH: usize = 100;
const MAX_THREADS: usize = 8;
/// Fewer files are not worth handing to another thread.
const MAX_UNSHARED: usize = 200;

/// What an earlier listing is to a walk.
#[derive(Clone, Copy)]
pub enum Earlier<'a> {
    /// It only spares work.
    Hint(Option<&'a Listing>),
    /// It is from the start of this call, so its rules hold, and all that it has is looked at again.
    Start(&'a Listing),
}

struct Walk<'a> {
    source: &'a Path,
    host: &'a Host,
    matchers: &'a Matchers,
    earlier: Option<&'a Listing>,
    is_second: bool,
    /// What no tool can write.
    protected: Vec<BString>,
    count: AtomicUsize,
}

/// Where a walk stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    scope: Option<&'a Scope<'a>>,
    /// Whether it is in an ignored folder, in which only what git tracks counts.
    is_ignored: bool,
    /// Whether the rules up to here are those of the earlier listing.
    has_old_rules: bool,
    depth: usize,
}

impl Place<'_> {
    fn tracks(&self, path: &[u8]) -> bool {
        self.scope.is_some_and(|scope| scope.tracks(path))
    }
}

pub fn walk(source: &Path, earlier: Earlier, matchers: &Matchers, host: &Host, project: &Project) -> Result<Listing> {
    let _timer = Timer::start("list the mount");
    let time = now();
    let (earlier, top, is_second) = match earlier {
        Earlier::Hint(hint) => (hint, as_bytes(top_of(source, &project.root)), false),
        Earlier::Start(start) => (Some(start), start.top.name.clone(), true),
    };
    let earlier = earlier.filter(|earlier| earlier.top.name == top);
    let protected = protected_paths(source, host, &project.root).into_iter().chain(project.private.clone());
    let protected = protected.filter(|path| path.starts_with(source) && path != source).map(as_bytes).collect();
    let walk = Walk { source, host, matchers, earlier, is_second, protected, count: 0.into() };

    let folder = Folder::open(as_path(&top)).on("read", as_path(&top))?;
    let state = folder.state_of(b".").on("read", as_path(&top))?;
    let place = Place { scope: None, is_ignored: false, has_old_rules: true, depth: 0 };
    // Each walk has its own threads, so that a slow one holds up no other.
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(io::Error::other);
    let list = || walk.list(&folder, &top, &state, earlier.map(|earlier| &earlier.top), place);
    let inside = Some(pool.and_then(|pool| pool.install(list)).on("list", source)?);
    if !is_second && walk.is_over_limit() {
        let error =
            Kind::Usage.error(format!("{} has over {MAX_FILES} files that git does not ignore", source.display()));
        return Err(error.hint("mount a smaller folder"));
    }
    Ok(Listing { time, top: Node { name: top, state, inside } })
}

/// Gives the outermost folder whose rules bear on `source`.
fn top_of(source: &Path, project_root: &Path) -> PathBuf {
    let project = Some(project_root).filter(|root| source.starts_with(root));
    let parent = source.parent().filter(|_| !source.is_dir());
    git::top_of(source).unwrap_or_else(|| project.or(parent).unwrap_or(source).into())
}

impl Walk<'_> {
    /// Lists the open `folder` at `path`, whose own state is `state`.
    fn list(
        &self,
        folder: &Folder,
        path: &[u8],
        state: &State,
        old: Option<&Node>,
        place: Place,
    ) -> io::Result<Arc<Inside>> {
        let toward_source = self.source.strip_prefix(as_path(path)).ok().and_then(|rest| rest.iter().next());
        let known = old.and_then(|old| old.inside.as_ref());
        let with_same_names =
            known.filter(|_| toward_source.is_none() && old.is_some_and(|old| self.has_same_names(&old.state, state)));
        let has = |name: &[u8]| {
            with_same_names.map_or_else(|| folder.state_of(name).is_ok(), |old| old.child(name).is_some())
        };
        let old_rules = known.and_then(|known| known.rules.as_ref());
        let rules = if self.is_second { old_rules.cloned() } else { self.read_rules(folder, path, old_rules, has) };

        let prefix = [path.strip_suffix(b"/").unwrap_or(path), b"/"].concat();
        let scope = rules.as_ref().map(|rules| Scope::new(place.scope, prefix.len(), rules, self.matchers));
        let inner = Place {
            scope: scope.as_ref().or(place.scope),
            is_ignored: place.is_ignored && rules.as_ref().is_none_or(|rules| rules.repository.is_none()),
            has_old_rules: place.has_old_rules && rules::are_alike(rules.as_ref(), old_rules),
            depth: place.depth + 1,
        };
        let (children, links) = match with_same_names.filter(|_| inner.has_old_rules) {
            Some(known) => match self.update(folder, &prefix, known, inner) {
                None if rules.as_ref() == old_rules => return Ok(Arc::clone(known)),
                updated => (updated.unwrap_or_else(|| known.children.clone()), known.links.clone()),
            },
            None => {
                // Above the mount, only the way to it is listed.
                let names = toward_source.map_or_else(|| folder.names(), |step| Ok(vec![as_bytes(step)]))?;
                self.read(folder, &prefix, &names, known.map(|known| &**known), inner)
            }
        };
        Ok(Arc::new(Inside { rules, is_ignored: place.is_ignored, children, links }))
    }

    /// Gives the children of a folder whose names and rules are as `known`, unless they are all the same.
    /// That is most folders, and takes one system call for each file.
    fn update(&self, folder: &Folder, prefix: &[u8], known: &Inside, place: Place) -> Option<Vec<Node>> {
        self.count.fetch_add(known.children.len(), Ordering::Relaxed);
        let differing = |old: &Node| {
            let state = state_in(folder, &old.name);
            if state.as_ref().is_some_and(|state| self.still_holds(&old.state, state, || true)) {
                return None;
            }
            let place = Place { is_ignored: old.inside.as_ref().is_some_and(|inside| inside.is_ignored), ..place };
            let path = [prefix, &old.name].concat();
            let new = state.map(|state| self.visit(folder, &path, &old.name, state, Some(old), place));
            (new.as_ref() != Some(old)).then(|| Box::new(new))
        };
        let has_folders = known.children.iter().any(|child| child.inside.is_some());
        let updates = map_shared(&known.children, has_folders, differing);
        if updates.iter().all(Option::is_none) {
            return None;
        }
        let pairs = updates.into_iter().zip(&known.children);
        Some(pairs.filter_map(|(update, old)| update.map_or_else(|| Some(old.clone()), |new| *new)).collect())
    }

    /// Gives the children among `names` that git does not ignore, and the names of all links.
    fn read(
        &self,
        folder: &Folder,
        prefix: &[u8],
        names: &[BString],
        known: Option<&Inside>,
        place: Place,
    ) -> (Vec<Node>, Vec<BString>) {
        let child = |name: &BString, state: State| {
            let path = [prefix, name].concat();
            let old = known.and_then(|known| known.child(name));
            let is_excluded = |scope: &Scope| place.is_ignored || scope.excludes(&path, state.is_folder());
            let is_ignored = place.scope.is_some_and(is_excluded);
            // Rules that ignore their own file are followed too.
            let is_about_rules = name == ".git" || (name == ".gitignore" && !place.is_ignored);
            let counts = !is_ignored || is_about_rules || (self.is_second && old.is_some()) || place.tracks(&path);
            counts.then(|| self.visit(folder, &path, name, state, old, Place { is_ignored, ..place }))
        };
        let look = |name: &BString| {
            let state = state_in(folder, name);
            let is_link = state.as_ref().is_some_and(|state| matches!(state.content, Content::Link(_)));
            (state.and_then(|state| child(name, state)), is_link.then(|| name.clone()))
        };
        let (children, links): (Vec<_>, Vec<_>) = map_shared(names, true, look).into_iter().unzip();
        let children = Vec::from_iter(children.into_iter().flatten());
        self.count.fetch_add(children.len(), Ordering::Relaxed);
        (children, links.into_iter().flatten().collect())
    }

    fn read_rules(
        &self,
        folder: &Folder,
        path: &[u8],
        old: Option<&Rules>,
        has: impl Fn(&[u8]) -> bool,
    ) -> Option<Rules> {
        let known = old.and_then(|old| old.repository.as_ref());
        let repository = has(b".git").then(|| Repository::at(as_path(path), known, self.host));
        let own = has(b".gitignore").then(|| folder.read(b".gitignore", MAX_RULES_BYTES).unwrap_or_default());
        let texts: Vec<_> = repository.iter().map(|repository| repository.excludes()).chain(own).collect();
        (!texts.is_empty()).then(|| Rules { text: texts.concat().into(), repository })
    }

    /// Gives the node for `name` in `folder`, with all that is below it.
    fn visit(
        &self,
        folder: &Folder,
        path: &[u8],
        name: &[u8],
        mut state: State,
        old: Option<&Node>,
        place: Place,
    ) -> Node {
        let node = |state, inside| Node { name: name.into(), state, inside };
        if name == b".git" || self.protected.iter().any(|protected| protected == path) {
            return node(State::unknown(Reason::Protected), None);
        }
        if !state.is_folder() {
            if let Some(old) = old.filter(|old| self.still_holds(&old.state, &state, || place.tracks(path))) {
                state.content = old.state.content.clone();
            }
            return node(state, None);
        }
        // A flood of new files must not cost the undo of those that were there.
        let was_listed = self.is_second && old.is_some_and(|old| old.state.is_folder());
        if place.depth > MAX_DEPTH || (self.is_over_limit() && !was_listed) {
            return node(State::unknown(Reason::TooMany), None);
        }
        match folder.enter(name).and_then(|inner| self.list(&inner, path, &state, old, place)) {
            Ok(inside) => node(state, Some(inside)),
            Err(_) => node(State::unknown(Reason::Unreadable), None),
        }
    }

    /// A file system with coarse times, such as FAT or one over a network, may not stamp a folder for a new name.
    fn has_same_names(&self, old: &State, new: &State) -> bool {
        old.stamp == new.stamp && is_precise(old.stamp.changed) && self.was_settled(old)
    }

    /// A second write within one tick of the clock would have left the same stamp.
    fn was_settled(&self, old: &State) -> bool {
        self.earlier.is_some_and(|earlier| is_before(old.stamp.changed, earlier.time))
    }

    /// Whether the content that was found for `old` is that of the unread `new`.
    fn still_holds(&self, old: &State, new: &State, is_tracked: impl Fn() -> bool) -> bool {
        let is_reliable = || match old.content {
            Content::File(_) => self.was_settled(old),
            Content::NotKept(Reason::TooLarge) => true,
            // A file no longer counts as a credential once git tracks it.
            Content::NotKept(Reason::Hidden) => self.is_second || !is_tracked(),
            Content::NotKept(_) => self.is_second,
            _ => false,
        };
        new.content == Content::Unread && old.stamp == new.stamp && is_reliable()
    }

    fn is_over_limit(&self) -> bool {
        self.count.load(Ordering::Relaxed) > MAX_FILES
    }
}

/// Maps on all threads if the work is worth sharing.
fn map_shared<T: Sync, R: Send>(items: &[T], has_folders: bool, work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    if has_folders || items.len() > MAX_UNSHARED {
        items.par_iter().map(work).collect()
    } else {
        items.iter().map(work).collect()
    }
}

/// Gives `None` if it is gone.
fn state_in(folder: &Folder, name: &[u8]) -> Option<State> {
    match folder.state_of(name) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        found => Some(found.unwrap_or_else(|_| State::unknown(Reason::Unreadable))),
    }
}
