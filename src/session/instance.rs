//! Launches a tool for use, calls it and writes the journal.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicU64, Ordering},
    },
    time::Duration,
};

use futures::future::OptionFuture;
use rmcp::{
    ServiceError,
    model::{CallToolResult, ClientRequest, ContentBlock, JsonObject, ServerResult},
};
use tokio::sync::mpsc;

use super::{
    CallControl, Callees, Chain, Dispatch, Hooks, Launcher, OnAnnouncement, Process, Runnable, Session, Tape, Wrapped,
    callees::ParentCall, while_in_flight,
};
use crate::{
    error::{Error, Kind, Result},
    mounts::SetAsideNotices,
    notice::Notice,
    outcome::Outcome,
    protocol::{OverflowWanted, Question, Report},
    restriction::Confirmer,
    sandbox::{Access, Profile, Sandbox},
    stderr::OnStderr,
    store::Journal,
    timer::Timer,
    trust::{Authorized, Halt},
};

/// A container whose stdin has closed exits at once. One that takes this long is killed.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// How often a container that has too much unread input is looked at.
const STALL_CHECK: Duration = Duration::from_millis(100);

/// A tool whose sandbox has been worked out, and whose container has not started.
pub struct Launch<'a> {
    launcher: Launcher<'a>,
    profile: Profile,
    access: Access,
    sandbox: Sandbox,
    hooks: Hooks,
}

/// What a pool needs of a running tool, so that it can be tested without an engine.
pub trait Container: Send + Sync + 'static {
    /// Whether it can take another call, as far as is known.
    fn is_open(&self) -> bool;
    /// Waits until it has room for another call, and makes `is_open` answer for that moment.
    fn catch_up(&self) -> impl Future<Output = ()> + Send;
    /// Whether it must never be stopped for being idle.
    fn is_stateful(&self) -> bool;
    /// Whether it waits for another tool, which may need a container itself.
    fn is_calling_others(&self) -> bool;
    /// Whether it may hold state that ends with it.
    fn remembers(&self) -> bool;
    /// How often it is known to have lost its state while it ran on.
    fn restarts(&self) -> u64;
    fn stop(&self) -> impl Future<Output = ()> + Send;
}

/// A running tool.
pub struct Instance {
    session: Session,
    pub profile: Profile,
    pub access: Access,
    journal: Journal,
    calls_in_flight: AtomicU32,
    /// How often its worker or its wrapped server has lost its state, as far as results have told.
    restarts: AtomicU64,
}

impl<'a> Launch<'a> {
    /// `dispatch` makes its calls to other tools.
    pub async fn granted(launcher: Launcher<'a>, runnable: Runnable, dispatch: &Dispatch) -> Result<Self> {
        let sandbox = launcher.for_use(&runnable).await?;
        let project = launcher.project;
        let Runnable { record, authorized } = runnable;
        let access = authorized.access().clone();
        let wrap = || Wrapped::registered(project, &record, launcher.login(&record.profile));
        let hooks = Hooks {
            wrapped: record.profile.program.is_wrapped().then(wrap),
            callees: Callees::of(&record.profile, &access, dispatch, Some(project.journal())),
            ..Hooks::default()
        };
        Ok(Self { launcher, profile: record.profile, access, sandbox, hooks })
    }

    /// For handlers that ask for nothing. They are as sealed as in a test, so they need no grant and no record.
    pub fn sealed(launcher: Launcher<'a>, image_id: &str, profile: Profile) -> Self {
        let mut sandbox = launcher.sealed(image_id, &profile);
        sandbox.settings.env.extend(profile.environment(launcher.host));
        let hooks = Hooks { is_lasting: true, ..Hooks::default() };
        Self { launcher, profile, access: Access::default(), sandbox, hooks }
    }

    /// For a container that takes one-off runs with this `profile`, one after another.
    pub async fn for_runs(
        launcher: Launcher<'a>,
        image_id: &str,
        profile: Profile,
        authorized: &Authorized,
        callees: Option<Callees>,
    ) -> Result<Self> {
        let mut sandbox = launcher.granted(image_id, &profile, authorized).await?;
        sandbox.take_runs();
        // Nothing of a run outlasts it, so the pause only tells the watch on a writable mount whose turn it is.
        let pauses = sandbox.mounts.iter().any(|mount| mount.write);
        let hooks = Hooks { callees, pauses, tape: Some(Arc::default()), ..Hooks::default() };
        Ok(Self { launcher, profile, access: authorized.access().clone(), sandbox, hooks })
    }

