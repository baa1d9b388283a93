//! The way from a call, and from the calls that it makes, to a user who can be asked while it waits.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, mpsc, oneshot, watch};

/// The default one reaches nobody.
#[derive(Clone, Default)]
pub struct Confirmer(Option<Arc<Line>>);

struct Line {
    questions: mpsc::UnboundedSender<Question>,
    /// What has been confirmed for the rest of the call. It is locked while the user is asked, so questions take turns.
    standing: Mutex<HashSet<String>>,
    is_asking: watch::Sender<bool>,
}

/// The end that a face answers from.
pub type Questions = mpsc::UnboundedReceiver<Question>;

/// To drop it unanswered says that the user could not be asked.
pub struct Question {
    pub prompt: Prompt,
    pub answer: oneshot::Sender<Answer>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    /// What a yes for the rest of the call would cover, if more of it may follow.
    pub more: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    No,
    Once,
    RestOfCall,
}

/// Says that the question is over, even if the call is dropped meanwhile.
struct Asking<'a>(&'a watch::Sender<bool>);

impl Confirmer {
    pub fn open() -> (Self, Questions) {
        let (questions, asked) = mpsc::unbounded_channel();
        let line = Line { questions, standing: Mutex::default(), is_asking: watch::Sender::new(false) };
        (Self(Some(line.into())), asked)
    }

    /// Tells whether the user says yes, or gives `None` if nobody can be asked.
    pub(super) async fn ask(&self, prompt: Prompt) -> Option<bool> {
        let line = self.0.as_ref()?;
        let mut standing = line.standing.lock().await;
        let more = prompt.more.clone();
        if more.as_ref().is_some_and(|more| standing.contains(more)) {
            return Some(true);
        }
        let (answer, answered) = oneshot::channel();
        line.questions.send(Question { prompt, answer }).ok()?;
        line.is_asking.send_replace(true);
        let _asking = Asking(&line.is_asking);
        let answer = answered.await.ok()?;
        standing.extend(more.filter(|_| answer == Answer::RestOfCall));
        Some(answer != Answer::No)
    }

    /// Waits until the user is being asked, or with `false` until that is over.
    pub async fn until_asking(&self, is_asking: bool) {
        match &self.0 {
            Some(line) => _ = line.is_asking.subscribe().wait_for(|now| *now == is_asking).await,
            None if is_asking => std::future::pending().await,
            None => {}
        }
    }

    /// Sleeps for `duration`, not counting the time that the user takes to answer.
    pub async fn sleep(&self, mut duration: Duration) {
        loop {
            self.until_asking(false).await;
            let began = Instant::now();
            if tokio::time::timeout(duration, self.until_asking(true)).await.is_err() {
                return;
            }
            duration = duration.saturating_sub(began.elapsed());
        }
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.send_replace(false);
    }
}
