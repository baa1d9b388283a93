//! Freezes a container between calls, so that whatever changes in its mounts meanwhile is not its work.
//!
//! The engine does the freezing. The supervisor could stop its workers sooner, but a tool can undo that.

mod schedule;

use std::sync::Arc;

use futures::future::OptionFuture;
use schedule::{Schedule, Sent};
use serde_json::Value;
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, sleep_until},
};

use crate::{
    engine::{Engine, Exit},
    error::Error,
    mounts::{State, Watch},
    stderr::Stderr,
};

/// Hears the lines to and from one container.
#[derive(Clone)]
pub struct Pauser {
    events: mpsc::UnboundedSender<Event>,
    is_paused: watch::Receiver<bool>,
}

pub struct Pausable {
    pub engine: Engine,
    pub id: String,
    pub exit: Exit,
    pub mounts: watch::Receiver<State>,
    /// Present if a mount is writable.
    pub watch: Option<Arc<Watch>>,
    pub stderr: Arc<Stderr>,
}

enum Event {
    Sent(Sent),
    Answered(Value, oneshot::Sender<()>),
    InputEnded,
}

impl Pauser {
    pub fn start(container: Pausable) -> Self {
        let (events, received) = mpsc::unbounded_channel();
        let (announcer, is_paused) = watch::channel(false);
        tokio::spawn(container.follow(received, announcer));
        Self { events, is_paused }
    }

    pub fn note_sent(&self, line: &[u8]) {
        if let Some(sent) = Sent::of(line) {
            let _ = self.events.send(Event::Sent(sent));
        }
    }

    pub fn note_end_of_input(&self) {
        let _ = self.events.send(Event::InputEnded);
    }

    /// Returns once the client may have the reply to `id`.
    pub async fn before_reply(&self, id: Value) {
        let (done, when_done) = oneshot::channel();
        let _ = self.events.send(Event::Answered(id, done));
        let _ = when_done.await;
    }

    pub async fn until_running(&mut self) {
        let _ = self.is_paused.wait_for(|is_paused| !is_paused).await;
    }
}

impl Pausable {
    /// Ends with the container or its input, or when the engine will not pause it.
    async fn follow(self, mut events: mpsc::UnboundedReceiver<Event>, is_paused: watch::Sender<bool>) {
        let mut schedule = Schedule::new(self.watch.is_some(), Instant::now());
        loop {
            let pause_at = schedule.pause_at().filter(|_| !*is_paused.borrow());
            let event = tokio::select! {
                biased;
                _ = self.exit.clone() => return,
                event = events.recv() => Some(event.unwrap_or(Event::InputEnded)),
                Some(()) = OptionFuture::from(pause_at.map(sleep_until)) => None,
            };
            let mut reply = None;
            match event {
                Some(Event::Sent(sent)) => {
                    let must_run = schedule.send(sent, Instant::now());
                    if must_run && !self.resume(&is_paused).await {
                        return;
                    }
                }
                Some(Event::Answered(id, done)) => {
                    schedule.answer(&id, Instant::now());
                    reply = Some(done);
                }
                Some(Event::InputEnded) => return self.let_finish(&is_paused).await,
                None => {}
            }
            if schedule.pause_at().is_some_and(|time| time <= Instant::now()) && !self.pause(&is_paused).await {
                return;
            }
            if let Some(reply) = reply {
                schedule.note_delivery(Instant::now());
                let _ = reply.send(());
            }
        }
    }

    /// Tells whether it is paused now.
    async fn pause(&self, is_paused: &watch::Sender<bool>) -> bool {
        if is_paused.send_replace(true) {
            return true;
        }
        let has_paused = self.engine.pause(&self.id).await.unwrap_or_else(|error| {
            self.log("the tool goes on running between calls", &error);
            false
        });
        if let Some(watch) = self.watch.as_ref().filter(|_| has_paused) {
            watch.end_turn().await;
        }
        has_paused
    }

    /// Tells whether it runs now. One that cannot be resumed is removed, which fails its calls at once.
    async fn resume(&self, is_paused: &watch::Sender<bool>) -> bool {
        if !*is_paused.borrow() {
            return true;
        }
        let resumed = async {
            OptionFuture::from(self.watch.as_ref().map(Watch::begin_turn)).await.transpose()?;
            self.engine.resume(&self.id).await
        };
        if let Err(error) = resumed.await {
            self.log("the tool is stopped", &error);
            self.engine.remove(&self.id).await;
            OptionFuture::from(self.watch.as_ref().map(Watch::end_turn)).await;
            return false;
        }
        is_paused.send_replace(false);
        true
    }

    /// It may save its work, unless it would then see a file that must be hidden, or reach one that must be protected.
    async fn let_finish(&self, is_paused: &watch::Sender<bool>) {
        let is_outdated =
            *self.mounts.borrow() != State::Current || self.watch.as_deref().is_some_and(Watch::could_bind_more);
        if *is_paused.borrow() && is_outdated {
            return self.engine.remove(&self.id).await;
        }
        self.resume(is_paused).await;
    }

    fn log(&self, consequence: &str, error: &Error) {
        self.stderr.add(&format!("smith: {consequence}, since {error}"));
    }
}
