//! The packages of a run. Unlike a tool, it may have both PyPI's and npm's.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    error::{Kind, Result},
    json::as_text,
    spec::{DependenciesFrom, Ecosystem, NODE_SLIM, is_package_name},
    text,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Packages {
    pub pypi: BTreeSet<String>,
    pub npm: BTreeSet<String>,
    apt: BTreeSet<String>,
    /// The project's own, as a spec's `dependencies_from` names them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub of_project: Option<Value>,
}

impl Packages {
    /// A name that begins with neither `pypi:`, `npm:` nor `apt:` is from `usual`.
    pub fn parse(names: &[String], usual: Ecosystem) -> Result<Self> {
        let mut packages = Self::default();
        for written in names {
            let prefixed = written.split_once(':').filter(|(prefix, _)| matches!(*prefix, "pypi" | "npm" | "apt"));
            let (list, name, is_well_formed) = match (prefixed, usual) {
                (Some(("apt", name)), _) => (&mut packages.apt, name, is_package_name(name)),
                (Some(("npm", name)), _) => (&mut packages.npm, name, Ecosystem::Npm.is_well_formed(name)),
                (Some((_, name)), _) => (&mut packages.pypi, name, Ecosystem::Pypi.is_well_formed(name)),
                (None, Ecosystem::Npm) => (&mut packages.npm, written.as_str(), usual.is_well_formed(written)),
                (None, Ecosystem::Pypi) => (&mut packages.pypi, written.as_str(), usual.is_well_formed(written)),
            };
            if !is_well_formed {
                let error = Kind::Usage.error(format!("`{}` is not a package", text::head(written, 80)));
                return Err(error.hint("write one at a time, such as `pypi:pandas>=2`, `npm:yaml@2` or `apt:jq`"));
            }
            list.insert(name.into());
        }
        Ok(packages)
    }

    pub fn with_those_of_project(self, dependencies_from: Value) -> Result<Self> {
        let packages = Self { of_project: Some(dependencies_from), ..self };
        if packages.ecosystem_of_project() == Some(Ecosystem::Npm) && !packages.pypi.is_empty() {
            let error = Kind::Usage.error("a run with a Node project's toolchain has no Python");
            return Err(error.hint("write `--with npm:PACKAGE`, or leave out --dependencies-from"));
        }
        Ok(packages)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn describe(&self) -> Vec<String> {
        let lists = [("pypi", &self.pypi), ("npm", &self.npm), ("apt", &self.apt)];
        let named =
            lists.into_iter().flat_map(|(prefix, names)| names.iter().map(move |name| format!("{prefix}:{name}")));
        named.chain(self.of_project.iter().map(|from| format!("those of {}", as_text(&from["project"])))).collect()
    }

    /// Node prefers a package in the project to the run's. `version_there` gives the version of such a copy.
    pub fn refuse_shadowed(&self, version_there: impl Fn(&str) -> Option<String>) -> Result<()> {
        let is_shadowed = |written: &&String| {
            let (name, range) = Ecosystem::Npm.split(written);
            let start = format!("{}.", range.trim_start_matches(['^', '~', '=']));
            !range.is_empty() && version_there(name).is_some_and(|version| !(version + ".").starts_with(&start))
        };
        let Some(written) = self.npm.iter().find(is_shadowed).filter(|_| self.of_project.is_none()) else {
            return Ok(());
        };
        let error = Kind::Usage
            .error(format!("Node would load another version than {written}, from the project's node_modules"));
        Err(error.hint("leave the package out to use that one, or install this version in the project"))
    }

    /// Gives the `docker` of a tool in that ecosystem. Both bases are Debian, so what is built for one runs on the other.
    pub fn docker(&self, ecosystem: Ecosystem) -> Value {
        let (base_image, dependencies) = match ecosystem {
            Ecosystem::Npm => (NODE_SLIM, &self.npm),
            Ecosystem::Pypi => (ecosystem.default_base(), &self.pypi),
        };
        let mut docker = json!({ "dependencies": dependencies, "packages": self.apt });
        match self.of_project.as_ref().filter(|_| self.ecosystem_of_project() == Some(ecosystem)) {
            Some(from) => docker["dependencies_from"] = from.clone(),
            None => docker["base_image"] = base_image.into(),
        }
        docker
    }

    pub fn ecosystem_of_project(&self) -> Option<Ecosystem> {
        Some(DependenciesFrom::Short(as_text(&self.of_project.as_ref()?["project"])).ecosystem())
    }
}
