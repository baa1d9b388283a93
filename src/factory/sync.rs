//! Bringing a machine, or a clone, into line with the project's specs.

use futures::StreamExt;

use super::{Created, Factory, Order};
use crate::{catalog::Entry, error::Result, progress::Progress};

/// A build mostly waits, for a registry or for a container.
const PARALLEL_BUILDS: usize = 4;

impl Factory {
    /// Creates every tool of the catalog. One that fails does not stop the others.
    pub async fn sync(&self, order: Order, progress: &Progress) -> Result<Vec<(String, Result<Created>)>> {
        let create = |Entry { name, .. }| async move {
            let created = async {
                self.create(
                    &self.project.source(&name)?.ok_or_else(|| self.project.unknown(&name))?,
                    order,
                    &progress.about(&name),
                )
                .await
            }
            .await;
            (name, created)
        };
        let mut outcomes: Vec<_> = futures::stream::iter(self.project.entries()?)
            .map(create)
            .buffer_unordered(PARALLEL_BUILDS)
            .collect()
            .await;
        outcomes.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(outcomes)
    }

    /// What `sync` would have to mend in a tool. Never having been built on this machine is no fault, as on a CI runner.
    pub async fn staleness(&self, entry: &Entry) -> Result<Option<&'static str>> {
        let Some(source) = self.project.source(&entry.name)? else { return Ok(Some("its spec is missing")) };
        let (draft, record) = (self.draft(&source, &Progress::silent())?, self.project.record(&entry.name)?);
        Ok(if draft.plan.requirements.is_some() && draft.plan.lock().is_none() {
            Some("its lock file is missing or out of date")
        } else if draft.is_rendered && !draft.implementation.holds(&draft.plan)? {
            Some("its rendered files differ from what its spec gives")
        } else if self.entry(&draft, Some(entry)) != *entry {
            Some("its catalog entry differs from its spec")
        } else {
            match (record, self.engine().await) {
                (Some(record), _) if record.hash != draft.hash() => Some("it has changed since it was built here"),
                (Some(_), Ok(_)) if self.reusable(&draft).await?.is_none() => {
                    Some("its image is gone or its base has changed")
                }
                _ => None,
            }
        })
    }
}
