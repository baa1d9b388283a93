//! What answers a tool's calls.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Program {
    /// The spec's handlers, under smith's supervisor.
    #[default]
    Handlers,
    /// An existing server from a package, which the supervisor wraps.
    Package,
    /// An existing server at this URL, which still has its placeholders.
    Url(String),
    /// Somebody's own server, with no supervisor.
    HandWritten,
}

impl Program {
    /// Without the supervisor, forwards, test files and a CA have no effect.
    pub fn is_supervised(&self) -> bool {
        *self != Self::HandWritten
    }

    pub fn is_wrapped(&self) -> bool {
        matches!(self, Self::Package | Self::Url(_))
    }
}

/// How a record holds it.
#[derive(Serialize, Deserialize)]
struct Stored {
    supervised: bool,
    server: Option<Program>,
}

pub fn serialize<S: Serializer>(program: &Program, serializer: S) -> Result<S::Ok, S::Error> {
    let server = program.is_wrapped().then(|| program.clone());
    Stored { supervised: program.is_supervised(), server }.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Program, D::Error> {
    let Stored { supervised, server } = Stored::deserialize(deserializer)?;
    Ok(server.unwrap_or(if supervised { Program::Handlers } else { Program::HandWritten }))
}
