//! How long something took, for the log that `--verbose` shows.

use std::time::Instant;

/// Logs its label and its age when it is dropped.
pub struct Timer {
    label: String,
    started: Instant,
}

impl Timer {
    pub fn start(label: impl Into<String>) -> Self {
        Self { label: label.into(), started: Instant::now() }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        log::debug!("{} ({} ms)", self.label, self.started.elapsed().as_millis());
    }
}
