//! A result that is too large for one message. The supervisor sends it in pieces, which go straight to a file.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Cursor, Read, Seek, Write},
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use base64::prelude::*;
use rmcp::model::{CallToolResult, RequestMetaObject};
use serde::Deserialize;
use serde_json::json;

use super::notice;
use crate::{
    error::{OnPath, Result},
    files,
    redact::{MAX_MATCH_BYTES, Redactor},
};

pub const MAX_OVERFLOW_BYTES: u64 = 256 << 20;
const SEARCH_CHUNK_BYTES: u64 = 4 << 20;
/// The notification's method, and the key in the `_meta` of a request and of its result.
const NAME: &str = "smith/overflow";
const PREFIX: &str = r#"{"jsonrpc":"2.0","method":"smith/overflow","params":"#;

/// Receives the pieces of one call's result.
pub struct Overflow {
    id: u64,
    /// A result up to this size, or up to the tool's `limits.output` if that is more, comes as usual.
    inline_bytes: u64,
    folder: PathBuf,
    /// It has no name, so nothing is left of it however smith ends.
    file: Mutex<Option<Result<File>>>,
    redactor: Mutex<Redactor>,
}

/// What came in pieces.
pub struct Overflowed {
    pub parts: Vec<Part>,
    /// Whether there was more than [`MAX_OVERFLOW_BYTES`].
    pub is_cut: bool,
    /// The size that the result was over.
    pub limit: u64,
}

pub struct Part {
    /// `None` for text.
    pub mime: Option<String>,
    pub content: Box<dyn Read + Send>,
}

/// The calls of one container that take pieces.
#[derive(Default)]
pub(super) struct Receivers(Mutex<HashMap<u64, Weak<Overflow>>>);

#[derive(Deserialize)]
struct Piece<'a> {
    id: u64,
    data: &'a str,
}

#[derive(Deserialize)]
struct Summary {
    parts: Vec<PartSummary>,
    #[serde(default)]
    cut: bool,
    limit: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PartSummary {
    bytes: u64,
    mime_type: Option<String>,
}

impl Overflow {
    /// `folder` should be on a disk, as `/tmp` may be in memory.
    pub fn new(folder: PathBuf, inline_bytes: u64) -> Arc<Self> {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Ordering::Relaxed);
        Arc::new(Self { id, inline_bytes, folder, file: Mutex::default(), redactor: Mutex::default() })
    }

    /// Takes what the pieces were from the call's `result`. `None` if that is whole as it is.
    pub fn take(&self, result: &mut CallToolResult) -> Result<Option<Overflowed>> {
        let summary = result.meta.as_mut().and_then(|meta| meta.remove(NAME));
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner).take();
        let Some((Summary { parts, cut, limit }, file)) =
            summary.and_then(|it| Summary::deserialize(it).ok()).zip(file)
        else {
            return Ok(None);
        };
        let file = Arc::new(file?);
        let redactor = self.redactor.lock().unwrap_or_else(PoisonError::into_inner);
        let mut at: u64 = 0;
        let mut is_redacted = false;
        let read_part = |PartSummary { bytes, mime_type: mime }| {
            let start = at;
            at = at.saturating_add(bytes);
            let open = || ReadFrom { file: Arc::clone(&file), at: start }.take(bytes);
            // A command's output is sent before the supervisor knows that it is part of an error.
            let is_error_text = result.is_error == Some(true) && mime.is_none();
            if redactor.is_empty() || !(is_error_text || has_secret(open(), &redactor)?) {
                return Ok(Part { mime, content: Box::new(open()) });
            }
            let mut all = Vec::new();
            open().read_to_end(&mut all)?;
            if is_error_text {
                return Ok(Part::text(redactor.redact(&String::from_utf8_lossy(&all))));
            }
            is_redacted = true;
            Ok(Part { mime, content: Box::new(Cursor::new(redactor.redact_data(&all).into_owned())) })
        };
        let parts = parts.into_iter().map(read_part).collect::<io::Result<_>>().on("read a file in", &self.folder)?;
        if is_redacted {
            notice::add(result, notice::REDACTED, notice::Form::Text);
        }
        Ok(Some(Overflowed { parts, is_cut: cut, limit }))
    }

    /// After a failure it takes no more, so that a result with a hole cannot pass for a whole one.
    fn append(&self, base64: &str) {
        let mut state = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let create = || {
            files::create_parent(&self.folder.join("file"), 0o700)?;
            tempfile::tempfile_in(&self.folder).on("write to", &self.folder)
        };
        let Ok(file) = state.get_or_insert_with(create) else { return };
        let written = BASE64_STANDARD.decode(base64).map_err(io::Error::other).and_then(|bytes| {
            let fits = file.stream_position()? + bytes.len() as u64 <= MAX_OVERFLOW_BYTES;
            if fits { file.write_all(&bytes) } else { Err(io::ErrorKind::FileTooLarge.into()) }
        });
        if let Err(error) = written.on("keep a large result in", &self.folder) {
            *state = Some(Err(error));
        }
    }
}

impl Part {
    pub fn text(text: String) -> Self {
        Self { mime: None, content: Box::new(Cursor::new(text)) }
    }
}

impl Receivers {
    /// Returns the `_meta` that asks the supervisor for pieces.
    pub fn add(&self, overflow: &Arc<Overflow>, redactor: &Redactor) -> Option<RequestMetaObject> {
        redactor.clone_into(&mut overflow.redactor.lock().unwrap_or_else(PoisonError::into_inner));
        let mut receivers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        receivers.retain(|_, receiver| receiver.strong_count() > 0);
        receivers.insert(overflow.id, Arc::downgrade(overflow));
        serde_json::from_value(json!({ NAME: { "id": overflow.id, "inlineBytes": overflow.inline_bytes } })).ok()
    }

    /// Acts on a line from the container if it is a piece, and tells whether it was.
    pub fn take(&self, line: &[u8]) -> bool {
        let params = line.strip_prefix(PREFIX.as_bytes()).and_then(|rest| rest.strip_suffix(b"}"));
        let Some(Ok(Piece { id, data })) = params.map(serde_json::from_slice) else { return false };
        let receiver = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&id).and_then(Weak::upgrade);
        receiver.inspect(|receiver| receiver.append(data));
        true
    }
}

pub(super) fn is_piece(line: &[u8]) -> bool {
    line.starts_with(PREFIX.as_bytes())
}

/// Reads a chunk at a time, since most results hold none and need not be in memory.
fn has_secret(mut content: impl Read, redactor: &Redactor) -> io::Result<bool> {
    let mut window = Vec::new();
    while content.by_ref().take(SEARCH_CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        if redactor.finds_in_data(&window) {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(MAX_MATCH_BYTES));
    }
    Ok(false)
}

/// Reads a shared file with a position of its own.
struct ReadFrom {
    file: Arc<File>,
    at: u64,
}

impl Read for ReadFrom {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.at).inspect(|&count| self.at += count as u64)
    }
}
