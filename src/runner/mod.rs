//! The path on which a tool is called. The command line, the gateway, the page and other tools are its faces.
//!
//! ```text
//! Call ─▶ ToolState ─plan─▶ build, if need be ─▶ pool ─▶ Instance ─▶ container
//!      ◀─ Outcome { result, notices, overflowed }, or a Halt with a question
//! ```

pub mod arguments;
mod build;
mod exec;
pub mod kept;
mod known;
mod live;
mod nested;
mod plan;
pub mod policy;
mod pool;
mod restricted;
mod slots;
pub mod standby;
mod state_users;
#[cfg(test)]
pub mod tests;
mod undoable;

use std::{
    sync::{Arc, Once},
    time::Duration,
};

use build::build;
pub use exec::{Exec, Ran, Streams};
use futures::{FutureExt, future::BoxFuture};
pub use known::catalog_files;
use known::{Cache, Known, container_key, image_of, taken_from_environment};
pub use live::{ANSWER_TIMEOUT, Live, Subscription};
use parking_lot::Mutex;
use plan::{choose, plan};
pub use policy::Policy;
use pool::{Lease, Pool, tool_of};
use rmcp::model::{ClientRequest, JsonObject, ServerResult};
use serde_json::{Value, json};
use slots::{Slots, Taken};
pub use state_users::{ClientKey, Generation, StateUsers};

use crate::{
    context::Context,
    error::{Error, Kind, Result},
    factory::{Job, Reason},
    notice::Notice,
    outcome::Outcome,
    progress::Progress,
    restriction::{Confirmed, Confirmer, Level, Restriction},
    session::{
        CallControl, Container, Dispatch, Instance, Launch, Launcher, NestedCall, Runnable, Tape, while_in_flight,
    },
    spec::is_spec_name,
    stderr::OnStderr,
    text,
    tool_state::{Registered, ToolState},
    trust::Halt,
    undo::Subject,
};

/// How soon another process's change to the catalog or a grant takes effect on what is running.
pub const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Its clones share their containers.
#[derive(Clone)]
pub struct Runner {
    pub cx: Arc<Context>,
    pub policy: Arc<Policy>,
    pub live: Arc<Live>,
    /// Reaches the user at the terminal of the command that this runner serves, if it serves one.
    pub confirmer: Confirmer,
    pool: Arc<Pool<Instance>>,
    cache: Arc<Cache>,
    slots: Slots,
    polling: Arc<Once>,
    /// The tool whose container is recorded, and where.
    recorded: Option<(String, Arc<Tape>)>,
    /// Whether `cx` is that of one caller among several, whose secrets may differ.
    is_for_one_caller: bool,
}

pub struct Call<'a> {
    /// A name for the journal.
    pub client: &'a str,
    /// A catalog tool.
    pub name: &'a str,
    /// It may be left out if the tool has only one.
    pub operation: Option<&'a str>,
    pub arguments: JsonObject,
    /// A result over this and over the tool's `limits.output` comes as `overflowed`. Without it, the tool cuts or refuses it.
    pub inline_bytes: Option<u64>,
    pub control: CallControl,
}

/// A call that may go ahead.
struct Admitted {
    instance: Lease<Instance>,
    known: Arc<Known>,
    operation: String,
    confirmed: Option<Confirmed>,
    /// Keeps other calls out of its container.
    _slot: Option<Taken>,
}

impl Runner {
    pub fn new(cx: Arc<Context>, policy: Policy) -> Self {
        Self {
            cx,
            pool: Pool::new(policy.max_running).into(),
            policy: policy.into(),
            live: Live::new(),
            confirmer: Confirmer::default(),
            cache: Arc::default(),
            slots: Slots::default(),
            recorded: None,
            polling: Once::new().into(),
            is_for_one_caller: false,
        }
    }

    /// Gives a runner that starts tools as the caller with `cx` would. Callers share a container only if that is the same.
    pub fn for_caller(&self, cx: Context) -> Self {
        Self { cx: cx.into(), is_for_one_caller: true, ..self.clone() }
    }

    pub fn asking(&self, confirmer: Confirmer) -> Self {
        Self { confirmer, ..self.clone() }
    }

    /// Gives a runner that records on `tape` the container which it starts for `name`.
    pub fn recording(&self, name: &str, tape: Arc<Tape>) -> Self {
        Self { recorded: Some((name.into(), tape)), ..self.clone() }
    }

    /// Gives what the factory needs, so that a live test's calls take this path too.
    pub fn job<'a>(&'a self, progress: &'a Progress) -> Job<'a> {
        let moves_public_tag = self.policy.moves_public_tag;
        let dispatch = self.dispatch();
        let confirmer = self.confirmer.clone();
        Job { cx: &self.cx, progress, dispatch, confirmer, moves_public_tag, force: false, reason: Reason::Submitted }
    }

