//! Base images, which count as present only if they are for the engine's architecture.

use super::{Engine, Inspected, Platform};
use crate::{
    error::{Kind, Result},
    progress::Progress,
    spec::DEFAULT_BASES,
};

impl Engine {
    /// Gives `None` if the engine lacks the image, or has it only for another architecture.
    pub async fn native_image(&self, name: &str) -> Result<Option<Inspected>> {
        Ok(self.inspect(name).await?.filter(|image| self.is_own_architecture(image)))
    }

    /// Pulls the image for the engine's architecture. One that exists only for another is kept, for emulation.
    pub async fn pull_base(&self, name: &str, progress: &Progress) -> Result<Inspected> {
        let own = &self.about.facts.architecture;
        if self.image_id(name).await?.is_none() {
            self.pull(name, progress).await?;
        } else {
            let platform = format!("linux/{own}").parse::<Platform>().ok();
            match self.pull_for(name, platform.as_ref(), progress).await {
                Err(error) if error.kind == Kind::Build => log::warn!("{error}"),
                pulled => _ = pulled?,
            }
        }
        let image = self.require_image(name).await?;
        if !self.is_own_architecture(&image) {
            log::warn!("{name} is for {}, which this {own} engine can only emulate", image.architecture);
        }
        Ok(image)
    }

    /// Refuses to build one image from `bases` of two architectures, since programs are copied from one to the other.
    pub fn check_bases_match(&self, bases: &[(&String, Inspected)]) -> Result<()> {
        let own = &self.about.facts.architecture;
        let native = bases.iter().find(|(_, image)| self.is_own_architecture(image));
        let foreign = bases.iter().find(|(_, image)| !self.is_own_architecture(image));
        let (Some((native, _)), Some((foreign, image))) = (native, foreign) else { return Ok(()) };
        Err(Kind::Build
            .error(format!("{foreign} is for {}, and cannot be built with {native} for {own}", image.architecture))
            .hint(format!(
                "run `docker pull --platform linux/{own} {foreign}`, or choose a base that exists for {own}"
            )))
    }

    /// Gives the ID of an official image, and prefers one that needs no download.
    pub async fn any_default_base(&self, progress: &Progress) -> Result<String> {
        for (_, base) in DEFAULT_BASES {
            if let Some(image) = self.native_image(base).await? {
                return Ok(image.id);
            }
        }
        Ok(self.pull_base(DEFAULT_BASES[0].1, progress).await?.id)
    }

    fn is_own_architecture(&self, image: &Inspected) -> bool {
        image.architecture == self.about.facts.architecture
    }
}
