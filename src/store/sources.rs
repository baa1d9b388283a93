//! The files that a tool's state is read from. Reading them takes longer than a call does, and looking at them does not.

use std::{
    collections::BTreeSet,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use ignore::WalkBuilder;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Project, Shelf};
use crate::files::{self, Batch};

/// Two writes within one tick of a file system's clock leave the same time.
const TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

/// Files and folders, each with how it was found. A folder changes when it gains or loses an entry.
#[derive(Serialize, Deserialize)]
pub struct Sources {
    all: Vec<(PathBuf, Option<Found>)>,
}

/// The sources of each tool that was last found to be as it is registered. A file that is lost here is only missed.
#[derive(derive_more::Deref)]
pub struct Unedited<'a>(pub(super) &'a Project, #[deref] pub(super) Shelf);

/// The time is that of the last change to the inode, which no program can set back.
#[derive(PartialEq, Serialize, Deserialize)]
struct Found {
    inode: u64,
    changed: Duration,
}

impl Sources {
    /// Gives those of the tool `name` and the `others`, unless one may have changed since `began`, when they were first read.
    pub fn of(project: &Project, name: &str, others: &[PathBuf], began: SystemTime) -> Option<Self> {
        let began = began.duration_since(UNIX_EPOCH).ok()?;
        let is_settled = |Found { changed, .. }: &Found| {
            *changed + if changed.subsec_nanos() == 0 { COARSE_TICK } else { TICK } < began
        };
        let paths = of_revision(project, name)?.into_iter().chain(others.to_vec());
        let all: Vec<_> = paths.map(|path| (path.clone(), find(&path))).collect();
        all.iter().filter_map(|(_, found)| found.as_ref()).all(is_settled).then_some(Self { all })
    }

    pub fn are_unchanged(&self) -> bool {
        self.all.iter().all(|(path, found)| find(path) == *found)
    }
}

impl Unedited<'_> {
    pub fn contains(&self, name: &str) -> bool {
        self.load(name).ok().flatten().as_ref().is_some_and(Sources::are_unchanged)
    }

    /// `began` is when the reading of its files began. Nothing is kept if a path is not UTF-8, which JSON cannot hold.
    pub fn insert(&self, name: &str, began: SystemTime) -> Option<()> {
        let sources = serde_json::to_value(Sources::of(self.0, name, &[self.0.records().path(name)], began)?).ok()?;
        let mut batch = Batch::default();
        batch.write_derived(&self.path(name), files::stored(&sources)).and_then(|()| batch.commit()).ok()
    }
}

fn find(path: &Path) -> Option<Found> {
    let found = path.metadata().ok()?;
    Some(Found { inode: found.ino(), changed: Duration::new(found.ctime() as u64, found.ctime_nsec() as u32) })
}

/// Gives those that the revision in the project is made of. They are not known if its spec cannot be read.
fn of_revision(project: &Project, name: &str) -> Option<BTreeSet<PathBuf>> {
    let tools = project.path("tools");
    let mut paths = BTreeSet::from(project.specs().possible_paths(name));
    let Some(source) = project.specs().get(name).ok()? else { return Some(paths) };
    let mut add_tree = |top: PathBuf, depth| {
        let below =
            WalkDir::new(&top).max_depth(depth).into_iter().filter_entry(|entry| entry.file_name() != "node_modules");
        paths.extend(below.flatten().map(walkdir::DirEntry::into_path).chain([top]));
    };
    add_tree(project.path("templates"), 1);
    // Of what smith has rendered, only the lock and the stamps count, which lie at the top.
    add_tree(project.path(&format!("implementations/{name}")), if source.spec.has_handler() { 1 } else { usize::MAX });
    add_tree(project.specs().copies_folder(name), usize::MAX);
    for own in source.spec.named_files().iter().filter(|named| !named.in_project) {
        add_tree(tools.join(name).join(own.path), usize::MAX);
        add_tree(tools.join(own.path), usize::MAX);
    }

    let in_project = source.project_files();
    paths.extend(in_project.files.keys().map(|path| project.root.join(path)));
    for pattern in source.spec.project_paths().iter().filter(|path| !in_project.files.contains_key(*path)) {
        paths.extend(folders_of(&project.root, pattern));
    }
    // A lock, a file of settings or a package of the workspace may come to lie beside a manifest, or above it.
    if source.spec.docker.dependencies_from.is_some() {
        let above = in_project.files.keys().flat_map(|path| Path::new(path).ancestors().skip(1));
        paths.extend(above.map(|folder| project.root.join(folder)));
    }
    Some(paths)
}

/// Gives the folders in which a new file could match `pattern`, and the rules by which git may ignore it.
fn folders_of(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let is_literal = |step: &&str| !step.contains(['*', '?', '[', '{']);
    let named = root.join(pattern);
    let top =
        if named.is_dir() { named } else { root.join(pattern.split('/').take_while(is_literal).collect::<PathBuf>()) };
    let mut walk = WalkBuilder::new(&top);
    walk.hidden(false).ignore(false).require_git(false);
    walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != ".aiwg");
    let below = walk.build().flatten().map(ignore::DirEntry::into_path);
    below.filter(|path| path.is_dir() || path.ends_with(".gitignore")).chain([root.join(".gitignore")]).collect()
}
