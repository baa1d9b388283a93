//! How a project installs its dependencies: with which installer, from which files, and on which interpreter.
//!
//! The installer reads the lock itself, in the build. smith only gathers the files that it needs, takes the credentials
//! and hooks out of them, and finds the addresses in them that need a grant.

mod addresses;
mod formats;
mod interpreter;
mod manifests;
mod node;
mod own_package;
mod python;
mod read;
mod requirements;
mod settings;
#[cfg(test)]
mod tests;

pub use addresses::{forget_yarn_registries, locked_addresses, undeclared};
pub use interpreter::{Interpreter, python_image};
pub(super) use manifests::Manifests;
pub use own_package::OwnPackage;
pub use python::script_metadata;
pub use settings::is_settings_file;

use crate::files::Tree;

#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    pub installer: Installer,
    /// The packages that provide the installer, unless the base image has it.
    pub programs: Vec<String>,
    /// The installer's options that choose what is installed.
    pub options: Vec<String>,
    /// The manifests that uv resolves, if the project has no lock.
    pub inputs: Vec<String>,
    /// What the installer is given, by paths in the project.
    pub files: Tree,
    /// The folder of the manifest that the spec names. Like `root`, it is empty or ends in `/`.
    pub folder: String,
    /// The folder of its workspace, where the installer runs.
    pub root: String,
    /// The path of the project's own lock file.
    pub lock: Option<String>,
    /// In the syntax of `docker.dependencies`. Only pip's are complete: the others list those that come from a URL.
    pub dependencies: Vec<String>,
    /// pip's constraints.
    pub constraints: String,
    /// The package indexes that the project chooses.
    pub indexes: Vec<String>,
    /// The addresses in its lock that lead elsewhere than to an index.
    pub locked_addresses: Vec<String>,
    /// The image of the interpreter that it asks for.
    pub image: Option<String>,
    pub own_packages: Vec<OwnPackage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Installer {
    #[default]
    Npm,
    Pnpm,
    /// Version 1.
    YarnClassic,
    Yarn,
    Pip,
    Uv,
    Poetry,
}

impl Installer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::YarnClassic | Self::Yarn => "yarn",
            Self::Pip => "pip",
            Self::Uv => "uv",
            Self::Poetry => "poetry",
        }
    }

    /// The name of the lock that smith keeps for a tool whose versions the project does not pin.
    pub fn own_lock_file(self) -> &'static str {
        match self {
            Self::Npm => "package-lock.json",
            Self::Pnpm => "pnpm-lock.yaml",
            Self::YarnClassic | Self::Yarn => "yarn.lock",
            Self::Pip | Self::Uv | Self::Poetry => "requirements.txt",
        }
    }
}

/// Every name that [`Installer::own_lock_file`] gives.
pub const OWN_LOCK_FILES: [&str; 4] = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "requirements.txt"];
