//! Progress and questions, on stderr.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};

use super::output::{bullets, describe, harmless, say};
use crate::{
    error::Error,
    progress::{Event, Progress},
};

pub struct Terminal {
    spinner: ProgressBar,
    pub progress: Progress,
    pub can_ask: bool,
}

impl Terminal {
    /// Without a terminal, each step is a line and the details are left out.
    pub fn new(as_json: bool) -> Self {
        let style = ProgressStyle::with_template("{spinner} {prefix} {wide_msg:.dim}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let spinner = ProgressBar::new_spinner().with_style(style);
        let shown = spinner.clone();
        let progress = Progress::new(move |event| match event {
            Event::Step(step) if shown.is_hidden() => say(step),
            Event::Step(step) => {
                shown.set_prefix(harmless(step));
                shown.set_message("");
                shown.enable_steady_tick(Duration::from_millis(100));
            }
            Event::Detail(detail) => shown.set_message(harmless(detail).replace('\n', " ")),
            Event::Note(note) => shown.suspend(|| say(&format!("note: {note}"))),
        });
        Self { spinner, progress, can_ask: !as_json && io::stdin().is_terminal() && io::stderr().is_terminal() }
    }

    pub fn clear(&self) {
        self.spinner.disable_steady_tick();
        self.spinner.finish_and_clear();
    }

    /// The first error stands for the command, and carries the others, which are also printed.
    pub fn first_of(&self, mut errors: Vec<Error>) -> Error {
        let first = errors.remove(0);
        errors.iter().for_each(|other| self.spinner.suspend(|| say(&describe(other))));
        if errors.is_empty() { first } else { first.with("others", errors) }
    }

    /// Asks whether a tool may have what it asks for. With nobody to ask, the answer is no.
    pub fn grants(&self, name: &str, asks: Vec<String>) -> bool {
        if !self.can_ask {
            return false;
        }
        self.clear();
        say(&format!("{name} asks to:\n{}", bullets(asks, 2)));
        let _ = write!(io::stderr(), "Allow it? [y/N] ");
        let mut answer = String::new();
        let _ = io::stdin().read_line(&mut answer);
        self.spinner.reset();
        matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.clear();
    }
}