    pub async fn call(&self, call: Call<'_>) -> Result<Outcome, Halt> {
        let notes = Arc::new(Mutex::new(Vec::new()));
        let mut progress = Progress::noting_in(&notes);
        if let Some(on_printed) = call.control.on_printed.clone() {
            progress = progress.with_steps_to(on_printed);
        }
        let Admitted { instance, known, operation, confirmed, _slot } = self.admit(&call, &progress).await?;
        let Call { client, name, arguments, inline_bytes, control, .. } = call;
        let control = CallControl { confirmed, ..control };

        let user = ClientKey::of(client, &control);
        instance.add_user(&user);
        let subject = || Subject::call(name, &operation);
        let keeper = self.keep_undo(&instance.access.mounts, subject, &control, &progress).await?;
        let called = instance.call(client, &operation, arguments, inline_bytes, &control).await;
        let called = called.map_err(|halt| self.with_real_cause(name, &instance, halt));
        let (mut outcome, changed) = keeper.report_on(called, &control).await?;
        outcome.notices.extend(changed);
        // Nobody reads the result of a cancelled call, so the news waits for the next one.
        if !control.cancel.is_cancelled() {
            outcome.notices.extend(instance.take_lost_state(&user).map(|loss| loss.notice(&instance.profile)));
            outcome.notices.extend(instance.process().take_notices());
        }
        outcome.notices.extend(notes.lock().drain(..).map(Notice::Revision).chain(known.notice.clone()));
        Ok(outcome)
    }

    /// Makes a request for a prompt or a resource of the wrapped server `name`.
    pub async fn request(
        &self,
        client: &str,
        name: &str,
        request: ClientRequest,
        control: &CallControl,
    ) -> Result<ServerResult, Halt> {
        let instance = self.lease(&*self.known(name)?, control, &Progress::silent()).await?;
        instance.request(client, request, control).await.map_err(|halt| self.with_real_cause(name, &instance, halt))
    }

    /// Starts `name` for a call whose arguments are yet to be read. `echo` hears its stderr for as long as it lives.
    /// Gives the names of its operations, with the schemas of only the one that is `meant`, since an API can have a thousand.
    pub async fn open(
        &self,
        name: &str,
        meant: Option<&str>,
        echo: &OnStderr,
        control: &CallControl,
        progress: &Progress,
    ) -> Result<Vec<Value>> {
        let known = self.known(name)?;
        self.live.listen(&known.slot, echo);
        self.lease(&known, control, progress).await?;
        let known = if known.has_final_operations() { known } else { self.known(name)? };
        let outline = known.operations.iter().map(|tool| {
            let is_meant = known.operations.len() == 1 || meant == Some(&tool.name);
            if is_meant { json!(tool) } else { json!({ "name": tool.name }) }
        });
        // The call of an unapproved one must get as far as its refusal.
        Ok(outline.chain(meant.filter(|meant| known.has_gained(meant)).map(|name| json!({ "name": name }))).collect())
    }

    /// Gives the ID of the image that would answer a call of `name`, unless an edit must be built first,
    /// and the restrictions that its requests would be held to.
    pub fn terms_in_use(&self, name: &str) -> Option<(String, Vec<Restriction>)> {
        let known = self.known(name).ok()?;
        let Registered { record, revision, .. } = known.state.in_use()?;
        let restrictions = known.restrictions.as_ref().ok()?.on_requests(name, &revision.access.network);
        Some((record.verified.image_id.clone(), restrictions))
    }

    /// Whether a call of `name` would find its container running. One that may hold state counts only `with_state`.
    pub async fn is_warm(&self, name: &str, with_state: bool) -> bool {
        let Ok(known) = self.known(name) else { return false };
        let Some(key) = known.usable_key().filter(|_| self.unbuilt_callees(&known).is_empty()) else { return false };
        (with_state || !self.any_remembers(&known)) && self.pool.running(&known.slot, key).await.is_some()
    }

    /// Whether `name`, or a tool that it can call, may remember one call in the next.
    pub fn keeps_state(&self, name: &str) -> bool {
        self.known(name).is_ok_and(|known| self.any_remembers(&known))
    }

    /// Stops the idle containers of `name` and all that are no longer wanted, and waits until they are gone.
    pub async fn release(&self, name: Option<&str>) {
        let is_named = |slot: &str| Some(tool_of(slot)) == name;
        self.pool.until_started(is_named).await;
        let idle_limit = |slot: &str| if is_named(slot) { Duration::ZERO } else { Duration::MAX };
        self.pool.retire(idle_limit, |slot, key| self.cache.is_wanted(slot, key));
        self.pool.until_stopped().await;
    }

