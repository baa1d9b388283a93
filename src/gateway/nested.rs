//! Makes the calls of one tool to another. They take the way of a client's calls, through the policy and the pool.

use std::sync::{Arc, OnceLock, Weak};

use futures::FutureExt;
use rmcp::model::CallToolResult;

use super::{Call, Gateway, Policy};
use crate::{
    context::Context,
    error::{Kind, Result},
    host::Host,
    session::{CallControl, Dispatch, NestedCall, Overflow, notice},
    store::Project,
};

/// A handler gets a result whole or not at all, whatever the `limits.output` of the tool that it calls.
const MAX_RESULT_BYTES: u64 = 4 << 20;

/// A gateway for a command that is none. It has no clients, and starts when a tool first calls another.
pub struct OnDemand {
    host: Host,
    project: Project,
    gateway: OnceLock<Result<Arc<Gateway>>>,
}

impl OnDemand {
    pub fn new(host: &Host, project: &Project) -> Arc<Self> {
        Arc::new(Self { host: host.clone(), project: project.clone(), gateway: OnceLock::new() })
    }

    pub fn context(self: &Arc<Self>) -> Context {
        let on_demand = Arc::clone(self);
        let dispatch: Dispatch = Arc::new(move |call| {
            let gateway =
                on_demand.gateway.get_or_init(|| Gateway::start(on_demand.context(), Policy::default())).clone();
            async { gateway?.call_nested(call).await }.boxed()
        });
        Context::new(self.host.clone(), self.project.clone(), dispatch)
    }

    pub async fn shut_down(&self) {
        if let Some(Ok(gateway)) = self.gateway.get() {
            gateway.shut_down().await;
        }
    }
}

pub(super) fn dispatch_to(gateway: Weak<Gateway>) -> Dispatch {
    Arc::new(move |call| {
        let gateway = gateway.upgrade().ok_or_else(|| Kind::Unexpected.error("the gateway has stopped"));
        async { gateway?.call_nested(call).await }.boxed()
    })
}

impl Gateway {
    async fn call_nested(&self, NestedCall { tool, arguments, chain, cancel }: NestedCall) -> Result<CallToolResult> {
        let (client, overflow) = (chain.to_string(), Overflow::new(self.cx.project.results().folder, MAX_RESULT_BYTES));
        let control =
            CallControl { cancel, overflow: Some(Arc::clone(&overflow)), chain: Some(chain), ..CallControl::default() };
        let (name, tool) = (&tool.name, tool.operation.as_deref());
        let call = Call { client: &client, name, tool, arguments, control, waiting_notice: notice::Form::Resource };
        let mut result = self.call(call).await?;
        match overflow.take(&mut result)? {
            Some(overflowed) => {
                let error = Kind::Usage
                    .error(format!("its result is over the {} MiB that a tool can take", overflowed.limit >> 20));
                Err(error.hint("ask for less, or let it write to a mount"))
            }
            None => Ok(result),
        }
    }
}
