//! What smith does for a container: it reads its output, and acts on the lines that are not for its client.

use std::{path::Path, sync::Arc, time::Duration};

use futures::{StreamExt, future::OptionFuture, stream::BoxStream};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use super::{Announcement, Callees, Tape, Wrapped, input::Input, overflow::Spool, redaction};
use crate::{
    egress::Relay,
    engine::{Engine, Output},
    mounts::{State, Watch},
    protocol::{Envelope, FromCommand, FromSupervisor},
    stderr::Stderr,
    text,
};

/// Far above any result that the supervisor lets through. A longer line means that the server is broken.
const MAX_LINE_BYTES: usize = 32 << 20;
/// The most frames that are taken from a container before other work has its turn.
const FRAMES_AT_ONCE: usize = 256;
/// After this many batches of frames with nothing on stdout, a container is read only once in each [`FLOOD_PAUSE`].
/// The engine then joins its lines into large frames, which leaves the processors to the other tools.
const FLOOD_BATCHES: usize = 64;
const FLOOD_PAUSE: Duration = Duration::from_millis(10);

pub struct Services {
    pub input: Input,
    pub relay: Arc<Relay>,
    pub spool: Spool,
    pub callees: Option<Arc<Callees>>,
    /// Present if a mount is writable.
    pub watch: Option<Arc<Watch>>,
    pub wrapped: Option<Wrapped>,
    pub stderr: Arc<Stderr>,
    pub tape: Option<Arc<Tape>>,
    /// Hears the command of a one-off run.
    pub command: Mutex<Option<mpsc::UnboundedSender<FromCommand>>>,
}

impl Services {
    /// Reads the container's `output` to its end, and sends on the `lines` that are for its client.
    pub async fn read(self: Arc<Self>, output: BoxStream<'static, Output>, lines: mpsc::Sender<Vec<u8>>) {
        let stderr = &self.stderr;
        let mut out = Vec::new();
        let mut err = Vec::new();
        let mut batches = output.ready_chunks(FRAMES_AT_ONCE);
        let mut since_stdout = 0;
        while let Some(frames) = batches.next().await {
            since_stdout += 1;
            for frame in frames {
                let bytes = match frame {
                    Output::Stdout(bytes) => bytes,
                    Output::Stderr(bytes) => {
                        err.extend_from_slice(&bytes);
                        continue;
                    }
                };
                since_stdout = 0;
                // What was written before a reply is shown before it.
                stderr.add_from(&mut err).await;
                for line in complete_lines(&mut out, &bytes) {
                    if let Some(line) = self.for_client(line).await {
                        let _ = lines.send(line).await;
                    }
                }
            }
            stderr.add_from(&mut err).await;
            if out.len() > MAX_LINE_BYTES {
                stderr.add(&format!("smith: a line on stdout is over {} MiB", MAX_LINE_BYTES >> 20));
                break;
            }
            if since_stdout > FLOOD_BATCHES {
                tokio::time::sleep(FLOOD_PAUSE).await;
            }
        }
        if !err.is_empty() {
            stderr.add(&String::from_utf8_lossy(&err));
        }
        if !out.is_empty() {
            let _ = lines.send(redaction::of_line(out, &stderr.redactor)).await;
        }
        self.relay.close();
        self.callees.iter().for_each(|callees| callees.cancel_all());
        self.input.close();
    }

    /// Acts on a line, and gives it back without secrets unless it was for smith alone.
    async fn for_client(&self, line: Vec<u8>) -> Option<Vec<u8>> {
        match Envelope::of(&line) {
            Some(Envelope { id: Some(id), method: None, .. }) => {
                OptionFuture::from(self.input.pauser.as_ref().map(|pauser| pauser.before_reply(id))).await;
                OptionFuture::from(self.watch.as_ref().map(Watch::before_reply)).await;
            }
            Some(Envelope { id: None, method: Some(method), .. }) => {
                if let Ok(message) = serde_json::from_slice(&line) {
                    self.act_on(message);
                    // A client of `smith run` hears a wrapped server's notifications itself.
                    if !method.starts_with("notifications/") {
                        return None;
                    }
                }
            }
            _ => {}
        }
        Some(redaction::of_line(line, &self.stderr.redactor))
    }

    fn act_on(&self, message: FromSupervisor) {
        use FromSupervisor::{Call, Command, Log, Lookup, Offer, Overflow, Relay, ResourceUpdated, Token};

        let input = &self.input;
        match (message, &self.callees, &self.wrapped) {
            (Relay { id, event }, ..) => self.relay.receive(id, event),
            (Lookup { id, name }, ..) => self.relay.look_up(id, &name),
            (Command(event), ..) => _ = self.command.lock().as_ref().map(|listener| listener.send(event)),
            (Overflow { id, data }, ..) => self.spool.append(id, &data),
            (Call { id, parent, request: Some(request) }, Some(callees), _) => {
                callees.start(id, parent, &request, input, &self.stderr, self.tape.clone());
            }
            (Call { id, request: None, .. }, Some(callees), _) => callees.cancel(id),
            (Offer { changes, list }, _, Some(wrapped)) => wrapped.update(changes, list, input),
            (Token { id, rejected }, _, Some(wrapped)) => wrapped.send_token(id, rejected, input.clone()),
            (ResourceUpdated { uri }, _, Some(wrapped)) => wrapped.announce(Announcement::ResourceUpdated(uri)),
            (Log(params), _, Some(wrapped)) => wrapped.announce(Announcement::Log(params.into())),
            _ => {}
        }
    }

    /// Logs why the container `id` must be replaced, and ends it if it could now write to a protected file.
    pub async fn follow_mounts(self: Arc<Self>, mut states: watch::Receiver<State>, engine: Engine, id: String) {
        let log = |path: &Path, what: &str| {
            self.stderr.add(&format!("smith: {} {what}", text::visible(&path.display().to_string())));
        };
        while states.changed().await.is_ok() {
            let state = states.borrow_and_update().clone();
            match (state, &self.watch) {
                (State::Outdated(path), _) => {
                    log(&path, "has changed what is hidden, so the next call restarts the tool")
                }
                // Only a writable mount has protected files, and each has a watch.
                (State::Unprotected(path), Some(watch)) => {
                    let end = async {
                        log(&path, "was replaced or removed, so the tool is stopped to protect it; call it again");
                        // A supervisor that exits with its input does so sooner than the engine can kill it.
                        self.input.close();
                        engine.remove(&id).await;
                    };
                    watch.guard_until(&path, end).await;
                }
                _ => {}
            }
        }
    }
}

/// Splits as bytes, since a frame may end inside a character. What follows the last line break stays in `partial`.
fn complete_lines(partial: &mut Vec<u8>, frame: &[u8]) -> Vec<Vec<u8>> {
    let mut lines = Vec::new();
    for piece in frame.split_inclusive(|&byte| byte == b'\n') {
        partial.extend_from_slice(piece);
        if partial.pop_if(|last| *last == b'\n').is_some() {
            lines.push(std::mem::take(partial));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::complete_lines;

    #[test]
    fn a_character_split_across_frames_arrives_whole() {
        let (first, second) = "é€\nrest".as_bytes().split_at(3);
        let mut partial = Vec::new();
        assert!(complete_lines(&mut partial, first).is_empty());
        assert_eq!(complete_lines(&mut partial, second), ["é€".as_bytes()]);
        assert_eq!(partial, b"rest");
    }
}
