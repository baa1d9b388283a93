//! The log that `--verbose` prints on stderr.

use log::{LevelFilter, Log, Metadata, Record};

use super::output::say;

struct Stderr;

pub fn enable() {
    let _ = log::set_logger(&Stderr);
    log::set_max_level(LevelFilter::Debug);
}

impl Log for Stderr {
    /// Libraries log whole requests, which hold secrets.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with(concat!(env!("CARGO_CRATE_NAME"), "::"))
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            say(&format!("debug: {}", record.args()));
        }
    }

    fn flush(&self) {}
}
