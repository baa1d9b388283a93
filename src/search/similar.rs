//! Whether the project already has what a new spec describes.

use serde::Serialize;

use super::{Found, Hit, Request};
use crate::{builtin, error::Result, progress::Progress, spec::Spec, store::Project};

/// A note costs less than a wrong tool does, so its least score does not rise with the size of the catalog.
const LEAST_SCORE: f64 = 0.8;
/// About as many as are indexed while an image is built.
const MAX_NEW_TEXTS: usize = 400;

/// A registered tool that seems to do the same.
#[derive(Serialize)]
pub struct Similar {
    pub name: String,
    tool: Option<String>,
    description: String,
}

impl Similar {
    /// Runs `search` for what `spec` describes, if that is new to the project. It is meant to run beside the build.
    pub async fn to<F: Future<Output = Result<Found>>>(
        spec: &Spec,
        project: &Project,
        search: impl FnOnce(Request) -> F,
    ) -> Option<Self> {
        let is_known = builtin::names().any(|name| name == spec.name) || project.index().contains(&spec.name).ok()?;
        // An import describes a server at a URL by its address, and addresses look alike.
        if is_known || spec.url().is_some() || !project.index().path().exists() {
            return None;
        }
        let found = search(Request { text: spec.description.clone(), max_new_texts: MAX_NEW_TEXTS }).await.ok()?;
        Self::among(found.tools).filter(|similar| similar.name != spec.name)
    }

    pub(super) fn among(hits: Vec<Hit>) -> Option<Self> {
        let Hit { name, tool, description, builtin, score, .. } = hits.into_iter().next()?;
        (!builtin && score >= LEAST_SCORE).then_some(Self { name, tool, description })
    }

    pub fn tell(&self, progress: &Progress) {
        let Self { name, tool, description } = self;
        let operation = tool.iter().filter(|tool| *tool != name).map(|tool| format!("/{tool}")).collect::<String>();
        progress.note(&format!(
            "{name}{operation} seems to do the same ({description:?}); if so, one of the two is enough"
        ));
    }
}
