//! A project's files, and what this machine remembers about its tools. Each kind of thing has a type of its own.

mod cache;
mod conflict;
mod drift;
mod gitignore;
mod history;
mod implementation;
mod in_flight;
mod index;
mod jobs;
mod journal;
mod location;
mod offer;
mod own_edits;
mod project;
mod records;
mod results;
mod runs;
mod shelf;
mod sources;
mod specs;
mod stamps;
mod unregistered;
mod upkeep;
mod volume_owners;

pub use drift::{Changes, Drift, Drifts};
pub use gitignore::Gitignore;
pub use history::{History, HistoryEntry, KeptRevision};
pub use implementation::{DERIVED, Implementation};
pub use in_flight::CallProgress;
pub use index::{Entry, Index};
pub use jobs::{JOB_LIFETIME, JobRecord, JobStatus, JobSummary, Jobs};
pub use journal::{Event, Journal, Line, OpenCall};
pub use offer::Offer;
pub use own_edits::OwnEdits;
pub use project::Project;
pub use records::{Record, Records, TestReport};
pub use results::{KeptResult, Results, new_id};
pub use runs::{Runs, WaitingRun};
use shelf::Shelf;
pub use sources::{Sources, Unedited};
pub use specs::Specs;
pub use unregistered::{Failed, Waiting};
pub use upkeep::keep_up;
pub use volume_owners::VolumeOwners;

impl Project {
    pub fn specs(&self) -> Specs<'_> {
        Specs(self)
    }

    pub fn index(&self) -> Index<'_> {
        Index(self)
    }

    pub fn gitignore(&self) -> Gitignore<'_> {
        Gitignore(self)
    }

    pub fn records(&self) -> Records<'_> {
        Records(self, self.shelf("tools"))
    }

    pub fn drifts(&self) -> Drifts {
        Drifts(self.shelf("drift"))
    }

    pub fn unedited(&self) -> Unedited<'_> {
        Unedited(self, self.shelf("unedited"))
    }

    pub fn history(&self) -> History<'_> {
        History(self)
    }

    pub fn waiting(&self) -> Waiting<'_> {
        Waiting(self, self.shelf("pending"))
    }

    pub fn failed(&self) -> Failed {
        Failed(self.shelf("failed"))
    }

    pub fn journal(&self) -> Journal {
        Journal(self.state.join("journal.jsonl"))
    }

    pub fn results(&self) -> Results {
        Results { folder: self.state.join("results") }
    }

    pub fn jobs(&self) -> Jobs {
        Jobs { folder: self.state.join("jobs") }
    }

    pub fn runs(&self) -> Runs {
        Runs { folder: self.state.join("runs") }
    }

    pub fn undo_folder(&self) -> std::path::PathBuf {
        self.state.join("undo")
    }

    fn shelf(&self, folder: &str) -> Shelf {
        Shelf { folder: self.state.join(folder) }
    }
}
