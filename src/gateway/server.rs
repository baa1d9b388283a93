//! The gateway as rmcp sees it, for both eras of the protocol.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, Implementation, InitializeRequestParams, InitializeResult,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, SubscriptionFilter,
    },
    service::{RequestContext, SubscriptionContext},
};
use tokio::sync::mpsc;

use super::{Call, Gateway};
use crate::{session::Watch, text};

const INSTRUCTIONS: &str = "\
smith makes tested, sandboxed tools on demand. When you need one that you lack:
1. smith_find {query} looks for it. Reuse beats writing: smith_create {name} readies a built-in tool.
2. Otherwise read the reference with smith_find {}, write a small YAML spec with a test, and send it to smith_create {spec}.
3. If that fails, the error has the line, the expected and actual values, or the log. Repair the spec and send it again.
4. smith_call {name, tool?, arguments} calls it at once, even if your list of tools has not changed.
A tool has no network, files or secrets unless its spec asks. If the answer says `approved: false`, ask the user to run its `approve` command; you cannot grant it.";

/// How often the task that announces changes looks whether its client has gone.
const LIVENESS_CHECK: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Face(pub Arc<Gateway>);

impl ServerHandler for Face {
    fn get_info(&self) -> InitializeResult {
        let narrowed = (!self.0.policy.may_create)
            .then(|| "This gateway does not create tools, so only steps 1 and 4 apply.".to_owned());
        let instructions: Vec<_> =
            [INSTRUCTIONS.to_owned()].into_iter().chain(narrowed).chain(self.0.roster().instructions()).collect();
        InitializeResult::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("smith", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions.join("\n\n"))
    }

    /// A client that shakes hands is of the older era, and is told of changes without asking.
    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let agreed = self.negotiate_initialize(&request)?;
        request.protocol_version = agreed.protocol_version.clone();
        let (peer, mut changes) = (context.peer, self.0.changed.subscribe());
        peer.set_peer_info(request);
        tokio::spawn(async move {
            while !peer.is_transport_closed() {
                match tokio::time::timeout(LIVENESS_CHECK, changes.changed()).await {
                    Ok(Ok(())) => drop(peer.notify_tool_list_changed().await),
                    Ok(Err(_)) => return,
                    Err(_) => {}
                }
            }
        });
        Ok(agreed)
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.0.changed.subscribe();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                Ok(()) = changes.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.permanent_tools().chain(self.0.roster().listed()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (gateway, token) = (&self.0, context.meta.get_progress_token());
        let client = context.client_info().map_or_else(|| "unnamed".into(), |client| client.name);
        let (listener, mut updates) = mpsc::unbounded_channel();
        let watch = Watch { cancel: context.ct.clone(), progress: token.is_some().then_some(listener), timeout: None };
        let mut arguments = request.arguments.unwrap_or_default();

        let answer = async {
            let watch = watch;
            if let Some(result) = gateway.call_permanent(&request.name, &mut arguments, &client, &watch).await {
                return Ok(result);
            }
            let roster = gateway.roster();
            // A tool that is refused or waits for approval has no route, and its caller should still learn why.
            let withheld = || {
                roster.servers().find(|(_, server)| {
                    server.tools.iter().any(|tool| tool.name == request.name)
                        && !roster.is_offered_otherwise(&request.name)
                })
            };
            let unknown = || {
                ErrorData::invalid_params(
                    format!("Unknown tool {}. smith_find searches the catalog.", text::head(&request.name, 80)),
                    None,
                )
            };
            let (name, tool) =
                roster.route(&request.name).or_else(|| Some((withheld()?.0, &request.name))).ok_or_else(unknown)?;
            Ok(gateway.call(Call { client: &client, name, tool: Some(tool), arguments, watch }).await)
        };
        // This ends when the answer has dropped its listener, so every update goes out before the result.
        let pass_on = async {
            while let (Some(mut update), Some(token)) = (updates.recv().await, &token) {
                update.progress_token = token.clone();
                let _ = context.peer.notify_progress(update).await;
            }
        };
        tokio::join!(answer, pass_on).0.map(Into::into)
    }
}
