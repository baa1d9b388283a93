//! Chooses the reader for the file that a spec names.

use super::{Manifests, Toolchain, node, python, requirements, settings};
use crate::{
    spec::{Docker, dependencies_from::Format},
    yaml::Fault,
};

impl Toolchain {
    /// Gives an empty one for a spec without `dependencies_from`.
    pub(in crate::spec) fn read(docker: &Docker, manifests: &mut Manifests) -> Result<Self, Fault> {
        let Some(from) = &docker.dependencies_from else { return Ok(Self::default()) };
        let mut toolchain = match from.format()? {
            Format::Node => node::read(from, docker, manifests),
            Format::Pyproject => python::read_project(from, docker, manifests),
            Format::Script => python::read_script(from, docker, manifests),
            Format::Requirements => requirements::read(from, docker, manifests),
        }?;
        toolchain.files.values_mut().for_each(settings::remove_logins);
        toolchain.indexes.sort();
        toolchain.indexes.dedup();
        Ok(toolchain)
    }
}
