//! `tools/`: the project's specs and their files.

use std::{
    collections::BTreeSet,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Index, Project};
use crate::{
    builtin,
    error::{Error, Kind, OnPath, Result},
    files::{self, Batch, Tree, real_path},
    progress::Progress,
    spec::{Folder, MAX_FILES_BYTES, ProjectFiles, Repository, Source, is_spec_name},
    text,
    yaml::Fault,
};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub struct Specs<'a>(pub(super) &'a Project);

/// A spec and its files inside a stored JSON file.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedSource {
    pub spec: String,
    #[serde(with = "files::base64_tree")]
    files: Tree,
    /// `None` if it names none, or they were not read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) project_files: Option<SavedFiles>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SavedFiles {
    #[serde(with = "files::base64_tree")]
    files: Tree,
    are_copies: bool,
    /// It is absent from a revision that was stored before installers were used.
    #[serde(default)]
    has_companions: bool,
}

impl From<&Source> for SavedSource {
    fn from(source: &Source) -> Self {
        let ProjectFiles { files, are_copies, predate_installers, .. } = source.project_files();
        let saved =
            || SavedFiles { files: files.clone(), are_copies: *are_copies, has_companions: !predate_installers };
        let project_files = (!files.is_empty()).then(saved);
        Self { spec: source.document.text.clone(), files: source.files.clone(), project_files }
    }
}

impl SavedSource {
    pub(super) fn parse(self, label: &str) -> Result<Source> {
        let source = Source::parse(label, self.spec.as_bytes(), &Folder::Memory(self.files))?;
        let Some(SavedFiles { files, are_copies, has_companions }) = &self.project_files else { return Ok(source) };
        let repository = if *are_copies { Repository::Copies(files) } else { Repository::Memory(files) };
        let source = source.with_project_files(&repository)?;
        Ok(if *has_companions { source } else { source.before_installers() })
    }
}

impl Project {
    /// The error for a name that is not in the catalog.
    pub fn unknown(&self, name: &str) -> Error {
        let spec = Specs(self).path(name);
        let hint = if is_spec_name(name) && (spec.exists() || builtin::names().any(|known| known == name)) {
            format!("run `smith create {name}` first")
        } else if Index(self).contains(name).unwrap_or(false) {
            let missing = format!("the spec of {name} is missing: {}", self.label(&spec));
            return Kind::NotFound.error(missing).hint(format!("restore it, or run `smith remove {name}`"));
        } else {
            self.suggest_name(name).unwrap_or("`smith list --all` shows every tool".into())
        };
        Kind::NotFound
            .error(format!("there is no tool `{}` in {}", text::head(name, 80), self.root.display()))
            .hint(hint)
    }

    /// A hint, if `name` looks like a mistyped name of a tool.
    pub fn suggest_name(&self, name: &str) -> Option<String> {
        let entries = Index(self).entries().unwrap_or_default();
        let known = entries.iter().map(|entry| entry.name.as_str()).chain(builtin::names());
        text::nearest(name, known).map(|near| format!("did you mean `{near}`?"))
    }
}

