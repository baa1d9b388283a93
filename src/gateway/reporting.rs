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

use crate::{
    progress::{Event, Progress},
    session::CallControl,
};

/// A call or a build step can be silent for longer than a client waits without news.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// The protocol wants progress to rise with every update. This is too little to show.
const LEAST_STEP: f64 = 1e-6;

/// Sends each update to the client under its token, and a heartbeat while there is none.
pub async fn pass_on(
    mut updates: mpsc::UnboundedReceiver<ProgressNotificationParam>,
    token: Option<ProgressToken>,
    client: &Peer<RoleServer>,
) {
    let Some(token) = token else { return };
    let (mut progress, mut total) = (f64::NEG_INFINITY, None);
    loop {
        let mut update = match tokio::time::timeout(HEARTBEAT, updates.recv()).await {
            Ok(Some(update)) => update,
            Ok(None) => return,
            Err(_) => {
                let mut heartbeat = ProgressNotificationParam::new(token.clone(), 0.0).with_message("Still working");
                heartbeat.total = total;
                heartbeat
            }
        };
        if update.progress <= progress {
            update.progress = progress + LEAST_STEP;
        }
        (progress, total, update.progress_token) = (update.progress, update.total, token.clone());
        let _ = client.notify_progress(update).await;
    }
}

/// Gives the progress of a build or a search. Each step is one more unit, whose token is filled in by whoever sends it.
/// Notes also go to `noted`.
pub fn reporting_to(control: &CallControl, noted: Progress) -> Progress {
    let listener = control.progress.clone();
    let steps = AtomicU32::new(1);
    Progress::new(move |event| {
        if let Event::Note(note) = event {
            noted.note(note);
        }
        if let (Some(listener), Event::Step(message) | Event::Note(message)) = (&listener, event) {
            let step = steps.fetch_add(1, Ordering::Relaxed);
            let update = ProgressNotificationParam::new(ProgressToken(NumberOrString::Number(0)), step.into());
            let _ = listener.send(update.with_message(message));
        }
    })
}
