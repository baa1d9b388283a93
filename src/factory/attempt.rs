//! One attempt to make a tool, and the places where it waits for the user.

use std::{borrow::Cow, collections::BTreeMap};

use super::{Job, LiveTests, Reason, deadline, image, live_tests::Earlier, locks, platform};
use crate::{
    engine::Platform,
    error::Result,
    files::Lock,
    revision::{Build, Draft, Origin, Submission},
    store::{Implementation, Record},
    trust::{Consent, Decision, Halt, Purpose, Secrets},
    verify::Subject,
};

/// It never changes. Reading the project's files and locking the dependencies each give another revision, and so another attempt.
pub struct Attempt<'a> {
    pub job: &'a Job<'a>,
    pub submission: Cow<'a, Submission>,
    pub draft: Draft,
    /// Always for the revision of `draft`.
    pub consent: Option<Consent>,
    /// They keep other attempts from its tool, and `prune` from an image that is being made or reused.
    _locks: [Lock; 2],
}

/// An image that has not been tested.
pub struct Built {
    pub image_id: String,
    /// The IDs that the base images had.
    pub bases: BTreeMap<String, String>,
    /// What its tests run under.
    decision: Decision,
}

impl<'a> Attempt<'a> {
    pub async fn begin(job: &'a Job<'a>, submission: &'a Submission, consent: Option<Consent>) -> Result<Self, Halt> {
        let Job { cx, progress, .. } = *job;
        let tool = cx.project.lock_tool(&submission.source.spec.name, progress).await?;
        let draft = cx.draft(submission)?;
        // It only helps `prune`, and two attempts may write it at once.
        let _ = cx.project.remember_root();
        draft.note().inspect(|note| progress.note(note));
        // The project's files may have changed since the user was asked.
        let consent = consent.filter(|consent| consent.revision().label() == draft.revision.label());
        let images = progress.waiting_for("`smith prune`", Lock::shared(&image::lock_path(cx))).await?;
        let submission = Cow::Borrowed(submission);
        let attempt = Self { job, submission, draft, consent, _locks: [tool, images] }.with_project_files()?;
        if job.reason == Reason::Edit {
            attempt.decide()?.require(Purpose::RunEdit)?;
        }
        Ok(attempt)
    }

    /// A spec from an MCP client comes with them unread, since even an error would tell the client about them.
    fn with_project_files(self) -> Result<Self, Halt> {
        if self.submission.source.project.is_some() {
            return Ok(self);
        }
        self.require(Purpose::ReadProject)?;
        let source = self.job.cx.project.specs().with_project_files(self.submission.source.clone())?;
        let submission = Submission { source, build: self.submission.build.clone() };
        let draft = self.job.cx.draft(&submission)?;
        Ok(Self { submission: Cow::Owned(submission), ..self }.of_completed(draft))
    }

    /// Gives the attempt at the same spec with its dependencies locked.
    pub async fn locked(self) -> Result<Self, Halt> {
        let Job { cx, progress, .. } = *self.job;
        let Some(requirements) = self.draft.unlocked() else { return Ok(self) };
        // Locking can run a dependency's own code, or a base image's.
        if !self.draft.revision.access.outside.is_empty() {
            self.require(Purpose::Build)?;
        }
        let lock = deadline::within(&cx.host, Box::pin(locks::lock(cx, &self.draft, requirements, progress))).await?;
        let build = Build { lock: Some(lock), ..self.draft.build.clone() };
        let draft = cx.draft(&Submission { source: self.draft.written.clone(), build: Some(build) })?;
        Ok(self.of_completed(draft))
    }

    fn of_completed(self, draft: Draft) -> Self {
        Self { consent: self.consent.map(|consent| consent.following(&draft.revision)), draft, ..self }
    }

    pub fn check_unedited(&self) -> Result<()> {
        if self.job.force || self.job.reason == Reason::Rebuild || self.draft.build.origin == Origin::HandWritten {
            return Ok(());
        }
        Implementation::open(&self.job.cx.project, self.draft.name())?.check_unedited(&self.draft.plan)
    }

