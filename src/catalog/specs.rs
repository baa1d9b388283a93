//! `tools/`: the project's specs and their files.

use std::path::{Path, PathBuf};

use super::{Project, builtin};
use crate::{
    error::{Kind, Result},
    files::{self, Batch, real_path},
    spec::{Source, is_spec_name},
    yaml::Fault,
};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

impl Project {
    /// Where the spec of `name` is, or would go.
    pub fn spec_path(&self, name: &str) -> PathBuf {
        let [usual, others @ ..] = EXTENSIONS.map(|extension| self.path(&format!("tools/{name}.{extension}")));
        if usual.exists() { usual } else { others.into_iter().find(|path| path.exists()).unwrap_or(usual) }
    }

    /// The names of all specs, registered or not. A `.json` file may be a test's data, and is left out.
    pub fn spec_names(&self) -> Vec<String> {
        stems(&self.path("tools"), &EXTENSIONS[..2])
    }

    pub fn source(&self, name: &str) -> Result<Option<Source>> {
        let path = self.spec_path(name);
        if !is_spec_name(name) || !path.exists() {
            return Ok(None);
        }
        let source = Source::from_file(&path, &self.label(&path))?;
        if source.spec.name != name {
            let message = format!("the spec is named `{}`, and its file `{name}`", source.spec.name);
            return Err(source.document.explain(Fault::at("name", message, "rename one to match the other")));
        }
        Ok(Some(source))
    }

    /// The project's spec of that name, or else the built-in one.
    pub fn source_or_builtin(&self, name: &str) -> Result<Option<Source>> {
        self.source(name)?.map_or_else(|| builtin::source(name), |source| Ok(Some(source)))
    }

    /// Whether `source` was read from its place in this project.
    pub fn holds(&self, source: &Source) -> bool {
        source.path.as_ref().is_some_and(|path| real_path(path) == real_path(&self.spec_path(&source.spec.name)))
    }

    /// Writes a new spec, and never over another.
    pub async fn add_spec(&self, name: &str, text: &str, replace: bool) -> Result<PathBuf> {
        let _lock = self.lock().await?;
        let path = self.spec_path(name);
        if path.exists() && !replace {
            return Err(Kind::Usage
                .error(format!("{} exists already", self.label(&path)))
                .hint("choose another name, or add --force to replace it"));
        }
        let mut batch = self.batch();
        batch.write(&path, text)?;
        batch.commit().map(|()| path)
    }

    /// Copies a spec and its files into `tools/`.
    /// If that replaces work that was never registered, the old text is kept, and its folder is returned.
    pub fn stage_source(
        &self,
        batch: &mut Batch,
        source: &Source,
        registered: Option<&str>,
    ) -> Result<Option<PathBuf>> {
        let name = &source.spec.name;
        if self.holds(source) {
            return Ok(None);
        }
        let copies = source.files.iter().map(|(path, content)| (self.file_path(name, path), content.as_slice()));
        // Only what the registered revision is made of may be replaced without a trace.
        let old = self.source(name).ok().flatten().filter(|old| Some(old.fingerprint().as_str()) == registered);
        let places =
            |old: Source| old.files.into_keys().map(|path| self.file_path(name, &path)).chain([self.spec_path(name)]);
        let replaceable: Vec<_> = old.into_iter().flat_map(places).collect();
        let (backups, mut kept) = (self.state.join("replaced"), None);
        for (path, content) in copies.chain([(self.spec_path(name), source.document.text.as_bytes())]) {
            if !replaceable.contains(&path)
                && let Some(old) = files::read(&path)?.filter(|old| old != content)
            {
                batch.write_private(&backups.join(path.strip_prefix(self.path("tools")).unwrap_or(&path)), old)?;
                kept = Some(backups.clone());
            }
            batch.write(&path, content)?;
        }
        Ok(kept)
    }

    /// Removes a spec and the files that are its alone.
    pub fn stage_source_removal(&self, batch: &mut Batch, name: &str) {
        let files = self.source(name).ok().flatten().map(|source| source.files).unwrap_or_default();
        files.keys().for_each(|path| batch.remove(self.file_path(name, path)));
        batch.remove(self.spec_path(name));
    }

    /// Two specs may both name a `handler.mjs`, so a file goes in a folder of the tool's name unless it bears that name.
    fn file_path(&self, name: &str, path: &str) -> PathBuf {
        let is_own = path
            .strip_prefix(name)
            .is_some_and(|rest| rest.starts_with('/') || matches!(rest, ".mjs" | ".js" | ".cjs" | ".py"));
        let nested = self.path(&format!("tools/{name}/{path}"));
        if is_own && !nested.exists() { self.path(&format!("tools/{path}")) } else { nested }
    }
}

/// The sorted names, less their extension, of a folder's files that could be tools.
pub(super) fn stems(folder: &Path, extensions: &[&str]) -> Vec<String> {
    let files =
        folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let stems = files.filter_map(|file| {
        file.rsplit_once('.').filter(|(_, extension)| extensions.contains(extension)).map(|(stem, _)| stem.to_owned())
    });
    stems.filter(|stem| is_spec_name(stem)).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
