//! A folder of this machine's state that has one JSON file for each tool.

use std::path::PathBuf;

use serde::de::DeserializeOwned;

use crate::{
    error::Result,
    files::{self, Batch},
    spec::is_spec_name,
};

pub struct Shelf {
    pub folder: PathBuf,
}

impl Shelf {
    pub fn names(&self) -> Vec<String> {
        files::stems(&self.folder, &["json"]).filter(|name| is_spec_name(name)).collect()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.json"))
    }

    /// Gives nothing for what is not a tool's name, since that may have been typed and becomes part of a path.
    pub(super) fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        if is_spec_name(name) { files::load(&self.path(name)) } else { Ok(None) }
    }

    pub fn stage_removal(&self, batch: &mut Batch, name: &str) {
        batch.remove(self.path(name));
    }
}
