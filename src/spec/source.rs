//! A spec as it was written, with the files that it names.

use std::{
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use walkdir::WalkDir;

use super::{Fixture, Spec, handler::CodeFile};
use crate::{
    error::{Kind, OnPath, Result},
    files::Tree,
    yaml::{Document, Fault, Or, Shape},
};

/// Holds an API of ten thousand operations. Larger content belongs in files.
pub const MAX_SPEC_BYTES: usize = 32 << 20;
/// Test files reach the container in one message, as base64, and a message holds 16 MiB.
const MAX_FILES_BYTES: usize = 8 << 20;

/// Where the files that a spec names are looked for: in `<name>/` first, then beside the spec.
pub enum Folder {
    Disk(PathBuf),
    /// For built-in specs, and for those that arrive over MCP and must read nothing from the host.
    Memory(Tree),
}

#[derive(Clone, Debug)]
pub struct Source {
    /// Shared, since a source is copied often and this is its largest part.
    pub document: Arc<Document>,
    pub spec: Spec,
    pub files: Tree,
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
            let error =
                Kind::Spec.error(format!("{label} is over the limit of {} MiB for a spec", MAX_SPEC_BYTES >> 20));
            return Err(error.hint("move code and test data into files, or split the spec").with("file", label));
        }
        let document = Document::parse(label, content)?;
        check_format(&document).map_err(|fault| document.explain(fault))?;
        check_sections(&document).map_err(|fault| document.explain(fault))?;
        let spec: Spec = document.decode()?;
        let files = spec.validate().and_then(|()| gather(&spec, folder)).map_err(|fault| document.explain(fault))?;
        Ok(Self { document: document.into(), spec, files, path: None })
    }
}

/// Runs before decoding, since a later format may have keys that would only be called unknown.
fn check_format(document: &Document) -> Result<(), Fault> {
    if !matches!(document.root.shape, Shape::Map(_)) {
        return Err(Fault::at(
            "",
            "a spec is a map with name, description, handler and tests",
            "`smith new NAME` writes one to start from",
        ));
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
        ("handler", "node python command http server"),
        ("docker", "dependencies packages base_image"),
        ("permissions", "network mounts secrets"),
        ("limits", "timeout memory"),
    ];
    for (section, keys) in sections {
        if let Some(key) = keys.split(' ').find(|key| document.root.child(key).is_some()) {
            return Err(Fault::at(key, "this key does not stand at the top", format!("move it under `{section}:`")));
        }
    }
    Ok(())
}

/// A path in its plain form, if it stays inside the folder that it starts from.
pub fn relative_path(path: &str) -> Option<String> {
    let steps: Vec<_> = path.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    let inside =
        !path.starts_with('/') && !steps.is_empty() && !steps.contains(&"..") && !path.contains(char::is_control);
    inside.then(|| steps.join("/"))
}

fn gather(spec: &Spec, folder: &Folder) -> Result<Tree, Fault> {
    let modules = spec.handlers().filter_map(|(at, handler)| match handler.code()? {
        Or::Long(CodeFile { file }) => Some((at, file, false)),
        Or::Short(_) => None,
    });
    let included = spec.include.iter().enumerate().map(|(index, path)| (format!("include.{index}"), path, true));
    let fixtures = spec.tests.iter().enumerate().flat_map(|(index, case)| {
        case.files.values().filter_map(move |content| match content {
            Or::Long(Fixture::File(path)) => Some((format!("tests.{index}.files"), path, false)),
            _ => None,
        })
    });

    let mut files = Tree::new();
    for (at, named, may_be_a_folder) in modules.chain(included).chain(fixtures) {
        let fault = |message: String| Fault::at(&at, message, "name a file in the spec's folder, by a relative path");
        let path = relative_path(named).ok_or_else(|| fault(format!("{named} is outside the spec's folder")))?;
        let mut found = folder.find(&format!("{}/", spec.name), &path).map_err(fault)?;
        if found.is_empty() {
            found = folder.find("", &path).map_err(fault)?;
        }
        if found.is_empty() || !(may_be_a_folder || found.contains_key(&path)) {
            return Err(fault(format!("there is no file {named}")));
        }
        files.append(&mut found);
        if files.values().map(Vec::len).sum::<usize>() > MAX_FILES_BYTES {
            return Err(fault(too_large()));
        }
    }
    Ok(files)
}

fn too_large() -> String {
    format!("the spec's files are over the limit of {} MiB", MAX_FILES_BYTES >> 20)
}

impl Folder {
    /// The file at `prefix` + `path`, or the files below it, keyed without the prefix.
    fn find(&self, prefix: &str, path: &str) -> Result<Tree, String> {
        match self {
            Self::Memory(files) => {
                let unprefixed = files.iter().filter_map(|(key, content)| Some((key.strip_prefix(prefix)?, content)));
                Ok(unprefixed
                    .filter(|(key, _)| Path::new(key).starts_with(path))
                    .map(|(key, content)| (key.into(), content.clone()))
                    .collect())
            }
            Self::Disk(root) => {
                let base = root.join(prefix);
                let (mut found, mut size) = (Tree::new(), 0);
                let entries =
                    WalkDir::new(base.join(path)).into_iter().filter_entry(|entry| entry.file_name() != "__pycache__");
                for file in entries.flatten().map(walkdir::DirEntry::into_path).filter(|file| file.is_file()) {
                    let name = file.strip_prefix(&base).unwrap_or(&file).display().to_string();
                    let unreadable = |cause| format!("cannot read {name}: {cause}");
                    if !file.canonicalize().map_err(unreadable)?.starts_with(root.canonicalize().map_err(unreadable)?) {
                        return Err(format!("{name} is a link that leads outside the spec's folder"));
                    }
                    size += file.metadata().map_err(unreadable)?.len();
                    if size > MAX_FILES_BYTES as u64 {
                        return Err(too_large());
                    }
                    let content = std::fs::read(&file).map_err(unreadable)?;
                    found.insert(name, content);
                }
                Ok(found)
            }
        }
    }
}
