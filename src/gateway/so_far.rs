//! How far a request that may become a job has come, and who follows it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use rmcp::{
    RoleServer,
    model::{ProgressNotificationParam, RequestId},
    service::RequestContext,
};
use tokio::sync::watch;

use crate::{stderr::OnStderr, store::CallProgress, text};

/// A model reads them again at each `smith_read`.
const MAX_PRINTED_BYTES: usize = 4000;
const MAX_LINE_CHARS: usize = 500;
/// The message of a heartbeat, smith's own or the supervisor's.
pub const HEARTBEAT_MESSAGE: &str = "Still working";

pub struct SoFar {
    started: (Timestamp, Instant),
    progress: Mutex<Option<CallProgress>>,
    printed: Mutex<String>,
    is_answered: AtomicBool,
    /// It has a receiver for each question that is open.
    questions: watch::Sender<()>,
    /// The request of `smith_read` that waits for it.
    reader: watch::Sender<Option<RequestId>>,
}

/// The request counts as waiting for as long as this lives.
pub struct Reader<'a>(&'a SoFar, &'a RequestId);

impl SoFar {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            started: (Timestamp::now(), Instant::now()),
            progress: Mutex::default(),
            printed: Mutex::default(),
            is_answered: false.into(),
            questions: watch::Sender::default(),
            reader: watch::Sender::default(),
        })
    }

    /// Gives that of `request`, if that may become a job.
    pub fn of(request: &RequestContext<RoleServer>) -> Option<&Arc<Self>> {
        request.extensions.get()
    }

    pub fn note(&self, update: &ProgressNotificationParam) {
        if update.message.as_deref() != Some(HEARTBEAT_MESSAGE) {
            *self.progress.lock() = Some(update.into());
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
        let asking = || CallProgress { progress: 0.0, total: None, message: Some("Waiting for the user".into()) };
        if self.questions.receiver_count() > 0 { Some(asking()) } else { self.progress.lock().clone() }
    }

    /// It counts as waiting for the user for as long as what this gives lives.
    pub fn asking(&self) -> impl Sized + use<> {
        self.questions.subscribe()
    }

    pub fn read_by<'a>(&'a self, request: &'a RequestId) -> Reader<'a> {
        self.reader.send_replace(Some(request.clone()));
        Reader(self, request)
    }

    /// Gives the ID of a `smith_read` as soon as one waits for it.
    pub async fn until_read(&self) -> Option<RequestId> {
        self.reader.subscribe().wait_for(Option::is_some).await.ok()?.clone()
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

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        let Self(so_far, request) = self;
        so_far.reader.send_modify(|reader| _ = reader.take_if(|reader| reader == *request));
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
