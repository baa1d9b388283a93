//! The specs that did not become the project's tool: the one that waits for approval, and the last that failed.
//! They are kept outside the project, one of each for a tool.

use serde::{Deserialize, Serialize};

use super::{Project, Record, Shelf, Specs, specs::SavedSource};
use crate::{
    error::{Error, Result},
    files,
    revision::{Build, Draft, LockFile, Origin, Pulled, Submission},
    spec::Source,
};

#[derive(derive_more::Deref)]
pub struct Waiting<'a>(pub(super) &'a Project, #[deref] pub(super) Shelf);

#[derive(Serialize, Deserialize)]
pub struct WaitingRevision {
    #[serde(flatten)]
    source: SavedSource,
    /// Whether it is the project's own spec file, which then stays the one to read.
    in_project: bool,
    revision: Option<String>,
    /// As in its [`Submission`].
    build: Option<Build>,
    /// What older versions of smith wrote in place of `build`.
    #[serde(skip_serializing)]
    pulled: Option<Pulled>,
    /// Kept, so that what is approved is not locked again.
    pub lock: Option<LockFile>,
    /// Present if it could be built and tested without the approval.
    pub record: Option<Record>,
}

impl WaitingRevision {
    /// Whether nothing waits any more once `draft` is registered.
    pub fn is_settled_by(&self, draft: &Draft) -> bool {
        // It waited under the ID that it had before its project files were read.
        let is_read_now = self.source.project_files.is_none() && self.source.spec == draft.written.document.text;
        self.in_project || is_read_now || self.revision.as_ref() == Some(&draft.revision.id)
    }
}

impl Waiting<'_> {
    pub fn get(&self, name: &str) -> Result<Option<WaitingRevision>> {
        self.load(name)
    }

    pub fn submission(&self, name: &str) -> Result<Option<Submission>> {
        match self.get(name)? {
            None => Ok(None),
            Some(WaitingRevision { in_project: true, .. }) => Ok(Specs(self.0).get(name)?.map(Into::into)),
            Some(WaitingRevision { source, build, pulled, .. }) => Ok(Some(Submission {
                source: source.parse(&format!("pending {name}.yaml"))?,
                build: build.or(pulled.map(|pulled| Origin::Pulled(pulled).into())),
            })),
        }
    }

    pub fn put(&self, submission: &Submission, draft: &Draft, record: Option<&Record>) -> Result<()> {
        let waiting = WaitingRevision {
            source: (&submission.source).into(),
            in_project: Specs(self.0).holds(&submission.source) && submission.build.is_none(),
            revision: Some(draft.revision.id.clone()),
            build: submission.build.clone(),
            pulled: None,
            lock: draft.build.lock.clone(),
            record: record.cloned(),
        };
        files::write_private(&self.path(draft.name()), files::stored(&waiting))
    }
}

#[derive(derive_more::Deref)]
pub struct Failed(pub(super) Shelf);

#[derive(Serialize, Deserialize)]
pub struct FailedAttempt {
    #[serde(flatten)]
    pub source: SavedSource,
    pub error: Option<Error>,
    /// Kept, so that the next attempt has the same versions and need not lock them again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock: Option<LockFile>,
}

impl Failed {
    pub fn get(&self, name: &str) -> Result<Option<FailedAttempt>> {
        self.load(name)
    }

    pub fn put(&self, source: &Source, error: &Error, lock: Option<LockFile>) -> Result<()> {
        let lock = lock.or_else(|| self.get(&source.spec.name).ok()??.lock);
        let attempt = FailedAttempt { source: source.into(), error: Some(error.clone()), lock };
        files::write_private(&self.path(&source.spec.name), files::stored(&attempt))
    }
}
