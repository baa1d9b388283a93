//! What an image is made from: its base, system packages, and npm or pip dependencies.

use super::{DependenciesFrom, Docker, Ecosystem, Handler, Spec};
use crate::{text, yaml::Fault};

const NODE_ALPINE: &str = "node:24-alpine";
pub const NODE_SLIM: &str = "node:24-slim";
const PYTHON_SLIM: &str = "python:3.13-slim";
/// By their keys in the environment definition.
pub const DEFAULT_BASES: [(&str, &str); 3] =
    [("node_alpine", NODE_ALPINE), ("node_slim", NODE_SLIM), ("python_slim", PYTHON_SLIM)];
const POSTGRES_DRIVER: &str = "pg8000";
/// The oldest Node that the SDK supports.
pub(super) const MIN_NODE: u32 = 20;

/// The images that a tool is built from.
pub struct Bases<'a> {
    pub base: &'a str,
    /// It builds the supervisor, and lends its `node` to a base that has none.
    pub node: &'a str,
    /// Whether the supervisor starts from a snapshot. Only the Node that made one reads it, and another base or a setup
    /// command may bring its own. Before Node 24, another kind of processor may refuse it too.
    pub has_snapshot: bool,
}

impl Ecosystem {
    pub fn default_base(self) -> &'static str {
        match self {
            Self::Npm => NODE_ALPINE,
            Self::Pypi => PYTHON_SLIM,
        }
    }
}

/// The repository and tag of an image from Docker Hub's official library.
fn official(image: &str) -> Option<(&str, &str)> {
    let image = image.strip_prefix("docker.io/").unwrap_or(image);
    let image = image.strip_prefix("library/").unwrap_or(image).split('@').next()?;
    (!image.contains('/')).then(|| image.split_once(':').unwrap_or((image, "latest")))
}

/// `None` if the tag names no version, as `lts` does not.
pub fn node_major(node_image: &str) -> Option<u32> {
    official(node_image)?.1.split(['.', '-']).next()?.parse().ok()
}

/// Whether `name` is safe in a Dockerfile and in the engine's URLs.
pub fn is_image_name(name: &str) -> bool {
    text::is_word(name, "._-/:@") && !name.contains("..")
}

/// Whether `name` is safe as a system package in a Dockerfile.
pub fn is_package_name(name: &str) -> bool {
    text::is_word(name, "._+-=:~")
}

pub fn is_official_base(image: &str) -> bool {
    matches!(official(image), Some(("node" | "python", _)))
}

impl Spec {
    pub fn ecosystem(&self) -> Ecosystem {
        let decided = self.handlers().find_map(|(_, handler)| match handler {
            Handler::Python(_) | Handler::Sql(_) => Some(Ecosystem::Pypi),
            Handler::Node(_) => Some(Ecosystem::Npm),
            Handler::Server(server) if !server.command.is_empty() => None,
            Handler::Server(server) => Some(if server.pypi.is_some() { Ecosystem::Pypi } else { Ecosystem::Npm }),
            Handler::Command(_) | Handler::Http(_) => None,
        });
        let of_manifest = self.docker.dependencies_from.as_ref().map(DependenciesFrom::ecosystem);
        decided.or(of_manifest).unwrap_or_else(|| if self.shows_python() { Ecosystem::Pypi } else { Ecosystem::Npm })
    }

    /// For commands, which have no language. A bare name is a dependency in both, so it decides nothing.
    fn shows_python(&self) -> bool {
        let Docker { base_image, packages, dependencies, .. } = &self.docker;
        let is_only_pips = |one: &String| Ecosystem::Pypi.is_well_formed(one) && !Ecosystem::Npm.is_well_formed(one);
        // System packages may bring a Python of their own.
        let lacks_python = base_image.is_none() && packages.is_empty();
        let runs_python = self.runs(|program| matches!(program, "python" | "python3") || program.ends_with(".py"));
        matches!(base_image.as_deref().and_then(official), Some(("python", _)))
            || dependencies.iter().any(is_only_pips)
            || (lacks_python && runs_python)
    }

