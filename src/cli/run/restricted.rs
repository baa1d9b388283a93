//! Holds the calls that `smith run` passes through to the user's restrictions.

use std::{cell::RefCell, collections::HashMap};

use rmcp::model::CallToolRequestParams;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    error::{Kind, Result},
    protocol::Envelope,
    restriction::Confirmed,
    runner::Runner,
};

/// The calls that have been confirmed and have not ended.
#[derive(Default)]
pub struct ConfirmedCalls {
    /// By the IDs of their requests.
    in_flight: RefCell<HashMap<Value, ConfirmedCall>>,
    /// Those that have come back with a wrapped server's question, by the state with which the client repeats them.
    interrupted: RefCell<HashMap<String, ConfirmedCall>>,
}

type ConfirmedCall = (CallToolRequestParams, Confirmed);

#[derive(Deserialize)]
struct Call {
    #[serde(default)]
    id: Value,
    params: CallToolRequestParams,
}

impl ConfirmedCalls {
    /// Gives `None` if nothing restricts the call in `line`.
    pub async fn admit(&self, runner: &Runner, name: &str, line: &[u8]) -> Result<Option<Confirmed>> {
        let Call { id, params } = serde_json::from_slice(line).map_err(|cause| {
            Kind::Usage
                .error(format!("the call cannot be read: {cause}"))
                .hint("send a name, and an object of arguments")
        })?;
        let interrupted = params.request_state.as_ref().and_then(|state| self.interrupted.borrow_mut().remove(state));
        let confirmed = match interrupted {
            Some((first, confirmed)) if first.name == params.name && first.arguments == params.arguments => {
                Some(confirmed)
            }
            _ => runner.confirm_direct_call(name, &params.name, &params.arguments.clone().unwrap_or_default()).await?,
        };
        self.in_flight.borrow_mut().extend(confirmed.clone().map(|confirmed| (id, (params, confirmed))));
        Ok(confirmed)
    }

    pub fn note_reply(&self, id: &Value, line: &[u8]) {
        let Some(call) = self.in_flight.borrow_mut().remove(id) else { return };
        let reply: Value = serde_json::from_slice(line).unwrap_or_default();
        self.interrupted
            .borrow_mut()
            .extend(reply["result"]["requestState"].as_str().map(|state| (state.into(), call)));
    }
}

/// Writes a message again, so that a restricted tool reads it as smith does. A batch or a repeated key could hide a call.
pub fn unambiguous(line: &[u8]) -> serde_json::Result<Vec<u8>> {
    let message = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    if message.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let line = serde_json::to_vec(&serde_json::from_slice::<Map<_, _>>(message)?)?;
    serde_json::from_slice::<Envelope>(&line).map(|_| line)
}
