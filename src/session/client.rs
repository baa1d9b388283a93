//! smith as the MCP client of one container.

use std::{path::Path, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleClient, ServiceError, ServiceExt,
    model::{
        CallToolRequest, CallToolRequestParams, CallToolResult, ClientConfig, ClientRequest, ContentBlock,
        CustomRequest, Implementation, JsonObject, ProgressNotificationParam, ProtocolVersion, ServerResult,
    },
    service::{PeerRequestOptions, RunningService},
    transport::Transport,
};
use serde_json::{Value, json};
use tokio::sync::{broadcast, mpsc};
use tokio_util::sync::CancellationToken;

use super::{Chain, Hooks, Launcher, Process, http::HttpTunnel, transport};
use crate::{
    error::{Error, Kind, OnPath, Result},
    protocol::{self, Caller, OverflowWanted, RequestNote},
    restriction::{Confirmed, Confirmer},
    sandbox::Sandbox,
    stderr::OnStderr,
    timer::Timer,
};

/// Generous, since a loaded machine may be starting many containers at once.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);
/// Updates that a slow listener may fall behind by. Older ones are dropped, as progress can be.
const PROGRESS_BACKLOG: usize = 256;
/// The engine tells a container's exit status a moment after its output has ended.
const EXIT_LAG: Duration = Duration::from_secs(2);
const SEE_STDERR: &str = "its stderr may say why";

pub struct Session {
    client: RunningService<RoleClient, ClientConfig>,
    pub process: Process,
    progress: broadcast::Sender<ProgressNotificationParam>,
    stray: Arc<Mutex<Option<String>>>,
    /// Present if the client speaks HTTP.
    pub tunnel: Option<HttpTunnel>,
}

/// How a caller follows and stops a call.
#[derive(Clone, Default)]
pub struct CallControl {
    pub cancel: CancellationToken,
    pub progress: Option<mpsc::UnboundedSender<ProgressNotificationParam>>,
    /// Hears what the call prints while it runs, and the steps of a build that it needs first.
    pub on_printed: Option<OnStderr>,
    /// Whether the call ends only once all that it wrote to stderr has been passed on, even if the tool has never used that.
    pub awaits_stderr: bool,
    /// The mark that it then waits for.
    pub stderr_mark: Option<u64>,
    /// For a server that does not keep its own time, or has hung. For a wrapped one it counts from the last progress.
    pub timeout: Option<Duration>,
    /// Takes a result that is over `limits.output`, which is otherwise cut or refused.
    pub overflow: Option<OverflowWanted>,
    /// Without one, a wrapped server's questions are refused.
    pub caller: Option<Caller>,
    /// Present if another tool makes the call.
    pub chain: Option<Chain>,
    /// The number by which the handler's own calls to other tools are known to come from this one.
    pub parent: Option<u64>,
    /// Tells the client apart from others of its name. Present on stdio, on HTTP with a session, and for a tab of the page.
    pub session: Option<u64>,
    /// Asks the user about what is restricted, in this call and in those that it makes.
    pub confirmer: Confirmer,
    /// Present if the call itself has had to ask.
    pub confirmed: Option<Confirmed>,
}

impl CallControl {
    /// Drops `work` if the call is cancelled first.
    pub async fn unless_cancelled<T, E: From<Error>>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        self.cancel.run_until_cancelled(work).await.ok_or_else(cancelled)?
    }
}

