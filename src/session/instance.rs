//! Launches a registered tool, calls it and writes the journal. Every face does those through this file.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use rmcp::{
    ServiceError,
    model::{CallToolResult, ContentBlock, JsonObject},
};
use tokio::sync::mpsc;

use super::{CallControl, Launcher, OnStderr, Process, Session};
use crate::{
    error::Result,
    sandbox::{Profile, Sandbox},
    store::{Journal, Record},
    text,
    timer::Timer,
    trust::Authorized,
};

/// A container whose stdin has closed exits at once. One that takes this long is killed.
const EXIT_GRACE: Duration = Duration::from_secs(2);

/// A tool that is approved and whose image is there.
pub struct Runnable {
    pub record: Record,
    pub authorized: Authorized,
}

/// A tool whose sandbox has been worked out, and whose container has not started.
pub struct Launch<'a> {
    launcher: Launcher<'a>,
    profile: Profile,
    sandbox: Sandbox,
    on_stderr: OnStderr,
}

/// A running tool.
pub struct Instance {
    session: Session,
    profile: Profile,
    journal: Journal,
    calls_in_flight: AtomicU32,
}

impl<'a> Launch<'a> {
    /// Each line of its stderr goes to the journal, and to `echo`.
    pub async fn prepare(launcher: Launcher<'a>, runnable: Runnable, echo: fn(&str)) -> Result<Self> {
        let Runnable { record, authorized } = runnable;
        let sandbox = launcher.granted(&record.verified.image_id, &record.profile, &authorized).await?;
        let (journal, name) = (launcher.project.journal(), record.name().to_owned());
        let on_stderr = Arc::new(move |line: &str| {
            echo(line);
            journal.add_stderr(&name, line);
        });
        Ok(Self { launcher, profile: record.profile, sandbox, on_stderr })
    }

    /// Starts it with smith as its client.
    pub async fn connect(self) -> Result<Instance> {
        let session = Session::open(&self.launcher, self.sandbox, Some(self.on_stderr)).await?;
        let journal = self.launcher.project.journal();
        Ok(Instance { session, profile: self.profile, journal, calls_in_flight: AtomicU32::new(0) })
    }

    /// Starts it for another client, which gets the lines of its stdout.
    pub async fn attach(self) -> Result<(Process, mpsc::Receiver<Vec<u8>>)> {
        let needs_smith = !self.sandbox.forwards.is_empty();
        Process::start(&self.launcher, self.sandbox, needs_smith, Some(self.on_stderr)).await
    }
}

impl Instance {
    /// `client` is a name for the journal. If the request fails, the error's cause is a [`ServiceError`].
    pub async fn call(
        &self,
        client: &str,
        tool: &str,
        arguments: JsonObject,
        control: &CallControl,
    ) -> Result<CallToolResult> {
        let (name, process) = (&self.profile.name, &self.session.process);
        let (call, _timer) = (self.journal.begin_call(client, name, tool), Timer::start(format!("call {name}/{tool}")));
        let timeout = Some(self.profile.call_timeout(self.calls_in_flight.fetch_add(1, Ordering::Relaxed)));
        let overflow = control.overflow.clone().filter(|_| self.profile.supervised);
        let outcome = self.session.call(tool, arguments, &CallControl { timeout, overflow, ..control.clone() }).await;
        self.calls_in_flight.fetch_sub(1, Ordering::Relaxed);
        // A supervisor answers at its own timeout, so one that has not is stuck.
        if self.profile.supervised && matches!(outcome, Err(ServiceError::Timeout { .. })) {
            process.kill().await;
        }

        let outcome = outcome.map_err(|cause| self.session.explain(cause));
        let error = match &outcome {
            Ok(result) if result.is_error == Some(true) => {
                Some(result.content.first().and_then(ContentBlock::as_text).map_or("", |block| block.text.as_str()))
            }
            Ok(_) => None,
            Err(error) => Some(error.message.as_str()),
        };
        call.end(error.map(|error| text::redact(error, process.secrets())), control.cancel.is_cancelled());
        outcome
    }

    pub fn is_open(&self) -> bool {
        self.session.is_open()
    }

    pub fn is_stateful(&self) -> bool {
        self.profile.stateful
    }

    pub async fn stop(&self) {
        self.session.process.finish(EXIT_GRACE).await;
    }
}
