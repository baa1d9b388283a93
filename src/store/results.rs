//! The large results that the gateway keeps for `smith_read`. Only the user can read them, and they do not stay.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    error::{Kind, OnPath, Result},
    files, text,
};

pub(super) const LIFETIME: Duration = Duration::from_secs(24 * 3600);
const MAX_TOTAL_BYTES: u64 = 1 << 30;
const MAX_COUNT: usize = 500;
const ID_LENGTH: usize = 16;

pub struct Results {
    pub folder: PathBuf,
}

/// The first line of a result's file.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    mime: Option<String>,
}

pub struct KeptResult {
    pub id: String,
    /// `None` for text.
    pub mime: Option<String>,
    pub bytes: u64,
    pub path: PathBuf,
    file: BufReader<File>,
    header_bytes: u64,
}

/// Gives an ID for a result or a job, which `smith_read` takes alike.
pub fn new_id() -> Result<String> {
    Ok(text::random_token()?[..ID_LENGTH].into())
}

/// An ID comes from a client, and becomes part of a path.
pub(super) fn is_id(id: &str) -> bool {
    id.len() == ID_LENGTH && id.bytes().all(|c| c.is_ascii_hexdigit())
}

impl Results {
    pub fn keep(&self, mime: Option<String>, mut content: impl Read) -> Result<KeptResult> {
        let id = &new_id()?;
        let path = self.folder.join(id);
        files::create_parent(&path, 0o700)?;
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(format!("{}\n", json!(Header { format: 1, mime })).as_bytes())?;
            io::copy(&mut content, &mut file)?;
            file.persist(&path).map_err(io::Error::from)
        };
        write().on("write", &path)?;
        self.expire();
        self.open(id)
    }

    pub fn open(&self, id: &str) -> Result<KeptResult> {
        let path = self.folder.join(id);
        if !is_id(id) || files::age(&path).is_none_or(|age| age > LIFETIME) {
            let error = Kind::NotFound.error(format!("no result or job `{}` is kept", text::head(id, 80)));
            return Err(error.hint("a result is kept for a day, unless newer ones need its room; call the tool again"));
        }
        let mut file = BufReader::new(File::open(&path).on("read", &path)?);
        let mut line = String::new();
        let header_bytes = file.read_line(&mut line).on("read", &path)? as u64;
        let Header { format, mime } = serde_json::from_str(&line).map_err(io::Error::from).on("read", &path)?;
        if format > 1 {
            return Err(files::too_new(&path, format));
        }
        let bytes = file.get_ref().metadata().on("read", &path)?.len() - header_bytes;
        Ok(KeptResult { id: id.into(), mime, bytes, path, file, header_bytes })
    }

    /// Removes the old ones, and then the oldest of those that are over the caps.
    pub fn expire(&self) {
        let mut found =
            Vec::from_iter(files::children(&self.folder).filter_map(|path| Some((files::age(&path)?, path))));
        found.sort();
        let mut total_bytes = 0;
        for (newer_count, (age, path)) in found.iter().enumerate() {
            total_bytes += path.metadata().map_or(0, |file| file.len());
            if *age > LIFETIME || newer_count >= MAX_COUNT || total_bytes > MAX_TOTAL_BYTES {
                let _ = fs::remove_file(path);
            }
        }
    }
}

impl KeptResult {
    pub fn reader_at(&mut self, offset: u64) -> io::Result<&mut impl BufRead> {
        self.file.seek(SeekFrom::Start(self.header_bytes + offset)).map(|_| &mut self.file)
    }

    pub fn read_at(&mut self, offset: u64, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.reader_at(offset)?.take(most as u64).read_to_end(&mut bytes).map(|_| bytes)
    }
}
