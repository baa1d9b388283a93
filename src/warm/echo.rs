//! A tool's stderr, for a command that is calling it. One that does not read it holds up nothing.

use std::sync::Arc;

use tokio::sync::watch;

use crate::stderr::OnStderr;

const MAX_UNREAD_BYTES: usize = 4 << 20;

pub struct Echo(watch::Sender<Unread>, watch::Receiver<Unread>);

#[derive(Default)]
struct Unread {
    text: String,
    lines_left_out: usize,
}

impl Echo {
    /// Gives it with the listener that fills it.
    pub fn open() -> (Self, OnStderr) {
        let (sender, receiver) = watch::channel(Unread::default());
        let echo = Self(sender.clone(), receiver);
        let listener = Arc::new(move |lines: &str| {
            sender.send_modify(|unread| match unread.text.len() {
                ..MAX_UNREAD_BYTES => unread.text.extend([lines, "\n"]),
                _ => unread.lines_left_out += lines.split('\n').count(),
            });
        });
        (echo, listener)
    }

    pub async fn until_written(&mut self) {
        let _ = self.1.changed().await;
    }

    /// The lines that have come since the last time, without the last line break.
    pub fn take(&mut self) -> Option<String> {
        let Unread { mut text, lines_left_out } = self.0.send_replace(Unread::default());
        self.1.mark_unchanged();
        if lines_left_out > 0 {
            text += &format!("smith: {lines_left_out} lines are left out, since they were not read in time\n");
        }
        text.pop().map(|_| text)
    }
}
