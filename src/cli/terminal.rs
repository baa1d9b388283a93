//! Progress on stderr, and questions on the user's terminal.

mod echo;
mod tty;

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
pub use tty::{Tty, Unreachable};

use super::output::{describe, escape_controls, say};
use crate::{
    error::Error,
    progress::{Event, Progress},
};

pub struct Terminal {
    spinner: ProgressBar,
    pub progress: Progress,
    is_interactive: bool,
}

impl Terminal {
    /// Without a terminal, each step is a line and the details are left out.
    pub fn new(as_json: bool) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3.dim} {prefix} {wide_msg:.dim}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        // A spinner would overwrite the lines of `--verbose`.
        let is_verbose = log::log_enabled!(log::Level::Debug);
        let spinner = if is_verbose { ProgressBar::hidden() } else { ProgressBar::new_spinner().with_style(style) };
        let shown = spinner.clone();
        let progress = Progress::new(move |event| match event {
            Event::Step(step) if shown.is_hidden() => say(step),
            Event::Step(step) => {
                shown.set_prefix(escape_controls(step));
                shown.set_message("");
                shown.enable_steady_tick(Duration::from_millis(100));
            }
            Event::Detail(detail) => shown.set_message(escape_controls(detail).replace('\n', " ")),
            Event::Ready => {}
            Event::Note(note) => shown.suspend(|| say(&format!("note: {note}"))),
        });
        Self { spinner, progress, is_interactive: !as_json && tty::has_the_streams() }
    }

    pub fn clear(&self) {
        self.spinner.disable_steady_tick();
        self.spinner.finish_and_clear();
    }

    /// The first error stands for the command, and carries the others, which are also printed.
    pub fn first_of(&self, mut errors: Vec<Error>) -> Error {
        let first = errors.remove(0);
        for other in &errors {
            self.spinner.suspend(|| say(&describe(other)));
            other.log_causes();
        }
        if errors.is_empty() { first } else { first.with("others", errors) }
    }

    /// Gives the terminal only if a person is plainly running the command. That is for commands whose job is not to ask.
    pub fn interactive(&self) -> Option<Tty> {
        self.is_interactive.then(Tty::find)?.ok()
    }

    /// Keeps the spinner off the screen during `dialogue`.
    pub fn pausing<T>(&self, dialogue: impl FnOnce() -> T) -> T {
        self.clear();
        let outcome = dialogue();
        self.spinner.reset();
        outcome
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.clear();
    }
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
