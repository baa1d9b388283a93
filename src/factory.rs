//! The path on which a tool is made. `runner` is the one on which it is called.
//!
//! ```text
//! Spec ─lock─▶ Revision ─decide─▶ Authorized ─build─▶ image ─verify─▶ Verified ─register─▶ catalog
//!                           └───▶ Ask ─the user─▶ Consent
//! ```

mod attempt;
pub mod data;
mod deadline;
pub mod image;
mod job;
mod live_tests;
pub mod locks;
pub mod pins;
mod platform;
mod register;
mod run_image;

pub use attempt::Attempt;
use attempt::Built;
pub use job::{Job, Reason};
pub use live_tests::LiveTests;
use register::Source;
pub use register::{Created, Status, catalog_entry, succeeding};
pub use run_image::{run_drafts, run_image};
use serde_json::Value;

use crate::{
    engine::Platform,
    error::{Kind, Result},
    revision::{Draft, Submission},
    store::Record,
    trust::{Consent, Halt},
    verify::{self, Unresolved, verify},
};

/// Reuses the tool that `submission` describes, or makes it. A failure leaves the last good one as it was.
/// `consent` counts only if it is for this very revision, and is stored only if that is registered.
pub async fn create(job: &Job<'_>, submission: &Submission, consent: Option<Consent>) -> Result<Created, Halt> {
    create_observed(job, submission, consent, |_, _| ()).await
}

/// [`create`], where `on_built` hears the ID of a new image before its tests begin.
pub async fn create_observed(
    job: &Job<'_>,
    submission: &Submission,
    consent: Option<Consent>,
    on_built: impl FnOnce(&Draft, &str),
) -> Result<Created, Halt> {
    let mut lock = None;
    let creating = async {
        let attempt = Attempt::begin(job, submission, consent).await?;
        attempt.check_unedited()?;
        if let Some((mut record, tags)) = image::reusable(job.cx, job.reason, &attempt.draft).await? {
            if !record.verified.skipped.is_empty() {
                attempt.live_tests().await?.credit(&attempt.draft, &mut record.verified);
            }
            return register::register(&attempt, record, Source::Reused { tags }).await;
        }
        let attempt = attempt.locked().await?;
        // The lock of a failed update or rollback must not take the place of the tool's own.
        lock = attempt.draft.build.lock.clone().filter(|_| submission.build.is_none());
        let record = make(&attempt, None, &attempt.live_tests().await?, on_built).await?;
        register::register(&attempt, record, Source::Built).await
    };
    // It is boxed, since every caller's future would otherwise hold this large one, some of them several times.
    let created = unless_engine_stopped(job, Box::pin(creating).await).await;
    if let Err(Halt::Failed(error)) = &created {
        // The error in hand matters more than one in keeping the spec.
        let _ = job.cx.project.failed().put(&submission.source, error, lock);
    }
    created
}

/// Builds and tests `submission` for `platform` or else this engine, hands it to `then`, and registers nothing.
pub async fn test<T>(
    job: &Job<'_>,
    submission: &Submission,
    platform: Option<&Platform>,
    then: impl AsyncFnOnce(Record) -> Result<T>,
) -> Result<T, Halt> {
    let attempt = Attempt::begin(job, submission, None).await?;
    let attempt = unless_engine_stopped(job, attempt.locked().await).await?;
    let record = unless_engine_stopped(job, make(&attempt, platform, &LiveTests::default(), |_, _| ()).await).await?;
    let used = then(record).await;
    image::drop_draft_tag(job.cx, &attempt.draft).await;
    Ok(used?)
}

/// Makes the call of the last test `N` times in the sandbox, and returns the results and the tool's stderr.
/// It judges nothing and registers nothing.
pub async fn try_last_test<const N: usize>(job: &Job<'_>, submission: &Submission) -> Result<([Value; N], String)> {
    let job = &job.because(Reason::Trial);
    let attempt = Attempt::begin(job, submission, None).await?.locked().await?;
    let built = attempt.build(None, false).await?;
    let results = verify::try_last(&job.cx.launcher().await?, &attempt.subject(&built, &[])).await;
    image::drop_draft_tag(job.cx, &attempt.draft).await;
    Ok(results?)
}

/// Builds `submission`, and gives those of its tasks that do not resolve and those of `programs` that its image lacks.
pub async fn try_tasks(
    job: &Job<'_>,
    submission: &Submission,
    programs: &[String],
) -> Result<(Unresolved, Vec<String>)> {
    let job = &job.because(Reason::Trial);
    let attempt = Attempt::begin(job, submission, None).await?.locked().await?;
    // With this lock, `create` finds the runtime built.
    attempt.draft.build.lock.iter().try_for_each(|lock| job.cx.project.runs().put_lock(lock))?;
    let built = attempt.build(None, false).await?;
    let (launcher, subject) = (job.cx.launcher().await?, attempt.subject(&built, &[]));
    let found = tokio::try_join!(
        verify::unresolved_tasks(&launcher, &subject),
        verify::missing_programs(&launcher, &subject, programs)
    );
    image::drop_draft_tag(job.cx, &attempt.draft).await;
    found
}

pub async fn make(
    attempt: &Attempt<'_>,
    platform: Option<&Platform>,
    live_tests: &LiveTests,
    on_built: impl FnOnce(&Draft, &str),
) -> Result<Record, Halt> {
    let Job { cx, progress, .. } = *attempt.job;
    let draft = &attempt.draft;
    let runs_live_tests = draft.live_tests() != live_tests.left_out();
    let built = attempt.build(platform, runs_live_tests).await?;
    on_built(draft, &built.image_id);
    let launcher = cx.launcher().await?;
    let subject = attempt.subject(&built, live_tests.left_out());
    let (verified, _) = tokio::join!(verify(&launcher, &subject, progress), launcher.engine.sweep());
    let Built { image_id, bases, .. } = built;
    let architecture = match draft.profile.pulled {
        Some(_) => Some(launcher.engine.require_image(&image_id).await?.architecture),
        None => None,
    };
    let halt = match verified {
        Ok(verified) => {
            let mut record = Record { architecture, ..verified.into_record(draft, bases) };
            live_tests.credit(draft, &mut record.verified);
            return Ok(record);
        }
        Err(halt) => halt,
    };
    image::drop_draft_tag(cx, draft).await;
    match (halt, draft.profile.pulled.as_ref().zip(architecture)) {
        (Halt::Failed(error), Some((pulled, architecture))) => {
            Err(platform::unless_foreign(launcher.engine, pulled, &architecture, error).into())
        }
        (Halt::NeedsApproval(ask), _) => {
            attempt.leave_waiting(None)?;
            Err(Halt::NeedsApproval(ask))
        }
        (halt, _) => Err(halt),
    }
}

/// An engine that is shutting down kills builds and tests. That is reported as the engine's failure, not theirs.
async fn unless_engine_stopped<T>(job: &Job<'_>, outcome: Result<T, Halt>) -> Result<T, Halt> {
    if matches!(&outcome, Err(Halt::Failed(error)) if matches!(error.kind, Kind::Build | Kind::Test)) {
        job.cx.engine().await?.check_alive().await?;
    }
    outcome
}
