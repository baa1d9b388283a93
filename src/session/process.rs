//! A tool's container as lines of MCP in and out.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures::future::OptionFuture;
use serde_json::json;
use tokio::sync::mpsc;

use super::{
    Callees, Launcher, Tape, Wrapped,
    input::Input,
    overflow::Spool,
    pause::{Pausable, Pauser},
    services::Services,
    shortcut::{SHORTCUT, Shortcut},
};
use crate::{
    egress::{Egress, OpenCall, Relay},
    engine::{Container, Engine, Exit},
    error::{Kind, Result},
    mounts::{SetAsideNotices, State, View, Watch},
    notice::Notice,
    protocol::{self, FromCommand, Setup, ToCommand, ToSupervisor},
    redact::Redactor,
    restriction::{Confirmed, Confirmer},
    sandbox::Sandbox,
    stderr::{OnStderr, Stderr},
};

/// Lines that may wait for their reader before the container is made to wait.
const LINE_BACKLOG: usize = 16;

/// What follows a process, beside the reader of its lines.
#[derive(Default)]
pub struct Hooks {
    pub on_stderr: Option<OnStderr>,
    pub wrapped: Option<Wrapped>,
    pub callees: Option<Callees>,
    /// Whether it stays for further calls.
    pub is_lasting: bool,
    /// Whether it is paused between calls, if it has mounts.
    pub pauses: bool,
    /// Whether its handlers load only when the first call comes.
    pub waits_for_call: bool,
    /// They are shared with the tool's other containers.
    pub set_aside: SetAsideNotices,
    pub tape: Option<Arc<Tape>>,
}

pub struct Process {
    engine: Engine,
    id: String,
    exit: Exit,
    is_killed: AtomicBool,
    /// Present if it has mounts.
    view: Option<View>,
    pub(super) is_supervised: bool,
    pub(super) services: Arc<Services>,
}

impl Process {
    /// Starts a tool, and returns the lines of its stdout. With `exits_with_input`, it exits as soon as its stdin
    /// closes, without finishing its calls: that is how it learns that smith has died.
    pub async fn start(
        launcher: &Launcher<'_>,
        mut sandbox: Sandbox,
        exits_with_input: bool,
        hooks: Hooks,
    ) -> Result<(Self, mpsc::Receiver<Vec<u8>>)> {
        let Launcher { host, project, read_only, .. } = *launcher;
        let Hooks { on_stderr, wrapped, callees, is_lasting, pauses, waits_for_call, set_aside, tape } = hooks;
        let stderr = Stderr::new(&sandbox.secrets, on_stderr);
        let traffic = tape.as_ref().map(|tape| Arc::clone(&tape.traffic));
        tape.iter().for_each(|tape| _ = tape.redactor.set(stderr.redactor.clone()));
        let egress = Egress::install(&mut sandbox, host, project, read_only, traffic, &stderr)?;
        let watch = Watch::begin(host, project, &sandbox.settings.binds, set_aside, &stderr).await?;
        let view = View::open(&sandbox.mounts, &mut sandbox.settings, host, project).await?;
        let is_supervised = sandbox.program.is_supervised();
        // A shortcut takes time to mount, which only downloads or many calls pay back.
        let wants_shortcut = is_supervised && (is_lasting || !sandbox.routes.is_empty());
        let (Container { id, stdin, mut output, exit }, shortcut) =
            start_container(launcher, &sandbox, wants_shortcut).await?;
        // Only a writable mount has pinned folders. The handler loads after the setup, so it has not seen a wrong one.
        if let Some(view) = view.as_ref().filter(|_| watch.is_some())
            && let State::Misplaced(folder) = view.catch_up().await
        {
            launcher.engine.remove(&id).await;
            let error = Kind::Unexpected.error(format!("{} was moved while the tool started", folder.display()));
            return Err(error.hint("call it again"));
        }
        let engine = launcher.engine.clone();
        let pauser = view.as_ref().filter(|_| pauses).map(|view| {
            Pauser::start(Pausable {
                engine: engine.clone(),
                id: id.clone(),
                exit: exit.clone(),
                mounts: view.states(),
                watch: watch.clone(),
                stderr: Arc::clone(&stderr),
            })
        });
        let input = Input::open(stdin, pauser);
        let to_container = input.clone();
        let relay = Relay::new(move |bytes| _ = to_container.write(bytes), &sandbox, egress);
        if is_supervised {
            input.tell(&ToSupervisor::Setup(Setup {
                protocol: protocol::VERSION,
                files: sandbox.files,
                read_only: sandbox.read_only,
                mirrors: sandbox.mirrors.iter().map(|mirror| json!(mirror)).collect(),
                listeners: sandbox.forwards.iter().map(|(listener, _)| json!(listener)).collect(),
                answers_lookups: sandbox.settings.network == "none",
                ca: sandbox.ca,
                exits_with_input,
                recorded: wrapped.as_ref().map(|wrapped| json!(wrapped.offer())),
                may_call: callees.is_some(),
                waits_for_call,
                shortcut: shortcut.is_some().then_some(SHORTCUT),
                scratch: sandbox.emptied,
            }));
        }

        if let Some(shortcut) = shortcut {
            output = shortcut.join(input.clone(), output);
        }

        let spool = Spool::new(project.results().folder);
        let services = Arc::new(Services {
            input,
            relay,
            spool,
            callees: callees.map(Arc::new),
            watch,
            wrapped,
            stderr,
            tape,
            command: Default::default(),
        });
        let (lines, received) = mpsc::channel(LINE_BACKLOG);
        tokio::spawn(Arc::clone(&services).read(output, lines));
        if let Some(view) = &view {
            tokio::spawn(Arc::clone(&services).follow_mounts(view.states(), engine.clone(), id.clone()));
        }
        Ok((Self { engine, id, exit, is_killed: false.into(), view, is_supervised, services }, received))
    }

