//! What a tool's author wrote, identified. Nothing here touches the engine or the project's files.

mod adopt;
mod before_installers;
mod behaviour;
mod diff;
mod draft;
mod lock;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use behaviour::is_same_test;
pub use diff::Code;
pub use draft::Draft;
pub use lock::LockFile;
use serde::{Deserialize, Serialize};

use crate::{
    error::Result,
    files::{self, Tree},
    host::Host,
    sandbox::{Access, Profile, Program},
    spec::Source,
};

/// What a grant is given to.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub name: String,
    /// Covers the spec's keys, its files, its lock, the project's templates and its origin.
    /// It leaves out smith's defaults and runtime, so that an upgrade of smith does not change it.
    pub id: String,
    pub origin: Origin,
    pub access: Access,
}

/// Where a tool's image comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    #[default]
    Rendered,
    HandWritten,
    Pulled(Pulled),
}

/// The image that a spec came in, which is tested in place of building one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pulled {
    /// By digest.
    pub image: String,
    pub hand_written: bool,
}

/// What an author decides about an image, beside the spec.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Build {
    pub origin: Origin,
    /// A hand-written implementation, or else the project's templates.
    #[serde(with = "files::base64_tree")]
    pub files: Tree,
    pub lock: Option<LockFile>,
}

/// A spec that is handed in to be made into a tool.
#[derive(Clone, Debug)]
pub struct Submission {
    pub source: Source,
    /// Set by `pull` and `rollback`. Otherwise the project's files decide.
    pub build: Option<Build>,
}

impl From<Source> for Submission {
    fn from(source: Source) -> Self {
        Self { source, build: None }
    }
}

impl From<Origin> for Build {
    fn from(origin: Origin) -> Self {
        Self { origin, ..Self::default() }
    }
}

impl Revision {
    /// Its access is resolved now, since links and the user's settings may have changed since it was built.
    pub fn new(id: &str, profile: &Profile, host: &Host, project_root: &Path) -> Result<Self> {
        let hand_written = profile.program == Program::HandWritten;
        let origin = match &profile.pulled {
            Some(image) => Origin::Pulled(Pulled { image: image.clone(), hand_written }),
            None if hand_written => Origin::HandWritten,
            None => Origin::Rendered,
        };
        Ok(Self { name: profile.name.clone(), id: id.into(), origin, access: profile.access(host, project_root)? })
    }

    /// `NAME@REVISION`, as commands take it.
    pub fn label(&self) -> String {
        format!("{}@{}", self.name, self.id)
    }

    pub fn approve_command(&self) -> String {
        format!("smith approve {}", self.label())
    }
}

impl Origin {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Rendered => "rendered",
            Self::HandWritten => "hand-written",
            Self::Pulled(_) => "pulled",
        }
    }

    pub fn pulled(&self) -> Option<&Pulled> {
        if let Self::Pulled(pulled) = self { Some(pulled) } else { None }
    }
}
