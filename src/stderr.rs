//! A tool's stderr: redacted, passed on, and kept in part for error messages.

use std::{
    borrow::Cow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::broadcast;

use crate::{protocol::STDERR_MARK, redact::Redactor, text};

const TAIL_LINES: usize = 40;
const TAIL_WIDTH: usize = 500;
/// A longer stretch with no line break is passed on in pieces.
const MAX_LINE_BYTES: usize = 64 << 10;
/// This few bytes, such as a mark, take less time than waking another thread.
const MAX_BYTES_AT_ONCE: usize = 64;
const REPEAT_AFTER: Duration = Duration::from_secs(60);
/// A tool can be refused as often as it likes, and smith says only this many things about it in that time.
const MAX_TOLD: usize = 100;
/// A mark is only ever this late behind a flood, of which the reader will not miss the end.
const MARK_PATIENCE: Duration = Duration::from_secs(5);
/// The marks of other calls that may come before a call's own is looked for.
const MARK_BACKLOG: usize = 256;

/// Hears one or more lines, with secrets redacted and no line break at the end.
pub type OnStderr = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Stderr {
    pub redactor: Redactor,
    tail: Mutex<String>,
    told: Mutex<Vec<(String, Instant)>>,
    listener: Option<OnStderr>,
    marks: broadcast::Sender<u64>,
    has_had_mark: AtomicBool,
}

impl Stderr {
    pub fn new(secrets: &[String], listener: Option<OnStderr>) -> Arc<Self> {
        let redactor = Redactor::new(secrets);
        let marks = broadcast::Sender::new(MARK_BACKLOG);
        Arc::new(Self {
            redactor,
            tail: Mutex::default(),
            told: Mutex::default(),
            listener,
            marks,
            has_had_mark: false.into(),
        })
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
    /// Many take as long as a tool likes, so that time is spent on another thread.
    pub async fn add_from(self: &Arc<Self>, pending: &mut Vec<u8>) {
        let lines: Vec<_> = match pending.iter().rposition(|&byte| byte == b'\n') {
            Some(end) => pending.drain(..=end).take(end).collect(),
            None if pending.len() > MAX_LINE_BYTES => std::mem::take(pending),
            None => return,
        };
        if lines.len() <= MAX_BYTES_AT_ONCE {
            return self.add_marked(&String::from_utf8_lossy(&lines));
        }
        let stderr = Arc::clone(self);
        let _ = tokio::task::spawn_blocking(move || stderr.add_marked(&String::from_utf8_lossy(&lines))).await;
    }

    fn add_marked(&self, lines: &str) {
        let (lines, marks) = take_marks(lines);
        lines.iter().for_each(|lines| self.add(lines));
        self.has_had_mark.fetch_or(!marks.is_empty(), Ordering::Relaxed);
        marks.into_iter().for_each(|mark| _ = self.marks.send(mark));
    }

    /// Gives what waits until all that was written before `mark` has been passed on. Call it before the mark is asked for.
    pub fn expect_mark(&self, mark: u64) -> impl Future<Output = ()> + use<> {
        let mut marks = self.marks.subscribe();
        let arrival = async move { while marks.recv().await.is_ok_and(|arrived| arrived != mark) {} };
        async { _ = tokio::time::timeout(MARK_PATIENCE, arrival).await }
    }

    /// Whether a whole call is known to have gone by, and nothing has been written.
    pub fn is_unused(&self) -> bool {
        self.has_had_mark.load(Ordering::Relaxed) && self.tail.lock().is_empty()
    }

    /// The last lines.
    pub fn tail(&self) -> String {
        self.tail.lock().clone()
    }
}

/// Gives the lines without the supervisor's marks, if any are left, and the numbers of those.
fn take_marks(lines: &str) -> (Option<Cow<'_, str>>, Vec<u64>) {
    if !lines.contains(STDERR_MARK) {
        return (Some(lines.into()), Vec::new());
    }
    let mut kept = Vec::new();
    let mut marks = Vec::new();
    for line in lines.split('\n') {
        match line.rsplit_once(STDERR_MARK).and_then(|(before, mark)| Some((before, mark.parse().ok()?))) {
            // The tool may have left its last line open.
            Some((before, mark)) => {
                kept.extend(Some(before).filter(|before| !before.is_empty()));
                marks.push(mark);
            }
            None => kept.push(line),
        }
    }
    ((!kept.is_empty()).then(|| kept.join("\n").into()), marks)
}

#[cfg(test)]
mod tests {
    use super::{STDERR_MARK, take_marks};

    #[test]
    fn a_mark_leaves_the_tools_own_lines_as_they_were() {
        let cases: [(&str, Option<&str>, &[u64]); 5] = [
            ("", Some(""), &[]),
            ("@7", None, &[7]),
            ("a\n\n@7\nb\n@8", Some("a\n\nb"), &[7, 8]),
            ("left open@7", Some("left open"), &[7]),
            ("@seven", Some("@seven"), &[]),
        ];
        for (written, left, marks) in cases {
            let written = written.replace('@', STDERR_MARK);
            let (lines, found) = take_marks(&written);
            assert_eq!((lines.map(|lines| lines.replace(STDERR_MARK, "@")).as_deref(), &found[..]), (left, marks));
        }
    }
}
