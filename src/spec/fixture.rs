//! The content of a test's file, where it is not plain text.

use base64::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Fixture {
    /// A file beside the spec.
    File(String),
    /// A file of the project.
    Project(String),
    Base64(String),
}

impl Fixture {
    /// Decodes base64 that may be folded over lines.
    pub fn decode(encoded: &str) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(encoded.split_whitespace().collect::<String>()).ok()
    }
}
