//! What a command and its background gateway say to each other. One connection carries one call.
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
use tokio::net::UnixStream;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use crate::{
    error::Error,
    notice::Notice,
    outcome::{Outcome, Overflowed, Part},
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
    },
    /// After [`Reply::Ready`]. Closing the connection cancels it.
    Call {
        tool: String,
        arguments: JsonObject,
    },
    Stop,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The tool does not run, and the command must get it ready.
    Cold,
    /// With the outline of its operations.
    Ready(Vec<Value>),
    /// Lines of the tool's stderr.
    Stderr(String),
    /// The parts of `overflowed` follow, each as pieces of bytes that end with an empty one.
    Done {
        result: Box<CallToolResult>,
        notices: Vec<Notice>,
        overflowed: Option<Outline>,
    },
    Failed(Error),
}

#[derive(Serialize, Deserialize)]
pub struct Outline {
    mimes: Vec<Option<String>>,
    is_cut: bool,
    limit: u64,
}

pub struct Wire(Framed<UnixStream, LengthDelimitedCodec>);

impl Wire {
    pub(super) fn new(stream: UnixStream) -> Self {
        Self(LengthDelimitedCodec::builder().max_frame_length(u32::MAX as usize).new_framed(stream))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.send(Bytes::from(serde_json::to_vec(message)?)).await
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.receive_bytes().await?)?)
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
                self.0.send(Bytes::from(piece)).await?;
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
            while let piece @ [_, ..] = &*self.receive_bytes().await? {
                file.write_all(piece)?;
            }
            file.rewind()?;
            parts.push(Part { mime, content: Box::new(file) });
        }
        Ok(Overflowed { parts, is_cut, limit })
    }

    async fn receive_bytes(&mut self) -> io::Result<Bytes> {
        self.0.next().await.ok_or(io::ErrorKind::UnexpectedEof)?.map(Into::into)
    }
}
