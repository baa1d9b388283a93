//! Reads the small files that some texts name, as far as a container with given mounts could read them.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{
    credentials,
    error::Result,
    files::{self, Tree},
    host::Host,
    mounts::Sight,
    sandbox::Mount,
    store::Project,
};

const MAX_FILE_BYTES: u64 = 64 << 10;
const MAX_TOTAL_BYTES: usize = 256 << 10;
/// A folder with more is not small, and none of it is taken.
const MAX_FOLDER_ENTRIES: usize = 100;
/// Each costs a look at the disk before the run begins.
const MAX_NAMES: usize = 2000;
const MAX_NAME_BYTES: usize = 1024;

/// `folder` is the working directory in the container. The keys are as in a test's `files`.
pub fn named_files(texts: &[String], folder: &str, mounts: &[Mount], host: &Host, project: &Project) -> Result<Tree> {
    let mut sight = Sight::new(mounts, host, project)?;
    let mut taken = Tree::new();
    let mut bytes = 0;
    let places =
        names_in(texts).into_iter().filter_map(|name| on_machine(&plain(&Path::new(folder).join(name)), mounts));
    let (folders, files): (BTreeSet<_>, BTreeSet<_>) =
        places.filter(|path| path.exists()).partition(|path| path.is_dir());
    for path in files.into_iter().chain(folders.iter().flat_map(|folder| files_of_small(folder))) {
        let Some(key) = key_of(&path, mounts).filter(|key| !taken.contains_key(key)) else { continue };
        let is_small = path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES);
        let is_private = path.iter().any(|step| step == ".git") || credentials::may_be_in(Path::new(&key));
        // A link may lead to a file that is hidden, or that only this machine has.
        if !is_small || is_private || path.canonicalize().ok().as_ref() != Some(&path) || !sight.shows(&path) {
            continue;
        }
        let content = files::read_untrusted(&path, MAX_FILE_BYTES);
        if let Some(content) = content.filter(|content| bytes + content.len() <= MAX_TOTAL_BYTES) {
            bytes += content.len();
            taken.insert(key, content);
        }
    }
    Ok(taken)
}

/// A text may be a name as a whole, and may hold names in quotes or as words. Of a glob, the folder counts.
pub(super) fn names_in(texts: &[String]) -> BTreeSet<&str> {
    // In code, a dot in quotes is far more often a separator.
    let quoted = texts
        .iter()
        .flat_map(|text| text.split(['"', '\'', '`', '\n']).filter(move |part| *part != "." || text == "."));
    let words = quoted.clone().flat_map(|text| text.split(|c: char| c.is_whitespace() || "=<>|;&(),@".contains(c)));
    let names = quoted.chain(words).map(|name| match name.split_once('*') {
        // A star alone is far more often arithmetic.
        Some((start, rest)) if start.contains('/') || rest.contains('.') => {
            start.rsplit_once('/').map_or(".", |(folder, _)| folder)
        }
        _ => name,
    });
    names.filter(|name| (1..=MAX_NAME_BYTES).contains(&name.len())).take(MAX_NAMES).collect()
}

fn plain(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |plain, step| match step {
        Component::ParentDir => plain.parent().unwrap_or(&plain).into(),
        step => plain.join(step),
    })
}

/// A container has a mount at its target, and as a rule at its own path too.
fn on_machine(path: &Path, mounts: &[Mount]) -> Option<PathBuf> {
    let around = mounts.iter().filter(|mount| path.starts_with(&mount.target)).max_by_key(|mount| mount.target.len());
    match around {
        Some(mount) => Some(plain(&mount.source.join(path.strip_prefix(&mount.target).ok()?))),
        None => mounts.iter().any(|mount| path.starts_with(&mount.source)).then(|| path.into()),
    }
}

fn key_of(path: &Path, mounts: &[Mount]) -> Option<String> {
    let mount = mounts.iter().find(|mount| path.starts_with(&mount.source) && path != mount.source)?;
    let place = Path::new(&mount.target).join(path.strip_prefix(&mount.source).ok()?);
    let is_shadowed = on_machine(&place, mounts)? != path;
    place.strip_prefix(&mounts[0].target).unwrap_or(&place).to_str().filter(|_| !is_shadowed).map(Into::into)
}

fn files_of_small(folder: &Path) -> Vec<PathBuf> {
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(folder).into_iter().filter_entry(is_shown).flatten();
    let mut paths: Vec<_> = entries.take(MAX_FOLDER_ENTRIES + 1).map(walkdir::DirEntry::into_path).collect();
    paths.sort();
    if paths.len() > MAX_FOLDER_ENTRIES { Vec::new() } else { paths }
}
