//! A tool's stderr: redacted, passed on, and kept in part for error messages.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{redact::Redactor, text};

const TAIL_LINES: usize = 40;
const TAIL_WIDTH: usize = 500;
/// A longer stretch with no line break is passed on in pieces.
const MAX_LINE_BYTES: usize = 64 << 10;
const REPEAT_AFTER: Duration = Duration::from_secs(60);
/// A tool can be refused as often as it likes, and smith says only this many things about it in that time.
const MAX_TOLD: usize = 100;

/// Hears one or more lines, with secrets redacted and no line break at the end.
pub type OnStderr = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Stderr {
    pub redactor: Redactor,
    tail: Mutex<String>,
    told: Mutex<Vec<(String, Instant)>>,
    listener: Option<OnStderr>,
}

impl Stderr {
    pub fn new(secrets: &[String], listener: Option<OnStderr>) -> Arc<Self> {
        Arc::new(Self { redactor: Redactor::new(secrets), tail: Mutex::default(), told: Mutex::default(), listener })
    }

    pub fn add(&self, lines: &str) {
        let lines = self.redactor.redact(lines);
        {
            let mut tail = self.tail.lock();
            let last = text::tail(&lines, TAIL_LINES).lines().map(|line| text::head(line, TAIL_WIDTH));
            let longer = last.fold(tail.clone(), |tail, line| format!("{tail}\n{line}"));
            *tail = text::tail(&longer, TAIL_LINES).trim_start().to_owned();
        }
        self.listener.iter().for_each(|listener| listener(&lines));
    }

    /// Adds a line of smith's own, unless it has just done so. Many requests often fail for one cause.
    /// Tells whether it has added it now.
    pub fn tell_once(&self, cause: impl std::fmt::Display) -> bool {
        let line = format!("smith: {cause}");
        let mut told = self.told.lock();
        told.retain(|(_, when)| when.elapsed() < REPEAT_AFTER);
        let is_new = told.len() < MAX_TOLD && told.iter().all(|(earlier, _)| *earlier != line);
        if is_new {
            self.add(&line);
            told.push((line, Instant::now()));
        }
        is_new
    }

    /// Adds the complete lines of `pending`, and leaves the rest there.
    /// They take as long as a tool likes, so that time is spent on another thread.
    pub async fn add_from(self: &Arc<Self>, pending: &mut Vec<u8>) {
        let lines = match pending.iter().rposition(|&byte| byte == b'\n') {
            Some(end) => pending.drain(..=end).take(end).collect(),
            None if pending.len() > MAX_LINE_BYTES => std::mem::take(pending),
            None => return,
        };
        let stderr = Arc::clone(self);
        let _ = tokio::task::spawn_blocking(move || stderr.add(&String::from_utf8_lossy(&lines))).await;
    }

    /// The last lines.
    pub fn tail(&self) -> String {
        self.tail.lock().clone()
    }
}
