//! Where each project of this machine is, and which of them has been moved to where.
//!
//! A project is known by its path. Its folder is recognised elsewhere by a random mark in it, which git ignores, or by its
//! inode. The first outlasts a move to another disk, and the second `git clean`.

use std::{os::unix::fs::MetadataExt, path::Path};

use serde::{Deserialize, Serialize};

use super::Project;
use crate::{
    error::Result,
    files::{self, Batch, Identity, Lock},
    progress::Progress,
    text,
};

const LOCATION: &str = "location.json";
const SURROUNDINGS: &str = "surroundings.json";
const MARK: &str = ".project.json";

#[derive(Default, Serialize, Deserialize)]
struct Location {
    root: String,
    /// The mark that the folder had when one of its servers last ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mark: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    folder: Option<Identity>,
    /// What its volumes are named by. Without it, that is its own ID.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    data_id: Option<String>,
}

/// The folders above a project that are on its own disk. An unmounted disk takes them all along.
#[derive(Serialize, Deserialize)]
struct Surroundings {
    folders: Vec<Identity>,
}

#[derive(Serialize, Deserialize)]
struct Mark {
    mark: String,
}

/// What has become of a folder, or of its path, since its servers last ran.
enum Past {
    None,
    MovedFrom(Project),
    /// The folder that had this path is now that project.
    Replaces(Project),
    /// Its data cannot be told from another's, and the user is told this.
    Unclear(String),
}

impl Location {
    fn of(data_id: String) -> Self {
        Self { data_id: Some(data_id), ..Self::default() }
    }
}

impl Project {
    /// Notes where the project is, so that others can tell once it has been moved or deleted.
    pub fn remember_root(&self) -> Result<()> {
        if !self.state.join(SURROUNDINGS).exists() {
            let disk = |path: &Path| path.metadata().ok().map(|folder| folder.dev());
            let above = self.root.ancestors().skip(1).take_while(|folder| disk(folder) == disk(&self.root));
            let surroundings = Surroundings { folders: above.filter_map(Identity::of).collect() };
            files::write_private(&self.state.join(SURROUNDINGS), files::stored(&surroundings))?;
        }
        let path = self.state.join(LOCATION);
        let Some(root) = self.root.to_str().filter(|_| !path.exists()) else { return Ok(()) };
        files::write_private(&path, files::stored(&Location { root: root.into(), ..Location::default() }))
    }

    /// The other projects that this machine has known.
    pub fn others(&self) -> impl Iterator<Item = Self> {
        let states = self.state.parent().into_iter().flat_map(files::children);
        let projects = states.filter_map(|state| {
            let Location { root, .. } = files::load(&state.join(LOCATION)).ok()??;
            Some(self.at(root.into()))
        });
        projects.filter(|other| other.id != self.id)
    }

    pub fn is_gone(&self) -> bool {
        self.root.try_exists().is_ok_and(|exists| !exists)
    }

    /// Whether it is gone from a disk that is still there. A move counts too.
    pub fn is_deleted(&self) -> bool {
        let nearest = self.root.ancestors().find(|folder| folder.exists());
        let Some(nearest) = nearest.filter(|_| self.is_gone()) else { return false };
        match files::load(&self.state.join(SURROUNDINGS)).ok().flatten() {
            Some(Surroundings { folders }) => Identity::of(nearest).is_some_and(|folder| folders.contains(&folder)),
            // A mount point without its disk is empty.
            None => self.root.parent() == Some(nearest) && files::children(nearest).next().is_some(),
        }
    }

    /// What the volumes of its servers are named by. It stays the same when the project is moved.
    pub fn data_id(&self) -> String {
        match self.past() {
            Past::MovedFrom(other) | Past::Replaces(other) => other.stored_data_id(),
            Past::None | Past::Unclear(_) => self.stored_data_id(),
        }
    }

    /// Makes [`Self::data_id`] this path's for good, and marks the folder for its next move.
    pub async fn claim_data(&self, progress: &Progress) -> Result<()> {
        if self.is_unchanged() {
            return Ok(());
        }
        let _lock = Lock::exclusive(&self.state.with_file_name("locations.lock")).await?;
        if self.is_unchanged() {
            return Ok(());
        }
        let mark = text::random_token()?;
        let folder = Identity::of(&self.root).filter(Identity::is_lasting);
        let mut batch = self.batch();
        self.stage_location(&mut batch, Location { mark: Some(mark.clone()), folder, ..Location::of(self.data_id()) })?;
        // Two paths trade their volumes, so that neither shares any with the other.
        match self.past() {
            Past::MovedFrom(earlier) => {
                earlier.stage_location(&mut batch, Location::of(self.stored_data_id()))?;
                progress.note(&format!("its servers' data has followed the project from {}", earlier.root.display()));
            }
            Past::Replaces(moved) => {
                moved
                    .stage_location(&mut batch, Location { data_id: Some(self.stored_data_id()), ..self.location() })?;
                progress
                    .note(&format!("its servers' data has gone with the earlier folder to {}", moved.root.display()));
            }
            Past::Unclear(note) => progress.note(&note),
            Past::None => {}
        }
        // A folder that cannot be written to is still known by its inode.
        let _ = self.stage_ignored(&mut batch, MARK, files::stored(&Mark { mark }));
        batch.commit()
    }

