//! Builds what a call's plan asks for.

use super::{
    known::Known,
    plan::{Plan, plan},
    policy::Policy,
};
use crate::{
    factory::{Job, Reason},
    ops::{built_in, ready},
    session::Runnable,
    trust::{Halt, Purpose},
};

/// Gives the revision that is to answer a call of `known`, once it has an image and a grant.
pub async fn build(job: &Job<'_>, policy: &Policy, known: &Known) -> Result<Runnable, Halt> {
    let Job { cx, progress, .. } = *job;
    let name = known.name();
    built_in::refuse_if_wrong(cx, name, known.state.in_use().map(|registered| &*registered.record))?;
    let record = match plan(name, &known.state, policy)? {
        Plan::Registered => ready::built(job, name, None).await?,
        Plan::BuildEdit => {
            let edit = cx.project.specs().require(name)?.into();
            let record =
                ready::register(&job.because(Reason::Edit), &edit, built_in::consent_to_upgrade(cx, &edit)?).await?;
            if !record.verified.skipped.is_empty() {
                progress.note(&format!(
                    "{name} was built as edited, without its live tests; `smith create {name}` runs them"
                ));
            }
            record
        }
    };
    Ok(Runnable { authorized: cx.decide(&record)?.require(Purpose::Run)?, record })
}
