//! The one error type: what failed, what to do about it, the evidence and the cause.

use std::{error::Error as StdError, io, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Unexpected,
    Drift,
    Usage,
    Spec,
    MissingSecret,
    NoEngine,
    Build,
    Test,
    NotFound,
    NeedsApproval,
}

impl Kind {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Unexpected | Self::Drift => 1,
            Self::Usage | Self::Spec | Self::MissingSecret => 2,
            Self::NoEngine => 3,
            Self::Build => 4,
            Self::Test => 5,
            Self::NotFound => 6,
            Self::NeedsApproval => 7,
        }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into(), hint: None, evidence: Box::default(), cause: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, derive_more::Display)]
#[display("{message}")]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub hint: Option<String>,
    /// What a reader needs to repair the cause: `file`, `line`, `expected`, `actual`, `log`, `stderr`, …
    #[serde(flatten)]
    pub evidence: Box<Map<String, Value>>,
    #[serde(skip)]
    pub cause: Option<Arc<dyn StdError + Send + Sync>>,
}

impl Error {
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds evidence, unless there is nothing in it.
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        let value = json!(value);
        if !value.is_null() && value != "" {
            self.evidence.insert(key.into(), value);
        }
        self
    }

    pub fn caused_by(self, cause: impl StdError + Send + Sync + 'static) -> Self {
        Self { cause: Some(Arc::new(cause)), ..self }
    }

    /// Its cause, that one's cause, and so on.
    pub fn causes(&self) -> impl Iterator<Item = &(dyn StdError + 'static)> {
        std::iter::successors(self.source(), |&cause| cause.source())
    }

    /// The first cause of the type `T`. Code tells errors apart by this or by `kind`, and never by their words.
    pub fn cause_of_type<T: StdError + 'static>(&self) -> Option<&T> {
        self.causes().find_map(|cause| cause.downcast_ref())
    }

    /// Writes the causes to the log that `--verbose` shows.
    pub fn log_causes(&self) {
        self.causes().for_each(|cause| log::debug!("caused by: {cause}"));
    }

    /// The evidence of the first of `failures` also stands at the top, and stays only there.
    pub fn without_repeats(mut self) -> Self {
        let first = self.evidence.get_mut("failures").and_then(|failures| failures.get_mut(0)?.as_object_mut());
        first.into_iter().for_each(|first| first.retain(|key, _| matches!(key.as_str(), "test" | "line" | "problem")));
        self
    }

    /// Gives the message and the hint in one line.
    pub fn in_one_line(&self) -> String {
        self.hint.as_ref().map_or_else(|| self.message.clone(), |hint| format!("{self}; {hint}"))
    }

    pub fn to_json(&self) -> Value {
        json!({ "error": self })
    }

    pub fn io(action: &str, path: &Path, cause: io::Error) -> Self {
        let hint = match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "free some disk space and run the command again"
            }
            _ => "check the path and its permissions",
        };
        Kind::Unexpected.error(format!("cannot {action} {}: {cause}", path.display())).hint(hint).caused_by(cause)
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.cause.as_deref().map(|cause| cause as _)
    }
}

/// Names the action and the path in an I/O error.
pub trait OnPath<T> {
    fn on(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> OnPath<T> for io::Result<T> {
    fn on(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::io(action, path, cause))
    }
}