    /// Whether `is_wanted` picks the program of any command.
    pub fn runs(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.handlers().any(|(_, handler)| match handler {
            Handler::Command(command) => is_wanted(command.program()),
            Handler::Server(server) => server.command.first().is_some_and(|program| is_wanted(program)),
            _ => false,
        })
    }

    /// Those that the spec itself lists, an existing server included.
    pub fn dependencies(&self) -> Vec<String> {
        let server = self.server().and_then(|server| server.npm.as_ref().or(server.pypi.as_ref()));
        let queries = self.handlers().any(|(_, handler)| matches!(handler, Handler::Sql(_)));
        let driver = (queries && !self.written_permissions().network.is_empty()).then(|| POSTGRES_DRIVER.into());
        server.into_iter().chain(&self.docker.dependencies).cloned().chain(driver).collect()
    }

    /// `asked` is the image of the interpreter that the project asks for.
    pub fn bases<'a>(&'a self, asked: Option<&'a str>) -> Bases<'a> {
        let Docker { base_image, packages, dependencies_from, setup, .. } = &self.docker;
        // Many npm packages have no build for Alpine's musl, and tasks count on GNU's tools.
        let is_bare = packages.is_empty()
            && dependencies_from.is_none()
            && self.dependencies().is_empty()
            && self.tasks.is_empty();
        let usual = match self.ecosystem() {
            Ecosystem::Npm if !is_bare => NODE_SLIM,
            ecosystem => ecosystem.default_base(),
        };
        let base = base_image.as_deref().or(asked).unwrap_or(usual);
        // The supervisor needs Node, so any other base borrows a `node` that was built for the same C library.
        let node = match official(base) {
            Some(("node", _)) => base,
            _ if base.contains("alpine") => NODE_ALPINE,
            _ => NODE_SLIM,
        };
        Bases { base, node, has_snapshot: is_official_base(base) && setup.is_empty() && node_major(node) >= Some(24) }
    }

    pub(super) fn validate_image(&self) -> Result<(), Fault> {
        let base = self.bases(None).base;
        let at = "docker.base_image";
        if !is_image_name(base) {
            return Err(Fault::at(at, "this is not an image's name", format!("write such as `{NODE_ALPINE}`")));
        }
        if let Some(("node", _)) = official(base) {
            if self.has_handler() && node_major(base).is_some_and(|major| major < MIN_NODE) {
                let message = format!("the supervisor needs Node {MIN_NODE} or later");
                return Err(Fault::at(at, message, format!("use `{NODE_ALPINE}`")));
            }
            if self.ecosystem() == Ecosystem::Pypi {
                return Err(Fault::at(at, "this image has no Python", format!("use `{PYTHON_SLIM}`, or leave it out")));
            }
        }
        if let Some(index) = self.docker.packages.iter().position(|package| !is_package_name(package)) {
            let hint = "write such as `git` or `jq=1.6-2.1`";
            return Err(Fault::at(format!("docker.packages.{index}"), "this is not a package's name", hint));
        }
        let ecosystem = self.ecosystem();
        self.docker.dependencies_from.iter().try_for_each(|from| from.validate(ecosystem))?;
        let offset = usize::from(self.server().is_some());
        let Some(index) = self.dependencies().iter().position(|dependency| !ecosystem.is_well_formed(dependency))
        else {
            return Ok(());
        };
        let at =
            index.checked_sub(offset).map_or("handler.server".into(), |index| format!("docker.dependencies.{index}"));
        let (message, hint) = match ecosystem {
            Ecosystem::Npm => ("this is not an npm dependency", "write `name`, `name@range` or `name@URL`"),
            Ecosystem::Pypi => ("this is not a pip requirement", "write `name`, `name==1.2` or `name @ URL`"),
        };
        Err(Fault::at(at, message, hint))
    }
}
