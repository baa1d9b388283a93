//! Whether the project already has what a new spec describes.

use serde::Serialize;

use super::{Hit, Searcher};
use crate::{builtin, error::Result, host::Host, progress::Progress, spec::Spec, store::Project, task::off_thread};

/// A note costs less than a wrong tool does, so its least score does not rise with the size of the catalog.
const LIKELY: f64 = 0.65;
/// About as many as are indexed while an image is built.
const MAX_NEW_TEXTS: usize = 400;

#[derive(Serialize)]
pub struct Similar {
    pub name: String,
    tool: Option<String>,
    description: String,
}

impl Similar {
    pub fn note(&self, new: &str) -> String {
        let Self { name, tool, description } = self;
        let operation = tool.iter().filter(|tool| *tool != name).map(|tool| format!("/{tool}")).collect::<String>();
        format!(
            "{name}{operation} seems to do the same ({description:?}); if so, use it and run `smith remove {new} --purge`"
        )
    }
}

/// The registered tool that seems to do the same, if `spec` is new to the project.
/// The search starts at once, so that it runs beside the build, and the model is unloaded after it.
pub fn similar_to(
    spec: &Spec,
    host: &Host,
    project: &Project,
) -> Result<impl Future<Output = Option<Similar>> + use<>> {
    let is_new = builtin::names().all(|name| name != spec.name) && !project.index().contains(&spec.name)?;
    let searching = (is_new && project.index().path().exists()).then(|| {
        let mut searcher = Searcher::new(host, project).indexing_at_most(MAX_NEW_TEXTS);
        let (own_name, description) = (spec.name.clone(), spec.description.clone());
        off_thread(move || searcher.search(&description, &|name, _| name != own_name, &Progress::silent()))
    });
    Ok(async { likely_the_same(searching?.await.ok()?.tools) })
}

pub(super) fn likely_the_same(hits: Vec<Hit>) -> Option<Similar> {
    let Hit { name, tool, description, .. } =
        hits.into_iter().next().filter(|hit| !hit.builtin && hit.score >= LIKELY)?;
    Some(Similar { name, tool, description })
}
