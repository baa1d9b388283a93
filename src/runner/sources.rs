//! The files that a tool's state is read from. Reading them takes longer than a call does, and looking at them does not.

use std::{
    collections::BTreeSet,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use ignore::WalkBuilder;
use walkdir::WalkDir;

use crate::{context::Context, spec::Source, trust::Secrets};

/// Two writes within one tick of a file system's clock leave the same time.
const TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

/// Files and folders, each with how it was found. A folder changes when it gains or loses an entry.
pub struct Sources(Vec<(PathBuf, Option<Found>)>);

/// The time is that of the last change to the inode, which no program can set back.
#[derive(PartialEq)]
struct Found {
    inode: u64,
    changed: Duration,
}

impl Sources {
    /// Gives nothing if one may have changed since `began`, when the reading of them began.
    pub fn as_read(paths: BTreeSet<PathBuf>, began: SystemTime) -> Option<Self> {
        let began = began.duration_since(UNIX_EPOCH).ok()?;
        let is_settled = |Found { changed, .. }: &Found| {
            *changed + if changed.subsec_nanos() == 0 { COARSE_TICK } else { TICK } < began
        };
        let all: Vec<_> = paths.into_iter().map(|path| (path.clone(), find(&path))).collect();
        all.iter().filter_map(|(_, found)| found.as_ref()).all(is_settled).then_some(Self(all))
    }

    pub fn are_unchanged(&self) -> bool {
        self.0.iter().all(|(path, found)| find(path) == *found)
    }
}

fn find(path: &Path) -> Option<Found> {
    let found = path.metadata().ok()?;
    Some(Found { inode: found.ino(), changed: Duration::new(found.ctime() as u64, found.ctime_nsec() as u32) })
}

/// Gives those that say what is registered and approved.
pub fn of_catalog(Context { host, project, .. }: &Context) -> [PathBuf; 6] {
    [
        project.index().path(),
        project.records().folder.clone(),
        project.waiting().folder.clone(),
        project.drifts().folder.clone(),
        crate::trust::Grants { host, project }.folder(),
        Secrets::path(host),
    ]
}

/// Gives those that the revision in the project is made of. `source` is its spec, if it has one.
pub fn of_revision(cx: &Context, name: &str, source: Option<&Source>) -> BTreeSet<PathBuf> {
    let project = &cx.project;
    let tools = project.path("tools");
    let mut paths = BTreeSet::from([tools.clone(), project.specs().path(name)]);
    let Some(source) = source else { return paths };
    let mut add_tree = |top: PathBuf, depth| {
        let below =
            WalkDir::new(&top).max_depth(depth).into_iter().filter_entry(|entry| entry.file_name() != "node_modules");
        paths.extend(below.flatten().map(walkdir::DirEntry::into_path).chain([top]));
    };
    add_tree(project.path("templates"), 1);
    // Of what smith has rendered, only the lock and the stamps count, which lie at the top.
    add_tree(project.path(&format!("implementations/{name}")), if source.spec.has_handler() { 1 } else { usize::MAX });
    let in_project = source.project_files();
    if in_project.are_copies {
        add_tree(tools.join(format!("{name}.project")), usize::MAX);
    }
    for own in source.spec.named_files().iter().filter(|named| !named.in_project) {
        add_tree(tools.join(name).join(own.path), usize::MAX);
        add_tree(tools.join(own.path), usize::MAX);
    }

    paths.extend(in_project.files.keys().map(|path| project.root.join(path)));
    for pattern in source.spec.project_paths().iter().filter(|path| !in_project.files.contains_key(*path)) {
        paths.extend(folders_of(&project.root, pattern));
    }
    // A lock file may come to lie beside the manifest.
    if source.spec.docker.dependencies_from.is_some() {
        paths.extend(in_project.files.keys().filter_map(|path| Some(project.root.join(path).parent()?.to_owned())));
    }
    paths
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
