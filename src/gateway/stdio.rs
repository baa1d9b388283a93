//! The gateway on stdin and stdout.

use std::{
    collections::HashSet,
    io::{self, BufRead, Read},
    sync::Arc,
    time::Duration,
};

use futures::FutureExt;
use rmcp::{
    ErrorData, RoleServer,
    model::{
        CallToolRequest, ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, JsonRpcRequest,
        RequestId, ServerJsonRpcMessage, ServerNotification,
    },
    transport::Transport,
};
use serde::de::IgnoredAny;
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
};
use tokio_util::sync::CancellationToken;

use super::{Gateway, MAX_MESSAGE_BYTES, Outbox, server::Handler};

/// How much may wait to be read before the client is made to wait. Each line counts as at least a page.
const BACKLOG_BYTES: usize = 2 * MAX_MESSAGE_BYTES;
const PAGE_BYTES: usize = 4096;
/// With more than this unread, the client's next requests wait and its progress is dropped. Its calls go on.
const MAX_UNREAD_BYTES: usize = 64 << 20;
/// How long a gateway that is told to stop waits for its last replies to be made and read.
const LAST_REPLIES_TIME: Duration = Duration::from_secs(1);

/// With its share of the backlog.
type Line = (Vec<u8>, OwnedSemaphorePermit);

/// Serves until input has ended and every request has its reply. `stop_signal` ends the input, and the calls in flight.
pub async fn serve(gateway: Arc<Gateway>, stop_signal: impl Future<Output = ()>) -> io::Result<()> {
    let stdout = Outbox::new(io::stdout())?;
    let (sender, lines) = mpsc::unbounded_channel();
    let runtime = Handle::current();
    std::thread::spawn(move || read_lines(&sender, &runtime));
    let stop = CancellationToken::new();
    let stdio = Stdio { lines, stop: stop.clone(), unanswered: HashSet::new(), asked: Vec::new(), stdout };
    let stopping = async {
        stop_signal.await;
        stop.cancel();
        gateway.runner.shut_down().await;
        tokio::time::sleep(LAST_REPLIES_TIME).await;
    };
    // Without rmcp's own handshake, which would refuse a bare call.
    let serving = rmcp::service::serve_directly(Handler::new(Arc::clone(&gateway)), stdio, None).waiting();
    tokio::select! { _ = serving => {}, () = stopping => {} }
    Ok(())
}

/// Sends each line. One that is too long is cut to a byte over the limit, so that it is still seen to be too long.
fn read_lines(sender: &mpsc::UnboundedSender<Line>, runtime: &Handle) -> Option<()> {
    let backlog = Arc::new(Semaphore::new(BACKLOG_BYTES));
    let mut stdin = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let read = (&mut stdin).take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line);
        let length = read.ok().filter(|&length| length > 0)?;
        if length > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
            stdin.skip_until(b'\n').ok()?;
        }
        if !line.trim_ascii().is_empty() {
            let room = runtime.block_on(Arc::clone(&backlog).acquire_many_owned(length.max(PAGE_BYTES) as u32)).ok()?;
            sender.send((line, room)).ok()?;
        }
    }
}

/// rmcp abandons calls five seconds after input ends. So this reports the end only once every request has its reply.
struct Stdio {
    lines: mpsc::UnboundedReceiver<Line>,
    stop: CancellationToken,
    unanswered: HashSet<RequestId>,
    /// The gateway's own requests that the client has not answered.
    asked: Vec<RequestId>,
    stdout: Outbox,
}

impl Stdio {
    fn write(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.stdout.send_at_once(line);
        Ok(())
    }

    /// It may wait forever: rmcp drops this future and calls it again after each message that it sends.
    async fn next_message(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            self.stdout.until_at_most(MAX_UNREAD_BYTES).await;
            let Some((line, _)) = self.stop.run_until_cancelled(self.lines.recv()).await.flatten() else {
                if let Some(id) = self.asked.pop() {
                    let error = ErrorData::internal_error("The input has ended", None);
                    return Some(JsonRpcMessage::error(error, Some(id)));
                }
                return if self.unanswered.is_empty() { None } else { std::future::pending().await };
            };
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            let Ok(message) = parse(line) else {
                let _ = self.write(&invalid_message_reply(line));
                continue;
            };
            // A subscription is never answered, and neither is a cancelled request.
            match &message {
                JsonRpcMessage::Request(request)
                    if !matches!(request.request, ClientRequest::SubscriptionsListenRequest(_)) =>
                {
                    self.unanswered.insert(request.id.clone());
                }
                JsonRpcMessage::Notification(notice) => {
                    if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                        self.unanswered.retain(|id| Some(id) != cancelled.params.request_id.as_ref());
                    }
                }
                JsonRpcMessage::Response(response) => self.asked.retain(|id| *id != response.id),
                JsonRpcMessage::Error(error) => self.asked.retain(|id| Some(id) != error.id.as_ref()),
                JsonRpcMessage::Request(_) => {}
            }
            return Some(message);
        }
    }
}

/// Most messages are calls, and rmcp would try each other kind of request first.
fn parse(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    match serde_json::from_slice::<JsonRpcRequest<CallToolRequest>>(line) {
        Ok(call) => Ok(JsonRpcMessage::request(call.request.into(), call.id)),
        Err(_) => serde_json::from_slice(line),
    }
}

fn is_progress(message: &ServerJsonRpcMessage) -> bool {
    let JsonRpcMessage::Notification(notice) = message else { return false };
    matches!(notice.notification, ServerNotification::ProgressNotification(_))
}

/// The answer to a line that is not a message.
fn invalid_message_reply(line: &[u8]) -> ServerJsonRpcMessage {
    let error = match serde_json::from_slice::<IgnoredAny>(line) {
        _ if line.len() > MAX_MESSAGE_BYTES => ErrorData::invalid_request(
            format!("The message is over the limit of {} MiB", MAX_MESSAGE_BYTES >> 20),
            None,
        ),
        Ok(_) => ErrorData::invalid_request("This is not a JSON-RPC request", None),
        Err(cause) => ErrorData::parse_error(format!("Each line must be one JSON-RPC message: {cause}"), None),
    };
    JsonRpcMessage::error(error, leading_id(line))
}

/// The id of a request that cannot be parsed, if it stands before the parameters.
fn leading_id(line: &[u8]) -> Option<RequestId> {
    let envelope = String::from_utf8_lossy(line.split(|&byte| byte == b'{').nth(1)?);
    let value = envelope.split_once(r#""id""#)?.1.trim_start().strip_prefix(':')?;
    serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            JsonRpcMessage::Response(response) => drop(self.unanswered.take(&response.id)),
            JsonRpcMessage::Error(error) => drop(error.id.as_ref().and_then(|id| self.unanswered.take(id))),
            JsonRpcMessage::Request(request) => self.asked.push(request.id.clone()),
            JsonRpcMessage::Notification(_) => {}
        }
        let is_progress = is_progress(&message);
        let is_dropped = is_progress && self.stdout.unwritten_bytes() > MAX_UNREAD_BYTES;
        let written = if is_dropped { Ok(()) } else { self.write(&message) };
        let room = self.stdout.until_at_most(if is_progress { usize::MAX } else { MAX_UNREAD_BYTES });
        room.map(|()| written)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let stdout = self.stdout.clone();
        tokio::select! {
            biased;
            () = stdout.until_broken() => None,
            message = self.next_message() => message,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stdout.until_at_most(0).await;
        Ok(())
    }
}
