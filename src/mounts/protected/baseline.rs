//! What a writable mount held before any tool that now runs could change it.
//!
//! A tool that starts beside another must not take that one's files for the user's, and put them back. So a baseline
//! is in a locked file while its tool runs, and a later one, of any smith, takes over what that file says.

use std::{
    ffi::OsString,
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{
    content::{Content, Contents},
    repositories::Repositories,
    scan::Scanner,
};

pub struct Baseline {
    pub contents: Contents,
    _shared: NamedTempFile,
}

/// The keys of a JSON object must be text, and a path need not be.
#[derive(Serialize, Deserialize)]
struct Shared<S, C> {
    scanner: S,
    contents: Vec<(OsString, C)>,
}

impl Baseline {
    /// `folder` has the baselines of the tools that run.
    pub fn take(scanner: &mut Scanner, repositories: &mut Repositories, folder: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let before = of_running_tools(folder)?;
        before.iter().for_each(|other| scanner.watch_what_is_watched_by(&other.scanner));
        let mut contents = scanner.repositories(&repositories.find());
        contents.append(&mut scanner.configs());
        // A tool may have ended or begun during the scan.
        for other in of_running_tools(folder)?.into_iter().chain(before) {
            let theirs = other.contents.into_iter().map(|(path, content)| (PathBuf::from(path), content));
            contents.retain(|path, _| !other.scanner.covers(path));
            contents.extend(theirs.filter(|(path, _)| scanner.covers(path)));
        }

        let mut file = NamedTempFile::new_in(folder)?;
        file.as_file().lock()?;
        let listed = contents.iter().map(|(path, content)| (path.into(), content)).collect();
        file.write_all(&serde_json::to_vec(&Shared { scanner, contents: listed })?)?;
        Ok(Self { contents, _shared: file })
    }
}

/// One that is still being written is passed over, as its tool has not started. One that a killed smith has left is removed.
fn of_running_tools(folder: &Path) -> io::Result<Vec<Shared<Scanner, Content>>> {
    let read = |path: PathBuf| {
        let shared = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        if File::open(&path).ok()?.try_lock_shared().is_err() {
            return Some(shared);
        }
        let _ = fs::remove_file(path);
        None
    };
    Ok(fs::read_dir(folder)?.flatten().filter_map(|entry| read(entry.path())).collect())
}
