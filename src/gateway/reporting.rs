//! The progress of a call or a build, as an MCP client gets it.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use rmcp::{
    Peer, RoleServer,
    model::{NumberOrString, ProgressNotificationParam, ProgressToken},
};
use tokio::sync::mpsc;

use super::so_far::{HEARTBEAT_MESSAGE, SoFar};
use crate::{
    progress::{Event, Progress},
    session::CallControl,
};

/// A call or a build step can be silent for longer than a client waits without news.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// The protocol wants progress to rise with every update. This is too little to show.
const LEAST_STEP: f64 = 1e-6;

/// Sends each update to the client under its token, and a heartbeat while there is none. `so_far` gets them too.
pub async fn pass_on(
    mut updates: mpsc::UnboundedReceiver<ProgressNotificationParam>,
    token: Option<ProgressToken>,
    client: &Peer<RoleServer>,
    so_far: Option<&SoFar>,
) {
    let (mut progress, mut total) = (f64::NEG_INFINITY, None);
    loop {
        let mut update = match tokio::time::timeout(HEARTBEAT, updates.recv()).await {
            Ok(Some(update)) => update,
            Ok(None) => return,
            Err(_) => {
                let mut heartbeat = without_token(0.0, HEARTBEAT_MESSAGE);
                heartbeat.total = total;
                heartbeat
            }
        };
        so_far.inspect(|so_far| so_far.note(&update));
        let Some(token) = token.as_ref().filter(|_| !so_far.is_some_and(SoFar::is_answered)) else { continue };
        if update.progress <= progress {
            update.progress = progress + LEAST_STEP;
        }
        (progress, total, update.progress_token) = (update.progress, update.total, token.clone());
        let _ = client.notify_progress(update).await;
    }
}

/// Gives the progress of a build or a search. Each step is one more unit. Notes also go to `noted`.
pub fn reporting_to(control: &CallControl, noted: Progress) -> Progress {
    let listener = control.progress.clone();
    let steps = AtomicU32::new(1);
    Progress::new(move |event| {
        if let Event::Note(note) = event {
            noted.note(note);
        }
        let message = match event {
            Event::Step(message) | Event::Note(message) => message,
            // Otherwise the last step would seem to go on.
            Event::Ready if steps.load(Ordering::Relaxed) > 1 => "Running",
            Event::Ready | Event::Detail(_) => return,
        };
        let step = steps.fetch_add(1, Ordering::Relaxed);
        listener.iter().for_each(|listener| _ = listener.send(without_token(step.into(), message)));
    })
}

/// Its token is filled in when it is sent.
fn without_token(progress: f64, message: &str) -> ProgressNotificationParam {
    ProgressNotificationParam::new(ProgressToken(NumberOrString::Number(0)), progress).with_message(message)
}
