//! Whether a build runs a spec's live tests. They act on the world, so they run only when somebody has asked for them.

use super::Reason;
use crate::store::{Record, TestReport};

#[derive(Clone, Copy)]
pub enum LiveTests<'a> {
    Run,
    Skip,
    /// They are skipped, and count as they did for this earlier image of the same revision.
    AsBefore(&'a TestReport),
}

impl<'a> LiveTests<'a> {
    pub fn decide(reason: Reason, revision: &str, registered: Option<&'a Record>) -> Self {
        let Some(earlier) = registered.filter(|record| record.revision_id() == revision) else {
            return if reason == Reason::Edit { Self::Skip } else { Self::Run };
        };
        // An upgrade of smith is no reason to send another e-mail.
        let is_only_an_upgrade = !earlier.speaks_protocol() && earlier.verified.skipped.is_empty();
        if is_only_an_upgrade || matches!(reason, Reason::Edit | Reason::Rebuild) {
            return Self::AsBefore(&earlier.verified);
        }
        Self::Run
    }

    pub fn are_run(self) -> bool {
        matches!(self, Self::Run)
    }

    /// Gives `record` with the tests that an earlier image has passed for it.
    pub fn credit(self, mut record: Record) -> Record {
        if let Self::AsBefore(earlier) = self {
            record.verified.tests.clone_from(&earlier.tests);
            record.verified.skipped.clone_from(&earlier.skipped);
        }
        record
    }
}
