//! Keeps a call on the project's list of calls in flight, with its latest progress.

use std::{convert::Infallible, pin::pin, time::Duration};

use rmcp::model::ProgressNotificationParam;
use tokio::{
    sync::{Semaphore, mpsc, watch},
    time::sleep,
};

use super::CallControl;
use crate::store::{CallProgress, OpenCall};

/// A call that ends sooner than this is never listed, and so costs no file.
const UPDATE_INTERVAL: Duration = Duration::from_millis(400);

/// A process lists only its oldest calls. Rewriting a file for each of thousands would leave no time to answer them.
static PLACES: Semaphore = Semaphore::const_new(20);

/// Runs `work` with a copy of `control` whose progress is also listed. The caller still gets every update.
pub async fn while_in_flight<Work: Future>(
    call: &mut OpenCall<'_>,
    control: &CallControl,
    work: impl FnOnce(CallControl) -> Work,
) -> Work::Output {
    let (listener, mut updates) = mpsc::unbounded_channel();
    let mut work = pin!(work(CallControl { progress: Some(listener), ..control.clone() }));
    let latest = watch::Sender::new(None);
    let mut listing = pin!(keep_listed(call, latest.subscribe()));
    let pass_on = |update| {
        if let Some(caller) = &control.progress {
            let _ = caller.send(update);
        }
    };
    loop {
        tokio::select! {
            biased;
            never = &mut listing => match never {},
            Some(update) = updates.recv() => {
                latest.send_replace(Some(update.clone()));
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

async fn keep_listed(
    call: &mut OpenCall<'_>,
    latest: watch::Receiver<Option<ProgressNotificationParam>>,
) -> Infallible {
    sleep(UPDATE_INTERVAL).await;
    let _place = PLACES.acquire().await;
    loop {
        call.list_in_flight(latest.borrow().as_ref().map(CallProgress::from));
        sleep(UPDATE_INTERVAL).await;
    }
}
