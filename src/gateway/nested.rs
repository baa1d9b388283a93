//! Makes the calls of one tool to another. They take the way of a client's calls, through the policy and the pool.

use std::sync::{Arc, OnceLock, Weak};

use futures::FutureExt;
use rmcp::model::CallToolResult;

use super::{Call, Gateway, Policy, snapshot::Snapshot};
use crate::{
    context::Context,
    error::{Kind, Result},
    factory::Options,
    host::Host,
    ops::ready,
    progress::Progress,
    sandbox::{Callee, Profile},
    session::{CallControl, Chain, Dispatch, Instance, NestedCall, Overflow, notice},
    spec::ToolName,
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

    /// What is checked only for a call from a tool.
    pub(super) fn admit_nested(&self, chain: &Chain, callee: &Instance, operation: &str) -> Result<()> {
        let name = &callee.profile.name;
        chain.check_grant(ToolName { name: name.clone(), operation: Some(operation.into()) }, &callee.access)?;

        // A stateful tool takes one call at a time, so two that called each other at once would wait forever.
        let reached = if callee.is_stateful() { self.cx.callees(&callee.profile) } else { Vec::new() };
        let is_stateful = |name| matches!(self.cx.project.records().get(name), Ok(Some(one)) if one.profile.stateful);
        match reached.iter().map(|one| &one.tool.name).find(|other| chain.has_caller(other) && is_stateful(other)) {
            Some(caller) => Err(Kind::Usage
                .error(format!(
                    "{caller} and {name} are stateful and can call each other, so each may wait for the other"
                ))
                .hint("take one of them out of the other's `permissions.tools`")),
            None => Ok(()),
        }
    }

    /// A build may run live tests, so a tool that the policy refuses is not built.
    pub(super) async fn build_callees(&self, snapshot: &Snapshot, caller: &Profile) {
        let mut callees = self.cx.callees(caller);
        callees.retain(|Callee { tool, .. }| {
            snapshot.server(&tool.name).is_some_and(|server| self.policy.offers_any(&tool.name, &server.tools))
        });
        ready::build_callees(&self.cx, callees, Options::default(), &Progress::silent()).await;
    }
}
