//! The questions that a command has been sent. It answers each in turn, even one that has been withdrawn.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::wire::Reply;
use crate::restriction::{Answer, Question};

#[derive(Default)]
pub struct Asked(Mutex<VecDeque<oneshot::Sender<Answer>>>);

impl Asked {
    /// Gives the message that carries `question`.
    pub fn add(&self, Question { prompt, answer }: Question) -> Reply {
        self.0.lock().push_back(answer);
        Reply::Question(prompt)
    }

    /// `None` says that the command has nobody to ask.
    pub fn answer(&self, given: Option<Answer>) {
        if let Some((oldest, given)) = self.0.lock().pop_front().zip(given) {
            let _ = oldest.send(given);
        }
    }
}
