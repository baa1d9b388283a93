//! The lock file that smith keeps for a tool.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{render::Requirements, text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LockFile {
    /// The digest of the requirements that it pins.
    pub made_for: String,
    pub content: String,
}

impl LockFile {
    pub fn new(requirements: &Requirements, content: &[u8]) -> Self {
        Self { made_for: requirements.digest(), content: String::from_utf8_lossy(content).into() }
    }
}

/// One line for each package, since npm's own file is too long to read. Any other lock is given as it is.
pub(super) fn summary(content: &str) -> String {
    let lock: Value = serde_json::from_str(content).unwrap_or_default();
    let Some(packages) = lock["packages"].as_object() else { return content.into() };
    let lines = packages.iter().filter(|(path, _)| !path.is_empty()).map(|(path, package)| {
        let details = ["name", "version", "resolved"].into_iter().filter_map(|key| package[key].as_str());
        let words: Vec<_> = [path.trim_start_matches("node_modules/")].into_iter().chain(details).collect();
        text::visible(&words.join(" ")) + "\n"
    });
    lines.collect()
}
