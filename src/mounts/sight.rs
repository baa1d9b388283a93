//! Tells of single files whether the mounts show them, without a walk.

use std::path::Path;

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
}
