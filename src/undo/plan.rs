//! Decides what an undo does with each file, or why it is refused. Nothing here does I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use super::{
    listing::Change,
    state::{Content, State, is_same},
};

/// A change, and how its path stands now.
#[derive(Clone)]
pub struct Found<'a> {
    pub change: &'a Change,
    pub now: Option<State>,
    /// What is in it, if it is a folder.
    pub children: Vec<PathBuf>,
    pub parent: Parent,
    /// Another call that ran at the same time, and during which it changed too.
    pub shared_with: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Parent {
    Writable,
    ReadOnly,
    /// It is gone, or a link or a file is in its place or on the way to it.
    Missing,
}

#[derive(Clone, Debug, PartialEq, derive_more::Display)]
pub enum Obstacle {
    #[display("was edited since")]
    Edited,
    #[display("changed while {_0} ran too, and may be its work")]
    Shared(String),
    #[display("changed some time after smith was stopped, and may be someone else's work")]
    Late,
    #[display("is now a file of which smith can keep no copy")]
    NotKept,
    #[display("has lost its folder")]
    NoFolder,
    #[display("is in a read-only folder")]
    ReadOnly,
    #[display("is now a folder with other files in it")]
    Occupied,
}

impl Obstacle {
    /// Whether it is only a doubt about whose work the undo would take back.
    pub fn yields_to_force(&self) -> bool {
        matches!(self, Self::Edited | Self::Shared(_) | Self::Late)
    }
}

/// Gives the changes that the undo makes, each folder before its files, or else all that is in its way.
pub fn plan(found: &[Found], force: bool) -> Result<Vec<Change>, Vec<(PathBuf, Obstacle)>> {
    let mut steps: BTreeMap<&Path, &Found> = BTreeMap::new();
    steps.extend(
        found.iter().filter(|one| !is_same(one.now.as_ref(), one.target())).map(|one| (one.change.path(), one)),
    );

    // A new folder stays if it holds something that the undo does not remove, such as an ignored file.
    let mut occupied = BTreeSet::new();
    for (path, one) in steps.clone().into_iter().rev() {
        let goes = |child: &PathBuf| steps.get(&**child).is_some_and(|child| child.target().is_none());
        if one.target().is_some_and(State::is_folder) || one.children.iter().all(goes) {
            continue;
        }
        if one.target().is_none() {
            steps.remove(path);
        } else {
            occupied.insert(path);
        }
    }

    let mut obstacles = Vec::new();
    for (path, one) in &steps {
        let parent = path.parent().and_then(|parent| steps.get(parent));
        let lasting = occupied.contains(path).then_some(Obstacle::Occupied).or_else(|| one.lasting_obstacle(parent));
        obstacles.extend(lasting.or_else(|| one.doubt().filter(|_| !force)).map(|obstacle| (path.into(), obstacle)));
    }
    let step = |one: &Found| Change {
        path: one.change.path.clone(),
        before: one.now.clone(),
        after: one.target().cloned(),
        is_late: false,
    };
    if obstacles.is_empty() { Ok(steps.into_values().map(step).collect()) } else { Err(obstacles) }
}

impl Found<'_> {
    fn target(&self) -> Option<&State> {
        self.change.before.as_ref()
    }

    fn doubt(&self) -> Option<Obstacle> {
        if !is_same(self.now.as_ref(), self.change.after.as_ref()) {
            return Some(Obstacle::Edited);
        }
        self.shared_with.clone().map(Obstacle::Shared).or(self.change.is_late.then_some(Obstacle::Late))
    }

    /// `parent` is the step for its folder, if there is one.
    fn lasting_obstacle(&self, parent: Option<&&Found>) -> Option<Obstacle> {
        if self.now.as_ref().is_some_and(|now| matches!(now.content, Content::NotKept(_))) {
            return Some(Obstacle::NotKept);
        }
        match (parent, self.parent) {
            (Some(parent), _) if self.target().is_none() || parent.target().is_some_and(State::is_folder) => None,
            (Some(_), _) | (None, Parent::Missing) => Some(Obstacle::NoFolder),
            (None, Parent::ReadOnly) => Some(Obstacle::ReadOnly),
            (None, Parent::Writable) => None,
        }
    }
}
