//! Images for another kind of machine than the engine's.

use std::collections::BTreeMap;

use super::image::{authors_build_settings, build_settings, draft_tag};
use crate::{
    context::Context,
    engine::{BuildSettings, Engine, Platform},
    error::{Error, Kind, Result},
    progress::Progress,
    revision::Draft,
};

/// Builds the whole Dockerfile for `platform`. `bases` are the IDs that the base images have for the engine's own.
pub async fn build(
    cx: &Context,
    draft: &Draft,
    bases: &BTreeMap<String, String>,
    platform: &Platform,
    progress: &Progress,
) -> Result<String> {
    let engine = cx.engine().await?;
    let has_authors_steps = draft.plan.shared_part().is_none() || !draft.source.spec.docker.setup.is_empty();
    let settings = if has_authors_steps { authors_build_settings(cx, draft).await } else { build_settings(cx).await }?;
    let settings = BuildSettings { platform: Some(platform.clone()), ..settings };
    let built = async {
        for base in bases.keys() {
            engine.ensure_image_for(base, platform, progress).await?;
        }
        progress.step(&format!("Building for {platform}"));
        engine.build(&draft.plan.files, &draft_tag(cx, draft), &settings, progress).await
    };
    let built = built.await;
    // Most engines keep one image under a name, so the pull has taken it from the one that runs here.
    for (base, id) in bases.iter().filter(|(base, _)| !base.contains('@')) {
        engine.tag(id, base).await?;
    }
    built
}

/// Replaces the `error` in testing a pulled image, if the image is for another architecture than the engine's.
pub fn unless_foreign(engine: &Engine, image: &str, architecture: &str, error: Error) -> Error {
    match &engine.about.facts.architecture {
        own if own != architecture => Kind::Test
            .error(format!("{image} is for {architecture}, and does not pass on this {own} engine: {error}"))
            .hint(format!("ask its author for `smith push --platform linux/{own}`"))
            .caused_by(error),
        _ => error,
    }
}
