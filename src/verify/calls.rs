//! The replies that stand in for other tools.

use std::sync::Arc;

use futures::FutureExt;
use indexmap::IndexMap;
use parking_lot::Mutex;
use rmcp::model::CallToolResult;
use serde_json::json;

use super::expect::Mismatch;
use crate::{
    error::{Kind, Result},
    json::is_subset,
    session::{Dispatch, NestedCall},
    spec::{CallReply, Case, ToolName},
    yaml::List,
};

#[derive(Clone, Default)]
pub struct Calls(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    replies: IndexMap<String, List<CallReply>>,
    unanswered: Option<Mismatch>,
}

impl Calls {
    /// Takes on a test's replies, and forgets the last test's calls.
    pub fn serve(&self, case: &Case) {
        *self.0.lock() = State { replies: case.calls.clone(), unanswered: None };
    }

    pub fn dispatch(&self) -> Dispatch {
        let calls = self.clone();
        Arc::new(move |call| std::future::ready(calls.answer(&call).map(Into::into)).boxed())
    }

    /// A call with no reply fails the test even if the handler has caught its error, which the real tool might not give.
    pub(super) fn unanswered(&self) -> Option<Mismatch> {
        self.0.lock().unanswered.take()
    }

    fn answer(&self, NestedCall { tool, arguments, .. }: &NestedCall) -> Result<CallToolResult> {
        let mut state = self.0.lock();
        let of_tool = state.replies.iter().filter(|(name, _)| ToolName::from(name.to_string()).covers(tool));
        let mut replies = of_tool.flat_map(|(_, replies)| replies.iter());
        let Some(reply) = replies.find(|reply| is_subset(&json!(reply.input), &json!(arguments))).cloned() else {
            let inputs = |replies: &List<CallReply>| json!(Vec::from_iter(replies.iter().map(|reply| &reply.input)));
            let expected: IndexMap<_, _> =
                state.replies.iter().map(|(name, replies)| (name, inputs(replies))).collect();
            let mismatch =
                Mismatch::new("`calls` has no reply to a call", expected, json!({ tool.to_string(): arguments }));
            state.unanswered.get_or_insert(mismatch);
            return Err(Kind::Test.error("the test's `calls` have no reply to this call"));
        };
        Ok(reply.result())
    }
}
