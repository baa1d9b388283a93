//! The gateway as rmcp sees it, for both eras of the protocol.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{self, ErrorCode, InputRequiredResult, PaginatedRequestParams as Page, ServerNotification},
    service::{RequestContext, SubscriptionContext},
};
use serde_json::json;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{
    Gateway, calls,
    client::{Asker, Client},
    forward,
    jobs::{self, Work, read::Reading, tasks},
    questions::{Repeated, Round, Step, until_done},
    reporting::pass_on,
    so_far::SoFar,
};
use crate::{
    error::{Error, Kind},
    protocol::Caller,
    session::{CallControl, failure, refusal_in},
    trust::Halt,
};

pub const SESSION_HEADER: &str = "mcp-session-id";

const INSTRUCTIONS: &str = "\
smith runs code in a sandbox, and keeps what is needed again as tested tools.
1. smith_find {query} looks for a tool that does the job. smith_create {name} readies a built-in one.
2. Otherwise run it: smith_exec {language, code} runs a script once, or a handler that calls other tools in a loop.
3. Keep it if it will be needed again: smith_create {run: \"last\", name, description} makes a tool, whose test is that run.
4. smith_call {name, tool?, arguments} calls a tool at once, even if your list of tools has not changed.
To design a tool yourself, read the reference with smith_find {}, and send a YAML spec with a test to smith_create {spec}. A failure has the line, the values or the log.
Code has no network, files or secrets unless it asks. If an answer has an `approve` or `confirm` command, ask the user to run it; you cannot grant it.";

/// How often the task that announces changes looks whether its client has gone.
const LIVENESS_CHECK: Duration = Duration::from_secs(60);

type Context = RequestContext<RoleServer>;
type Result<T> = std::result::Result<T, ErrorData>;

/// There is one for each session, and one for each request that has none.
#[derive(Clone)]
pub struct Handler {
    gateway: Arc<Gateway>,
    client: Arc<Client>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> model::InitializeResult {
        let policy = &self.gateway.runner.policy;
        let narrowed = match (policy.may_create, policy.offers_runs()) {
            (true, true) => None,
            (true, false) => Some("This gateway runs no code once, so steps 2 and 3 do not apply.".to_owned()),
            (false, true) => Some("This gateway does not create tools, so only steps 1, 2 and 4 apply.".to_owned()),
            (false, false) => Some("This gateway does not create tools, so only steps 1 and 4 apply.".to_owned()),
        };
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
            "extensions": { model::TASKS_EXTENSION_ID: {} },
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
        let peer = context.peer;
        let mut notifications = self.client.notifications(&self.gateway);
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
        let listener = Client::new();
        let asker = self.asker(context.request_context());
        let mut notifications = listener.notifications(&self.gateway);
        for address in context.accepted().resource_subscriptions.iter().flatten() {
            if let Ok(subscription) = forward::subscribe(&self.gateway, address, &asker).await {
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
            calls::own_tools(&gateway.runner.policy).chain(gateway.snapshot().listed()).collect(),
        ))
    }

    async fn list_prompts(&self, _: Option<Page>, _: Context) -> Result<model::ListPromptsResult> {
        Ok(model::ListPromptsResult::with_all_items(self.gateway.snapshot().prompts()))
    }

    async fn list_resources(&self, _: Option<Page>, _: Context) -> Result<model::ListResourcesResult> {
        Ok(model::ListResourcesResult::with_all_items(
            self.gateway.snapshot().resources.listed(&self.gateway.runner.policy),
        ))
    }

    async fn list_resource_templates(&self, _: Option<Page>, _: Context) -> Result<model::ListResourceTemplatesResult> {
        let templates = self.gateway.snapshot().resources.templates(&self.gateway.runner.policy);
        Ok(model::ListResourceTemplatesResult::with_all_items(templates))
    }

    async fn call_tool(
        &self,
        mut request: model::CallToolRequestParams,
        context: Context,
    ) -> Result<model::CallToolResponse> {
        if request.name == "smith_read" {
            return self.read(&request, &context).await;
        }
        let patience = match calls::take_patience(&mut request, &self.gateway.runner.policy) {
            Ok(Some(patience)) => patience,
            Ok(None) => return self.call(&request, &context).await,
            Err(error) => return Ok(failure(error).into()),
        };
        let request = Arc::new(request);
        let work = self.detachable(Arc::clone(&request), context.clone());
        let subject = || calls::subject(&self.gateway, &request, self.asker(&context).client);
        jobs::answer_within(&self.gateway.jobs, patience, work, subject, &context).await
    }

    async fn get_task(&self, request: model::GetTaskParams, _: Context) -> Result<model::GetTaskResult> {
        tasks::get(&self.gateway.jobs, &request.task_id).await.map(model::GetTaskResult::new).map_err(task_error)
    }

    async fn update_task(&self, request: model::UpdateTaskParams, _: Context) -> Result<()> {
        tasks::update(&self.gateway.jobs, &request.task_id, &request.input_responses).map_err(task_error)
    }

    async fn cancel_task(&self, request: model::CancelTaskParams, _: Context) -> Result<()> {
        tasks::cancel(&self.gateway.jobs, &request.task_id).map_err(task_error)
    }

    async fn get_prompt(
        &self,
        request: model::GetPromptRequestParams,
        context: Context,
    ) -> Result<model::GetPromptResponse> {
        let repeated = (request.request_state.as_deref(), request.input_responses.as_ref());
        let attempt = |round: Round| async {
            step(forward::get_prompt(&self.gateway, &request, round.asker).await, ErrorCode::INVALID_PARAMS)
        };
        self.attend(&context, repeated, attempt).await
    }

    async fn read_resource(
        &self,
        request: model::ReadResourceRequestParams,
        context: Context,
    ) -> Result<model::ReadResourceResponse> {
        let repeated = (request.request_state.as_deref(), request.input_responses.as_ref());
        let attempt = |round: Round| async {
            step(forward::read_resource(&self.gateway, &request.uri, round.asker).await, ErrorCode::RESOURCE_NOT_FOUND)
        };
        self.attend(&context, repeated, attempt).await
    }

    async fn complete(&self, request: model::CompleteRequestParams, context: Context) -> Result<model::CompleteResult> {
        let completed = forward::complete(&self.gateway, request, self.asker(&context)).await;
        completed.map_err(|halt| protocol_error(&halt.into(), ErrorCode::INVALID_PARAMS))
    }

    async fn subscribe(&self, request: model::SubscribeRequestParams, context: Context) -> Result<()> {
        let subscribed = forward::subscribe(&self.gateway, &request.uri, &self.asker(&context)).await;
        let subscription = subscribed.map_err(|halt| protocol_error(&halt.into(), ErrorCode::RESOURCE_NOT_FOUND))?;
        self.client.interests().subscriptions.insert(request.uri, subscription);
        Ok(())
    }

    async fn unsubscribe(&self, request: model::UnsubscribeRequestParams, context: Context) -> Result<()> {
        let subscription = self.client.interests().subscriptions.remove(&request.uri);
        if let Some(subscription) = subscription {
            forward::unsubscribe(&self.gateway, subscription, &self.asker(&context)).await;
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
            client: context.client_info().map_or_else(|| "unnamed".into(), |client| client.name),
            control: CallControl { cancel: context.ct.clone(), session, ..CallControl::default() },
        }
    }

    async fn call(&self, request: &model::CallToolRequestParams, context: &Context) -> Result<model::CallToolResponse> {
        let repeated = (request.request_state.as_deref(), request.input_responses.as_ref());
        self.attend(context, repeated, |round| calls::answer(&self.gateway, request, round)).await
    }

    /// Gives the call as work that may go on after its answer, at which rmcp cancels a request's own token.
    fn detachable(&self, request: Arc<model::CallToolRequestParams>, mut context: Context) -> Work {
        context.ct = CancellationToken::new();
        let cancel = context.ct.clone();
        let so_far = SoFar::new();
        context.extensions.insert(Arc::clone(&so_far));
        let shared = Arc::new((self.clone(), context));
        let start = move |repetition| {
            let shared = Arc::clone(&shared);
            let mut request = Arc::clone(&request);
            if let Some((state, responses)) = repetition {
                let repeated = Arc::make_mut(&mut request);
                repeated.request_state = state;
                repeated.input_responses = Some(responses);
            }
            async move {
                let (handler, context) = &*shared;
                handler.call(&request, context).await
            }
            .boxed()
        };
        Work { start: Box::new(start), cancel, so_far }
    }

    /// The responses that it brings are for a job's question, and not for one of its own.
    async fn read(&self, request: &model::CallToolRequestParams, context: &Context) -> Result<model::CallToolResponse> {
        let reading =
            Reading { jobs: &self.gateway.jobs, client: context, responses: request.input_responses.as_ref() };
        let read = async || reading.answer(calls::read(request.arguments.clone().unwrap_or_default())?).await;
        let attempt = |_| async { Ok(Step::Done(read().await.unwrap_or_else(|error| failure(error).into()))) };
        self.attend(context, (None, None), attempt).await
    }

    /// Runs a request with its progress and its questions.
    async fn attend<T, Attempt>(
        &self,
        context: &Context,
        repeated: Repeated<'_>,
        attempt: impl Fn(Round) -> Attempt,
    ) -> Result<T>
    where
        T: From<InputRequiredResult>,
        Attempt: Future<Output = Result<Step<T>>>,
    {
        let (listener, updates) = mpsc::unbounded_channel();
        let token = context.meta.get_progress_token();
        let so_far = SoFar::of(context);
        let mut asker = self.asker(context);
        asker.control.progress = (token.is_some() || so_far.is_some()).then_some(listener);
        asker.control.on_printed = so_far.map(SoFar::listener);
        asker.control.caller = Some(Caller {
            id: self.client.id.to_string(),
            capabilities: context.client_capabilities(),
            log_level: self.client.interests().log_level.clone(),
            answer: None,
        });
        // Passing on ends when the answer has dropped its listener, so every update goes out before the result.
        let answering = until_done(&self.gateway, context, asker, repeated, attempt);
        tokio::join!(answering, pass_on(updates, token, &context.peer, so_far.map(Arc::as_ref))).0
    }
}

fn step<T>(outcome: std::result::Result<impl Into<T>, Halt>, not_found: ErrorCode) -> Result<Step<T>> {
    match outcome {
        Ok(done) => Ok(Step::Done(done.into())),
        Err(Halt::ServerAsks(name, question)) => Ok(Step::ServerAsks(name, question)),
        Err(halt) => Err(protocol_error(&halt.into(), not_found)),
    }
}

fn task_error(error: Error) -> ErrorData {
    protocol_error(&error, ErrorCode::INVALID_PARAMS)
}

/// A server's own error stays as it is.
fn protocol_error(error: &Error, not_found: ErrorCode) -> ErrorData {
    let code = match error.kind {
        Kind::NotFound => not_found,
        Kind::Usage => ErrorCode::INVALID_PARAMS,
        _ => ErrorCode::INTERNAL_ERROR,
    };
    refusal_in(error).cloned().unwrap_or_else(|| ErrorData::new(code, error.in_one_line(), Some(json!(error))))
}
