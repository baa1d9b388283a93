//! The gateway as rmcp sees it, for both eras of the protocol.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{self, ErrorCode, InputRequiredResult, PaginatedRequestParams as Page, ServerNotification},
    service::{RequestContext, SubscriptionContext},
};
use serde_json::json;
use tokio::sync::mpsc;

use super::{
    Gateway,
    client::Client,
    forward::Asker,
    http::SESSION_HEADER,
    questions::{Step, answer_in},
    refusal_in,
    reporting::pass_on,
};
use crate::{
    error::{Error, Kind},
    session::{Answer, CallControl, Caller},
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

type Context = RequestContext<RoleServer>;
type Result<T> = std::result::Result<T, ErrorData>;

/// There is one for each session, and one for each request that has none.
pub struct Handler {
    pub(super) gateway: Arc<Gateway>,
    client: Arc<Client>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> model::InitializeResult {
        let narrowed = (!self.gateway.policy.may_create)
            .then(|| "This gateway does not create tools, so only steps 1 and 4 apply.".to_owned());
        let instructions: Vec<_> = [INSTRUCTIONS.to_owned()]
            .into_iter()
            .chain(narrowed)
            .chain(self.gateway.snapshot().instructions())
            .collect();
        // All of them, since a server that has prompts or resources may join the catalog at any time.
        let capabilities = json!({
            "tools": { "listChanged": true },
            "prompts": { "listChanged": true },
            "resources": { "listChanged": true, "subscribe": true },
            "completions": {},
            "logging": {},
        });
        model::InitializeResult::new(serde_json::from_value(capabilities).unwrap_or_default())
            .with_server_info(model::Implementation::new("smith", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions.join("\n\n"))
    }

    /// A client that shakes hands is of the older era, and is told of changes without asking.
    async fn initialize(
        &self,
        mut request: model::InitializeRequestParams,
        context: Context,
    ) -> Result<model::InitializeResult> {
        let agreed = self.negotiate_initialize(&request)?;
        request.protocol_version = agreed.protocol_version.clone();
        let (peer, mut notifications) = (context.peer, self.client.notifications(&self.gateway));
        peer.set_peer_info(request);
        tokio::spawn(async move {
            while !peer.is_transport_closed() {
                for notification in tokio::time::timeout(LIVENESS_CHECK, notifications.next()).await.unwrap_or_default()
                {
                    let _ = peer.send_notification(notification).await;
                }
            }
        });
        Ok(agreed)
    }

    fn accepted_subscription_filter(&self, requested: &model::SubscriptionFilter) -> Option<model::SubscriptionFilter> {
        Some(requested.clone())
    }

    /// The sink refuses what the client has not asked for.
    async fn listen(&self, context: SubscriptionContext) -> Result<()> {
        let (listener, asker) = (Client::new(), self.asker(context.request_context()));
        let mut notifications = listener.notifications(&self.gateway);
        for address in context.accepted().resource_subscriptions.iter().flatten() {
            if let Ok(subscription) = self.gateway.subscribe(address, &asker).await {
                listener.interests().subscriptions.insert(address.clone(), subscription);
            }
        }
        loop {
            let next = tokio::select! {
                () = context.cancelled() => return Ok(()),
                next = notifications.next() => next,
            };
            for notification in next.into_iter().filter(|one| !matches!(one, ServerNotification::CustomNotification(_)))
            {
                let _ = context.sink().send(notification).await;
            }
        }
    }

    async fn list_tools(&self, _: Option<Page>, _: Context) -> Result<model::ListToolsResult> {
        let gateway = &self.gateway;
        Ok(model::ListToolsResult::with_all_items(
            gateway.permanent_tools().chain(gateway.snapshot().listed()).collect(),
        ))
    }

    async fn list_prompts(&self, _: Option<Page>, _: Context) -> Result<model::ListPromptsResult> {
        Ok(model::ListPromptsResult::with_all_items(self.gateway.snapshot().prompts()))
    }

    async fn list_resources(&self, _: Option<Page>, _: Context) -> Result<model::ListResourcesResult> {
        Ok(model::ListResourcesResult::with_all_items(self.gateway.snapshot().resources.listed(&self.gateway.policy)))
    }

    async fn list_resource_templates(&self, _: Option<Page>, _: Context) -> Result<model::ListResourceTemplatesResult> {
        let templates = self.gateway.snapshot().resources.templates(&self.gateway.policy);
        Ok(model::ListResourceTemplatesResult::with_all_items(templates))
    }

    async fn call_tool(
        &self,
        request: model::CallToolRequestParams,
        context: Context,
    ) -> Result<model::CallToolResponse> {
        let answer = answer_in(request.request_state.as_deref(), request.input_responses.as_ref());
        self.attend(&context, answer, |asker| self.answer_with_approval(request.clone(), &context, asker.control)).await
    }

    async fn get_prompt(
        &self,
        request: model::GetPromptRequestParams,
        context: Context,
    ) -> Result<model::GetPromptResponse> {
        let answer = answer_in(request.request_state.as_deref(), request.input_responses.as_ref());
        let attempt = |asker| async { step(self.gateway.get_prompt(&request, asker).await, ErrorCode::INVALID_PARAMS) };
        self.attend(&context, answer, attempt).await
    }

    async fn read_resource(
        &self,
        request: model::ReadResourceRequestParams,
        context: Context,
    ) -> Result<model::ReadResourceResponse> {
        let answer = answer_in(request.request_state.as_deref(), request.input_responses.as_ref());
        let attempt = |asker| async {
            step(self.gateway.read_resource(&request.uri, asker).await, ErrorCode::RESOURCE_NOT_FOUND)
        };
        self.attend(&context, answer, attempt).await
    }

    async fn complete(&self, request: model::CompleteRequestParams, context: Context) -> Result<model::CompleteResult> {
        let completed = self.gateway.complete(request, self.asker(&context)).await;
        completed.map_err(|error| protocol_error(&error, ErrorCode::INVALID_PARAMS))
    }

    async fn subscribe(&self, request: model::SubscribeRequestParams, context: Context) -> Result<()> {
        let subscribed = self.gateway.subscribe(&request.uri, &self.asker(&context)).await;
        let subscription = subscribed.map_err(|error| protocol_error(&error, ErrorCode::RESOURCE_NOT_FOUND))?;
        self.client.interests().subscriptions.insert(request.uri, subscription);
        Ok(())
    }

    async fn unsubscribe(&self, request: model::UnsubscribeRequestParams, context: Context) -> Result<()> {
        let subscription = self.client.interests().subscriptions.remove(&request.uri);
        if let Some(subscription) = subscription {
            self.gateway.unsubscribe(subscription, &self.asker(&context)).await;
        }
        Ok(())
    }

    #[expect(deprecated, reason = "clients of the older era use logging")]
    async fn set_level(&self, request: model::SetLevelRequestParams, _: Context) -> Result<()> {
        self.client.interests().log_level = Some(json!(request.level));
        Ok(())
    }
}

impl Handler {
    pub fn new(gateway: Arc<Gateway>) -> Self {
        Self { gateway, client: Client::new() }
    }

    /// For a request that has no progress and no questions.
    fn asker(&self, context: &Context) -> Asker {
        let head = context.extensions.get::<hyper::http::request::Parts>();
        let session = head.is_none_or(|head| head.headers.contains_key(SESSION_HEADER)).then_some(self.client.id);
        Asker {
            client: client_name(context),
            control: CallControl { cancel: context.ct.clone(), session, ..CallControl::default() },
        }
    }

    /// Runs a request with its progress and its questions. `answer` is to a question that an earlier request returned.
    async fn attend<T, Attempt>(
        &self,
        context: &Context,
        answer: Option<Answer>,
        attempt: impl Fn(Asker) -> Attempt,
    ) -> Result<T>
    where
        T: From<InputRequiredResult>,
        Attempt: Future<Output = Result<Step<T>>>,
    {
        let ((listener, updates), token) = (mpsc::unbounded_channel(), context.meta.get_progress_token());
        let Asker { client, mut control } = self.asker(context);
        control.progress = token.is_some().then_some(listener);
        control.caller = Some(Caller {
            id: self.client.id.to_string(),
            capabilities: context.client_capabilities(),
            log_level: self.client.interests().log_level.clone(),
            read_only: self.gateway.policy.read_only,
            answer,
        });
        let attempt = |control| attempt(Asker { client: client.clone(), control });
        // Passing on ends when the answer has dropped its listener, so every update goes out before the result.
        tokio::join!(self.gateway.with_questions(context, control, attempt), pass_on(updates, token, &context.peer)).0
    }
}

pub(super) fn client_name(context: &Context) -> String {
    context.client_info().map_or_else(|| "unnamed".into(), |client| client.name)
}

fn step<T>(outcome: crate::error::Result<impl Into<T>>, not_found: ErrorCode) -> Result<Step<T>> {
    outcome.map(|done| Step::Done(done.into())).or_else(|error| {
        error.cause_of_type().cloned().map(Step::Asks).ok_or_else(|| protocol_error(&error, not_found))
    })
}

/// A server's own error stays as it is.
fn protocol_error(error: &Error, not_found: ErrorCode) -> ErrorData {
    let code = match error.kind {
        Kind::NotFound => not_found,
        Kind::Usage => ErrorCode::INVALID_PARAMS,
        _ => ErrorCode::INTERNAL_ERROR,
    };
    refusal_in(error).cloned().unwrap_or_else(|| {
        ErrorData::new(
            code,
            [&error.message].into_iter().chain(&error.hint).cloned().collect::<Vec<_>>().join(": "),
            Some(json!(error)),
        )
    })
}