impl Session {
    /// Starts the tool and shakes hands with it: over HTTP if the sandbox gives it a token, and otherwise on stdio.
    /// `blame` is the kind of the error if the container starts and the server in it fails.
    pub async fn open(launcher: &Launcher<'_>, sandbox: Sandbox, mut hooks: Hooks, blame: Kind) -> Result<Self> {
        let token = sandbox.settings.env.get("SMITH_TOKEN").cloned();
        // Only a request on stdio would resume it.
        hooks.pauses &= token.is_none();
        let (process, lines) = Process::start(launcher, sandbox, true, hooks).await?;
        let progress = broadcast::Sender::new(PROGRESS_BACKLOG);
        let stray = Arc::default();
        let mut transport = transport::Lines {
            input: process.input(),
            lines,
            progress: progress.clone(),
            stray: Arc::clone(&stray),
            last_call: None,
        };
        let tunnel = token
            .map(|token| HttpTunnel::open(Arc::clone(&process.services.relay), &token))
            .transpose()
            .on("listen in", Path::new("/tmp"))?;
        let handshake = async {
            let Some(tunnel) = &tunnel else {
                return client_config().serve(transport).await.map_err(|cause| cause.to_string());
            };
            // Nothing should come on stdout, but it is still read, for the relay and for stray output.
            tokio::spawn(async move { while transport.receive().await.is_some() {} });
            tokio::select! {
                http = tunnel.transport() => client_config().serve(http).await.map_err(|cause| cause.to_string()),
                _ = process.exit_status() => Err("it exited".into()),
            }
        };
        let _timer = Timer::start("MCP handshake");
        let problem = match tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await {
            Ok(Ok(client)) => return Ok(Self { client, process, progress, stray, tunnel }),
            Ok(Err(problem)) => problem,
            Err(_) => format!("no answer within {}s", HANDSHAKE_TIMEOUT.as_secs()),
        };
        process.kill().await;
        let error = blame.error(format!("the server did not complete the MCP handshake: {problem}"));
        Err(error.hint(SEE_STDERR).with("test", "handshake").with("stderr", process.stderr()))
    }

    pub async fn tools(&self) -> Result<Vec<Value>, ServiceError> {
        Ok(self.client.list_all_tools().await?.into_iter().map(|tool| json!(tool)).collect())
    }

