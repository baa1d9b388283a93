//! Lists a mount, on all cores. It reads no content: a file is as it was known, or comes back unread.
//!
//! git could do this with an index of smith's own. But an index knows neither modes nor empty folders, stops at a
//! nested repository, and takes longer to bring up to date than the two walks of a call may.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use bstr::BString;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{
    folder::Folder,
    listing::{Listing, Node},
    rules::{MAX_RULES_BYTES, Matchers, Repository, Rules, Scope},
    state::{Content, Reason, Stamp, State, as_bytes, as_path, is_before, now},
};
use crate::{
    error::{Kind, OnPath, Result},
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
const MIN_SHARE: usize = 16;

/// What an earlier listing is to a walk.
#[derive(Clone, Copy)]
pub enum Earlier<'a> {
    /// It only spares work.
    Hint(Option<&'a Listing>),
    /// It is from the start of this call, so its rules hold, and all that it has is looked at again.
    Start(&'a Listing),
}

pub struct Walked {
    pub listing: Listing,
    /// Ignored ones too, since a link that is named as a credential makes its target one.
    pub links: Vec<PathBuf>,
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
    links: Mutex<Vec<PathBuf>>,
}

/// Where a walk stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    scope: Option<&'a Scope<'a>>,
    /// Whether it is in an ignored folder, in which only what git tracks counts.
    is_ignored: bool,
    depth: usize,
}

pub fn walk(source: &Path, earlier: Earlier, matchers: &Matchers, host: &Host, project: &Project) -> Result<Walked> {
    let _timer = Timer::start("list the mount");
    let time = now();
    let (earlier, top, is_second) = match earlier {
        Earlier::Hint(hint) => (hint, as_bytes(top_of(source, &project.root)), false),
        Earlier::Start(start) => (Some(start), start.top.name.clone(), true),
    };
    let earlier = earlier.filter(|earlier| earlier.top.name == top);
    let protected = protected_paths(source, host, &project.root).into_iter().chain(project.private.clone());
    let protected = protected.filter(|path| path.starts_with(source) && path != source).map(as_bytes).collect();
    let walk = Walk { source, host, matchers, earlier, is_second, protected, count: 0.into(), links: Mutex::default() };

    let folder = Folder::open(as_path(&top)).on("read", as_path(&top))?;
    let state = folder.state_of(b".").on("read", as_path(&top))?;
    let mut top = Node { name: top, state, rules: None, children: Vec::new() };
    let path = top.name.clone();
    let place = Place { scope: None, is_ignored: false, depth: 0 };
    // Each walk has its own threads, so that a slow one holds up no other.
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(std::io::Error::other);
    let fill = || walk.fill(&mut top, &folder, &path, earlier.map(|earlier| &earlier.top), place);
    pool.and_then(|pool| pool.install(fill)).on("list", source)?;
    if !is_second && walk.is_over_limit() {
        let error =
            Kind::Usage.error(format!("{} has over {MAX_FILES} files that git does not ignore", source.display()));
        return Err(error.hint("mount a smaller folder"));
    }
    Ok(Walked { listing: Listing { time, top }, links: walk.links.into_inner() })
}

/// Gives the outermost folder whose rules bear on `source`.
fn top_of<'a>(source: &'a Path, project_root: &'a Path) -> &'a Path {
    let repository = source.ancestors().find(|folder| folder.join(".git").exists());
    let project = Some(project_root).filter(|root| source.starts_with(root));
    let parent = source.parent().filter(|_| !source.is_dir());
    repository.or(project).or(parent).unwrap_or(source)
}

impl Walk<'_> {
    /// Gives `node`, which is the open `folder` at `path`, its rules and its children.
    fn fill(
        &self,
        node: &mut Node,
        folder: &Folder,
        path: &[u8],
        old: Option<&Node>,
        place: Place,
    ) -> std::io::Result<()> {
        let toward_source = self.source.strip_prefix(as_path(path)).ok().and_then(|rest| rest.iter().next());
        let names = match toward_source {
            Some(step) => vec![step.as_encoded_bytes().into()],
            None => folder.names()?,
        };
        let has = |name: &[u8]| match toward_source {
            Some(_) => folder.state_of(name).is_ok(),
            None => names.binary_search_by(|one| one.as_slice().cmp(name)).is_ok(),
        };
        let old_rules = old.and_then(|old| old.rules.as_deref());
        let rules = if self.is_second { old_rules.cloned() } else { self.read_rules(folder, path, old_rules, has) };

        let prefix = [path.strip_suffix(b"/").unwrap_or(path), b"/"].concat();
        let scope = rules.as_ref().map(|rules| Scope::new(place.scope, prefix.len(), rules, self.matchers));
        let is_ignored = place.is_ignored && rules.as_ref().is_none_or(|rules| rules.repository.is_none());
        let place = Place { scope: scope.as_ref().or(place.scope), is_ignored, depth: place.depth + 1 };
        let visit = |path: &mut Vec<u8>, name: BString| {
            path.truncate(prefix.len());
            path.extend_from_slice(&name);
            self.visit(folder, path, old.and_then(|old| old.child(&name)), name, place)
        };
        // A folder with few names most likely holds folders, each of which is worth a thread.
        let share = if names.len() > 4 * MIN_SHARE { MIN_SHARE } else { 1 };
        let visited: Vec<_> = names.into_par_iter().with_min_len(share).map_with(prefix.clone(), visit).collect();
        node.children = visited.into_iter().flatten().collect();
        self.count.fetch_add(node.children.len(), Ordering::Relaxed);
        drop(scope);
        node.rules = rules.map(Box::new);
        Ok(())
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

    fn visit(&self, folder: &Folder, path: &[u8], old: Option<&Node>, name: BString, place: Place) -> Option<Node> {
        let unknown =
            |reason| State { content: Content::NotKept(reason), mode: 0, owner: (0, 0), stamp: Stamp::default() };
        let state = match folder.state_of(&name) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return None,
            found => found.unwrap_or_else(|_| unknown(Reason::Unreadable)),
        };
        if matches!(state.content, Content::Link(_)) {
            self.links.lock().push(as_path(path).into());
        }
        let is_excluded = |scope: &Scope| place.is_ignored || scope.excludes(path, state.is_folder());
        let is_ignored = place.scope.is_some_and(is_excluded);
        // Rules that ignore their own file are followed too.
        let is_needed = || (self.is_second && old.is_some()) || (name == ".gitignore" && !place.is_ignored);
        let is_tracked = || place.scope.is_some_and(|scope| scope.tracks(path));
        if is_ignored && !is_needed() && !is_tracked() {
            return None;
        }
        let mut node = Node { name, state, rules: None, children: Vec::new() };
        if node.name == ".git" || self.protected.iter().any(|protected| protected == path) {
            node.state = unknown(Reason::Protected);
        } else if node.state.is_folder() {
            if let Err(reason) = self.enter(&mut node, folder, path, old, Place { is_ignored, ..place }) {
                node.state = unknown(reason);
            }
        } else if let Some(old) = old.filter(|old| self.still_holds(&old.state, &node.state, is_tracked)) {
            node.state.content = old.state.content.clone();
        }
        Some(node)
    }

    fn enter(
        &self,
        node: &mut Node,
        parent: &Folder,
        path: &[u8],
        old: Option<&Node>,
        place: Place,
    ) -> Result<(), Reason> {
        // A flood of new files must not cost the undo of those that were there.
        let was_listed = self.is_second && old.is_some_and(|old| old.state.is_folder());
        if place.depth > MAX_DEPTH || (self.is_over_limit() && !was_listed) {
            return Err(Reason::TooMany);
        }
        let filled = parent.enter(&node.name).and_then(|folder| self.fill(node, &folder, path, old, place));
        filled.map_err(|_| Reason::Unreadable)
    }

    /// Whether the content that was found for `old` is that of the unread `new`.
    fn still_holds(&self, old: &State, new: &State, is_tracked: impl Fn() -> bool) -> bool {
        let is_reliable = || match old.content {
            // A second write within one tick of the clock would leave the same stamp.
            Content::File(_) => self.earlier.is_some_and(|earlier| is_before(old.stamp.changed, earlier.time)),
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
