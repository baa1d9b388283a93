//! One connection to a stand-in: its bytes, and its TLS.

use std::{io::Cursor, sync::Arc, time::Instant};

use bytes::{Buf, BytesMut};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsAcceptor;

use super::{
    script::{Answer, Unanswered},
    state::State,
};
use crate::{egress::Connection, verify::expect::Mismatch};

/// The type and the major version of the record that begins TLS.
const TLS_OPENING: [u8; 2] = [0x16, 0x03];
const READ_BYTES: usize = 64 << 10;
/// No more of an unfinished request is shown, since it is noted anew with each piece.
const MAX_SHOWN_BYTES: usize = 2000;

struct Conversation {
    state: Arc<Mutex<State>>,
    script: usize,
    number: usize,
    acceptor: TlsAcceptor,
    unanswered: BytesMut,
    last_entry: Option<usize>,
    has_client_ended: bool,
}

/// Answers `stream` from the script with the index `script`.
pub fn serve(state: &Arc<Mutex<State>>, script: usize, stream: Connection, acceptor: &TlsAcceptor) {
    let (number, hang_up) = state.lock().add_connection();
    let mut conversation = Conversation {
        state: Arc::clone(state),
        script,
        number,
        acceptor: acceptor.clone(),
        unanswered: BytesMut::new(),
        last_entry: None,
        has_client_ended: false,
    };
    tokio::spawn(async move {
        let ending = hang_up.run_until_cancelled(conversation.hold(stream)).await;
        let mut state = conversation.state.lock();
        state.open.remove(&number);
        state.failure = state.failure.take().or(ending.and_then(Result::err).map(|failure| *failure));
    });
}

impl Conversation {
    async fn hold(&mut self, mut stream: Connection) -> Result<(), Box<Mismatch>> {
        if self.state.lock().scripts[self.script].greets_in_tls() {
            stream = self.inside_tls(stream).await?;
        }
        let mut answer = self.state.lock().scripts[self.script].greet()?;
        loop {
            match answer {
                Some(Answer { entry, taken, reply, closes }) => {
                    self.last_entry = Some(entry);
                    self.unanswered.advance(taken);
                    // A client may have left without its replies, and what else it has sent still counts.
                    let _ = stream.write_all(&reply).await;
                    let _ = stream.flush().await;
                    if closes {
                        break;
                    }
                }
                None if self.has_client_ended => break,
                None => self.read(&mut stream).await,
            }
            if self.unanswered.starts_with(&TLS_OPENING) {
                stream = self.inside_tls(stream).await?;
            }
            answer = self.next_answer()?;
        }
        let _ = stream.shutdown().await;
        Ok(())
    }

    async fn read(&mut self, stream: &mut Connection) {
        self.unanswered.reserve(READ_BYTES);
        // Many clients leave TLS without saying so, which is read as an error.
        self.has_client_ended = stream.read_buf(&mut self.unanswered).await.unwrap_or(0) == 0;
    }

    fn next_answer(&self) -> Result<Option<Answer>, Box<Mismatch>> {
        let State { scripts, open, last_heard, .. } = &mut *self.state.lock();
        *last_heard = Instant::now();
        let script = &mut scripts[self.script];
        let sent = Unanswered { bytes: &self.unanswered, after: self.last_entry, is_all: self.has_client_ended };
        let answer = script.answer(sent)?;
        let shown = Unanswered { bytes: &sent.bytes[..sent.bytes.len().min(MAX_SHOWN_BYTES)], ..sent };
        let is_unfinished = answer.is_none() && !sent.bytes.is_empty();
        open.entry(self.number).or_default().unfinished = is_unfinished.then(|| script.unfinished(shown));
        Ok(answer)
    }

    /// What has been read already is the beginning of the handshake.
    async fn inside_tls(&mut self, stream: Connection) -> Result<Connection, Box<Mismatch>> {
        let (reader, writer) = tokio::io::split(stream);
        let reader = AsyncReadExt::chain(Cursor::new(self.unanswered.split()), reader);
        match self.acceptor.accept(tokio::io::join(reader, writer)).await {
            Ok(inside) => Ok(Box::new(inside)),
            Err(cause) => {
                let problem = format!("TLS with {} broke off", self.state.lock().scripts[self.script].address);
                let expected =
                    "a client that trusts $SSL_CERT_FILE, and `tls: true` on a greeting only if TLS comes first";
                Err(Mismatch::new(problem, expected, cause.to_string()).into())
            }
        }
    }
}
