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

use super::scan::{Finding, Findings, Scanner};

pub struct Baseline {
    pub scanner: Scanner,
    pub findings: Findings,
    _shared: NamedTempFile,
}

/// The keys of a JSON object must be text, and a path need not be.
#[derive(Serialize, Deserialize)]
struct Shared<S, F> {
    scanner: S,
    findings: Vec<(OsString, F)>,
}

impl Baseline {
    /// `folder` has the baselines of the tools that run.
    pub fn take(mut scanner: Scanner, folder: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let before = of_running_tools(folder)?;
        before.iter().for_each(|other| scanner.watch_what_is_watched_by(&other.scanner));
        let mut findings: Findings = scanner.configs().into_iter().chain(scanner.repositories()).collect();
        // A tool may have ended or begun during the scan.
        for other in of_running_tools(folder)?.into_iter().chain(before) {
            let theirs = other.findings.into_iter().map(|(path, finding)| (PathBuf::from(path), finding));
            findings.retain(|path, _| !other.scanner.covers(path));
            findings.extend(theirs.filter(|(path, _)| scanner.covers(path)));
        }

        let mut file = NamedTempFile::new_in(folder)?;
        file.as_file().lock()?;
        let listed = findings.iter().map(|(path, finding)| (path.into(), finding)).collect();
        file.write_all(&serde_json::to_vec(&Shared { scanner: &scanner, findings: listed })?)?;
        Ok(Self { scanner, findings, _shared: file })
    }
}

/// One that is still being written is passed over, as its tool has not started. One that a killed smith has left is removed.
fn of_running_tools(folder: &Path) -> io::Result<Vec<Shared<Scanner, Finding>>> {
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