    pub fn is_running(&self, name: &str) -> bool {
        self.pool.is_running(name)
    }

    /// Builds what a call of `name` needs, and starts nothing.
    pub async fn ready(&self, name: &str, progress: &Progress) -> Result<Runnable, Halt> {
        self.build_callees(&*self.known(name)?, progress).await;
        self.build(&*self.known(name)?, progress).await
    }

    /// Gives the key of `runnable`'s container, and the way to start that.
    pub async fn launch(&self, runnable: Runnable, echo: OnStderr) -> Result<(String, Launch<'_>)> {
        let record = runnable.record.clone();
        let access = runnable.authorized.access().clone();
        let tape = self.recorded.clone().filter(|(name, _)| name == record.name()).map(|(_, tape)| tape);
        // The container outlasts this call, and may need its login at any time. `echo` reaches whoever waits then.
        let progress = Progress::silent().with_steps_to(Arc::clone(&echo));
        let launch = Launch::granted(self.launcher().await?.telling(&progress), runnable, &self.dispatch()).await?;
        let mut launch = launch.echoing_to(echo).recording_on(tape);
        if self.policy.is_lasting {
            let listener = self.live.listener(record.name(), record.revision_id());
            launch = launch.lasting(listener, self.live.set_aside(record.name()));
        }
        // The key is made last, since a folder that was missing has been made by now.
        Ok((container_key(&self.cx, record.name(), &image_of(&record), &access), launch))
    }

    /// Stops every container, and waits until they are gone.
    pub async fn shut_down(&self) {
        self.pool.drain().await;
    }

    pub fn is_shut_down(&self) -> bool {
        self.pool.is_drained()
    }

    /// Gives the running tool and the operation that a call is for. A refusal goes into the journal.
    async fn admit(&self, call: &Call<'_>, progress: &Progress) -> Result<Admitted, Halt> {
        let &Call { client, name, operation: asked, ref arguments, ref control, .. } = call;
        let journal = self.cx.project.journal();
        let mut operation = asked.unwrap_or_default().to_owned();
        let admitted = async {
            let known = self
                .known(name)
                .map_err(|error| if error.kind == Kind::NotFound { unknown_tool(name) } else { error })?;
            // A build or a start may show other operations, so then this check only spares a refused call that work.
            let is_final = known.has_final_operations();
            operation = choose(&self.policy, name, &known.operations, asked, |_| !is_final)?;
            let asks = known.check_restrictions(&operation)? == Level::Ask;
            let (slot, apart) = if asks { self.slot_apart(&known, control)?.unzip() } else { (None, None) };
            let lease = |_| Box::pin(self.lease(apart.as_ref().unwrap_or(&known), control, progress));
            let mut in_flight = journal.begin_call(client, name, &operation);
            let instance = while_in_flight(&mut in_flight, control, lease).await?;
            let known = if is_final { known } else { self.known(name)? };
            operation = choose(&self.policy, name, &known.operations, asked, |asked| known.has_gained(asked))?;
            if let Some(chain) = &control.chain {
                nested::admit(&self.cx, chain, &instance, &operation)?;
            }
            let confirmed = self.confirm(&known, &operation, arguments, control).await?;
            Ok::<_, Halt>(Admitted { instance, known, operation: operation.clone(), confirmed, _slot: slot })
        };
        match admitted.await {
            Ok(admitted) => Ok(admitted),
            Err(halt) => {
                journal
                    .begin_call(client, name, &operation)
                    .end(Some(halt.to_error().message), control.cancel.is_cancelled());
                Err(halt)
            }
        }
    }

    fn any_remembers(&self, caller: &Known) -> bool {
        let mut callees = caller.callees.iter().flat_map(|name| self.known(name));
        caller.may_remember() || callees.any(|callee| callee.may_remember())
    }

