//! What a command and its background gateway say to each other. One connection carries one call or run.
//!
//! Both ends are the same program, so this may change freely.

use std::{
    collections::BTreeMap,
    io::{self, Read, Seek, Write},
    path::Path,
};

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use rmcp::model::{CallToolResult, JsonObject};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::net::{
    UnixStream,
    unix::{OwnedReadHalf, OwnedWriteHalf},
};
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};

use crate::{
    error::Error,
    exec::Run,
    notice::Notice,
    outcome::{Outcome, Overflowed, Part},
    protocol::{FailedCommand, FromCommand, Outputs, ToCommand},
    restriction::{Answer, Prompt},
};

const PIECE_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The first message. Nothing is called yet, so it is safe to send again.
    Open {
        name: String,
        /// The operation whose schema is wanted, if the first word names one.
        first_word: Option<String>,
        /// The caller's whole environment, since any variable may be a secret.
        variables: BTreeMap<String, String>,
        /// Whether the command has seen to it that the tool is approved and built.
        may_start: bool,
        /// Whether the command has asked to find the state that earlier calls have left.
        keeps_state: bool,
    },
    /// Starts a tool that a command has just made. There is no reply.
    StartAhead {
        name: String,
        variables: BTreeMap<String, String>,
    },
    /// Frees the images of this tool, and those that no tool uses now. The gateway hangs up once it has.
    Release(Option<String>),
    /// After [`Reply::Ready`]. Closing the connection cancels it.
    Call {
        tool: String,
        arguments: JsonObject,
    },
    /// The first message of `smith exec`. Closing the connection cancels the run.
    Exec {
        run: Box<Run>,
        variables: BTreeMap<String, String>,
        outputs: Outputs,
    },
    Command(ToCommand),
    /// To the oldest [`Reply::Question`] that has none. `None` if nobody is at the terminal.
    Answer(Option<Answer>),
    Stop,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The tool does not run, or holds state that the command has not asked for.
    Cold,
    /// With the outline of its operations.
    Ready(Vec<Value>),
    /// What the engine cannot enforce. The gateway has no stderr to say it on.
    Warning(String),
    /// Lines of the tool's stderr.
    Stderr(String),
    /// The parts of `overflowed` follow, each as pieces of bytes that end with an empty one.
    Done {
        result: Box<CallToolResult>,
        notices: Vec<Notice>,
        overflowed: Option<Outline>,
    },
    /// The gateway has taken a run, so it is no longer safe to send that again.
    Heard,
    /// A stage of getting the run's container ready.
    Step(String),
    Command(FromCommand),
    Question(Prompt),
    Ended(RunEnding),
    Failed(Error),
}

#[derive(Serialize, Deserialize)]
pub enum RunEnding {
    Ran { id: String, failure: Option<FailedCommand>, notices: Vec<Notice> },
    NeedsApproval { revision: String },
}

#[derive(Serialize, Deserialize)]
pub struct Outline {
    mimes: Vec<Option<String>>,
    is_cut: bool,
    limit: u64,
}

pub struct Wire {
    sending: Sending,
    receiving: Receiving,
}

pub struct Sending(FramedWrite<OwnedWriteHalf, LengthDelimitedCodec>);

pub struct Receiving(FramedRead<OwnedReadHalf, LengthDelimitedCodec>);

impl Sending {
    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.send(Bytes::from(serde_json::to_vec(message)?)).await
    }
}

impl Receiving {
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.receive_bytes().await?)?)
    }

    async fn receive_bytes(&mut self) -> io::Result<Bytes> {
        self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)?.map(Into::into)
    }
}

impl Wire {
    pub(super) fn new(stream: UnixStream) -> Self {
        let (reader, writer) = stream.into_split();
        let mut codec = LengthDelimitedCodec::builder();
        codec.max_frame_length(u32::MAX as usize);
        Self { sending: Sending(codec.new_write(writer)), receiving: Receiving(codec.new_read(reader)) }
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.sending.send(message).await
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.receiving.receive().await
    }

    /// For a run, whose streams flow both ways at once.
    pub fn split(self) -> (Sending, Receiving) {
        (self.sending, self.receiving)
    }

    pub(super) async fn send_outcome(&mut self, Outcome { result, notices, overflowed }: Outcome) -> io::Result<()> {
        let outline = overflowed.as_ref().map(|&Overflowed { ref parts, is_cut, limit }| Outline {
            mimes: parts.iter().map(|part| part.mime.clone()).collect(),
            is_cut,
            limit,
        });
        self.send(&Reply::Done { result: result.into(), notices, overflowed: outline }).await?;
        for mut part in overflowed.map(|overflowed| overflowed.parts).unwrap_or_default() {
            loop {
                let mut piece = Vec::new();
                let length = part.content.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)?;
                self.sending.0.send(Bytes::from(piece)).await?;
                if length == 0 {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The parts go to nameless files in `folder`, so that their size takes no memory.
    pub async fn receive_overflowed(&mut self, outline: Outline, folder: &Path) -> io::Result<Overflowed> {
        let (Outline { mimes, is_cut, limit }, mut parts) = (outline, Vec::new());
        for mime in mimes {
            let mut file = tempfile::tempfile_in(folder)?;
            while let piece @ [_, ..] = &*self.receiving.receive_bytes().await? {
                file.write_all(piece)?;
            }
            file.rewind()?;
            parts.push(Part { mime, content: Box::new(file) });
        }
        Ok(Overflowed { parts, is_cut, limit })
    }
}
