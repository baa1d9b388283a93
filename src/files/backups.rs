//! Dated copies of the files that smith replaces or deletes, and that a person may have written.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};

use super::{children, create_parent};
use crate::{
    error::{OnPath, Result},
    progress::Progress,
    text,
};

const KEPT_DAYS: i64 = 30;
/// In UTC, and with no colon, which some file managers show as a slash.
const DATE: &str = "%Y-%m-%dT%H%M%SZ";
const MAX_NAMED_FILES: usize = 2;

/// The copies of one change, which have a folder of their own.
pub struct Backup {
    folder: PathBuf,
    project_root: PathBuf,
    /// Those that are worth a word.
    kept: Vec<PathBuf>,
    unremarkable: Vec<PathBuf>,
    progress: Progress,
}

impl Backup {
    /// `all` is the folder of every backup.
    pub fn new(all: &Path, project_root: &Path, progress: &Progress) -> Result<Self> {
        let folder = all.join(format!("{}_{:.6}", Timestamp::now().strftime(DATE), text::random_token()?));
        let project_root = project_root.into();
        Ok(Self { folder, project_root, kept: Vec::new(), unremarkable: Vec::new(), progress: progress.clone() })
    }

    pub fn silent_about(self, unremarkable: Vec<PathBuf>) -> Self {
        Self { unremarkable, ..self }
    }

    /// Copies the file at `path`, if there is one. The copy lies as it does in the project, or else under its whole path.
    pub fn keep(&mut self, path: &Path) -> Result<()> {
        // A link holds nothing of its own, and may lead to a file that must not be copied.
        if !path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() > 0) {
            return Ok(());
        }
        let inside = path.strip_prefix(&self.project_root).or_else(|_| path.strip_prefix("/")).unwrap_or(path);
        let copy = self.folder.join(inside);
        create_parent(&copy, 0o700)?;
        fs::copy(path, &copy).and_then(|_| File::open(&copy)?.sync_data()).on("keep a copy of", path)?;
        self.kept.extend(self.unremarkable.iter().all(|other| other != path).then(|| inside.into()));
        Ok(())
    }

    /// Says where the copies are, and deletes those that have had their time.
    pub fn finish(&self) {
        self.folder.parent().filter(|_| self.folder.exists()).into_iter().for_each(Self::expire);
        if self.kept.is_empty() {
            return;
        }
        let names = self.kept.iter().map(|path| path.file_name().and_then(|name| name.to_str()).unwrap_or("a file"));
        let names = text::some_of(names, MAX_NAMED_FILES);
        self.progress.note(&format!("for {KEPT_DAYS} days, a copy of {names} is kept in {}", self.folder.display()));
    }

    pub fn expire(all: &Path) {
        for backup in children(all) {
            if backup.file_name().is_some_and(|name| has_expired(&name.to_string_lossy(), Timestamp::now())) {
                let _ = fs::remove_dir_all(backup);
            }
        }
    }
}

fn has_expired(name: &str, now: Timestamp) -> bool {
    let made = name.split_once('_').and_then(|(date, _)| DateTime::strptime(DATE, date).ok());
    let made = made.and_then(|made| TimeZone::UTC.to_timestamp(made).ok());
    made.is_some_and(|made| now.duration_since(made) > SignedDuration::from_hours(24 * KEPT_DAYS))
}

#[cfg(test)]
mod tests {
    use super::has_expired;

    #[test]
    fn only_a_backup_of_over_thirty_days_expires() {
        let now = "2026-03-31T12:00:00Z".parse().unwrap();
        let names = ["2026-03-01T115959Z_ab12cd", "2026-03-01T120000Z_ab12cd", "2027-01-01T000000Z_ab12cd", "my_notes"];
        assert_eq!(names.map(|name| has_expired(name, now)), [true, false, false, false]);
    }
}