    /// Compares it with the registered revision.
    pub async fn live_tests(&self) -> Result<LiveTests> {
        let Job { cx, reason, .. } = *self.job;
        if self.draft.live_tests().is_empty() {
            return Ok(LiveTests::default());
        }
        let record = cx.project.records().get_unless_damaged(self.draft.name())?;
        let Some((draft, record)) = record.and_then(|record| Some((self.draft_of(&record)?, record))) else {
            return Ok(LiveTests::decide(reason, &self.draft, None));
        };
        let has_new_base = image::has_new_base(cx, &record).await?;
        let is_of_other_smith = !record.speaks_protocol();
        let earlier = Earlier { draft: &draft, report: &record.verified, is_of_other_smith, has_new_base };
        Ok(LiveTests::decide(reason, &self.draft, Some(&earlier)))
    }

    /// `None` if the history has no copy that can be read. Nothing is then known to have passed.
    fn draft_of(&self, record: &Record) -> Option<Cow<'_, Draft>> {
        if record.revision_id() == self.draft.revision.id {
            return Some(Cow::Borrowed(&self.draft));
        }
        let cx = self.job.cx;
        let kept = cx.project.history().get(record.name(), record.revision_id()).ok()??;
        let draft = cx.draft(&kept.submission().ok()?).ok()?;
        (draft.revision.id == record.revision_id()).then_some(Cow::Owned(draft))
    }

    /// `platform` is set if it builds for another kind of machine.
    pub async fn build(&self, platform: Option<&Platform>, runs_live_tests: bool) -> Result<Built, Halt> {
        let Job { cx, progress, .. } = *self.job;
        let decision = self.decide_before_building(runs_live_tests).await?;
        let building = async {
            let bases = image::pull_bases(cx, &self.draft, progress).await?;
            let image_id = match platform {
                Some(platform) => platform::build(cx, &self.draft, &bases, platform, progress).await?,
                None => image::build(cx, &self.draft, &bases, progress).await?,
            };
            Ok(Built { image_id, bases, decision })
        };
        Ok(deadline::within(&cx.host, Box::pin(building)).await?)
    }

    pub fn subject<'s>(&'s self, built: &'s Built, left_out: &'s [usize]) -> Subject<'s> {
        let Built { image_id, decision, .. } = built;
        let Job { dispatch, confirmer, .. } = self.job;
        Subject { image_id, draft: &self.draft, decision, dispatch, confirmer, left_out }
    }

    /// A revision that is not approved may still be built and tested, as long as all of that stays sealed.
    async fn decide_before_building(&self, runs_live_tests: bool) -> Result<Decision, Halt> {
        let access = &self.draft.revision.access;
        if !access.outside.is_empty() {
            self.require(Purpose::Build)?;
        }
        // Unless the user named the image, it came from git.
        if access.image.is_some() && self.submission.build.is_none() {
            self.require(Purpose::TestPulledImage)?;
        }
        let is_at_a_url = self.draft.source.spec.url().is_some();
        if is_at_a_url || runs_live_tests {
            self.require(if is_at_a_url { Purpose::LiveStart } else { Purpose::LiveTests })?;
            // A live test would miss a secret only after the build.
            Secrets::resolve(&self.job.cx.host, self.draft.profile.secrets(), self.job.progress).await?;
        }
        Ok(self.decide()?)
    }

    pub fn decide(&self) -> Result<Decision> {
        self.job.cx.grants().decide(&self.draft.revision, self.consent.as_ref())
    }

    /// Stops unless the revision is approved, and leaves it waiting.
    fn require(&self, purpose: Purpose) -> Result<(), Halt> {
        let decision = self.decide()?;
        if !decision.is_authorized() {
            self.leave_waiting(None)?;
        }
        decision.require(purpose).map(drop)
    }

    /// Keeps the revision for `smith approve`, with its `record` if it has passed.
    pub fn leave_waiting(&self, record: Option<&Record>) -> Result<()> {
        let cx = self.job.cx;
        match self.job.reason {
            Reason::Trial => Ok(()),
            Reason::Edit | Reason::Rebuild if cx.submitted(self.draft.name()).is_some() => Ok(()),
            _ => cx.project.waiting().put(&self.submission, &self.draft, record),
        }
    }
}