    /// Without the supervisor a tool would not trust smith for its hosts, so it is not recorded.
    pub fn recording_on(mut self, tape: Option<Arc<Tape>>) -> Self {
        self.hooks.tape = tape.filter(|_| self.profile.program.is_supervised());
        self
    }

    /// Its stderr goes to the journal, and to `echo`.
    pub fn echoing_to(mut self, echo: OnStderr) -> Self {
        let journal = self.launcher.project.journal();
        let name = self.profile.name.clone();
        self.hooks.on_stderr = Some(Arc::new(move |lines| {
            echo(lines);
            journal.add_stderr(&name, lines);
        }));
        self
    }

    /// For a container that stays for further calls. It is paused between them, unless it is stateful and may work then.
    /// `listener` hears what a wrapped server announces.
    pub fn lasting(mut self, listener: OnAnnouncement, set_aside: SetAsideNotices) -> Self {
        if let Some(wrapped) = &mut self.hooks.wrapped {
            wrapped.listener = Some(listener);
        }
        self.hooks.set_aside = set_aside;
        self.hooks.is_lasting = true;
        self.hooks.pauses = !self.profile.stateful;
        self
    }

    /// For a container that nobody has called yet. None of its code runs with a permission before somebody does.
    pub fn ahead_of_calls(mut self) -> Self {
        self.hooks.waits_for_call = !self.access.is_empty();
        self
    }

    /// Starts it with smith as its client.
    pub async fn connect(self) -> Result<Instance> {
        let Self { launcher, profile, access, sandbox, hooks } = self;
        let session = Session::open(&launcher, sandbox, hooks, Kind::Unexpected).await?;
        let journal = launcher.project.journal();
        Ok(Instance { session, profile, access, journal, calls_in_flight: 0.into(), restarts: 0.into() })
    }

    /// Starts it for another client, which gets the lines of its stdout.
    pub async fn attach(mut self) -> Result<(Profile, Process, mpsc::Receiver<Vec<u8>>)> {
        self.hooks.callees = self.hooks.callees.map(|callees| callees.called_by("run", &Confirmer::default()));
        let needs_smith =
            !self.sandbox.forwards.is_empty() || !self.sandbox.routes.is_empty() || self.hooks.callees.is_some();
        let (process, lines) = Process::start(&self.launcher, self.sandbox, needs_smith, self.hooks).await?;
        Ok((self.profile, process, lines))
    }
}

impl Instance {
    /// `client` is a name for the journal. Without `inline_bytes`, no result overflows.
    pub async fn call(
        &self,
        client: &str,
        tool: &str,
        arguments: JsonObject,
        inline_bytes: Option<u64>,
        control: &CallControl,
    ) -> Result<Outcome, Halt> {
        let process = self.process();
        let receiver = process.services.spool.receiver();
        let chain = || control.chain.clone().unwrap_or_else(|| Chain::from_client(client));
        let parent_call = process.services.callees.as_ref().map(|callees| callees.begin(&chain(), &control.confirmer));
        let open_call = process.begin_call(control.confirmed.clone(), control.confirmer.clone());
        let stderr = &process.services.stderr;
        // Waiting for stderr takes longer than a quick call does, so a tool that has never used it is spared that.
        let awaits_stderr = process.is_supervised && (control.awaits_stderr || !stderr.is_unused());
        let stderr_mark = awaits_stderr.then_some(receiver.id);
        let last_words = stderr_mark.map(|mark| stderr.expect_mark(mark));
        let control = CallControl {
            stderr_mark,
            overflow: inline_bytes.map(|inline_bytes| OverflowWanted { id: receiver.id, inline_bytes }),
            parent: parent_call.as_ref().map(|call| call.number),
            ..control.clone()
        };
        let send = |control| async move {
            let result = self.session.call(tool, arguments, &control).await?;
            OptionFuture::from(last_words).await;
            Ok(result)
        };
        let mut outcome = Outcome::from(self.journaled(client, tool, &control, send, error_in).await?);

        let report = Report::take_from(&mut outcome.result);
        if report.is_withheld {
            return Err(withheld(&self.profile.name, error_in(&outcome.result).unwrap_or_default()).into());
        }
        if report.is_spent {
            process.kill().await;
        }
        self.restarts.fetch_max(report.restarts, Ordering::Relaxed);
        outcome.notices = Notice::all_in(&report);
        outcome.notices.extend(open_call.take_notices());
        outcome.notices.extend(parent_call.into_iter().flat_map(ParentCall::end));
        if let Some(pieces) = report.overflow {
            receiver.add_to(&mut outcome, pieces, process.redactor())?;
        }
        Ok(outcome)
    }

