//! Where each project of this machine is, and which of them has been moved to where.
//!
//! A project is known by its path. Its folder is recognised elsewhere by a random mark in it, which git ignores, or by its
//! inode. The first outlasts a move to another disk, and the second `git clean`.

use serde::{Deserialize, Serialize};

use super::{Project, Records};
use crate::{
    error::Result,
    files::{self, Batch, Identity, Lock},
    progress::Progress,
    text,
};

const LOCATION: &str = "location.json";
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
        let path = self.state.join(LOCATION);
        match self.root.to_str().filter(|_| !path.exists()) {
            Some(root) => {
                files::write_private(&path, files::stored(&Location { root: root.into(), ..Location::default() }))
            }
            None => Ok(()),
        }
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
        if Records(self).servers_with_data().next().is_some() {
            return Past::None;
        }
        let may_be_it = |other: &Self| {
            let Location { mark, data_id, .. } = other.location();
            let has_same_image =
                || Records(other).servers_with_data().any(|record| Records(self).has_report_of(&record));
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
