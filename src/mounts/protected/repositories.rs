//! Finds each `.git` of a mount, at any depth. After the first time it reads only the folders that have changed.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

const OWNER_MAY_READ: u32 = 0o400;
/// The coarsest clocks of file systems tick this seldom, and a second change within one tick leaves no trace.
const CLOCK_TICK: Duration = Duration::from_secs(2);

pub struct Repositories {
    root: PathBuf,
    skipped: BTreeSet<PathBuf>,
    listings: HashMap<PathBuf, Listing>,
}

struct Listing {
    /// The folder's inode and the time of its last change, which a tool cannot set back.
    stamp: Option<(u64, i64, i64)>,
    /// Its folders, and its `.git` of any kind.
    entries: Vec<PathBuf>,
}

impl Repositories {
    pub fn below(root: PathBuf, skipped: BTreeSet<PathBuf>) -> Self {
        Self { root, skipped, listings: HashMap::new() }
    }

    pub fn find(&mut self) -> Vec<PathBuf> {
        let mut earlier = std::mem::take(&mut self.listings);
        let mut found = Vec::new();
        let mut unvisited = vec![self.root.clone()];
        while let Some(path) = unvisited.pop() {
            if is_git(&path) {
                found.push(path);
                continue;
            }
            let Some(listing) = Listing::of(&path, earlier.remove(&path)) else { continue };
            unvisited.extend(listing.entries.iter().filter(|entry| !self.skipped.contains(*entry)).cloned());
            self.listings.insert(path, listing);
        }
        found
    }
}

impl Listing {
    fn of(folder: &Path, earlier: Option<Self>) -> Option<Self> {
        let found = folder.symlink_metadata().ok().filter(fs::Metadata::is_dir)?;
        let stamp = Some((found.ino(), found.ctime(), found.ctime_nsec()));
        if let Some(earlier) = earlier.filter(|earlier| earlier.stamp == stamp) {
            return Some(earlier);
        }
        let is_settled = jiff::Timestamp::now().as_second() - found.ctime() > CLOCK_TICK.as_secs() as i64;
        make_readable(folder);
        let entries = fs::read_dir(folder).ok()?.flatten();
        let wanted = entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()) || is_git(entry.file_name().as_ref()));
        Some(Self { stamp: stamp.filter(|_| is_settled), entries: wanted.map(|entry| entry.path()).collect() })
    }
}

fn is_git(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
}

/// git needs no listing to run a hook, so a tool could hide one in a folder that cannot be listed.
/// Tells whether it was not readable, and is now.
pub fn make_readable(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|found| {
        let readable = Permissions::from_mode(found.mode() | OWNER_MAY_READ);
        found.is_dir() && found.mode() & OWNER_MAY_READ == 0 && fs::set_permissions(folder, readable).is_ok()
    })
}
