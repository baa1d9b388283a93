//! How a spec names a file, and how large its files may be.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Test files reach the container in one message, as base64, and a message holds 16 MiB.
pub const MAX_FILES_BYTES: u64 = 8 << 20;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", try_from = "FileKeys")]
pub enum FileRef {
    File(String),
    Project(String),
}

/// A file, by one of these keys.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FileKeys {
    /// A path in the spec's folder.
    file: Option<String>,
    /// A path from the project's root.
    project: Option<String>,
}

impl TryFrom<FileKeys> for FileRef {
    type Error = &'static str;

    fn try_from(keys: FileKeys) -> Result<Self, Self::Error> {
        match (keys.file, keys.project) {
            (Some(path), None) => Ok(Self::File(path)),
            (None, Some(path)) => Ok(Self::Project(path)),
            _ => Err("give either `file:` or `project:`"),
        }
    }
}

impl FileRef {
    pub fn path(&self) -> &str {
        let (Self::File(path) | Self::Project(path)) = self;
        path
    }

    pub(super) fn in_project(&self) -> bool {
        matches!(self, Self::Project(_))
    }
}

/// A path in its plain form, if it stays inside the folder that it starts from.
pub fn relative_path(path: &str) -> Option<String> {
    let steps: Vec<_> = path.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    let inside =
        !path.starts_with('/') && !steps.is_empty() && !steps.contains(&"..") && !path.contains(char::is_control);
    inside.then(|| steps.join("/"))
}

/// What `path` means in the project's `file`, unless it leads out of the project.
pub fn beside(file: &str, path: &str) -> Option<String> {
    let mut steps: Vec<_> = file.split('/').collect();
    steps.pop();
    for step in path.split('/').filter(|step| *step != ".") {
        if step == ".." { steps.pop().map(drop)? } else { steps.push(step) }
    }
    relative_path(&steps.join("/")).filter(|_| !path.starts_with('/'))
}

/// Gives the folder with its closing `/`, or nothing for the project's root.
pub fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |at| at + 1)]
}

pub(super) fn too_large() -> String {
    format!("the spec's files are over the limit of {} MiB", MAX_FILES_BYTES >> 20)
}
