//! What answers a tool's calls.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub enum Program {
    /// The spec's handlers, under smith's supervisor.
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
    server: Option<StoredServer>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredServer {
    Package,
    Url(String),
}

impl From<Stored> for Program {
    fn from(stored: Stored) -> Self {
        match stored.server {
            Some(StoredServer::Package) => Self::Package,
            Some(StoredServer::Url(url)) => Self::Url(url),
            None if stored.supervised => Self::Handlers,
            None => Self::HandWritten,
        }
    }
}

impl From<Program> for Stored {
    fn from(program: Program) -> Self {
        let supervised = program.is_supervised();
        let server = match program {
            Program::Package => Some(StoredServer::Package),
            Program::Url(url) => Some(StoredServer::Url(url)),
            Program::Handlers | Program::HandWritten => None,
        };
        Self { supervised, server }
    }
}
