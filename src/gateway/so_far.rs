//! What a request has reported and printed until now, which is all there is to say of it before it ends.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use rmcp::model::ProgressNotificationParam;

use crate::{stderr::OnStderr, store::CallProgress, text};

/// A model reads them again at each `smith_read`.
const MAX_PRINTED_BYTES: usize = 4000;
const MAX_LINE_CHARS: usize = 500;
const MAX_MESSAGE_CHARS: usize = 200;
/// The message of a heartbeat, smith's own or the supervisor's.
pub const HEARTBEAT_MESSAGE: &str = "Still working";

pub struct SoFar {
    started: (Timestamp, Instant),
    progress: Mutex<Option<CallProgress>>,
    printed: Mutex<String>,
    is_answered: AtomicBool,
}

impl SoFar {
    pub fn new() -> Arc<Self> {
        let started = (Timestamp::now(), Instant::now());
        Arc::new(Self { started, progress: Mutex::default(), printed: Mutex::default(), is_answered: false.into() })
    }

    pub fn note(&self, update: &ProgressNotificationParam) {
        if update.message.as_deref() != Some(HEARTBEAT_MESSAGE) {
            let message = update.message.as_ref().map(|message| text::head(message, MAX_MESSAGE_CHARS).into());
            *self.progress.lock() = Some(CallProgress { progress: update.progress, total: update.total, message });
        }
    }

    pub fn listener(self: &Arc<Self>) -> OnStderr {
        let so_far = Arc::clone(self);
        Arc::new(move |lines| so_far.add_printed(lines))
    }

    pub fn started(&self) -> String {
        format!("{:.3}", self.started.0)
    }

    pub fn elapsed_ms(&self) -> u64 {
        self.started.1.elapsed().as_millis() as u64
    }

    pub fn progress(&self) -> Option<CallProgress> {
        self.progress.lock().clone()
    }

    pub fn printed(&self) -> String {
        self.printed.lock().clone()
    }

    /// From now on its client gets no progress, since the protocol allows none after the answer.
    pub fn mark_answered(&self) {
        self.is_answered.store(true, Ordering::Relaxed);
    }

    pub fn is_answered(&self) -> bool {
        self.is_answered.load(Ordering::Relaxed)
    }

    fn add_printed(&self, lines: &str) {
        let mut printed = self.printed.lock();
        for line in last_lines(lines, MAX_PRINTED_BYTES).lines() {
            printed.extend([&*text::head(line, MAX_LINE_CHARS), "\n"]);
        }
        *printed = last_lines(&printed, MAX_PRINTED_BYTES).into();
    }
}

/// Gives as many whole lines from the end as fit in `max_bytes`, and at least one.
fn last_lines(text: &str, max_bytes: usize) -> &str {
    let starts = text.trim_end_matches('\n').rmatch_indices('\n').map(|(at, _)| at + 1).chain([0]);
    let fitting = starts.enumerate().take_while(|&(count, start)| count == 0 || text.len() - start <= max_bytes);
    &text[fitting.last().map_or(0, |(_, start)| start)..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_whole_lines_are_kept() {
        let so_far = SoFar::new();
        (0..2000).for_each(|number| so_far.add_printed(&format!("line é {number}")));
        let printed = so_far.printed();
        assert!(printed.starts_with("line é ") && printed.ends_with("line é 1998\nline é 1999\n"), "{printed}");
        assert!((MAX_PRINTED_BYTES - 20..=MAX_PRINTED_BYTES).contains(&printed.len()));

        so_far.add_printed(&"é".repeat(100_000));
        let printed = so_far.printed();
        assert!(printed.contains("line é 1999\néé") && printed.len() <= MAX_PRINTED_BYTES, "{printed}");
    }
}
