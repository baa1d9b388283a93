//! What the user has said about one operation of a tool.

use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Kind},
    spec::Endpoint,
    text,
};

/// Stands where an operation would, for all that do more than read.
pub const WRITES: &str = "writes";

/// From the most lenient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The user has lifted it. That is remembered, so that the next approval does not bring it back.
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restriction {
    pub name: String,
    pub operation: String,
    pub level: Level,
    /// The requests of that operation. They are restricted whichever tool or run makes them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<Endpoint>,
}

impl Restriction {
    pub fn is_on_writes_of(&self, name: &str) -> bool {
        self.name == name && self.operation == WRITES
    }

    /// Gives it as the subject of a sentence.
    pub fn label(&self) -> String {
        let Self { name, operation, .. } = self;
        if operation == WRITES {
            format!("each write of {name}")
        } else {
            format!("{name}/{}", text::visible(operation))
        }
    }

    /// Gives it in a line, and each request that it binds in another.
    pub fn describe(&self) -> String {
        let verb = match self.level {
            Level::Allow => "goes ahead without asking",
            Level::Ask => "asks first",
            Level::Deny => "is denied",
        };
        let requests = self.endpoints.iter().map(|endpoint| {
            format!(
                "\n  - and so {} {endpoint}, from any tool or run",
                if self.level == Level::Ask { "does" } else { "is" }
            )
        });
        format!("{} {verb}{}", self.label(), requests.collect::<String>())
    }

    /// Gives the error for what it denies.
    pub fn denial(&self, what: &str) -> Error {
        let error = Kind::Usage.error(format!("{what} is refused: the user has denied {}", self.label()));
        error.hint(format!("only the user can lift that, with `{}`", self.lift_command()))
    }

    pub fn lift_command(&self) -> String {
        text::shell_line(["smith", "approve", &self.name, "--allow", &self.operation])
    }
}
