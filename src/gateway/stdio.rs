//! The gateway on stdin and stdout.

use std::{
    collections::HashSet,
    io::{self, BufRead, Read, Write},
    sync::Arc,
};

use rmcp::{
    ErrorData, RoleServer,
    model::{ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::Transport,
};
use serde::de::IgnoredAny;
use tokio::sync::mpsc;

use super::{Gateway, MAX_MESSAGE_BYTES, server::Face};

/// Requests that may wait to be read before the client is made to wait.
const BACKLOG: usize = 4096;

/// Serves until input has ended and every request has its reply.
pub async fn serve(gateway: Arc<Gateway>) {
    let (sender, lines) = mpsc::channel(BACKLOG);
    std::thread::spawn(move || read_lines(&sender));
    // Without rmcp's own handshake, which would refuse a bare call.
    let _ =
        rmcp::service::serve_directly(Face(gateway), Stdio { lines, unanswered: HashSet::new(), is_heard: true }, None)
            .waiting()
            .await;
}

/// Sends each line. Of one that is too long, it keeps just more than the limit.
fn read_lines(sender: &mpsc::Sender<Vec<u8>>) -> Option<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let length = (&mut stdin)
            .take(MAX_MESSAGE_BYTES as u64 + 1)
            .read_until(b'\n', &mut line)
            .ok()
            .filter(|&length| length > 0)?;
        if length > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
            stdin.skip_until(b'\n').ok()?;
        }
        if !line.trim_ascii().is_empty() {
            sender.blocking_send(line).ok()?;
        }
    }
}

/// rmcp gives calls five seconds after the end of input, so this keeps the end from it until they are answered.
struct Stdio {
    lines: mpsc::Receiver<Vec<u8>>,
    unanswered: HashSet<RequestId>,
    is_heard: bool,
}

impl Stdio {
    /// Written in place: handing it to a thread would cost more than a warm call does, and there is only one reader to wait for.
    fn write(&mut self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        io::stdout().lock().write_all(&line).inspect_err(|_| self.is_heard = false)
    }
}

/// The answer to a line that is not a message.
fn objection(line: &[u8]) -> ServerJsonRpcMessage {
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
            JsonRpcMessage::Response(response) => self.unanswered.remove(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref().is_some_and(|id| self.unanswered.remove(id)),
            _ => false,
        };
        std::future::ready(self.write(&message))
    }

    /// rmcp calls this anew after each message that it sends, so a pending future is never the last word.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.is_heard {
            let Some(line) = self.lines.recv().await else {
                return if self.unanswered.is_empty() { None } else { std::future::pending().await };
            };
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            let Ok(message) = serde_json::from_slice::<ClientJsonRpcMessage>(line) else {
                let _ = self.write(&objection(line));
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
                _ => {}
            }
            return Some(message);
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
