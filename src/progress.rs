//! How long work reports to whoever waits for it: a terminal, or an MCP client.

use std::{
    pin::pin,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use parking_lot::Mutex;

/// A shorter wait is not worth a line.
const NOTICEABLE_WAIT: Duration = Duration::from_millis(500);
const REMINDER_INTERVAL: Duration = Duration::from_secs(5);

pub enum Event<'a> {
    /// A new stage begins.
    Step(&'a str),
    /// A passing line from within a stage, such as build output.
    Detail(&'a str),
    /// All stages are over, and the code that they were for begins.
    Ready,
    /// Something that the user should still see afterwards.
    Note(&'a str),
}

#[derive(Clone)]
pub struct Progress(Arc<dyn Fn(Event) + Send + Sync>);

impl Progress {
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    pub fn silent() -> Self {
        Self::new(|_| ())
    }

    /// Keeps the notes for a result, since a model does not see progress.
    pub fn noting_in(notes: &Arc<Mutex<Vec<String>>>) -> Self {
        let notes = Arc::clone(notes);
        Self::new(move |event| {
            if let Event::Note(note) = event {
                notes.lock().push(note.into());
            }
        })
    }

    /// Reports to `listener` only while that lives, for work that may outlast whoever waits for it.
    pub fn weak(listener: &Arc<Self>) -> Self {
        let listener = Arc::downgrade(listener);
        Self::new(move |event| listener.upgrade().map_or((), |listener| listener.0(event)))
    }

    /// The same listener, with each step saying which tool it is for.
    pub fn about(&self, name: &str) -> Self {
        let (outer, name) = (self.clone(), name.to_owned());
        Self::new(move |event| match event {
            Event::Step(step) => outer.step(&format!("{name}: {step}")),
            other => outer.0(other),
        })
    }

    /// The same listener, and each step also appears among what a tool prints.
    pub fn with_steps_to(self, on_printed: Arc<dyn Fn(&str) + Send + Sync>) -> Self {
        Self::new(move |event| {
            if let Event::Step(step) = event {
                on_printed(&format!("smith: {step}"));
            }
            self.0(event);
        })
    }

    /// Awaits `wait`, and says what it is for if that takes a while.
    pub async fn waiting_for<T>(&self, what: &str, wait: impl Future<Output = T>) -> T {
        let mut wait = pin!(wait);
        if let Ok(outcome) = tokio::time::timeout(NOTICEABLE_WAIT, &mut wait).await {
            return outcome;
        }
        self.step(&format!("Waiting for {what}"));
        wait.await
    }

    /// The same for a `wait` that blocks until the user acts. It says so again and again, since a listener may come late.
    pub fn blocking_for<T>(&self, what: &str, wait: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (_waiting, end) = mpsc::channel::<()>();
            scope.spawn(move || {
                let mut silence = NOTICEABLE_WAIT;
                while end.recv_timeout(silence) == Err(RecvTimeoutError::Timeout) {
                    self.step(&format!("Waiting for {what}"));
                    silence = REMINDER_INTERVAL;
                }
            });
            wait()
        })
    }

    pub fn step(&self, text: &str) {
        self.0(Event::Step(text));
    }

    pub fn detail(&self, text: &str) {
        self.0(Event::Detail(text));
    }

    pub fn ready(&self) {
        self.0(Event::Ready);
    }

    pub fn note(&self, text: &str) {
        self.0(Event::Note(text));
    }
}
