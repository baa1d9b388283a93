//! Who called what, the code of runs, and what tools wrote to stderr. A call's arguments and result are not kept.

use std::{
    fs::{self, OpenOptions},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::Instant,
};

use serde::{Deserialize, Serialize};

use super::in_flight::{self, CallFile, CallInFlight, CallProgress};
use crate::{exec::RUN_NAME, files, text};

/// At this size a file starts afresh, and the one before it is kept. Calls, runs and stderr have a file each,
/// so that a noisy tool or long code cannot push the calls out.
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
    Call {
        client: String,
        tool: String,
        outcome: Outcome,
        ms: u64,
        error: Option<String>,
    },
    /// One part of the code of the run `id`.
    Run {
        client: String,
        id: String,
        title: String,
        code: String,
    },
    Stderr {
        text: String,
    },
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
    file: Option<CallFile>,
}

impl OpenCall<'_> {
    /// Shows other processes that it is running. That lasts for some seconds, so a long call must repeat it.
    pub fn list_in_flight(&mut self, progress: Option<CallProgress>) {
        let [client, name, tool] =
            [self.client, self.name, self.tool].map(|text| text::head(text, MAX_TEXT_CHARS).into());
        let call = CallInFlight { client, name, tool, ms: self.started.elapsed().as_millis() as u64, progress };
        self.file = self.file.take().or_else(|| CallFile::in_folder(&self.journal.in_flight_folder()));
        self.file.iter().for_each(|file| file.write(&call));
    }

    pub fn end(self, error: Option<String>, is_cancelled: bool) {
        let outcome = match error {
            _ if is_cancelled => Outcome::Cancelled,
            Some(_) => Outcome::Error,
            None => Outcome::Ok,
        };
        let (client, tool, ms) = (self.client.into(), self.tool.into(), self.started.elapsed().as_millis() as u64);
        let _ = append(&self.journal.0, encode(self.name, Event::Call { client, tool, outcome, ms, error }).as_bytes());
    }
}

impl Journal {
    pub fn begin_call<'a>(&'a self, client: &'a str, name: &'a str, tool: &'a str) -> OpenCall<'a> {
        OpenCall { journal: self, name, tool, client, started: Instant::now(), file: None }
    }

    pub fn add_run(&self, client: &str, id: &str, title: &str, code: &str) {
        let [client, id, title] = [client, id, title].map(|text| text::head(text, MAX_TEXT_CHARS).into());
        let line = encode(RUN_NAME, Event::Run { client, id, title, code: code.into() });
        let _ = append(&self.runs_path(), line.as_bytes());
    }

    pub fn add_stderr(&self, name: &str, lines: &str) {
        // There may be very many, and they differ only in their last field, so the others are encoded once.
        let blank = encode(name, Event::Stderr { text: String::new() });
        let (start, mut encoded) = (blank.trim_end_matches("\"\"}\n"), Vec::new());
        for line in lines.split('\n') {
            encoded.extend_from_slice(start.as_bytes());
            let _ = serde_json::to_writer(&mut encoded, &text::head(line, MAX_TEXT_CHARS));
            encoded.extend_from_slice(b"}\n");
        }
        let _ = append(&self.stderr_path(), &encoded);
    }

    /// The last `count` lines that `is_wanted` picks, oldest first.
    pub fn recent(&self, count: usize, is_wanted: impl Fn(&Line) -> bool) -> Vec<Line> {
        let paths = [self.runs_path(), self.stderr_path(), self.0.clone()];
        let mut found: Vec<_> = paths.iter().flat_map(|path| last_lines(path, count, &is_wanted)).collect();
        // Stable, so that within a millisecond what a call printed stays before the call's end.
        found.sort_by(|one, other| one.time.cmp(&other.time));
        found.split_off(found.len().saturating_sub(count))
    }

    /// The same, of the calls that `is_wanted` picks by their tool and operation.
    pub fn last_calls(&self, count: usize, is_wanted: impl Fn(&str, &str) -> bool) -> Vec<Line> {
        let picks = |line: &Line| matches!(&line.event, Event::Call { tool, .. } if is_wanted(&line.name, tool));
        last_lines(&self.0, count, picks)
    }

    pub fn calls_in_flight(&self) -> Vec<CallInFlight> {
        in_flight::calls_in(&self.in_flight_folder())
    }

    fn in_flight_folder(&self) -> PathBuf {
        self.0.with_file_name("in-flight")
    }

    fn runs_path(&self) -> PathBuf {
        self.0.with_file_name("runs.jsonl")
    }

    fn stderr_path(&self) -> PathBuf {
        self.0.with_file_name("stderr.jsonl")
    }
}

/// A line of a file. The caller has redacted the text.
fn encode(name: &str, mut event: Event) -> String {
    if let Event::Call { client, tool, error, .. } = &mut event {
        [client, tool].into_iter().chain(error).for_each(|text| *text = text::head(text, MAX_TEXT_CHARS).into());
    }
    let time = format!("{:.3}", jiff::Timestamp::now());
    let line = Line { format: 1, time, name: text::head(name, 80).into(), event };
    serde_json::to_string(&line).unwrap_or_default() + "\n"
}

/// One write in append mode, so that several processes can share the file. A failure must not fail a call.
fn append(path: &Path, lines: &[u8]) -> std::io::Result<()> {
    let open = || OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    let mut file = open().or_else(|cause| files::create_parent(path, 0o700).map_or(Err(cause), |()| open()))?;
    file.write_all(lines)?;
    if file.metadata()?.len() > MAX_BYTES { fs::rename(path, older(path)) } else { Ok(()) }
}

fn last_lines(path: &Path, count: usize, is_wanted: impl Fn(&Line) -> bool) -> Vec<Line> {
    let mut found = Vec::new();
    for text in [path.into(), older(path)].into_iter().filter_map(|path| fs::read(path).ok()) {
        let lines = text.rsplit(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        found.extend(lines.filter(&is_wanted).take(count - found.len()));
    }
    found.reverse();
    found
}

fn older(path: &Path) -> PathBuf {
    path.with_extension("1.jsonl")
}

impl Line {
    pub fn is_call(&self) -> bool {
        matches!(self.event, Event::Call { .. })
    }
}