    pub fn input(&self) -> Input {
        self.services.input.clone()
    }

    /// Keep it until the call has ended. It then knows what the container was refused meanwhile.
    pub fn begin_call(&self, confirmed: Option<Confirmed>, confirmer: Confirmer) -> Arc<OpenCall> {
        self.services.relay.calls().begin(confirmed, confirmer)
    }

    /// Stops the supervisor's clocks whenever `confirmer` waits for the user.
    pub(super) async fn hold_while_asking(&self, confirmer: &Confirmer) -> Infallible {
        loop {
            confirmer.until_asking(true).await;
            let _hold = self.is_supervised.then(|| Hold::begin(&self.services.input));
            confirmer.until_asking(false).await;
        }
    }

    /// Gives what the command of its next run says.
    pub fn follow_command(&self) -> mpsc::UnboundedReceiver<FromCommand> {
        let (listener, events) = mpsc::unbounded_channel();
        *self.services.command.lock() = Some(listener);
        events
    }

    pub fn tell_command(&self, event: ToCommand) {
        self.services.input.tell(&ToSupervisor::Command(event));
    }

    pub fn tape(&self) -> Option<&Arc<Tape>> {
        self.services.tape.as_ref()
    }

    /// Looks at each change to its mounts and its approved tools up to now. Await it before a call.
    pub async fn catch_up(&self) {
        OptionFuture::from(self.view.as_ref().map(View::catch_up)).await;
        if self.is_supervised && self.view.as_ref().is_some_and(View::take_change) {
            self.services.input.tell(&ToSupervisor::Reload);
        }
        // What smith or git has just written can be put back only if it was seen before the call overwrites it.
        OptionFuture::from(self.services.watch.as_ref().map(Watch::check_configs)).await;
        self.wrapped().inspect(|wrapped| wrapped.catch_up(&self.services.input));
    }

    pub fn can_take_requests(&self) -> bool {
        !self.is_killed.load(Ordering::Relaxed) && self.sees_mounts_rightly()
    }

    /// Gives the notices that wait for its next result.
    pub fn take_notices(&self) -> Vec<Notice> {
        let set_aside = self.services.watch.iter().flat_map(|watch| watch.take_notices()).map(Notice::SetAside);
        set_aside.chain(self.wrapped().and_then(Wrapped::take_notice)).collect()
    }

    /// Whether it may hold state that ends with it, though its spec does not say so.
    pub fn remembers(&self) -> bool {
        self.wrapped().is_some_and(|wrapped| wrapped.offer().remembers)
    }

    /// False once a change to its mounts has been found that needs a new container.
    pub fn sees_mounts_rightly(&self) -> bool {
        self.view.as_ref().is_none_or(View::is_current)
            && !self.services.watch.as_ref().is_some_and(|watch| watch.could_bind_more())
    }

    /// Says that no more requests will come. stdin itself stays open for a supervisor, which may still need smith.
    pub fn end_input(&self) {
        let input = &self.services.input;
        if self.is_supervised { input.end() } else { input.close() }
    }

    pub async fn exit_status(&self) -> Option<i64> {
        let status = self.exit.clone().await;
        self.check_mounts().await;
        status
    }

    /// A container that takes longer than `grace` to exit is killed.
    pub async fn exit_within(&self, grace: Duration) -> Option<i64> {
        if let Ok(Some(_)) = tokio::time::timeout(grace, self.exit.clone()).await {
            return self.exit_status().await;
        }
        self.kill().await;
        None
    }

    pub async fn kill(&self) {
        self.is_killed.store(true, Ordering::Relaxed);
        self.engine.remove(&self.id).await;
        self.check_mounts().await;
    }

    async fn check_mounts(&self) {
        OptionFuture::from(self.services.watch.as_ref().map(Watch::end_turn)).await;
    }

    /// The last lines of stderr, redacted.
    pub fn stderr(&self) -> String {
        self.services.stderr.tail()
    }

    pub fn wrapped(&self) -> Option<&Wrapped> {
        self.services.wrapped.as_ref()
    }

    pub fn redactor(&self) -> &Redactor {
        &self.services.stderr.redactor
    }
}

/// It goes without a shortcut if the engine refuses to mount that.
async fn start_container(
    launcher: &Launcher<'_>,
    sandbox: &Sandbox,
    wants_shortcut: bool,
) -> Result<(Container, Option<Shortcut>)> {
    let Launcher { engine, host, .. } = *launcher;
    if wants_shortcut && let Some(shortcut) = Shortcut::open(engine, host) {
        let mut settings = sandbox.settings.clone();
        settings.binds.push(shortcut.bind());
        if let Ok(container) = engine.start(&settings).await {
            return Ok((container, Some(shortcut)));
        }
    }
    Ok((engine.start(&sandbox.settings).await?, None))
}

/// The supervisor counts these, so each must end even if its call is dropped.
struct Hold<'a>(&'a Input);

impl<'a> Hold<'a> {
    fn begin(input: &'a Input) -> Self {
        input.tell(&ToSupervisor::Hold { is_held: true });
        Self(input)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.tell(&ToSupervisor::Hold { is_held: false });
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.services.input.close();
    }
}
