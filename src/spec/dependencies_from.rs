//! `docker.dependencies_from`: the project's manifest or lock file, and the parts of it that a tool wants.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ecosystem, relative_path};
use crate::yaml::{Fault, List, Or};

pub(super) const AT: &str = "docker.dependencies_from";

/// A file of the project, alone or with the parts of it that are wanted.
pub type DependenciesFrom = Or<String, Selection>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// A package.json or pyproject.toml, the lock file beside one, a requirements file or a PEP 723 script.
    project: String,
    /// Python's dependency groups, or `dev` for npm.
    #[serde(default)]
    groups: List<String>,
    #[serde(default)]
    extras: List<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Node,
    Pyproject,
    Requirements,
    Script,
}

impl DependenciesFrom {
    pub fn path(&self) -> &str {
        let (Self::Short(path) | Self::Long(Selection { project: path, .. })) = self;
        path
    }

    pub(super) fn plain_path(&self) -> String {
        relative_path(self.path()).unwrap_or_default()
    }

    pub(super) fn file_name(&self) -> &str {
        self.path().rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn groups(&self) -> &[String] {
        if let Self::Long(selection) = self { &selection.groups } else { &[] }
    }

    pub(super) fn extras(&self) -> &[String] {
        if let Self::Long(selection) = self { &selection.extras } else { &[] }
    }

    pub fn ecosystem(&self) -> Ecosystem {
        if matches!(self.format(), Ok(Format::Node)) { Ecosystem::Npm } else { Ecosystem::Pypi }
    }

    pub(super) fn validate(&self, handlers: Ecosystem) -> Result<(), Fault> {
        let unknown_group = match self.format()? {
            Format::Pyproject => None,
            Format::Node => self.groups().iter().find(|group| *group != "dev"),
            Format::Requirements | Format::Script => self.groups().first(),
        };
        let unknown_extra = self.extras().first().filter(|_| self.format().ok() != Some(Format::Pyproject));
        for (noun, unknown) in [("group", unknown_group), ("extra", unknown_extra)] {
            if let Some(name) = unknown {
                let message = format!("{} has no {noun} `{name}`", self.path());
                return Err(Fault::at(format!("{AT}.{noun}s"), message, "remove it; a package.json has only `dev`"));
            }
        }
        if self.ecosystem() == handlers {
            return Ok(());
        }
        let message = format!("{} is for another language than the handler", self.path());
        Err(Fault::at(AT, message, "name that language's manifest, or use a `command` handler"))
    }

    pub(super) fn format(&self) -> Result<Format, Fault> {
        let name = self.file_name();
        Ok(match (name, name.rsplit_once('.').map(|(_, extension)| extension)) {
            ("package.json" | "package-lock.json" | "npm-shrinkwrap.json" | "pnpm-lock.yaml" | "yarn.lock", _) => {
                Format::Node
            }
            ("pyproject.toml" | "uv.lock" | "poetry.lock", _) => Format::Pyproject,
            (_, Some("txt" | "in")) => Format::Requirements,
            (_, Some("py") | None) => Format::Script,
            _ => {
                let hint = "name a package.json, a pyproject.toml, a requirements.txt or a PEP 723 script";
                return Err(Fault::at(AT, format!("smith has no installer for {name}"), hint));
            }
        })
    }
}
