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

use super::{
    Answer, Call, Gateway,
    elicit::{self, Question},
    notice,
    reporting::{pass_on, reporting_to},
};
use crate::{
    error::Result,
    factory::Options,
    ops::approve,
    revision::Revision,
    session::{CallControl, Overflow},
    text,
    trust::Consent,
};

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
pub struct Handler(pub Arc<Gateway>);

impl ServerHandler for Handler {
    fn get_info(&self) -> InitializeResult {
        let narrowed = (!self.0.policy.may_create)
            .then(|| "This gateway does not create tools, so only steps 1 and 4 apply.".to_owned());
        let instructions: Vec<_> =
            [INSTRUCTIONS.to_owned()].into_iter().chain(narrowed).chain(self.0.snapshot().instructions()).collect();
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
        Ok(ListToolsResult::with_all_items(self.0.permanent_tools().chain(self.0.snapshot().listed()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (listener, updates) = mpsc::unbounded_channel();
        let token = context.meta.get_progress_token();
        let control = CallControl {
            cancel: context.ct.clone(),
            progress: token.is_some().then_some(listener),
            ..CallControl::default()
        };
        // Passing on ends when the answer has dropped its listener, so every update goes out before the result.
        tokio::join!(self.answer_with_approval(request, &context, control), pass_on(updates, token, &context.peer)).0
    }
}

impl Handler {
    /// Answers, and if that needs an approval which the client can ask for, asks and answers again.
    async fn answer_with_approval(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        control: CallControl,
    ) -> Result<CallToolResponse, ErrorData> {
        let gateway = &self.0;
        if !elicit::can_ask(&gateway.cx, context) {
            return Ok(self.answer(request, context, &control, false).await?.result.into());
        }
        let mut answered = gateway.questions.close(&request);
        loop {
            let Answer { result, ask } = match answered {
                None => self.answer(request.clone(), context, &control, false).await?,
                Some((question, None)) => return Ok(question.unapproved.into()),
                Some((_, Some(consent))) => match self.approve(consent, &control).await {
                    Ok(()) => self.answer(request.clone(), context, &control, true).await?,
                    Err(error) => error.into(),
                },
            };
            let Some(question) = ask.and_then(|ask| Question::new(&gateway.cx, ask, &result)) else {
                return Ok(result.into());
            };
            if elicit::repeats_its_call(context) {
                return Ok(gateway.questions.open(question).map_or_else(|| result.into(), Into::into));
            }
            let consent = question.put_to(context).await;
            answered = Some((question, consent));
        }
    }

    async fn approve(&self, consent: Consent, control: &CallControl) -> Result<()> {
        let (cx, Revision { name, id, .. }) = (&self.0.cx, consent.revision());
        let (candidate, progress) = (approve::select(cx, name, Some(id))?, reporting_to(control, Arc::default()));
        candidate.register(cx, Some(consent), Options::default(), &progress).await.map(drop)
    }

    async fn answer(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        control: &CallControl,
        is_just_approved: bool,
    ) -> Result<Answer, ErrorData> {
        let (gateway, name) = (&self.0, request.name.clone());
        let overflow =
            Overflow::new(gateway.cx.project.results().folder, gateway.policy.max_result.unwrap_or(0) as u64);
        let control = CallControl { overflow: Some(Arc::clone(&overflow)), ..control.clone() };
        let Answer { result, ask } = self.answer_in_full(request, context, &control, is_just_approved).await?;
        if name == "smith_read" {
            return Ok(result.into());
        }
        let result = gateway.within_limit(result, &overflow, &name).await;
        Ok(result.map_or_else(Into::into, |result| Answer { result, ask }))
    }

    async fn answer_in_full(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        control: &CallControl,
        is_just_approved: bool,
    ) -> Result<Answer, ErrorData> {
        let (gateway, mut arguments) = (&self.0, request.arguments.unwrap_or_default());
        let client = context.client_info().map_or_else(|| "unnamed".into(), |client| client.name);
        if let Some(answer) =
            gateway.call_permanent(&request.name, &mut arguments, &client, control, is_just_approved).await
        {
            return Ok(answer.unwrap_or_else(Into::into));
        }
        let snapshot = gateway.snapshot();
        // A tool that is refused or waits for approval has no route, and its caller should still learn why.
        let withheld = || {
            snapshot.servers().find(|(_, server)| {
                server.tools.iter().any(|tool| tool.name == request.name)
                    && !snapshot.is_offered_otherwise(&request.name)
            })
        };
        let unknown = || {
            let message = format!("Unknown tool {}. smith_find searches the catalog.", text::head(&request.name, 80));
            ErrorData::invalid_params(message, None)
        };
        let (name, tool) =
            snapshot.route(&request.name).or_else(|| Some((withheld()?.0, &request.name))).ok_or_else(unknown)?;
        // A program that calls a tool by its own name reads the result's text as that tool's answer.
        let (waiting_notice, control) = (notice::Form::Resource, control.clone());
        let call = Call { client: &client, name, tool: Some(tool), arguments, control, waiting_notice };
        Ok(gateway.call(call).await.map_or_else(Into::into, Into::into))
    }
}
