//! Which of a spec's live tests a build runs. They act on the world, so each runs only when somebody has asked for it,
//! and only if it has not passed for a revision that behaves the same.

#[cfg(test)]
mod tests;

use super::Reason;
use crate::{
    revision::{Draft, is_same_test},
    store::TestReport,
};

/// The live tests that are left out, by their indexes among the spec's tests. By default all run.
#[derive(Default)]
pub struct LiveTests {
    left_out: Vec<usize>,
    /// Those of them that count as passed.
    passed_earlier: Vec<usize>,
}

/// The revision that a new one takes the place of.
pub struct Earlier<'a> {
    pub draft: &'a Draft,
    pub report: &'a TestReport,
    /// Whether its image is of another version of the protocol.
    pub is_of_other_smith: bool,
    /// Whether a base image has changed since it was built.
    pub has_new_base: bool,
}

impl LiveTests {
    pub fn decide(reason: Reason, draft: &Draft, earlier: Option<&Earlier>) -> Self {
        let is_same_revision = earlier.is_some_and(|earlier| earlier.draft.revision.id == draft.revision.id);
        let is_unasked = reason == Reason::Edit || (reason == Reason::Rebuild && is_same_revision);
        // Neither a lost image nor an upgrade of smith is a reason to send another e-mail, whatever base it comes with.
        let still_holds = |earlier: &&Earlier| match is_same_revision {
            true => !earlier.has_new_base || is_unasked || earlier.is_of_other_smith,
            false => !earlier.has_new_base && earlier.draft.behaves_like(draft),
        };
        let live = draft.live_tests();
        let passed_earlier = earlier.filter(still_holds).map(|earlier| earlier.passed_among(draft)).unwrap_or_default();
        if is_unasked {
            return Self { left_out: live, passed_earlier };
        }
        // A test of a stateful tool may need what those before it have left.
        if draft.profile.stateful && passed_earlier != live {
            return Self::default();
        }
        Self { left_out: passed_earlier.clone(), passed_earlier }
    }

    /// None is run, and each counts as it does in the `report` of the same tool under another name.
    pub fn as_in(report: &TestReport, draft: &Draft) -> Self {
        let earlier = Earlier { draft, report, is_of_other_smith: false, has_new_base: false };
        Self { left_out: draft.live_tests(), passed_earlier: earlier.passed_among(draft) }
    }

    pub fn left_out(&self) -> &[usize] {
        &self.left_out
    }

    /// Counts those tests as passed that `report` has as skipped, and that have passed earlier.
    pub fn credit(&self, draft: &Draft, report: &mut TestReport) {
        let cases = draft.source.spec.tests.iter().enumerate();
        let titles: Vec<_> = cases.map(|(index, case)| case.title(index)).collect();
        for title in self.passed_earlier.iter().map(|&index| &titles[index]) {
            let Some(position) = report.skipped.iter().position(|skipped| skipped == title) else { continue };
            report.tests.push(report.skipped.remove(position));
            report.passed_earlier.push(title.clone());
        }
        if !report.passed_earlier.is_empty() {
            report.tests.sort_by_cached_key(|passed| titles.iter().position(|title| title == passed));
        }
    }
}

impl Earlier<'_> {
    /// Gives the indexes of those live tests of `draft` that it has passed.
    fn passed_among(&self, draft: &Draft) -> Vec<usize> {
        let TestReport { tests, skipped, .. } = self.report;
        let own = &self.draft.source.spec.tests;
        let has_passed = |&index: &usize| {
            let title = own[index].title(index);
            tests.contains(&title) && !skipped.contains(&title)
        };
        let mut passed: Vec<_> = self.draft.live_tests().into_iter().filter(has_passed).collect();
        // A pass counts once, so a second copy of a test has yet to run.
        let takes_a_pass = |&index: &usize| {
            let position = passed.iter().position(|&old| is_same_test(&own[old], &draft.source.spec.tests[index]));
            position.map(|position| passed.remove(position)).is_some()
        };
        draft.live_tests().into_iter().filter(takes_a_pass).collect()
    }
}
