//! A container's lines as an rmcp transport.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use rmcp::{
    RoleClient,
    model::{
        CallToolResult, ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, JsonRpcNotification, JsonRpcRequest,
        JsonRpcResponse, ProgressNotificationParam, RequestId, ServerJsonRpcMessage, ServerNotification, ServerResult,
    },
    transport::Transport,
};
use tokio::sync::{broadcast, mpsc};

use super::input::Input;
use crate::text;

pub struct Lines {
    pub input: Input,
    pub lines: mpsc::Receiver<Vec<u8>>,
    /// Progress goes here directly. rmcp would hand it to a task, which can lose the race with the result.
    pub progress: broadcast::Sender<ProgressNotificationParam>,
    /// The first line that was not JSON-RPC.
    pub stray: Arc<Mutex<Option<String>>>,
    pub last_call: Option<RequestId>,
}

impl Lines {
    /// Most lines answer the last call, and rmcp would try fifteen other kinds of result first.
    fn parse(&self, line: &[u8]) -> serde_json::Result<ServerJsonRpcMessage> {
        match serde_json::from_slice::<JsonRpcResponse<CallToolResult>>(line) {
            Ok(JsonRpcResponse { id, result, .. }) if Some(&id) == self.last_call.as_ref() => {
                Ok(JsonRpcMessage::response(ServerResult::CallToolResult(result), id))
            }
            _ => serde_json::from_slice(line),
        }
    }
}

impl Transport<RoleClient> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let JsonRpcMessage::Request(JsonRpcRequest { id, request: ClientRequest::CallToolRequest(_), .. }) = &message
        {
            self.last_call = Some(id.clone());
        }
        let sent = serde_json::to_vec(&message).map_err(io::Error::from).map(|line| self.input.send(line));
        async { sent?.then_some(()).ok_or_else(|| io::ErrorKind::BrokenPipe.into()) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let line = self.lines.recv().await?;
            match self.parse(&line) {
                Ok(JsonRpcMessage::Notification(JsonRpcNotification {
                    notification: ServerNotification::ProgressNotification(update),
                    ..
                })) => {
                    // rmcp has moved its `_meta` aside.
                    let mut params = update.params;
                    params.meta = update.extensions.get().cloned();
                    let _ = self.progress.send(params);
                }
                Ok(message) => return Some(message),
                Err(_) => {
                    self.stray.lock().get_or_insert_with(|| text::head(&String::from_utf8_lossy(&line), 200).into());
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.input.close();
        Ok(())
    }
}
