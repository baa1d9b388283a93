//! Gives a tool of the catalog an image that this smith can run.

use crate::{
    context::Context,
    error::Result,
    factory::{self, Job, Reason},
    revision::Submission,
    store::Record,
    trust::{Consent, Halt},
};

/// Gives the registered revision. If this machine has no usable image of the tool, it is built now, with `consent`.
pub async fn built(job: &Job<'_>, name: &str, consent: Option<Consent>) -> Result<Record, Halt> {
    let project = &job.cx.project;
    if !project.index().contains(name)? {
        return Err(project.unknown(name).into());
    }
    if let Some(record) = project.records().get(name)?.filter(Record::speaks_protocol)
        && job.cx.engine().await?.image_id(&record.verified.image_id).await?.is_some()
    {
        return Ok(record);
    }
    let (submission, reason) = to_build(job.cx, name)?;
    register(&job.because(reason), &submission, consent).await
}

/// Builds `submission`, and gives its record once it is the registered revision.
pub async fn register(job: &Job<'_>, submission: &Submission, consent: Option<Consent>) -> Result<Record, Halt> {
    let project = &job.cx.project;
    let created = factory::create(job, submission, consent).await?;
    match created.ask {
        Some(ask) if created.pending => Err(ask.into()),
        _ => Ok(project.records().get(&created.name)?.ok_or_else(|| project.unknown(&created.name))?),
    }
}

/// Gives the registered revision as the history has it. Failing that, it gives the project's spec.
pub fn to_build(cx: &Context, name: &str) -> Result<(Submission, Reason)> {
    let project = &cx.project;
    if let Some(record) = project.records().get(name)?
        && let Some(kept) = project.history().get(name, record.revision_id())?
    {
        return Ok((kept.submission()?, Reason::Rebuild));
    }
    Ok((project.specs().require(name)?.into(), Reason::Submitted))
}