    /// Makes any other request. The journal has its method in place of a tool.
    pub async fn request(
        &self,
        client: &str,
        request: ClientRequest,
        control: &CallControl,
    ) -> Result<ServerResult, Halt> {
        let method = request.method().to_owned();
        let _open_call = self.process().begin_call(None, control.confirmer.clone());
        let send = |control| async move { self.session.request(request, &control).await };
        self.journaled(client, &method, control, send, |_| None).await
    }

    async fn journaled<T, Sent: Future<Output = Result<T, ServiceError>>>(
        &self,
        client: &str,
        tool: &str,
        control: &CallControl,
        send: impl FnOnce(CallControl) -> Sent,
        error_in: impl FnOnce(&T) -> Option<String>,
    ) -> Result<T, Halt> {
        let name = &self.profile.name;
        let process = self.process();
        let mut call = self.journal.begin_call(client, name, tool);
        let _timer = Timer::start(format!("call {name}/{tool}"));
        // A stateful tool may still be running a call that was cancelled.
        let queued = self.calls_in_flight.fetch_add(1, Ordering::Relaxed) + u32::from(self.profile.stateful);
        let timeout = Some(self.profile.call_timeout(queued));
        let send = |control| send(CallControl { timeout, ..control });
        let outcome = while_in_flight(&mut call, control, send).await;
        self.calls_in_flight.fetch_sub(1, Ordering::Relaxed);

        let outcome = match outcome {
            Ok(result) => Ok(result),
            Err(cause) => {
                // The call goes on with the answer, and is journaled when it ends.
                if let Some(question) = Question::in_error(&cause).filter(|_| self.profile.program.is_wrapped()) {
                    return Err(Halt::ServerAsks(name.clone(), question.into()));
                }
                // A supervisor answers at its own timeout, so one that has not is stuck.
                if process.is_supervised && matches!(cause, ServiceError::Timeout { .. }) {
                    process.kill().await;
                }
                Err(self.session.explain(cause).await)
            }
        };
        let error = outcome.as_ref().map_or_else(|error| Some(error.message.clone()), error_in);
        call.end(error.map(|error| process.redactor().redact(&error)), control.cancel.is_cancelled());
        Ok(outcome?)
    }

    /// Has a wrapped server announce its prompts and resources too.
    pub fn follow_lists(&self) {
        if self.profile.program.is_wrapped() {
            tokio::spawn(self.session.follow_lists());
        }
    }

    pub fn process(&self) -> &Process {
        &self.session.process
    }
}

impl Container for Instance {
    /// One that has stopped reading its input is killed, unless a call is still waiting for it.
    async fn catch_up(&self) {
        let input = self.process().input();
        while tokio::time::timeout(STALL_CHECK, input.until_room()).await.is_err() {
            if input.is_stalled() && self.calls_in_flight.load(Ordering::Relaxed) == 0 {
                self.process().services.stderr.add("smith: the tool has stopped reading its input, so it is replaced");
                return self.process().kill().await;
            }
        }
        self.process().catch_up().await;
    }

    fn is_open(&self) -> bool {
        self.session.is_open()
    }

    fn is_stateful(&self) -> bool {
        self.profile.stateful
    }

    fn is_calling_others(&self) -> bool {
        self.process().services.callees.as_ref().is_some_and(|callees| callees.is_calling())
    }

    fn remembers(&self) -> bool {
        self.profile.stateful || self.process().remembers()
    }

    fn restarts(&self) -> u64 {
        self.restarts.load(Ordering::Relaxed)
    }

    async fn stop(&self) {
        self.session.finish(EXIT_GRACE).await;
    }
}

/// Gives the first text of a result that is an error.
fn error_in(result: &CallToolResult) -> Option<String> {
    let first_text = result.content.first().and_then(ContentBlock::as_text);
    (result.is_error == Some(true)).then(|| first_text.map(|block| block.text.clone()).unwrap_or_default())
}

fn withheld(name: &str, refusal: String) -> Error {
    let approve = format!("smith approve {name}");
    let error = Kind::NeedsApproval.error(refusal);
    error.hint(format!("the user accepts the changes with `{approve}`")).with("approve", approve)
}