    fn past(&self) -> Past {
        let own = self.location();
        if self.is_folder_of(&own) {
            return Past::None;
        }
        let has_left = |other: &Self| {
            let theirs = other.location();
            // Without its inode, a folder that has only lost its mark would seem to have left.
            self.is_folder_of(&theirs) && !other.is_folder_of(&theirs) && (theirs.folder.is_some() || other.is_gone())
        };
        if let Some(earlier) = self.others().find(has_left) {
            return Past::MovedFrom(earlier);
        }
        if self.mark_in_folder().is_some() {
            return Past::Unclear("this folder is a copy of a project, or another has taken its earlier place, so its servers' data stays there".into());
        }
        if own.mark.is_none() {
            return self.past_before_marking();
        }
        // A new clone at the same path keeps the data, unless the earlier folder has only been renamed.
        let siblings = self.root.parent().into_iter().flat_map(files::children);
        siblings.map(|path| self.at(path)).find(|other| other.is_renamed(&own)).map_or(Past::None, Past::Replaces)
    }

    /// Version 0.1 made no mark. Its reports in the folder name the images that were tested at the old path.
    fn past_before_marking(&self) -> Past {
        if self.records().servers_with_data().next().is_some() {
            return Past::None;
        }
        let may_be_it = |other: &Self| {
            let Location { mark, data_id, .. } = other.location();
            let has_same_image =
                || other.records().servers_with_data().any(|record| self.records().has_report_of(&record));
            other.is_gone() && mark.is_none() && data_id.is_none() && has_same_image()
        };
        match &Vec::from_iter(self.others().filter(may_be_it))[..] {
            [] => Past::None,
            [earlier] => Past::MovedFrom(earlier.clone()),
            several => {
                let places = several.iter().map(|other| format!("{} ({})", other.root.display(), other.id));
                let places = Vec::from_iter(places).join(" or ");
                Past::Unclear(format!(
                    "this folder may come from {places}, so its servers start with no data; that stays in the volumes with those IDs"
                ))
            }
        }
    }

    fn is_folder_of(&self, location: &Location) -> bool {
        self.has_mark_of(location) || self.has_inode_of(location)
    }

    fn is_renamed(&self, from: &Location) -> bool {
        self.has_inode_of(from) && self.location().mark.is_none()
    }

    fn is_unchanged(&self) -> bool {
        let own = self.location();
        self.has_mark_of(&own) && (own.folder.is_none() || self.has_inode_of(&own))
    }

    fn has_mark_of(&self, location: &Location) -> bool {
        location.mark.is_some() && location.mark == self.mark_in_folder()
    }

    fn has_inode_of(&self, location: &Location) -> bool {
        location.folder.is_some() && location.folder == Identity::of(&self.root)
    }

    fn stored_data_id(&self) -> String {
        self.location().data_id.unwrap_or_else(|| self.id.clone())
    }

    fn location(&self) -> Location {
        files::load(&self.state.join(LOCATION)).ok().flatten().unwrap_or_default()
    }

    fn stage_location(&self, batch: &mut Batch, location: Location) -> Result<()> {
        let location = Location { root: self.root.to_string_lossy().into(), ..location };
        batch.write_private(&self.state.join(LOCATION), files::stored(&location))
    }

    fn mark_in_folder(&self) -> Option<String> {
        files::load(&self.ignored_path(MARK)).ok()?.map(|Mark { mark }| mark)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn project_in(home: &Path) -> Project {
        let root = home.join("disk/code/project");
        fs::create_dir_all(&root).unwrap();
        Project { root, id: "id".into(), state: home.join("state"), private: Default::default() }
    }

    #[test]
    fn a_project_is_deleted_only_if_a_folder_above_it_on_its_disk_is_left() {
        let home = tempfile::tempdir().unwrap();
        let project = project_in(home.path());
        project.remember_root().unwrap();
        assert!(!project.is_deleted());

        // Unmounting leaves another folder at the mount point.
        let [disk, unmounted] = ["disk", "unmounted"].map(|name| home.path().join(name));
        fs::rename(&disk, &unmounted).unwrap();
        fs::create_dir(&disk).unwrap();
        assert!(project.is_gone() && !project.is_deleted());

        fs::rename(&unmounted, &disk).unwrap();
        fs::remove_dir_all(disk.join("code")).unwrap();
        assert!(project.is_deleted());
    }

    #[test]
    fn a_project_of_unknown_surroundings_is_deleted_only_if_it_has_left_neighbours() {
        let home = tempfile::tempdir().unwrap();
        let project = project_in(home.path());
        fs::remove_dir(&project.root).unwrap();
        assert!(!project.is_deleted());
        fs::create_dir(project.root.with_file_name("neighbour")).unwrap();
        assert!(project.is_deleted());
    }
}
