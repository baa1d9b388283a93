//! A spec as it was written, with the files that it names.

use std::{
    collections::HashSet,
    io::Read,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use super::{
    Handler, ProjectFiles, Repository, Spec, Toolchain,
    file_ref::{MAX_FILES_BYTES, relative_path, too_large},
    listing,
    named_files::{NamedFile, Role},
    short_forms,
};
use crate::{
    credentials::Credentials,
    error::{Error, Kind, OnPath, Result},
    files::{Tree, read_within, real_path},
    yaml::{self, Document, Fault, Shape},
};

/// Larger content belongs in files.
pub const MAX_SPEC_BYTES: usize = 32 << 20;
/// Holds seven times GitHub's API, and keeps the check of a spec of any shape within 1 GB.
pub const MAX_SPEC_VALUES: usize = 2_000_000;

/// Where the files that a spec names are looked for: in `<name>/` first, then beside the spec.
pub enum Folder {
    Disk(PathBuf),
    /// For built-in specs, and for those that arrive over MCP and must read nothing from the host.
    Memory(Tree),
}

#[derive(Clone, Debug)]
pub struct Source {
    /// Shared, like the spec, since a source is copied often and these are its largest parts.
    pub document: Arc<Document>,
    pub spec: Arc<Spec>,
    /// Those beside the spec.
    pub files: Tree,
    /// `None` if it names files of the project and they have not been read, which may need a grant.
    pub project: Option<ProjectFiles>,
    /// The file that it was read from, if any.
    pub path: Option<PathBuf>,
}

impl Source {
    pub fn from_file(path: &Path, label: &str) -> Result<Self> {
        let path = std::path::absolute(path).on("read", path)?;
        let content = Self::read(std::fs::File::open(&path).on("read", &path)?).on("read", &path)?;
        let folder = Folder::Disk(path.parent().unwrap_or(&path).to_owned());
        Ok(Self { path: Some(path), ..Self::parse(label, &content, &folder)? })
    }

    /// Reads no more than it takes to see that a spec is too large.
    pub fn read(reader: impl Read) -> std::io::Result<Vec<u8>> {
        let mut content = Vec::new();
        reader.take(MAX_SPEC_BYTES as u64 + 1).read_to_end(&mut content).map(|_| content)
    }

    pub fn parse(label: &str, content: &[u8], folder: &Folder) -> Result<Self> {
        if content.len() > MAX_SPEC_BYTES {
            return Err(oversized(label, &format!("is over the limit of {} MiB", MAX_SPEC_BYTES >> 20)));
        }
        // Each count is more exact than the one before, and takes the memory which that one has allowed.
        let too_many = || oversized(label, &yaml::over_the_limit(MAX_SPEC_VALUES));
        MAX_SPEC_VALUES.checked_sub(yaml::values_in_text(content)).ok_or_else(too_many)?;
        let mut document = Document::parse(label, content)?;
        short_forms::expand(&mut document.root).map_err(|fault| document.explain(fault))?;
        let values_left = MAX_SPEC_VALUES.checked_sub(document.root.values()).ok_or_else(too_many)?;
        check_format(&document).map_err(|fault| document.explain(fault))?;
        check_sections(&document).map_err(|fault| document.explain(fault))?;
        let spec = document.decode::<Spec>()?.with_tasks_as_tools().map_err(|fault| document.explain(fault))?;
        spec.values_left_by_fields(values_left).ok_or_else(too_many)?;
        let files = spec.validate().and_then(|()| gather(&spec, folder)).map_err(|fault| document.explain(fault))?;
        let project = spec.project_paths().is_empty().then(ProjectFiles::default);
        Ok(Self { document: document.into(), spec: spec.into(), files, project, path: None })
    }

    pub fn with_project_files(self, repository: &Repository) -> Result<Self> {
        let read = ProjectFiles::read(&self.spec, &self.files, repository);
        Ok(Self { project: Some(read.map_err(|fault| self.document.explain(fault))?), ..self })
    }

    /// The files of the project that have been read.
    pub fn project_files(&self) -> &ProjectFiles {
        static NONE: LazyLock<ProjectFiles> = LazyLock::new(ProjectFiles::default);
        self.project.as_ref().unwrap_or(&NONE)
    }

    /// The target of the project's mount, if a command names an included file at its place in there.
    /// A script that finds the repository from its own path needs to be run so.
    pub fn in_place_mount(&self) -> Option<String> {
        let target = self.spec.permissions().project_target()?;
        let is_included = |word: &str| {
            word.strip_prefix(&format!("{target}/")).is_some_and(|path| self.project_files().in_image.contains(path))
        };
        let is_in_place =
            |handler: &Handler| matches!(handler, Handler::Command(command) if command.words().any(is_included));
        self.spec.handlers().any(|(_, handler)| is_in_place(handler)).then(|| target.clone())
    }

    /// Whether a command has the project mounted, and does not name the image's copies of its files.
    pub fn may_run_mounted_files(&self) -> bool {
        let names_a_copy = |word: &str| word.contains("SMITH_FILES");
        let ignores_copies =
            |handler: &Handler| matches!(handler, Handler::Command(command) if !command.words().any(names_a_copy));
        // A task is meant to run the project's current code.
        self.spec.permissions().project_target().is_some()
            && self.spec.tasks.is_empty()
            && self.spec.handlers().any(|(_, handler)| ignores_copies(handler))
    }

    pub fn toolchain(&self) -> Result<&Toolchain> {
        self.project_files().toolchain.as_ref().map_err(|fault| self.document.explain(fault.clone()))
    }

    /// Gives it as a revision from before installers had it.
    pub fn before_installers(self) -> Self {
        Self { project: self.project.map(|files| files.before_installers(&self.spec)), ..self }
    }
}

fn oversized(label: &str, problem: &str) -> Error {
    let error = Kind::Spec.error(format!("{label} {problem} for a spec"));
    error.hint("move code and test data into files, or split the spec").with("file", label)
}

/// Runs before decoding, since a later format may have keys that would only be called unknown.
fn check_format(document: &Document) -> Result<(), Fault> {
    if !matches!(document.root.shape, Shape::Map(_)) {
        let hint = "`smith new NAME` writes one to start from";
        return Err(Fault::at("", "a spec is a map with name, description, handler and tests", hint));
    }
    match document.root.child("spec_version").map(|(_, version)| &version.shape) {
        Some(Shape::Scalar { text, .. }) if text != "1" => {
            Err(Fault::at("spec_version", format!("this smith reads version 1, not {text}"), "upgrade smith"))
        }
        _ => Ok(()),
    }
}

/// A key that is one level too high would otherwise only be called unknown.
fn check_sections(document: &Document) -> Result<(), Fault> {
    let sections = [
        ("handler", "node python command http sql server"),
        ("docker", "dependencies packages base_image"),
        ("permissions", "network mounts secrets project"),
        ("limits", "timeout memory"),
    ];
    for (section, keys) in sections {
        if let Some(key) = keys.split(' ').find(|key| document.root.child(key).is_some()) {
            return Err(Fault::at(key, "this key does not stand at the top", format!("move it under `{section}:`")));
        }
    }
    Ok(())
}

fn gather(spec: &Spec, folder: &Folder) -> Result<Tree, Fault> {
    let (mut files, mut seen, mut bytes) = (Tree::new(), HashSet::new(), 0);
    for file in spec.named_files() {
        if file.in_project {
            file.project_path()?;
            continue;
        }
        let NamedFile { at, path: named, role, .. } = file;
        let hint =
            "name a file in the spec's folder by a relative path, or one of the project with `{ project: PATH }`";
        let fault = |message: String| Fault::at(&at, message, hint);
        let path = relative_path(named).ok_or_else(|| fault(format!("{named} is outside the spec's folder")))?;
        if !seen.insert((path.clone(), role == Role::Included)) {
            continue;
        }
        let mut found = folder.find(&format!("{}/", spec.name), &path).map_err(fault)?;
        if found.is_empty() {
            found = folder.find("", &path).map_err(fault)?;
        }
        if found.is_empty() && role == Role::Included {
            let reason = "a folder leaves out credentials and what git ignores";
            return Err(fault(format!("there is no file {named}; {reason}")));
        }
        if !(role == Role::Included || found.contains_key(&path)) {
            return Err(fault(format!("there is no file {named}")));
        }
        for (path, content) in found {
            bytes += content.len();
            bytes -= files.insert(path, content).map_or(0, |replaced| replaced.len());
        }
        if bytes as u64 > MAX_FILES_BYTES {
            return Err(fault(too_large()));
        }
    }
    Ok(files)
}

impl Folder {
    /// The file at `prefix` + `path`, or the files below it, keyed without the prefix.
    fn find(&self, prefix: &str, path: &str) -> Result<Tree, String> {
        let files = match self {
            Self::Disk(root) => return read_from_disk(&real_path(root), prefix, path),
            Self::Memory(files) => files,
        };
        let start = format!("{prefix}{path}");
        let near = files.range(start.clone()..).take_while(|(key, _)| key.starts_with(&start));
        let unprefixed = near.filter_map(|(key, content)| Some((key.strip_prefix(prefix)?, content)));
        let below = unprefixed.filter(|(key, _)| Path::new(key).starts_with(path));
        Ok(below.map(|(key, content)| (key.into(), content.clone())).collect())
    }
}

fn read_from_disk(root: &Path, prefix: &str, path: &str) -> Result<Tree, String> {
    let base = root.join(prefix);
    let named = base.join(path);
    let credentials = Credentials::of(root, None);
    // What a spec names in smith's own folder has been accepted for that spec before, or was put there for it.
    let is_copy = root.iter().any(|step| step == ".aiwg");
    let files = match named.is_dir() {
        true if is_copy => listing::files_of_copy(&named, &credentials),
        true => listing::files_below(&named, None, &credentials),
        false if !is_copy && credentials.are_in(&named) => return Err(listing::holds_credentials(path)),
        false => Ok([named].into()),
    };
    let mut found = Tree::new();
    let mut bytes_left = MAX_FILES_BYTES;
    for file in files.map_err(|cause| format!("cannot list {path}: {cause}"))?.iter().filter(|file| file.is_file()) {
        let name = file.strip_prefix(&base).unwrap_or(file).display().to_string();
        let unreadable = |cause| format!("cannot read {name}: {cause}");
        if !file.canonicalize().map_err(unreadable)?.starts_with(root) {
            return Err(format!("{name} is a link that leads outside the spec's folder"));
        }
        let content = read_within(file, &mut bytes_left).map_err(unreadable)?.ok_or_else(too_large)?;
        found.insert(name, content);
    }
    Ok(found)
}
