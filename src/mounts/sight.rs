//! Tells of single files whether the mounts show them, without a walk.

use std::path::{Path, PathBuf};

use super::survey::Survey;
use crate::{error::Result, host::Host, sandbox::Mount, store::Project};

pub struct Sight(Vec<Survey>);

impl Sight {
    pub fn new(mounts: &[Mount], host: &Host, project: &Project) -> Result<Self> {
        Survey::of_each(mounts, host, project).map(Self)
    }

    /// Whether no mount that holds the file at the real `path` hides it, or a folder above it.
    pub fn shows(&mut self, path: &Path) -> bool {
        let mut around = self.0.iter_mut().filter(|survey| path.starts_with(&survey.mount.source));
        around.all(|survey| path.ancestors().all(|above| survey.look_at([above.into()], &mut Vec::clear).is_empty()))
    }

    /// Gives what is hidden on account of `path` alone: itself, or the target of a link. It enters no folder.
    pub fn hidden_at(&mut self, path: &Path) -> Vec<PathBuf> {
        self.0.iter_mut().flat_map(|survey| survey.look_at([path.into()], &mut Vec::clear).into_keys()).collect()
    }
}
