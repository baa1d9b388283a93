//! The files that a spec names with `{ project: … }`. They stay where they are, and are read as part of its revision.

use std::collections::{BTreeSet, HashSet};

use super::{
    Spec, Toolchain,
    file_ref::{MAX_FILES_BYTES, beside},
    named_files::{NamedFile, Role},
    repository::{Reader, Repository},
    toolchain::Manifests,
};
use crate::{files::Tree, yaml::Fault};

#[derive(Clone, Debug)]
pub struct ProjectFiles {
    /// By their paths in the project.
    pub files: Tree,
    /// Those that go into the image.
    pub in_image: BTreeSet<String>,
    /// Whether they are another project's, and came in a pulled image.
    pub are_copies: bool,
    /// What `docker.dependencies_from` gives. A fault counts only once it is built, since a stored revision may not need it.
    pub toolchain: Result<Toolchain, Fault>,
    /// Those that only the toolchain reads, and that the spec does not name.
    pub companions: BTreeSet<String>,
    /// Whether they are those of a revision from before installers were used, which had no companions.
    pub predate_installers: bool,
}

impl Default for ProjectFiles {
    fn default() -> Self {
        Self {
            files: Tree::new(),
            in_image: BTreeSet::new(),
            are_copies: false,
            toolchain: Ok(Toolchain::default()),
            companions: BTreeSet::new(),
            predate_installers: false,
        }
    }
}

impl ProjectFiles {
    /// Reads what `spec` names in the project. `own` are the files beside the spec.
    pub(super) fn read(spec: &Spec, own: &Tree, repository: &Repository) -> Result<Self, Fault> {
        let own_bytes = own.values().map(|content| content.len() as u64).sum();
        let mut reader =
            Reader { repository, files: Tree::new(), bytes_left: MAX_FILES_BYTES.saturating_sub(own_bytes) };
        let mut found = Self { are_copies: matches!(repository, Repository::Copies(_)), ..Self::default() };
        let mut seen = HashSet::new();
        for named in spec.named_files().iter().filter(|named| named.in_project && seen.insert((named.path, named.role)))
        {
            let paths = reader.read_named(named)?;
            if matches!(named.role, Role::Module | Role::Included) {
                reader.check_no_clash(named, &paths, own)?;
                found.in_image.extend(paths);
            }
        }
        let named: HashSet<_> = reader.files.keys().cloned().collect();
        let toolchain = Toolchain::read(&spec.docker, &mut Manifests(&mut reader));
        let companions = reader.files.keys().filter(|path| !named.contains(*path)).cloned().collect();
        Ok(Self { files: reader.files, toolchain, companions, ..found })
    }

    /// Gives them as a revision from before installers had them. It followed the links between requirements files,
    /// and read the manifest beside npm's lock.
    pub fn before_installers(mut self, spec: &Spec) -> Self {
        let Some(from) = &spec.docker.dependencies_from else { return self };
        let was_read = |path: &String| match from.file_name() {
            "package-lock.json" | "npm-shrinkwrap.json" => {
                beside(&from.plain_path(), "package.json").as_ref() == Some(path)
            }
            name => {
                (name.ends_with(".txt") || name.ends_with(".in"))
                    && !path.ends_with(".python-version")
                    && !path.ends_with(".toml")
            }
        };
        self.files.retain(|path, _| !self.companions.contains(path) || was_read(path));
        Self { predate_installers: true, ..self }
    }
}

impl Reader<'_> {
    /// Returns the paths of the files that `named` stands for.
    fn read_named(&mut self, named: &NamedFile) -> Result<Vec<String>, Fault> {
        let fault =
            |message| Fault::at(&named.at, message, "name files inside the project, by their path from its root");
        let path = named.project_path()?;
        if self.read(&path).map_err(fault)?.is_some() {
            return Ok(vec![path]);
        }
        if named.role != Role::Included {
            return Err(fault(format!("the project has no file {path}")));
        }
        let mut found = Vec::new();
        for path in self.repository.expand(&path).map_err(fault)? {
            found.extend(self.read(&path).map_err(fault)?.map(|_| path));
        }
        if found.is_empty() {
            let hint =
                "give a path from the project's root; a folder or a glob leaves out credentials and what git ignores";
            return Err(Fault::at(&named.at, format!("no file of the project matches {path}"), hint));
        }
        Ok(found)
    }

    /// Both kinds of file share one folder of the image.
    fn check_no_clash(&self, named: &NamedFile, paths: &[String], own: &Tree) -> Result<(), Fault> {
        let clashes = |path: &&String| own.get(*path).is_some_and(|content| *content != self.files[*path]);
        let Some(path) = paths.iter().find(clashes) else { return Ok(()) };
        let message = format!("{path} is both a file of the project and another beside the spec");
        Err(Fault::at(&named.at, message, "rename the one beside the spec"))
    }
}
