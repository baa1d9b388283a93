//! A result that is too large for one message. The supervisor sends it in pieces, which go straight to a file.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Cursor, Read, Seek, Write},
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use base64::prelude::*;
use parking_lot::Mutex;

use crate::{
    error::{OnPath, Result},
    files,
    notice::Notice,
    outcome::{MAX_OVERFLOW_BYTES, Outcome, Overflowed, Part},
    protocol::{PartSummary, Pieces},
    redact::{MAX_MATCH_BYTES, Redactor},
};

const SEARCH_CHUNK_BYTES: u64 = 4 << 20;

/// The files of one container's calls. They have no names, so nothing is left of them however smith ends.
pub(super) struct Spool {
    /// It should be on a disk, as `/tmp` may be in memory.
    folder: PathBuf,
    /// A call has no file until its first piece.
    files: Mutex<HashMap<u64, Option<Result<File>>>>,
    last_id: AtomicU64,
}

/// One call's place in the spool.
pub(super) struct Receiver<'a> {
    spool: &'a Spool,
    pub id: u64,
}

impl Spool {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, files: Mutex::default(), last_id: AtomicU64::new(0) }
    }

    pub fn receiver(&self) -> Receiver<'_> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        self.files.lock().insert(id, None);
        Receiver { spool: self, id }
    }

    /// After a failure it takes no more, so that a result with a hole cannot pass for a whole one.
    pub fn append(&self, id: u64, base64: &str) {
        let mut files = self.files.lock();
        let Some(state) = files.get_mut(&id) else { return };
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

impl Receiver<'_> {
    /// Adds the `pieces` to `outcome`. A secret may span two of them, so they are redacted only here.
    pub fn add_to(self, outcome: &mut Outcome, pieces: Pieces, redactor: &Redactor) -> Result<()> {
        let Some(file) = self.spool.files.lock().remove(&self.id).flatten() else { return Ok(()) };
        let file = Arc::new(file?);
        let mut at: u64 = 0;
        let read_part = |PartSummary { bytes, mime_type: mime }| {
            let start = at;
            at = at.saturating_add(bytes);
            let open = || ReadFrom { file: Arc::clone(&file), at: start }.take(bytes);
            // A command's output is sent before the supervisor knows that it is part of an error.
            let is_error_text = outcome.result.is_error == Some(true) && mime.is_none();
            if redactor.is_empty() || !(is_error_text || has_secret(open(), redactor)?) {
                return Ok(Part { mime, content: Box::new(open()) });
            }
            let mut all = Vec::new();
            open().read_to_end(&mut all)?;
            if is_error_text {
                return Ok(Part::text(redactor.redact(&String::from_utf8_lossy(&all))));
            }
            if !outcome.notices.contains(&Notice::Redacted) {
                outcome.notices.push(Notice::Redacted);
            }
            Ok(Part { mime, content: Box::new(Cursor::new(redactor.redact_data(&all).into_owned())) })
        };
        let parts = pieces.parts.into_iter().map(read_part).collect::<io::Result<_>>();
        let parts = parts.on("read a file in", &self.spool.folder)?;
        outcome.overflowed = Some(Overflowed { parts, is_cut: pieces.cut, limit: pieces.limit });
        Ok(())
    }
}

impl Drop for Receiver<'_> {
    fn drop(&mut self) {
        self.spool.files.lock().remove(&self.id);
    }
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