    async fn launcher(&self) -> Result<Launcher<'_>> {
        Ok(Launcher { read_only: self.policy.read_only, ..self.cx.launcher().await? })
    }

    fn known(&self, name: &str) -> Result<Arc<Known>> {
        if !is_spec_name(name) {
            return Err(self.cx.project.unknown(name));
        }
        let record = self.is_for_one_caller.then(|| self.cx.project.records().get(name).ok()?).flatten();
        let own_slot = record.map(|record| format!("{name}@{}", taken_from_environment(&self.cx, &record.profile)));
        self.cache.get(&self.cx, own_slot.as_deref().unwrap_or(name))
    }

    async fn lease(&self, known: &Known, control: &CallControl, progress: &Progress) -> Result<Lease<Instance>, Halt> {
        control.on_printed.iter().for_each(|listener| self.live.listen(&known.slot, listener));
        // The first tool of a chain does this for the whole chain.
        if control.chain.is_none() {
            control.cancel.run_until_cancelled(self.build_callees(known, progress)).await;
        }
        let prepare = async {
            // An earlier call may have built it while this one waited for its turn.
            let current = self.known(known.name())?;
            let runnable = self.build(&current, progress).await?;
            let (key, launch) = self.launch(runnable, self.live.echo(&current.slot)).await?;
            self.tell_if_crowded(control);
            Ok((key, Box::pin(self.connect(known.name(), launch))))
        };
        self.pool.get(&known.slot, known.usable_key(), &control.cancel, prepare).await
    }

    fn tell_if_crowded(&self, control: &CallControl) {
        if let Some(on_printed) = control.on_printed.as_ref().filter(|_| !self.pool.has_room()) {
            let count = self.policy.max_running;
            on_printed(&format!("smith: Waiting until one of the {count} containers that may run is free"));
        }
    }

    async fn connect(&self, name: &str, launch: Launch<'_>) -> Result<Instance> {
        if !self.policy.is_lasting {
            return launch.connect().await;
        }
        self.start_polling();
        let instance = tokio::join!(launch.connect(), self.cx.engine().await?.sweep()).0?;
        instance.follow_lists();
        for uri in self.live.subscribed(name) {
            let _ = instance.request("gateway", Subscription::request_for(&uri), &CallControl::default()).await;
        }
        Ok(instance)
    }

    /// It is boxed, since the future of every call would otherwise hold that of a whole build.
    fn build<'a>(&'a self, known: &'a Known, progress: &'a Progress) -> BoxFuture<'a, Result<Runnable, Halt>> {
        async { build(&self.job(progress), &self.policy, known).await }.boxed()
    }

    /// Builds them ahead, so that their builds do not count against their caller's timeout.
    async fn build_callees(&self, caller: &Known, progress: &Progress) {
        for callee in self.unbuilt_callees(caller) {
            // A call to one that fails tries again, and tells the cause.
            let _ = self.build(&callee, progress).await;
        }
    }

    /// A build may run live tests, so this leaves out a tool that the policy refuses.
    fn unbuilt_callees(&self, caller: &Known) -> Vec<Arc<Known>> {
        let needs_build = |known: &Arc<Known>| known.state.in_use().is_none_or(|one| !one.record.speaks_protocol());
        let may_run = |_: &&String| plan(caller.name(), &caller.state, &self.policy).is_ok();
        let callees = caller.callees.iter().filter(may_run).filter_map(|name| self.known(name).ok());
        callees.filter(needs_build).filter(|known| self.policy.offers_any(known.name(), &known.operations)).collect()
    }

    /// A container that ends under a call cannot say that smith has stopped it.
    fn with_real_cause(&self, name: &str, instance: &Instance, halt: Halt) -> Halt {
        if instance.is_open() {
            return halt;
        }
        let is_revoked = |state: &ToolState| state.registered().is_some() && !state.is_approved();
        let error = match self.known(name) {
            _ if self.is_shut_down() => Kind::Unexpected.error("the gateway was stopped during the call"),
            Ok(known) if is_revoked(&known.state) => {
                Kind::NeedsApproval.error(format!("the approval of {name} was revoked during the call"))
            }
            _ => return halt,
        };
        error.hint("the call may have had its effect").into()
    }

    fn dispatch(&self) -> Dispatch {
        let runner = self.clone();
        Arc::new(move |call| runner.clone().call_nested(call).boxed())
    }

    async fn call_nested(self, call: NestedCall) -> Result<Outcome> {
        let NestedCall { tool, arguments, chain, cancel, confirmer } = call;
        let client = &chain.to_string();
        let control = CallControl { cancel, confirmer, chain: Some(chain), ..CallControl::default() };
        let operation = tool.operation.as_deref();
        let inline_bytes = Some(nested::MAX_RESULT_BYTES);
        nested::whole(self.call(Call { client, name: &tool.name, operation, arguments, inline_bytes, control }).await?)
    }

    /// From now on, containers that are idle or no longer wanted are stopped.
    fn start_polling(&self) {
        let Self { pool, cache, live, policy, .. } = self.clone();
        let poll = async move {
            while !pool.is_drained() {
                tokio::time::sleep(POLL_INTERVAL).await;
                let idle_limit = |slot: &str| if live.is_awaited(tool_of(slot)) { Duration::MAX } else { policy.idle };
                pool.retire(idle_limit, |slot, key| cache.is_wanted(slot, key));
                cache.retain(|slot| pool.has_slot(slot));
            }
        };
        self.polling.call_once(|| drop(tokio::spawn(poll)));
    }
}

fn unknown_tool(name: &str) -> Error {
    let error = Kind::NotFound.error(format!("there is no tool `{}`", text::head(name, 80)));
    error.hint("smith_find searches, and smith_create makes a built-in or new tool")
}
