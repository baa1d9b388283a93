//! The files that a spec names with `{ project: … }`. They stay where they are, and are read as part of its revision.

use std::{
    collections::{BTreeSet, HashSet},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use globset::GlobBuilder;

use super::{
    Spec, Toolchain,
    file_ref::{MAX_FILES_BYTES, beside, relative_path, too_large},
    listing,
    named_files::{NamedFile, Role},
    toolchain::Manifests,
};
use crate::{
    credentials::Credentials,
    files::{self, Tree},
    yaml::Fault,
};

const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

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

/// Where a project's files are read from.
pub enum Repository<'a> {
    Disk {
        /// With its links followed.
        root: &'a Path,
        /// Folders that no spec may read, even if they lie in the project.
        private: &'a [PathBuf],
        credentials: Box<Credentials>,
    },
    /// As they were kept with a revision.
    Memory(&'a Tree),
    /// Another project's, from a pulled image.
    Copies(&'a Tree),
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

pub(super) struct Reader<'a> {
    pub repository: &'a Repository<'a>,
    /// All that has been read.
    pub files: Tree,
    bytes_left: u64,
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

    pub fn read(&mut self, path: &str) -> Result<Option<Vec<u8>>, String> {
        if !self.files.contains_key(path) {
            let Some(content) = self.repository.read(path, &mut self.bytes_left)? else { return Ok(None) };
            self.files.insert(path.into(), content);
        }
        Ok(self.files.get(path).cloned())
    }

    /// Reads a file even if it holds credentials, and keeps none of it.
    pub fn peek_at_credentials(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        self.repository.read_any(path, &mut { self.bytes_left })
    }
}

impl Repository<'_> {
    /// `None` if there is no such file.
    pub fn read(&self, path: &str, bytes_left: &mut u64) -> Result<Option<Vec<u8>>, String> {
        let content = self.read_any(path, bytes_left)?;
        match self {
            Self::Disk { root, credentials, .. } if content.is_some() && credentials.are_in(&root.join(path)) => {
                Err(listing::holds_credentials(path))
            }
            _ => Ok(content),
        }
    }

    /// Whether there is such a file, and git does not ignore it.
    pub fn is_shared(&self, path: &str) -> bool {
        match self {
            Self::Memory(files) | Self::Copies(files) => files.contains_key(path),
            Self::Disk { root, credentials, .. } => {
                root.join(path).is_file() && !credentials.work_tree().ignores(&root.join(path))
            }
        }
    }

    fn read_any(&self, path: &str, bytes_left: &mut u64) -> Result<Option<Vec<u8>>, String> {
        let (root, private) = match self {
            Self::Memory(files) | Self::Copies(files) => return Ok(files.get(path).cloned()),
            Self::Disk { root, private, .. } => (root, private),
        };
        let Some(file) = locate(root, private, path)?.filter(|file| file.is_file()) else { return Ok(None) };
        let content = files::read_within(&file, bytes_left).map_err(|cause| format!("cannot read {path}: {cause}"))?;
        content.map(Some).ok_or_else(too_large)
    }

    /// The files below a folder, or else those that a glob matches.
    pub fn expand(&self, pattern: &str) -> Result<Vec<String>, String> {
        let below = self.list(pattern, None)?;
        let Some(first_wildcard) = pattern.find(GLOB_CHARACTERS).filter(|_| below.is_empty()) else { return Ok(below) };
        let glob = GlobBuilder::new(pattern).literal_separator(true).build().map_err(|cause| cause.to_string())?;
        let (folder, _) = pattern[..first_wildcard].rsplit_once('/').unwrap_or_default();
        let depth =
            (!pattern.contains("**")).then(|| pattern[folder.len()..].trim_start_matches('/').split('/').count());
        let matcher = glob.compile_matcher();
        Ok(self.list(folder, depth)?.into_iter().filter(|path| matcher.is_match(path)).collect())
    }

    fn list(&self, folder: &str, depth: Option<usize>) -> Result<Vec<String>, String> {
        let (root, private, credentials) = match self {
            Self::Memory(files) | Self::Copies(files) => {
                return Ok(files.keys().filter(|path| Path::new(path).starts_with(folder)).cloned().collect());
            }
            Self::Disk { root, private, credentials } => (root, private, credentials),
        };
        if locate(root, private, folder)?.is_none() {
            return Ok(Vec::new());
        }
        let files = listing::files_below(&root.join(folder), depth, credentials)
            .map_err(|cause| format!("cannot list the project's files: {cause}"))?;
        let name = |file: &PathBuf| relative_path(&file.strip_prefix(root).unwrap_or(file).display().to_string());
        Ok(files.iter().filter_map(name).collect())
    }
}

/// Where `path` leads once its links are followed, if anywhere.
fn locate(root: &Path, private: &[PathBuf], path: &str) -> Result<Option<PathBuf>, String> {
    match root.join(path).canonicalize() {
        Ok(real) if !real.starts_with(root) => Err(format!("{path} is behind a link that leads outside the project")),
        Ok(real) if private.iter().any(|folder| real.starts_with(folder)) => {
            Err(format!("{path} is among smith's grants, secrets and settings"))
        }
        Ok(real) => Ok(Some(real)),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(cause) => Err(format!("cannot read {path}: {cause}")),
    }
}
