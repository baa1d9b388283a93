//! All that a mount holds at one moment, and the difference between two such moments. Nothing here does I/O.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{
    rules::Rules,
    state::{Content, Reason, State, Time, as_bytes, as_path, is_same},
};

#[derive(Serialize, Deserialize)]
pub struct Listing {
    /// When the walk began.
    pub time: Time,
    /// Its name is its whole path. It may lie above the mount, whose rules begin there.
    pub top: Node,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    pub name: BString,
    pub state: State,
    /// A folder has it. Two listings share it if nothing in it differs.
    pub inside: Option<Arc<Inside>>,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Inside {
    pub rules: Option<Rules>,
    /// Whether git ignores the folder, and it is listed only for what git tracks in it.
    pub is_ignored: bool,
    /// Sorted by name.
    pub children: Vec<Node>,
    /// The names of its links, ignored ones too. One that is named as a credential makes its target one.
    pub links: Vec<BString>,
}

/// A path that differs. `None` stands for nothing at that path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: BString,
    pub before: Option<State>,
    pub after: Option<State>,
    /// Whether smith was killed during the call, and this changed only some time later.
    pub is_late: bool,
}

impl Inside {
    pub fn child(&self, name: &[u8]) -> Option<&Node> {
        self.children.binary_search_by(|child| child.name.as_slice().cmp(name)).ok().map(|at| &self.children[at])
    }
}

impl Node {
    fn children(&self) -> &[Self] {
        self.inside.as_ref().map_or(&[], |inside| &inside.children)
    }

    /// Calls `visit` for this node and all below it.
    pub fn each(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.children().iter().for_each(|child| child.each(visit));
    }

    /// Adds the paths of all links below it. It lies in `folder`.
    pub fn add_links(&self, folder: &Path, links: &mut Vec<PathBuf>) {
        let Some(inside) = &self.inside else { return };
        let path = folder.join(as_path(&self.name));
        links.extend(inside.links.iter().map(|name| path.join(as_path(name))));
        inside.children.iter().for_each(|child| child.add_links(&path, links));
    }
}

impl Listing {
    pub fn state_at(&self, path: &Path) -> Option<&State> {
        let mut steps = path.strip_prefix(as_path(&self.top.name)).ok()?.iter();
        steps
            .try_fold(&self.top, |node, step| node.inside.as_ref()?.child(step.as_encoded_bytes()))
            .map(|node| &node.state)
    }

    /// Gives what differs in `later`, each folder before its files. What changed after `end` is marked as late.
    pub fn changes_to(&self, later: &Self, end: Time) -> Vec<Change> {
        let mut comparison = Comparison { path: PathBuf::new(), end, changes: Vec::new() };
        comparison.compare(Some(&self.top), Some(&later.top), 0);
        comparison.changes
    }
}

impl Change {
    pub fn path(&self) -> &Path {
        as_path(&self.path)
    }

    pub fn states(&self) -> impl Iterator<Item = &State> {
        self.before.iter().chain(&self.after)
    }

    /// Why an undo leaves it as it is. A file that is only too large now is copied when it is undone.
    pub fn why_not_kept(&self) -> Option<Reason> {
        let reason = |state: &Option<State>| state.as_ref()?.why_not_kept();
        reason(&self.before).or(reason(&self.after).filter(|one| !matches!(one, Reason::TooLarge | Reason::NoRoom)))
    }
}

struct Comparison {
    path: PathBuf,
    end: Time,
    changes: Vec<Change>,
}

impl Comparison {
    /// A file that is gone has no time of its own, so it takes `folder_time`.
    fn compare(&mut self, old: Option<&Node>, new: Option<&Node>, folder_time: Time) {
        let Some(node) = old.or(new) else { return };
        let before = old.map(|node| &node.state);
        let after = new.map(|node| &node.state);
        let is_changed = !is_same(before, after);
        let [old_inside, new_inside] = [old, new].map(|node| node?.inside.as_ref().map(Arc::as_ptr));
        if !is_changed && old_inside == new_inside {
            return;
        }
        self.path.push(as_path(&node.name));
        let time = after.map_or(folder_time, |state| state.stamp.changed);
        if is_changed {
            let path = as_bytes(&self.path);
            self.changes.push(Change {
                path,
                before: before.cloned(),
                after: after.cloned(),
                is_late: time > self.end,
            });
        }
        // The files in a folder that could not be listed are neither new nor gone.
        let is_unlisted =
            |state: &State| matches!(state.content, Content::NotKept(Reason::Unreadable | Reason::TooMany));
        if !before.into_iter().chain(after).any(is_unlisted) {
            let mut olds = old.iter().flat_map(|node| node.children()).peekable();
            for child in new.iter().flat_map(|node| node.children()) {
                while let Some(gone) = olds.next_if(|old| old.name < child.name) {
                    self.compare(Some(gone), None, time);
                }
                self.compare(olds.next_if(|old| old.name == child.name), Some(child), time);
            }
            olds.for_each(|gone| self.compare(Some(gone), None, time));
        }
        self.path.pop();
    }
}
