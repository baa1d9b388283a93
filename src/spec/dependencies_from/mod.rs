//! `docker.dependencies_from`: a tool's dependencies as the project's own manifest or lock file gives them.
//!
//! The project's own packages are never installed, only what they depend on.

mod manifest;
mod npm;
mod pyproject;
mod requirements;
#[cfg(test)]
mod tests;
mod uv;

pub use manifest::Dependencies;
use manifest::{AT, ReadFile, Wanted, cannot_use, read_text};
pub use pyproject::script_metadata;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ecosystem, relative_path};
use crate::{
    text,
    yaml::{Fault, List, Or},
};

/// A file of the project, alone or with the parts of it that are wanted.
pub type DependenciesFrom = Or<String, Selection>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// A package-lock.json, package.json, uv.lock, pyproject.toml, requirements file or PEP 723 script.
    project: String,
    /// Python's dependency groups, or `dev` for npm.
    #[serde(default)]
    groups: List<String>,
    #[serde(default)]
    extras: List<String>,
}

#[derive(Clone, Copy)]
enum Format {
    NpmLock,
    NpmPackage,
    UvLock,
    Pyproject,
    Requirements,
    Script,
}

impl DependenciesFrom {
    pub fn path(&self) -> &str {
        let (Self::Short(path) | Self::Long(Selection { project: path, .. })) = self;
        path
    }

    pub fn ecosystem(&self) -> Ecosystem {
        if matches!(self.format(), Ok(Format::NpmLock | Format::NpmPackage)) { Ecosystem::Npm } else { Ecosystem::Pypi }
    }

    /// Whether a program wrote the file, and made it too long for a person to read.
    pub fn is_lock(&self) -> bool {
        matches!(self.format(), Ok(Format::NpmLock | Format::UvLock))
    }

    pub(super) fn validate(&self, handlers: Ecosystem) -> Result<(), Fault> {
        self.format()?;
        if self.ecosystem() == handlers {
            return Ok(());
        }
        let message = format!("{} is for another language than the handler", self.path());
        Err(Fault::at(AT, message, "name that language's manifest, or use a `command` handler"))
    }

    pub(super) fn read(&self, read_file: ReadFile) -> Result<Dependencies, Fault> {
        let path = relative_path(self.path()).unwrap_or_default();
        let wanted = match self {
            Self::Short(_) => Wanted::default(),
            Self::Long(Selection { groups, extras, .. }) => Wanted { groups, extras },
        };
        let dependencies = match self.format()? {
            Format::NpmLock => npm::from_lock(&path, wanted, read_file),
            Format::NpmPackage => npm::from_package(&path, wanted, read_file),
            Format::UvLock => uv::read(&path, &read_text(&path, read_file)?, wanted),
            Format::Pyproject => pyproject::read(&path, &read_text(&path, read_file)?, wanted),
            Format::Requirements => wanted.check(&path, &[], &[]).and_then(|()| requirements::read(&path, read_file)),
            Format::Script => wanted
                .check(&path, &[], &[])
                .and_then(|()| pyproject::read_script(&path, &read_text(&path, read_file)?)),
        }?;
        match dependencies.direct.iter().find(|dependency| !self.ecosystem().is_well_formed(dependency)) {
            Some(dependency) => Err(cannot_use(&path, format!("`{}`", text::head(dependency, 120)))),
            None => Ok(dependencies),
        }
    }

    fn format(&self) -> Result<Format, Fault> {
        let name = self.path().rsplit('/').next().unwrap_or_default();
        Ok(match (name, name.rsplit_once('.').map(|(_, extension)| extension)) {
            ("package-lock.json" | "npm-shrinkwrap.json", _) => Format::NpmLock,
            ("package.json", _) => Format::NpmPackage,
            ("uv.lock", _) => Format::UvLock,
            ("pyproject.toml", _) => Format::Pyproject,
            (_, Some("txt" | "in")) => Format::Requirements,
            (_, Some("py") | None) => Format::Script,
            _ => {
                let hint = "name a package-lock.json, package.json, uv.lock, pyproject.toml, requirements.txt or PEP 723 script";
                return Err(Fault::at(AT, format!("smith cannot read dependencies from {name}"), hint));
            }
        })
    }
}
