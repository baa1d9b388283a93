//! What a container has had from its hosts and from other tools, kept so that a test can be made of it.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rmcp::model::JsonObject;
use serde_json::json;

use super::Returned;
use crate::{
    egress::{MAX_TRAFFIC_BYTES, Traffic},
    redact::Redactor,
    spec::ToolName,
};

#[derive(Default)]
pub struct Tape {
    pub traffic: Arc<Traffic>,
    /// Knows the container's secrets, once that has started.
    pub redactor: OnceLock<Redactor>,
    /// With the bytes that they have come to.
    calls: Mutex<(Vec<AnsweredCall>, usize)>,
}

pub struct AnsweredCall {
    pub tool: ToolName,
    pub arguments: JsonObject,
    /// What `ctx.call` returned, or else the tool's error.
    pub answer: Result<Returned, String>,
}

impl Tape {
    pub(super) fn add_call(&self, call: AnsweredCall) {
        let (calls, bytes) = &mut *self.calls.lock();
        *bytes += json!([call.arguments, call.answer]).to_string().len();
        calls.extend((*bytes <= MAX_TRAFFIC_BYTES).then_some(call));
    }

    /// Gives the calls since the last time, or `None` if they were over [`MAX_TRAFFIC_BYTES`].
    pub fn take_calls(&self) -> Option<Vec<AnsweredCall>> {
        let (calls, bytes) = std::mem::take(&mut *self.calls.lock());
        (bytes <= MAX_TRAFFIC_BYTES).then_some(calls)
    }
}
