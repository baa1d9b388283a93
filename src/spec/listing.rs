//! The files that a folder or a glob in a spec stands for: none that git ignores, and no credentials.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;

use crate::{credentials::Credentials, git::WorkTree};

/// A walk passes over these. smith's own folder changes with every build, so a revision could never settle.
const NOT_WALKED: [&str; 3] = [".git", ".aiwg", "__pycache__"];

/// Gives the files below `folder`, down to `depth`. The folder itself was named, so git's opinion of it does not count.
pub fn files_below(folder: &Path, depth: Option<usize>, credentials: &Credentials) -> io::Result<BTreeSet<PathBuf>> {
    let work_tree = WorkTree::around(folder);
    let mut walk = walk_of(folder, depth);
    // Where git is required, the rules above the repository have no effect. Without a repository, none would have.
    walk.git_ignore(true).git_exclude(true).parents(true).require_git(work_tree.top().is_some());
    walk.current_dir(work_tree.top().unwrap_or(folder));
    match work_tree.excludes_file() {
        Some(file) => drop(walk.add_ignore(file)),
        None => drop(walk.git_global(true)),
    }
    let mut files = files_of(&walk)?;
    let is_in_reach = |file: &PathBuf| {
        let Ok(below) = file.strip_prefix(folder) else { return false };
        depth.is_none_or(|depth| below.iter().count() <= depth) && below.iter().all(is_walked) && file.is_file()
    };
    let tracked = work_tree.tracked_despite_rules(folder).into_iter().filter(is_in_reach);
    files.extend(tracked.filter(|file| credentials.is_tracked(file)));
    files.retain(|file| !credentials.are_in(file));
    Ok(files)
}

/// The same for a folder that smith has copied into the project. The copy must stand for the files that it was made of.
pub fn files_of_copy(folder: &Path, credentials: &Credentials) -> io::Result<BTreeSet<PathBuf>> {
    let mut files = files_below(folder, None, credentials)?;
    let is_all_ignored = files.is_empty();
    let is_copied = |file: &PathBuf| {
        let is_of_tracked = || !credentials.is_package_folder(file) && credentials.work_tree().has_content_of(file);
        (is_all_ignored && !credentials.are_in(file)) || is_of_tracked()
    };
    let left_out = &files_of(&walk_of(folder, None))? - &files;
    files.extend(left_out.into_iter().filter(is_copied));
    Ok(files)
}

/// The reason why a spec cannot name the file at `path`.
pub fn holds_credentials(path: &str) -> String {
    format!(
        "{path} is a credential file, which must not go into an image; pass its values as `permissions.secrets`, \
         or `git add` it if it is harmless"
    )
}

fn walk_of(folder: &Path, depth: Option<usize>) -> WalkBuilder {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).max_depth(depth).filter_entry(|entry| is_walked(entry.file_name()));
    walk
}

fn is_walked(name: &std::ffi::OsStr) -> bool {
    NOT_WALKED.iter().all(|passed_over| name != *passed_over)
}

fn files_of(walk: &WalkBuilder) -> io::Result<BTreeSet<PathBuf>> {
    // The other errors are about lines of a `.gitignore` that match nothing, which git passes over too.
    let entries = walk.build().filter(|entry| entry.as_ref().err().is_none_or(|error| error.io_error().is_some()));
    let paths = entries.map(|entry| entry.map(ignore::DirEntry::into_path).map_err(io::Error::other));
    paths.filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir())).collect()
}
