//! Bringing a machine, or a clone, into line with the project's specs.

use futures::StreamExt;

use super::{approve, ready};
use crate::{
    context::Context,
    error::Result,
    factory::{self, Created, Options, catalog_entry, image},
    progress::Progress,
    revision::Origin,
    store::{Entry, Implementation},
};

/// A build mostly waits, for a registry or for a container.
const PARALLEL_BUILDS: usize = 4;

/// Creates every tool of the catalog. One that fails does not stop the others.
/// With `grant`, the user has agreed in advance to what each spec asks for.
pub async fn sync(
    cx: &Context,
    grant: bool,
    options: Options,
    progress: &Progress,
) -> Result<Vec<(String, Result<Created>)>> {
    let create = |Entry { name, .. }| async move {
        let created = async {
            let submission = cx.project.specs().require(&name)?.into();
            let consent = if grant { approve::consent_in_advance(cx, &submission)? } else { None };
            factory::create(cx, &submission, consent, options, &progress.about(&name)).await
        }
        .await;
        (name, created)
    };
    let tools = futures::stream::iter(cx.project.index().entries()?);
    let mut outcomes: Vec<_> = tools.map(create).buffer_unordered(PARALLEL_BUILDS).collect().await;
    outcomes.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(outcomes)
}

/// What `sync` would have to mend in a tool. Never having been built on this machine is no fault, as on a CI runner.
pub async fn staleness(cx: &Context, entry: &Entry) -> Result<Option<&'static str>> {
    let (project, name) = (&cx.project, &entry.name);
    let Some(draft) = ready::in_project(cx, name)? else { return Ok(Some("its spec is missing")) };
    let implementation = Implementation::open(project, name)?;
    let own_lock = |requirements| implementation.lock(requirements).map(|lock| lock.map(|lock| lock.made_for));
    Ok(
        if let Some(requirements) = &draft.plan.requirements
            && own_lock(requirements)? != Some(requirements.digest())
        {
            Some("its lock file is missing or out of date")
        } else if draft.build.origin != Origin::HandWritten && !implementation.holds(&draft.plan)? {
            Some("its rendered files differ from what its spec gives")
        } else if catalog_entry(project, &draft, Some(entry)) != *entry {
            Some("its catalog entry differs from its spec")
        } else {
            match (project.records().get(name)?, cx.engine().await) {
                (Some(record), _) if record.hash != draft.hash() => Some("it has changed since it was built here"),
                (Some(_), Ok(_)) if image::reusable(cx, &draft).await?.is_none() => {
                    Some("its image is gone or its base has changed")
                }
                _ => None,
            }
        },
    )
}
