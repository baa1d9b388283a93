//! The name by which a handler calls another tool.

use std::fmt;

use serde::{Deserialize, Serialize};

/// `NAME`, or `NAME/OPERATION`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct ToolName {
    pub name: String,
    pub operation: Option<String>,
}

impl ToolName {
    pub fn covers(&self, other: &Self) -> bool {
        self.name == other.name && (self.operation.is_none() || self.operation == other.operation)
    }

    /// What a call to `self` means for a handler that may call `allowed`. The only allowed operation may be left out.
    pub fn among(&self, allowed: &[Self]) -> Option<Self> {
        if allowed.iter().any(|allowed| allowed.covers(self)) {
            return Some(self.clone());
        }
        match allowed.iter().filter(|allowed| self.covers(allowed)).collect::<Vec<_>>()[..] {
            [only] => Some(only.clone()),
            _ => None,
        }
    }
}

impl From<String> for ToolName {
    fn from(text: String) -> Self {
        match text.split_once('/') {
            Some((name, operation)) => Self { name: name.into(), operation: Some(operation.into()) },
            None => Self { name: text, operation: None },
        }
    }
}

impl From<ToolName> for String {
    fn from(tool: ToolName) -> Self {
        tool.to_string()
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.operation.as_ref().map_or(Ok(()), |operation| write!(f, "/{operation}"))
    }
}
