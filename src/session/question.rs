//! A wrapped server's request to a client, and its failures, as the supervisor sends them.
//!
//! A question ends smith's request with an error. smith repeats the request with the answer, and the supervisor
//! takes it up where it was. So nothing in smith waits while a client of the stateless era thinks.

use std::fmt;

use rmcp::{ServiceError, model::ClientCapabilities};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const QUESTION_CODE: i32 = -31001;

/// The client on whose behalf smith makes a request.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    pub id: String,
    pub capabilities: Option<ClientCapabilities>,
    pub log_level: Option<Value>,
    /// The supervisor may learn of a change to the tool only when the call arrives, so it checks this too.
    pub read_only: bool,
    pub answer: Option<Answer>,
}

/// With neither a result nor an error, it cancels the request.
#[derive(Clone, Default, Serialize)]
pub struct Answer {
    pub state: String,
    pub result: Option<Value>,
    pub error: Option<Value>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Question {
    /// The catalog tool that asks. The container has no say in it.
    #[serde(skip)]
    pub name: String,
    /// Names the request that waits for the answer.
    pub state: String,
    pub request: Request,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "method", content = "params")]
pub enum Request {
    #[serde(rename = "elicitation/create")]
    Elicitation(Map<String, Value>),
    #[serde(rename = "sampling/createMessage")]
    Sampling(Map<String, Value>),
}

/// Why the server cannot be reached or started.
#[derive(Clone, Debug, Deserialize)]
pub struct ServerFailure {
    pub cause: String,
    pub remedy: Option<String>,
    /// The key of the spec that the remedy is about.
    pub key: Option<String>,
}

impl Question {
    pub(super) fn in_error(error: &ServiceError, name: &str) -> Option<Self> {
        let ServiceError::McpError(error) = error else { return None };
        let question = Self::deserialize(error.data.as_ref().filter(|_| error.code.0 == QUESTION_CODE)?).ok()?;
        Some(Self { name: name.into(), ..question })
    }
}

impl ServerFailure {
    pub fn in_error(error: &ServiceError) -> Option<Self> {
        let ServiceError::McpError(error) = error else { return None };
        Self::deserialize(error.data.as_ref()?.get("smith/failure")?).ok()
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} has a question for the client", self.name)
    }
}

impl fmt::Display for ServerFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Question {}

impl std::error::Error for ServerFailure {}
