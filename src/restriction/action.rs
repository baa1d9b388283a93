//! One call or one request, exactly as the user is asked about it.

use std::fmt;

use rmcp::model::JsonObject;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    error::{Error, Kind},
    text,
};

/// In hexadecimal digits. A yes is checked against the whole action, so the ID only has to find it.
const ID_LENGTH: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    /// The tool, or the name of runs.
    pub name: String,
    #[serde(flatten)]
    pub deed: Deed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Deed {
    /// A yes does not pass to other code, so the revision is a part of it.
    Call { revision: String, operation: String, arguments: JsonObject },
    /// Neither `line` nor `body` holds a secret. `digest` is of both as they are sent.
    /// Headers are left out, since dates and nonces would make each attempt another request.
    Request { line: String, body: String, digest: String },
}

impl Action {
    /// The same call has the same ID, in whatever order its arguments come.
    pub fn id(&self) -> String {
        let mut whole = json!(self);
        whole.sort_all_objects();
        text::digest([whole.to_string()])[..ID_LENGTH].into()
    }

    /// Names it in a few words.
    pub fn title(&self) -> String {
        text::visible(&match &self.deed {
            Deed::Call { operation, .. } => format!("{}/{operation}", self.name),
            Deed::Request { line, .. } => text::head(line, 200).into(),
        })
    }

    /// What the user types to be asked about it.
    pub fn command(&self) -> String {
        format!("smith confirm {}", self.id())
    }

    /// Gives the error of whoever cannot ask.
    pub fn unconfirmed(&self) -> Error {
        Kind::NeedsApproval
            .error(format!("{} needs the user's confirmation", self.title()))
            .hint(format!("the user runs `{}`; then repeat the same call within ten minutes", self.command()))
            .with("confirm", self.command())
    }

    pub fn declined(&self) -> Error {
        Kind::NeedsApproval
            .error(format!("the user has said no to {}", self.title()))
            .hint("ask them what to do instead")
    }
}

/// What a caller has written is indented and escaped, so that none of it can pass for smith's words.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let details = match &self.deed {
            Deed::Call { arguments, .. } => {
                write!(f, "{} is about to be called with these arguments:", self.title())?;
                format!("{:#}", json!(arguments))
            }
            Deed::Request { line, body, .. } => {
                write!(f, "{} is about to send this request:", self.name)?;
                format!("{line}\n{body}")
            }
        };
        details.lines().try_for_each(|line| write!(f, "\n  {}", text::visible(line)))
    }
}
