//! Finds out, before a container starts, what would otherwise fail with no reason given, or not fail at all.

use std::path::{Path, PathBuf};

use bollard::query_parameters::ContainerArchiveInfoOptions;
use futures::future::try_join_all;
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::{
    Engine, config::container_config, containers::owned_by_this_process, diagnosis::Symptom, product::Product,
};
use crate::{
    error::{Error, Result},
    sandbox::{Bind, Settings},
};

const WITNESS_TARGET: &str = "/witness";
/// How many entries of a folder are looked at in the search for a witness.
const MAX_ENTRIES: usize = 200;
/// The bit of Go's `FileMode` that marks a folder.
const IS_FOLDER: u32 = 1 << 31;

impl Engine {
    /// Awaits `start`, which starts a container with `settings`, unless the engine is found unfit for it.
    pub(super) async fn checked<T>(&self, settings: &Settings, start: impl Future<Output = Result<T>>) -> Result<T> {
        Box::pin(self.preflight(settings)).await?;
        let sources: Vec<_> = settings.binds.iter().map(|bind| bind.source.as_path()).collect();
        start.await.map_err(|error| self.diagnose_refusal(&error, &sources).unwrap_or(error))
    }

    async fn preflight(&self, settings: &Settings) -> Result<()> {
        let facts = &self.about.facts;
        // The snap starts the container, which then exits at once. That would look like the fault of the tool.
        if facts.product == Product::Snap {
            self.run(&idle(&settings.image), &[]).await?;
        }
        // Docker Desktop itself refuses what it does not share.
        if !facts.has_our_files && facts.product != Product::DockerDesktop {
            try_join_all(outermost(&settings.binds).map(|folder| self.check_sees(folder, settings))).await?;
        }
        Ok(())
    }

    /// An engine may have an empty folder of its own at the same path, or make one, and would mount that. So it is
    /// asked to mount a file from inside, in a container that never starts.
    async fn check_sees(&self, folder: &Path, Settings { image, binds, .. }: &Settings) -> Result<()> {
        let mut temporary = None;
        let witness = witness_in(folder).or_else(|| {
            // With no file there is nothing to miss, but what the tool writes would stay with the engine.
            let written = binds.iter().find(|bind| bind.write && bind.source.starts_with(folder))?;
            Some(temporary.insert(NamedTempFile::new_in(&written.source).ok()?).path().to_owned())
        });
        let Some(witness) = witness else { return Ok(()) };
        let bind = Bind { source: witness.clone(), target: WITNESS_TARGET.into(), write: false };
        let config = container_config(&Settings { binds: vec![bind], ..idle(image) }, &self.about.facts);
        let fault = match self.create(None, owned_by_this_process(config)).await {
            // Any other refusal meets the real container too.
            Err(error) => self.diagnose_refusal(&error, &[folder]),
            Ok(id) => {
                let options = ContainerArchiveInfoOptions { path: WITNESS_TARGET.into() };
                let found = self.docker.get_container_archive_info(&id, Some(options)).await;
                self.remove(&id).await;
                // Podman makes a folder in the place of a source that it lacks, and so does `docker run -v`.
                let is_folder = found.is_ok_and(|found| found.file_mode & IS_FOLDER != 0);
                is_folder.then(|| self.cannot_see(folder))
            }
        };
        // A file that has just been deleted proves nothing.
        fault.filter(|_| witness.is_file()).map_or(Ok(()), Err)
    }

    pub fn cannot_see(&self, folder: &Path) -> Error {
        self.about.circumstances.unseen(folder)
    }

    /// Gives the cause of a container's failure, if its `output` shows that the machine is to blame.
    pub fn diagnose_output(&self, output: &str) -> Option<Error> {
        self.about.circumstances.diagnose(Symptom::Printed(output))
    }

    fn diagnose_refusal(&self, refusal: &Error, sources: &[&Path]) -> Option<Error> {
        let diagnosis = self.about.circumstances.diagnose(Symptom::Refused { said: &refusal.message, sources })?;
        sources.iter().all(|source| source.exists()).then(|| diagnosis.caused_by(refusal.clone()))
    }
}

fn idle(image: &str) -> Settings {
    Settings { image: image.into(), command: Some(vec!["true".into()]), network: "none".into(), ..Settings::default() }
}

/// Gives the folders that are bound and that lie in no other.
fn outermost(binds: &[Bind]) -> impl Iterator<Item = &Path> {
    let mut sources: Vec<_> = binds.iter().map(|bind| bind.source.as_path()).collect();
    sources.sort();
    sources.dedup_by(|inner, outer| inner.starts_with(outer));
    sources.into_iter().filter(|source| source.is_dir())
}

/// Prefers an old file, which a shared file system has had time to notice, and which is likely to stay.
/// An empty one may be a mount point that the engine made in its own folder.
fn witness_in(folder: &Path) -> Option<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_key(|entry| entry.file_type().is_dir()).into_iter().flatten();
    let files = entries.take(MAX_ENTRIES).filter_map(|entry| {
        let file = entry.metadata().ok().filter(|found| found.is_file() && entry.path().to_str().is_some())?;
        Some((file.len() == 0, entry.depth(), file.modified().ok()?, entry.into_path()))
    });
    files.min().map(|(.., path)| path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files;

    #[test]
    fn each_outermost_folder_has_a_file_with_content_as_its_witness() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        for (path, content) in [("a/.env", ""), ("a/src/main.rs", "x"), ("a-b/notes", "x"), ("passwd", "x")] {
            files::write(&at(path), content).unwrap();
        }
        let bind = |path| Bind { source: at(path), target: String::new(), write: false };
        let binds = ["a/src", "a-b", "passwd", "a", "a"].map(bind);
        let witnesses: Vec<_> = outermost(&binds).map(witness_in).collect();
        assert_eq!(witnesses, [Some(at("a/src/main.rs")), Some(at("a-b/notes"))]);
    }
}