    pub async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        control: &CallControl,
    ) -> Result<CallToolResult, ServiceError> {
        let request = CallToolRequest::new(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        match self.request(ClientRequest::CallToolRequest(request), control).await? {
            ServerResult::CallToolResult(result) => Ok(result),
            _ => Err(ServiceError::UnexpectedResponse),
        }
    }

    pub async fn request(&self, request: ClientRequest, control: &CallControl) -> Result<ServerResult, ServiceError> {
        if control.cancel.is_cancelled() {
            return Err(ServiceError::Cancelled { reason: None });
        }
        let mut updates = self.progress.subscribe();
        let is_wrapped = self.process.wrapped().is_some();
        let new_deadline =
            || futures::future::OptionFuture::from(control.timeout.map(|timeout| control.confirmer.sleep(timeout)));
        let mut deadline = std::pin::pin!(new_deadline());
        let mut holding = std::pin::pin!(self.process.hold_while_asking(&control.confirmer));
        let mut options = PeerRequestOptions::no_options();
        if self.process.is_supervised {
            let note = RequestNote {
                overflow: control.overflow,
                caller: control.caller.as_ref().filter(|_| is_wrapped),
                parent: control.parent,
                wants_printed: control.on_printed.is_some(),
                stderr_mark: control.stderr_mark,
            };
            options.meta = note.into_meta();
        }
        let mut sent = self.client.send_cancellable_request(request, options).await?;
        loop {
            tokio::select! {
                // In this order, so that every update is passed on before the result is.
                biased;
                update = updates.recv(), if control.progress.is_some() || is_wrapped => {
                    let Some(update) = update.ok().filter(|update| update.progress_token == sent.progress_token) else { continue };
                    if is_wrapped {
                        deadline.set(new_deadline());
                    }
                    self.pass_on(update, control);
                }
                reply = &mut sent.rx => return reply.map_err(|_| ServiceError::TransportClosed)?,
                never = &mut holding => match never {},
                Some(()) = &mut deadline => {
                    sent.cancel(None).await?;
                    return Err(ServiceError::Timeout { timeout: control.timeout.unwrap_or_default() });
                }
                () = control.cancel.cancelled() => {
                    sent.cancel(None).await?;
                    return Err(ServiceError::Cancelled { reason: None });
                }
            }
        }
    }

    fn pass_on(&self, mut update: ProgressNotificationParam, control: &CallControl) {
        if let Some((lines, listener)) = protocol::printed_in(&update).zip(control.on_printed.as_ref()) {
            listener(&self.process.redactor().redact(lines));
        } else if let Some(listener) = &control.progress {
            update.meta = None;
            update.message = update.message.map(|message| self.process.redactor().redact(&message));
            let _ = listener.send(update);
        }
    }

    /// Has a wrapped server report its prompts and resources, now and when they change.
    pub fn follow_lists(&self) -> impl Future<Output = Result<(), ServiceError>> + use<> {
        let peer = self.client.peer().clone();
        let request = CustomRequest::new(protocol::FOLLOW_LISTS, None);
        async move { peer.send_request(ClientRequest::CustomRequest(request)).await.map(drop) }
    }

    /// Ends the tool's input, and returns its exit status. A wrapped server is given time to save its work and end its session.
    pub async fn finish(&self, grace: Duration) -> Option<i64> {
        if self.process.wrapped().is_some() && self.tunnel.is_none() {
            self.process.end_input();
        } else {
            self.process.input().close();
        }
        self.process.exit_within(grace).await
    }

    pub fn is_open(&self) -> bool {
        !self.client.is_transport_closed() && self.process.can_take_requests()
    }

    /// The first thing on stdout that was not JSON-RPC.
    pub fn stray_output(&self) -> Option<String> {
        self.stray.lock().clone()
    }

    /// Gives a failed request as an error, with the tool's stderr.
    pub async fn explain(&self, cause: ServiceError) -> Error {
        let error = match &cause {
            ServiceError::TransportClosed | ServiceError::TransportSend(_) => {
                Kind::Unexpected.error("the tool's container stopped before it answered").hint(self.why_stopped().await)
            }
            ServiceError::McpError(error) => {
                Kind::Unexpected.error(format!("the server refused the request: {}", error.message)).hint(SEE_STDERR)
            }
            ServiceError::Cancelled { .. } => return cancelled().hint("it may have had its effect").caused_by(cause),
            other => Kind::Unexpected.error(format!("the request failed: {other}")).hint(SEE_STDERR),
        };
        error.with("stderr", self.process.stderr()).caused_by(cause)
    }

    async fn why_stopped(&self) -> String {
        if !self.process.sees_mounts_rightly() {
            return "its stderr says what has changed in its mounts; call it again".into();
        }
        match tokio::time::timeout(EXIT_LAG, self.process.exit_status()).await {
            Ok(Some(status)) => format!("it exited with status {status}, and {SEE_STDERR}"),
            Ok(None) => "the connection to the engine was lost; check that the engine is running".into(),
            Err(_) => SEE_STDERR.into(),
        }
    }
}

/// Gives an error as a result that a model can read. That is a server's own words, or else the JSON that the
/// command line gives with `--json`, less what that repeats.
pub fn failure(error: Error) -> CallToolResult {
    error.log_causes();
    let refusal = refusal_in(&error).map(|refusal| refusal.message.to_string());
    let text = refusal.unwrap_or_else(|| error.without_repeats().to_json().to_string());
    CallToolResult::error(vec![ContentBlock::text(text)])
}

/// Gives the server's own error, if that is what `error` came from.
pub fn refusal_in(error: &Error) -> Option<&ErrorData> {
    if let ServiceError::McpError(refusal) = error.cause_of_type()? { Some(refusal) } else { None }
}

fn cancelled() -> Error {
    Kind::Unexpected.error("the call was cancelled")
}

/// Hand-written servers predate the stateless protocol, and every server takes this handshake.
fn client_config() -> ClientConfig {
    let mut config = ClientConfig::default();
    config.protocol_version = ProtocolVersion::V_2025_11_25;
    config.client_info = Implementation::new("smith", env!("CARGO_PKG_VERSION"));
    config
}
