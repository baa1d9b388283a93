//! The files that a spec names, and where it names them.

use std::collections::BTreeSet;

use super::{Fixture, Spec, relative_path};
use crate::yaml::{Fault, Or};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Module,
    /// May be a folder, and in the project a glob.
    Included,
    Fixture,
    Dependencies,
}

pub struct NamedFile<'a> {
    /// Where it stands in the document.
    pub at: String,
    /// As it is written.
    pub path: &'a str,
    pub in_project: bool,
    pub role: Role,
}

impl NamedFile<'_> {
    /// Needs no file, so it tells nothing about the project.
    pub(super) fn project_path(&self) -> Result<String, Fault> {
        let is_whole_project = self.role == Role::Included && matches!(self.path, "." | "./");
        relative_path(if is_whole_project { "**" } else { self.path }).ok_or_else(|| {
            Fault::at(&self.at, format!("{} is outside the project", self.path), "give a path from the project's root")
        })
    }
}

impl Spec {
    pub fn named_files(&self) -> Vec<NamedFile<'_>> {
        let mut named = Vec::new();
        let mut add = |at, path, in_project, role| named.push(NamedFile { at, path, in_project, role });
        for (at, handler) in self.handlers() {
            if let Some(Or::Long(file)) = handler.code() {
                add(at, file.path(), file.in_project(), Role::Module);
            }
        }
        if let Some(script) = self.server().and_then(|server| server.command.get(server.script_position()?)) {
            add("handler.server.command".into(), script, true, Role::Module);
        }
        for (index, entry) in self.include.iter().enumerate() {
            match entry {
                Or::Short(path) => add(format!("include.{index}"), path, false, Role::Included),
                Or::Long(file) => add(format!("include.{index}"), file.path(), file.in_project(), Role::Included),
            }
        }
        for (index, case) in self.tests.iter().enumerate() {
            for content in case.files.values() {
                if let Or::Long(fixture @ (Fixture::File(path) | Fixture::Project(path))) = content {
                    add(format!("tests.{index}.files"), path, matches!(fixture, Fixture::Project(_)), Role::Fixture);
                }
            }
        }
        if let Some(from) = &self.docker.dependencies_from {
            add("docker.dependencies_from".into(), from.path(), true, Role::Dependencies);
        }
        named
    }

    /// The files and folders beside the spec that `include` names.
    pub fn own_includes(&self) -> impl Iterator<Item = String> {
        let own = self.named_files().into_iter().filter(|named| named.role == Role::Included && !named.in_project);
        own.filter_map(|named| relative_path(named.path))
    }

    /// The paths and globs that it names in the project, sorted.
    pub fn project_paths(&self) -> Vec<String> {
        let in_project = self.named_files().into_iter().filter(|named| named.in_project);
        let paths: BTreeSet<_> = in_project.map(|named| named.path.to_owned()).collect();
        paths.into_iter().collect()
    }
}
