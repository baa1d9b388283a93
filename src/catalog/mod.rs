//! A project's files, and what this machine remembers about its tools.

pub mod builtin;
mod cache;
mod implementation;
mod index;
mod journal;
mod record;
mod search;
mod specs;

use std::path::{Path, PathBuf};

pub use implementation::Implementation;
pub use index::Entry;
pub use journal::{Happening, Line, Outcome};
pub use record::{Record, Shelf};
pub use search::Hit;

use crate::{
    error::{Error, Kind, Result},
    files::{self, Batch, Lock},
    host::Host,
    render::{OVERRIDABLE, Overrides},
    spec::is_spec_name,
    text,
    trust::Grants,
};

const SMITHS: &str = ".aiwg/smiths";
const MCPSMITH: &str = ".aiwg/smiths/mcpsmith";

pub struct Project {
    pub root: PathBuf,
    /// Tells this project's images, containers and state from another's.
    pub id: String,
    /// This project's part of the machine's state.
    pub state: PathBuf,
}

impl Project {
    /// `chosen`, else the nearest `.aiwg/`, else the git root, else the working directory.
    pub fn find(host: &Host, chosen: Option<&Path>) -> Result<Self> {
        let nearest = |marker: &str| host.working_dir.ancestors().find(|folder| folder.join(marker).exists());
        let root = chosen.or_else(|| nearest(".aiwg")).or_else(|| nearest(".git")).unwrap_or(&host.working_dir);
        let root = root.canonicalize().ok().filter(|root| root.is_dir()).ok_or_else(|| {
            Kind::Usage
                .error(format!("the project {} is not a folder", root.display()))
                .hint("create it, or correct --project")
        })?;
        let id = text::digest([root.as_os_str().as_encoded_bytes()])[..12].to_owned();
        Ok(Self { state: host.state_dir.join("projects").join(&id), root, id })
    }

    /// A path below `.aiwg/smiths/mcpsmith/`.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(MCPSMITH).join(relative)
    }

    pub fn definition_path(&self) -> PathBuf {
        self.root.join(SMITHS).join("mcp-definition.yaml")
    }

    /// A path as it is shown: from the project's root, if it is inside.
    pub fn label(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }

    pub fn grants<'a>(&'a self, host: &'a Host) -> Grants<'a> {
        Grants { host, project_root: &self.root, folder: self.state.join("grants") }
    }

    /// For changes to the project's files. The caller holds [`Self::lock`].
    pub fn batch(&self) -> Batch {
        Batch::fenced(self.root.join(MCPSMITH))
    }

    /// Held while the project's files are written.
    pub async fn lock(&self) -> Result<Lock> {
        Lock::folder(&self.root.join(MCPSMITH)).await
    }

    /// Held for the whole making of one tool, so that concurrent requests for it share one build.
    pub async fn lock_tool(&self, name: &str) -> Result<Lock> {
        Lock::exclusive(&self.state.join("locks").join(name)).await
    }

    /// The project's templates. MCPSmith's own, with their `{{UPPER_CASE}}` blanks, are for a person to fill and are passed over.
    pub fn overrides(&self) -> Result<Overrides> {
        let is_blank = |name: &str| name.len() > 1 && name.bytes().all(|c| c.is_ascii_uppercase() || c == b'_');
        let mut overrides = Overrides::new();
        for file in OVERRIDABLE {
            let Some(content) = files::read(&self.path(&format!("templates/{file}.template")))? else { continue };
            let template = String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').replace("\r\n", "\n");
            if !crate::spec::placeholder::names(&template).any(is_blank) {
                overrides.insert(file, template);
            }
        }
        Ok(overrides)
    }

    /// The error for a name that is not in the catalog.
    pub fn unknown(&self, name: &str) -> Error {
        let entries = self.entries().unwrap_or_default();
        let hint =
            if is_spec_name(name) && (self.spec_path(name).exists() || builtin::names().any(|known| known == name)) {
                format!("run `smith create {name}` first")
            } else if entries.iter().any(|entry| entry.name == name) {
                let missing = format!("the spec of {name} is missing: {}", self.label(&self.spec_path(name)));
                return Kind::NotFound.error(missing).hint(format!("restore it, or run `smith remove {name}`"));
            } else {
                let known = entries.iter().map(|entry| entry.name.as_str()).chain(builtin::names());
                text::nearest(name, known)
                    .map_or("`smith list --all` shows every tool".into(), |near| format!("did you mean `{near}`?"))
            };
        Kind::NotFound
            .error(format!("there is no tool `{}` in {}", text::head(name, 80), self.root.display()))
            .hint(hint)
    }
}
