//! Who called what, and what tools wrote to stderr. Arguments and results are not kept.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    time::Instant,
};

use serde::{Deserialize, Serialize};

use crate::{files, text};

/// At this size the journal starts afresh, and the one before it is kept.
const MAX_BYTES: u64 = 2 << 20;
const MAX_TEXT_CHARS: usize = 1000;

#[derive(Clone)]
pub struct Journal(pub(super) PathBuf);

#[derive(Serialize, Deserialize)]
pub struct Line {
    format: u32,
    pub time: String,
    pub name: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event {
    Call { client: String, tool: String, outcome: Outcome, ms: u64, error: Option<String> },
    Stderr { text: String },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Error,
    Cancelled,
}

/// A call that has begun, and whose line is written when it ends.
pub struct OpenCall<'a> {
    journal: &'a Journal,
    name: &'a str,
    tool: &'a str,
    client: &'a str,
    started: Instant,
}

impl OpenCall<'_> {
    pub fn end(self, error: Option<String>, is_cancelled: bool) {
        let outcome = match error {
            _ if is_cancelled => Outcome::Cancelled,
            Some(_) => Outcome::Error,
            None => Outcome::Ok,
        };
        let (client, tool, ms) = (self.client.into(), self.tool.into(), self.started.elapsed().as_millis() as u64);
        self.journal.add(self.name, Event::Call { client, tool, outcome, ms, error });
    }
}

impl Journal {
    pub fn begin_call<'a>(&'a self, client: &'a str, name: &'a str, tool: &'a str) -> OpenCall<'a> {
        OpenCall { journal: self, name, tool, client, started: Instant::now() }
    }

    pub fn add_stderr(&self, name: &str, line: &str) {
        self.add(name, Event::Stderr { text: line.into() });
    }

    /// The caller has redacted its text. A journal that cannot be written must not fail a call.
    fn add(&self, name: &str, mut event: Event) {
        let texts = match &mut event {
            Event::Call { client, tool, error, .. } => [client, tool].into_iter().chain(error).collect(),
            Event::Stderr { text } => vec![text],
        };
        texts.into_iter().for_each(|text| *text = text::head(text, MAX_TEXT_CHARS).into());
        let line = Line {
            format: 1,
            time: format!("{:.3}", jiff::Timestamp::now()),
            name: text::head(name, 80).into(),
            event,
        };
        let _ = self.append(&(serde_json::to_string(&line).unwrap_or_default() + "\n"));
    }

    /// The last `count` lines that `is_wanted` picks, oldest first.
    pub fn recent(&self, count: usize, is_wanted: impl Fn(&Line) -> bool) -> Vec<Line> {
        let texts = [self.0.clone(), self.older()].into_iter().filter_map(|path| fs::read(path).ok());
        let mut found = Vec::new();
        for text in texts {
            let lines = text.rsplit(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
            found.extend(lines.filter(&is_wanted).take(count - found.len()));
        }
        found.reverse();
        found
    }

    /// One write in append mode, so that several processes can share the file.
    fn append(&self, line: &str) -> std::io::Result<()> {
        let open = || OpenOptions::new().create(true).append(true).mode(0o600).open(&self.0);
        let mut file = open().or_else(|cause| files::create_parent(&self.0, 0o700).map_or(Err(cause), |()| open()))?;
        file.write_all(line.as_bytes())?;
        if file.metadata()?.len() > MAX_BYTES { fs::rename(&self.0, self.older()) } else { Ok(()) }
    }

    fn older(&self) -> PathBuf {
        self.0.with_extension("1.jsonl")
    }
}

impl Line {
    pub fn is_call(&self) -> bool {
        matches!(self.event, Event::Call { .. })
    }
}
