//! The progress of a build, as an MCP client gets it.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use rmcp::model::{NumberOrString, ProgressNotificationParam, ProgressToken};

use crate::{
    progress::{Event, Progress},
    session::CallControl,
};

/// A build step can be silent for longer than a client waits without news.
const HEARTBEAT: Duration = Duration::from_secs(5);

pub async fn with_heartbeat<T>(progress: &Progress, work: impl Future<Output = T>) -> T {
    let heartbeat = async {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            progress.step("Still working");
        }
    };
    tokio::select! { done = work => done, never = heartbeat => never }
}

/// Each step is one more unit of progress, whose token is filled in by whoever sends it.
/// A model does not see progress, so notes are also collected for the result.
pub fn reporting_to(control: &CallControl, notes: Arc<Mutex<Vec<String>>>) -> Progress {
    let (listener, steps) = (control.progress.clone(), std::sync::atomic::AtomicU32::new(1));
    Progress::new(move |event| {
        if let Event::Note(note) = event {
            notes.lock().unwrap_or_else(PoisonError::into_inner).push(note.into());
        }
        if let (Some(listener), Event::Step(message) | Event::Note(message)) = (&listener, event) {
            let step = steps.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            let _ = listener.send(
                ProgressNotificationParam::new(ProgressToken(NumberOrString::Number(0)), step.into())
                    .with_message(message),
            );
        }
    })
}