impl Specs<'_> {
    /// Where the spec of `name` is, or would go.
    pub fn path(&self, name: &str) -> PathBuf {
        let [usual, others @ ..] = self.possible_paths(name);
        if usual.exists() { usual } else { others.into_iter().find(|path| path.exists()).unwrap_or(usual) }
    }

    pub(super) fn possible_paths(&self, name: &str) -> [PathBuf; 3] {
        EXTENSIONS.map(|extension| self.0.path(&format!("tools/{name}.{extension}")))
    }

    /// The names of all specs, registered or not. A `.json` file may be a test's data, and is left out.
    pub fn names(&self) -> Vec<String> {
        files::stems(&self.0.path("tools"), &EXTENSIONS[..2]).filter(|name| is_spec_name(name)).collect()
    }

    pub fn get(&self, name: &str) -> Result<Option<Source>> {
        let path = self.path(name);
        if !is_spec_name(name) || !path.exists() {
            return Ok(None);
        }
        let source = Source::from_file(&path, &self.0.label(&path))?;
        if source.spec.name != name {
            let message = format!("the spec is named `{}`, and its file `{name}`", source.spec.name);
            return Err(source.document.explain(Fault::at("name", message, "rename one to match the other")));
        }
        self.with_project_files(source).map(Some)
    }

    /// Reads what `source` names in the project. A pulled tool has copies of its author's files in their place.
    pub fn with_project_files(&self, source: Source) -> Result<Source> {
        if source.project.is_some() {
            return Ok(source);
        }
        let (folder, mut copies, mut bytes_left) =
            (self.copies_folder(&source.spec.name), Tree::new(), MAX_FILES_BYTES);
        for file in files_below(&folder).filter(|_| self.holds(&source)) {
            let content = files::read_within(&file, &mut bytes_left)
                .and_then(|content| content.ok_or(ErrorKind::FileTooLarge.into()));
            copies
                .insert(file.strip_prefix(&folder).unwrap_or(&file).display().to_string(), content.on("read", &file)?);
        }
        source.with_project_files(&if copies.is_empty() { self.0.repository() } else { Repository::Copies(&copies) })
    }

    /// The spec of a tool that must have one.
    pub fn require(&self, name: &str) -> Result<Source> {
        self.get(name)?.ok_or_else(|| self.0.unknown(name))
    }

    /// The project's spec of that name, or else the built-in one.
    pub fn get_or_builtin(&self, name: &str) -> Result<Option<Source>> {
        self.get(name)?.map_or_else(|| builtin::source(name), |source| Ok(Some(source)))
    }

    /// Whether `source` was read from its place in this project.
    pub fn holds(&self, source: &Source) -> bool {
        source.path.as_ref().is_some_and(|path| real_path(path) == real_path(&self.path(&source.spec.name)))
    }

    /// Writes a new spec with the `files` beside it, and over another only with `replace`.
    pub async fn add(
        &self,
        name: &str,
        text: &str,
        files: &Tree,
        replace: bool,
        progress: &Progress,
    ) -> Result<PathBuf> {
        let _lock = self.0.lock().await?;
        let path = self.path(name);
        if path.exists() && !replace {
            let error = Kind::Usage.error(format!("{} exists already", self.0.label(&path)));
            return Err(error.hint("choose another name, or add --force to replace it"));
        }
        let mut batch = self.0.batch_with_backup(progress)?;
        files.iter().try_for_each(|(file, content)| batch.replace(&self.file_path(name, file), Some(content)))?;
        batch.replace(&path, Some(text.as_bytes()))?;
        batch.commit().map(|()| path)
    }

    /// Copies a spec and its files into `tools/`.
    pub fn stage(&self, batch: &mut Batch, source: &Source) -> Result<()> {
        if self.holds(source) {
            return Ok(());
        }
        let name = &source.spec.name;
        let wanted = self.places(source);
        // A file that is left in an included folder would become part of the revision.
        let folders =
            source.spec.own_includes().map(|root| self.file_path(name, &root)).chain([self.copies_folder(name)]);
        let present: BTreeSet<_> = folders.flat_map(|folder| files_below(&folder)).collect();
        for left_over in present.iter().filter(|path| !wanted.contains_key(*path)) {
            batch.replace(left_over, None)?;
        }
        wanted.iter().try_for_each(|(path, content)| batch.replace(path, Some(content)))
    }

    /// Removes a spec and the files that are its alone.
    pub fn stage_removal(&self, batch: &mut Batch, name: &str) -> Result<()> {
        let files = self.get(name).ok().flatten().map(|source| source.files).unwrap_or_default();
        let own = files.keys().map(|path| self.file_path(name, path));
        let mut all = [self.path(name)].into_iter().chain(own).chain(files_below(&self.copies_folder(name)));
        all.try_for_each(|path| batch.replace(&path, None))
    }

    /// Gives those of the project's files that hold just what `source` has for them.
    pub fn files_as_in(&self, source: &Source) -> Vec<PathBuf> {
        let is_same = |(path, content): &(PathBuf, &[u8])| std::fs::read(path).is_ok_and(|found| found == *content);
        self.places(source).into_iter().filter(is_same).map(|(path, _)| path).collect()
    }

    /// Where a spec and its files go, with their contents. The spec itself comes last.
    fn places<'s>(&self, source: &'s Source) -> IndexMap<PathBuf, &'s [u8]> {
        let name = &source.spec.name;
        let files = source.files.iter().map(|(path, content)| (self.file_path(name, path), content.as_slice()));
        let project = source.project_files();
        let copies = project.files.iter().filter(|_| project.are_copies);
        let copies = copies.map(|(path, content)| (self.copies_folder(name).join(path), content.as_slice()));
        files.chain(copies).chain([(self.path(name), source.document.text.as_bytes())]).collect()
    }

    pub(super) fn copies_folder(&self, name: &str) -> PathBuf {
        self.0.path(&format!("tools/{name}.project"))
    }

    /// Two specs may both name a `handler.mjs`, so a file goes in a folder of the tool's name unless it bears that name.
    fn file_path(&self, name: &str, path: &str) -> PathBuf {
        let is_own = path
            .strip_prefix(name)
            .is_some_and(|rest| rest.starts_with('/') || matches!(rest, ".mjs" | ".js" | ".cjs" | ".py"));
        let nested = self.0.path(&format!("tools/{name}/{path}"));
        if is_own && !nested.exists() { self.0.path(&format!("tools/{path}")) } else { nested }
    }
}

fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}
