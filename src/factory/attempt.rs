//! One attempt to make a tool, and the places where it waits for the user.

use super::{Options, Reason, image, locks};
use crate::{
    context::Context,
    error::{Error, Kind, Result},
    files::Lock,
    progress::Progress,
    revision::{Draft, Origin, Submission},
    store::Implementation,
    trust::{Consent, Decision, Purpose, Secrets},
};

pub struct Attempt<'a> {
    pub cx: &'a Context,
    pub submission: &'a Submission,
    pub draft: Draft,
    /// Always for the revision of `draft`.
    pub consent: Option<Consent>,
    /// False while it may still reuse an earlier build.
    pub has_built: bool,
    pub progress: &'a Progress,
    /// Keeps `prune` from taking an image that is being made or reused.
    _images: Lock,
}

impl<'a> Attempt<'a> {
    pub async fn begin(
        cx: &'a Context,
        submission: &'a Submission,
        consent: Option<Consent>,
        progress: &'a Progress,
    ) -> Result<Self> {
        let draft = cx.draft(submission)?;
        draft.note().inspect(|note| progress.note(note));
        // The project's files may have changed since the user was asked.
        let consent = consent.filter(|consent| consent.revision().label() == draft.revision.label());
        let _images = Lock::shared(&image::lock_path(cx)).await?;
        Ok(Self { cx, submission, draft, consent, has_built: false, progress, _images })
    }

    pub fn check_unedited(&self, options: Options) -> Result<()> {
        if options.force || options.reason == Reason::Rebuild || self.draft.build.origin == Origin::HandWritten {
            return Ok(());
        }
        Implementation::open(&self.cx.project, self.draft.name())?.check_unedited(&self.draft.plan)
    }

    pub async fn lock_dependencies(&mut self) -> Result<()> {
        let Some(requirements) = self.draft.unlocked() else { return Ok(()) };
        // Locking can run a dependency's own code, or a base image's.
        if !self.draft.revision.access.outside.is_empty() {
            self.require(Purpose::Build)?;
        }
        let lock = locks::lock(self.cx, &self.draft, requirements, self.progress).await?;
        self.draft.offer_lock(Some(lock));
        self.consent = self.consent.take().map(|consent| consent.after_locking(&self.draft.revision));
        Ok(())
    }

    /// A revision that is not approved may still be built and tested, as long as all of that stays sealed.
    pub fn decide_before_building(&self) -> Result<Decision> {
        let access = &self.draft.revision.access;
        if !access.outside.is_empty() {
            self.require(Purpose::Build)?;
        }
        // Unless the user named the image, it came from git.
        if access.image.is_some() && self.submission.build.is_none() {
            self.require(Purpose::TestPulledImage)?;
        }
        if self.draft.has_live_tests() {
            self.require(Purpose::LiveTests)?;
            // A live test would miss a secret only after the build.
            Secrets::resolve(&self.cx.host, self.draft.profile.secrets())?;
        }
        self.decide()
    }

    pub fn decide(&self) -> Result<Decision> {
        self.cx.grants().decide(&self.draft.revision, self.consent.as_ref())
    }

    /// Stops unless the revision is approved, and leaves it waiting.
    fn require(&self, purpose: Purpose) -> Result<()> {
        let decision = self.decide()?;
        if !decision.is_authorized() {
            self.cx.project.waiting().put(self.submission, &self.draft, None)?;
        }
        decision.require(purpose).map(drop)
    }
}

/// An engine that is shutting down kills builds and tests. That is reported as the engine's failure, not theirs.
pub async fn unless_engine_stopped<T>(cx: &Context, outcome: Result<T>) -> Result<T> {
    if outcome.as_ref().is_err_and(|error| matches!(error.kind, Kind::Build | Kind::Test)) {
        cx.engine().await?.check_alive().await?;
    }
    outcome
}

pub fn keep_failure(cx: &Context, submission: &Submission, error: &Error) {
    if error.kind != Kind::NeedsApproval {
        // The error in hand matters more than one in keeping the spec.
        let _ = cx.project.failed().put(&submission.source, error);
    }
}
