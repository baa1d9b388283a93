//! Keeps a call on the project's list of calls in flight, with its latest progress.

use std::{pin::pin, time::Duration};

use rmcp::model::ProgressNotificationParam;
use tokio::{
    sync::mpsc,
    time::{Instant, MissedTickBehavior, interval_at},
};

use super::CallControl;
use crate::{
    redact::Redactor,
    store::{CallProgress, OpenCall},
    text,
};

/// A call that ends sooner than this is never listed, and so costs no file.
const UPDATE_INTERVAL: Duration = Duration::from_millis(400);
const MAX_MESSAGE_CHARS: usize = 200;

/// Runs `work` with a copy of `control` whose progress is also listed. The caller still gets every update.
pub async fn while_in_flight<Work: Future>(
    call: &mut OpenCall<'_>,
    control: &CallControl,
    redactor: &Redactor,
    work: impl FnOnce(CallControl) -> Work,
) -> Work::Output {
    let (listener, mut updates) = mpsc::unbounded_channel();
    let mut work = pin!(work(CallControl { progress: Some(listener), ..control.clone() }));
    let mut ticks = interval_at(Instant::now() + UPDATE_INTERVAL, UPDATE_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let pass_on = |update| {
        if let Some(caller) = &control.progress {
            let _ = caller.send(update);
        }
    };
    let mut latest = None;
    loop {
        tokio::select! {
            biased;
            _ = ticks.tick() => call.list_in_flight(latest.as_ref().map(|update| progress_in(update, redactor))),
            Some(update) = updates.recv() => {
                latest = Some(update.clone());
                pass_on(update);
            }
            outcome = &mut work => {
                while let Ok(update) = updates.try_recv() {
                    pass_on(update);
                }
                return outcome;
            }
        }
    }
}

fn progress_in(update: &ProgressNotificationParam, redactor: &Redactor) -> CallProgress {
    let message = update.message.as_ref().map(|text| text::head(&redactor.redact(text), MAX_MESSAGE_CHARS).into());
    CallProgress { progress: update.progress, total: update.total, message }
}
