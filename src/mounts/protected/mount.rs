//! The protected files of one writable mount.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use parking_lot::Mutex;

use super::{
    baseline::Baseline,
    content::{Content, Contents},
    repositories::Repositories,
    scan::{Scanner, can_be_bound},
    set_aside::set_aside,
    verdict::{Verdict, judge},
};
use crate::{
    git::{Staged, WorkTree},
    store::OwnEdits,
};

pub struct WatchedMount {
    pub root: PathBuf,
    own_edits: OwnEdits,
    /// Apart from the state, so that a long search does not delay a look at the configs.
    repositories: Mutex<Repositories>,
    state: Mutex<State>,
    /// It can be read while a check holds the state.
    is_in_turn: AtomicBool,
    /// The protected paths that were missing, or links, when the container started.
    unbound: Vec<PathBuf>,
}

struct State {
    scanner: Scanner,
    /// Present while the tool can run.
    baseline: Option<Baseline>,
    /// The paths that were accepted while git tracked them.
    checked_out: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// This takes a few system calls.
    Configs,
    /// This takes one for each folder of the mount.
    Everything,
}

impl WatchedMount {
    pub fn new(root: PathBuf, mut protected: BTreeSet<PathBuf>, own_edits: OwnEdits) -> Self {
        protected.retain(|path| path.starts_with(&root) && *path != root);
        let unbound = protected.iter().filter(|path| !can_be_bound(path)).cloned().collect();
        let scanner = Scanner::new(root.clone(), protected);
        let repositories = Repositories::below(root.clone(), scanner.read_only.clone()).into();
        let state = State { scanner, baseline: None, checked_out: BTreeSet::new() }.into();
        Self { root, own_edits, repositories, state, is_in_turn: false.into(), unbound }
    }

    /// `folder` has the baselines of the tools that run.
    pub fn begin_turn(&self, folder: &Path) -> io::Result<()> {
        let mut repositories = self.repositories.lock();
        let mut state = self.state.lock();
        state.baseline = Some(Baseline::take(&mut state.scanner, &mut repositories, folder)?);
        self.is_in_turn.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub fn end_turn(&self) -> Vec<String> {
        let notices = self.check(Scope::Everything);
        self.state.lock().baseline = None;
        self.is_in_turn.store(false, Ordering::Relaxed);
        notices
    }

    pub fn is_in_turn(&self) -> bool {
        self.is_in_turn.load(Ordering::Relaxed)
    }

    /// Whether a protected path has appeared that a new container would have read-only.
    /// A tool that is in a call or holds state is not worth ending for that, so this holds only between turns.
    pub fn could_bind_more(&self) -> bool {
        !self.is_in_turn() && self.unbound.iter().any(|path| can_be_bound(path))
    }

    /// Sets aside what offends, and gives a notice for each.
    pub fn check(&self, scope: Scope) -> Vec<String> {
        let is_searched = scope == Scope::Everything && self.is_in_turn();
        let repositories = if is_searched { self.repositories.lock().find() } else { Vec::new() };
        let State { scanner, baseline: Some(Baseline { contents: accepted, .. }), checked_out } =
            &mut *self.state.lock()
        else {
            return Vec::new();
        };
        // A file that has been deleted must not come back in the place of a new one.
        accepted.retain(|path, content| matches!(content, Content::Link(_)) || path.symlink_metadata().is_ok());
        let mut notices = Vec::new();
        for (path, now) in scanner.configs().into_iter().chain(scanner.repositories(&repositories)) {
            if judge(scanner.relative(&path), accepted.get(&path), &now) == Verdict::Harmless {
                accept(accepted, path, now);
                continue;
            }
            let staged = self.staged_by_user(scanner, &path);
            // Nor must the file of a branch that the user has left.
            if staged.is_none() && checked_out.remove(&path) {
                accepted.remove(&path);
            }
            // git may have been in the middle of writing it.
            let Some(now) = Content::at(&path) else { continue };
            let before = accepted.get(&path);
            let verdict = judge(scanner.relative(&path), before, &now);
            if verdict == Verdict::Harmless || self.is_by_smith_or_git(&path, before, staged.as_ref(), &now) {
                checked_out.extend(staged.map(|_| path.clone()));
                accept(accepted, path, now);
            } else {
                notices.extend(self.block(&path, before, verdict));
            }
        }
        notices
    }

    /// Gives the notice, unless the file is gone.
    pub fn block(&self, path: &Path, before: Option<&Content>, verdict: Verdict) -> Option<String> {
        let (replacement, rest) = match &verdict {
            Verdict::OffendsInPart(rest) => (Some(rest), ", and kept its other settings"),
            _ if matches!(before, Some(Content::File { .. } | Content::Link(_))) => {
                (before, ", and put back the earlier one")
            }
            _ => (None, ""),
        };
        let outcome = match set_aside(&self.root, path, replacement).transpose()? {
            Ok(name) => format!(
                "so smith has renamed it to {name}{rest}; if the change was yours, rename it back once the tool has stopped"
            ),
            Err(cause) => format!("and smith cannot rename it ({cause}); look at it before you go on"),
        };
        let what = if before.is_some() { "changed" } else { "appeared" };
        Some(format!("{} {what} while the tool ran. It can run code outside the sandbox, {outcome}", path.display()))
    }

    /// A tool could add anything to the index of a repository that it can write to.
    fn staged_by_user(&self, scanner: &Scanner, path: &Path) -> Option<Staged> {
        let work_tree = WorkTree::around(path.parent()?);
        let top = work_tree.top()?;
        let is_users = !top.starts_with(&self.root) || scanner.read_only.contains(&top.join(".git"));
        is_users.then(|| work_tree.staged(path))?
    }

    fn is_by_smith_or_git(
        &self,
        path: &Path,
        before: Option<&Content>,
        staged: Option<&Staged>,
        now: &Content,
    ) -> bool {
        let is_edit_of = |old: Option<&[u8]>| now.bytes().is_some_and(|new| self.own_edits.lead(path, old, new));
        is_edit_of(before.and_then(Content::bytes))
            || staged.is_some_and(|staged| now.is_checkout_of(staged) || is_edit_of(Some(&staged.content)))
    }
}

/// Every new file is empty at first. That is no earlier version, to be put back if its first write offends.
fn accept(accepted: &mut Contents, path: PathBuf, now: Content) {
    if accepted.contains_key(&path) || now.bytes() != Some(&[]) {
        accepted.insert(path, now);
    }
}
