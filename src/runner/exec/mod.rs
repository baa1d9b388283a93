//! The path of a one-off run. It is decided as a tool is, and has a waiting container to itself while it lasts.

mod streams;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use rmcp::model::JsonObject;
use serde_json::{Value, json};
pub use streams::Streams;
use streams::Transcript;

use super::{
    Runner,
    known::{container_key, taken_from_environment},
    pool::Lease,
    slots::Taken,
};
use crate::{
    error::{Kind, Result},
    exec::{Outline, RUN_NAME, Run, Work},
    factory::{run_drafts, run_image},
    files,
    notice::Notice,
    outcome::Outcome,
    progress::Progress,
    protocol::{RunRequest, Streamed},
    recording::{PastRun, Recording, Scrubber, Success, named_files},
    render::tool_folder,
    sandbox::{Mount, Profile, hides_tool},
    session::{CallControl, Callees, Instance, Launch},
    store::WaitingRun,
    text,
    trust::{Authorized, Halt, Purpose},
    undo::Subject,
};

const ID_LENGTH: usize = 12;
/// The supervisor ends code at its timeout itself, and then has its last words.
const CODE_MARGIN: Duration = Duration::from_secs(15);

pub struct Exec<'a> {
    /// A name for the journal.
    pub client: &'a str,
    /// The MCP client that alone may keep it.
    pub owner: Option<String>,
    pub run: &'a Run,
    /// A command has them, and code has none.
    pub streams: Option<Streams>,
    /// As in a [`super::Call`].
    pub inline_bytes: Option<u64>,
    pub control: CallControl,
    pub progress: &'a Progress,
}

/// A run that has come to an end.
pub struct Ran {
    pub id: String,
    /// A run that was stopped at its timeout has only its notices.
    pub outcome: Result<Outcome, Vec<Notice>>,
}

impl Runner {
    pub async fn exec(&self, exec: Exec<'_>) -> Result<Ran, Halt> {
        // Even a run that is refused leaves this, so that `last` never means an earlier one.
        let mut past = PastRun::new(text::random_token()?[..ID_LENGTH].into(), exec.owner.clone());
        let began = SystemTime::now();
        let outcome = self.exec_into(exec, &mut past).await;
        let runs = self.cx.project.runs();
        // The run has had its effect, so its result matters more than whether it can be kept.
        let _ = runs.put_past(&past.id, &past, began);
        tokio::task::spawn_blocking(move || runs.expire());
        Ok(Ran { id: past.id, outcome: outcome? })
    }

    async fn exec_into(&self, exec: Exec<'_>, past: &mut PastRun) -> Result<Result<Outcome, Vec<Notice>>, Halt> {
        let cx = &*self.cx;
        let journal = cx.project.journal();
        let (slot, instance, request) = self.admit_run(&exec).await.inspect_err(|halt| {
            let call = journal.begin_call(exec.client, RUN_NAME, "run");
            call.end(Some(halt.to_error().message), exec.control.cancel.is_cancelled());
        })?;
        let Exec { client, run, .. } = exec;
        let process = instance.process();
        let log = |title: &str, code: &str| journal.add_run(client, &past.id, title, &process.redactor().redact(code));
        run.listing().iter().for_each(|(title, code)| log(title, code));
        let mounts = &instance.access.mounts;
        let files = named_files(&run.texts(), run.folder(mounts), mounts, &cx.host, &cx.project)?;

        let on_stderr = exec.streams.as_ref().map(|streams| streams.on_stderr.clone());
        on_stderr.iter().chain(&exec.control.on_printed).for_each(|listener| self.live.listen(&slot, listener));
        let control = exec.control.clone();
        let code = || run.listing().into_iter().next().map(|(_, code)| process.redactor().redact(&code));
        let subject = || Ok(Subject::run(&past.id, &code().unwrap_or_default()));
        let keeper = self.keep_undo(mounts, subject, &control, exec.progress).await?;
        exec.progress.ready();
        let began = Instant::now();
        let mut transcript = Transcript::default();
        let outcome = attend(&instance, exec, request, &mut transcript).await;
        let seconds = began.elapsed().as_secs();
        if run.reads_code_from_stdin() {
            log("the code on stdin", &String::from_utf8_lossy(&transcript.stdin));
        }
        let outcome = outcome.map_err(|halt| self.with_real_cause(RUN_NAME, &instance, halt));
        let (outcome, changed) = keeper.report_on(outcome, &control).await?;
        let Some(mut outcome) = outcome else { return Ok(Err(changed)) };

        let tape = process.tape().cloned().unwrap_or_default();
        let mut recording = Recording::take(&tape, &instance.access, files, &transcript.result_of(&outcome)).await;
        let stdin = transcript.stdin().unwrap_or_else(|obstacle| {
            recording.obstacles.push(obstacle);
            String::new()
        });
        let success = Success { run: run.clone(), stdin, seconds, recording };
        past.end_with(success, &Scrubber::new(process.redactor().clone()));
        outcome.notices.extend(changed);
        Ok(Ok(outcome))
    }

    /// Gives the run's container, and the arguments of the call that makes it.
    async fn admit_run(&self, exec: &Exec<'_>) -> Result<(Taken, Lease<Instance>, JsonObject), Halt> {
        let Exec { run, streams, control, progress, .. } = exec;
        self.policy.check_run(run)?;
        let mut profile = run.permissions.profile(&self.cx.host, &self.cx.project.root)?;
        let authorized = self.authorize(run, &[])?;
        run.packages.refuse_shadowed(|name| mounted_version(name, run, &authorized.access().mounts))?;
        let request = request_for(run, &authorized, streams.as_ref())?;
        if run.packages.of_project.is_some() {
            let targets = authorized.access().mounts.iter().map(|mount| json!(mount.target));
            let places = Value::from_iter([json!(self.cx.project.root.to_string_lossy())].into_iter().chain(targets));
            profile.env.insert("SMITH_COPY_OF".into(), places.to_string());
        }
        let slot = self.slots.take(&slot_kind(self, run, &profile, &authorized)?);
        let instance = self.lease_for_run(&slot, run, profile, &authorized, control, progress).await?;
        Ok((slot, instance, request))
    }

    /// Leaves the run waiting for `smith approve`, unless it may have what it asks for, with `outside`.
    fn authorize(&self, run: &Run, outside: &[String]) -> Result<Authorized, Halt> {
        let decision = self.cx.grants().decide(&self.cx.revision_of_run(run, outside)?, None)?;
        if !decision.is_authorized() {
            self.cx.project.runs().put_waiting(&WaitingRun { run: run.clone(), outside: outside.into() })?;
        }
        decision.require(Purpose::Run)
    }

    async fn lease_for_run(
        &self,
        slot: &str,
        run: &Run,
        profile: Profile,
        authorized: &Authorized,
        control: &CallControl,
        progress: &Progress,
    ) -> Result<Lease<Instance>, Halt> {
        let cx = &*self.cx;
        let access = authorized.access();
        let prepare = async {
            // It only helps `prune`.
            let _ = cx.project.remember_root();
            let is_app_mounted = access.mounts.iter().any(|mount| hides_tool(Path::new(&mount.target)));
            let require = |outside: &[String]| self.authorize(run, outside).map(drop);
            let image_id = run_image(&self.job(progress), &run.packages, is_app_mounted, require).await?;

            let journal = Some(cx.project.journal());
            let callees = if run.calls_as_its_caller() {
                Some(Callees::as_its_caller(&profile, &self.dispatch(), journal))
            } else {
                Callees::of(&profile, access, &self.dispatch(), journal)
            };
            let launcher = self.launcher().await?.telling(progress);
            launcher.engine.warning().inspect(|warning| progress.note(warning));
            let launch = Launch::for_runs(launcher, &image_id, profile, authorized, callees).await?;
            // The key is made last, since a folder that was missing has been made by now.
            let key = container_key(cx, RUN_NAME, slot, access);
            self.tell_if_crowded(control);
            Ok((key, Box::pin(self.connect(RUN_NAME, launch.echoing_to(self.live.echo(slot))))))
        };
        self.pool.get(slot, Some(&container_key(cx, RUN_NAME, slot, access)), &control.cancel, prepare).await
    }
}

/// Runs take turns in a container only if they have the very same packages, permissions and values of secrets.
fn slot_kind(Runner { cx, .. }: &Runner, run: &Run, profile: &Profile, authorized: &Authorized) -> Result<String> {
    let secrets = taken_from_environment(cx, profile);
    // The project's manifests may have been edited since the last run.
    let drafts = run.packages.of_project.as_ref().map(|_| run_drafts(cx, &run.packages)).transpose()?;
    let manifests = Vec::from_iter(drafts.iter().flatten().map(|draft| &draft.revision.id));
    let all = json!([run.packages, manifests, profile.permissions, authorized.access(), secrets]);
    Ok(format!("{RUN_NAME}@{}", text::digest([all.to_string()])))
}

/// Gives the version of the npm package `name` that Node finds in the mounts, from the run's folder upward.
fn mounted_version(name: &str, run: &Run, mounts: &[Mount]) -> Option<String> {
    let on_machine =
        |path: PathBuf| mounts.iter().find_map(|mount| Some(mount.source.join(path.strip_prefix(&mount.target).ok()?)));
    let places = Path::new(run.folder(mounts)).ancestors().map(|folder| folder.join("node_modules").join(name));
    let manifest = places.filter_map(|place| on_machine(place.join("package.json"))).find(|path| path.is_file())?;
    let content = files::read_untrusted(&files::real_path(&manifest), 1 << 20)?;
    Some(serde_json::from_slice::<Value>(&content).ok()?["version"].as_str()?.into())
}

fn request_for(run: &Run, authorized: &Authorized, streams: Option<&Streams>) -> Result<JsonObject> {
    let cwd = run.folder(&authorized.access().mounts);
    let request = match &run.work {
        Work::Command(command) => {
            let outputs = streams.map(|streams| streams.outputs).unwrap_or_default();
            RunRequest::Command { cwd, command: Streamed { words: &command.words, outputs } }
        }
        Work::Code(code) => {
            let outline = Outline::of_code(code);
            let files = tool_folder(&outline.bare_source(run.timeout)?).into_iter();
            let files: BTreeMap<_, _> =
                files.map(|(path, content)| (path, String::from_utf8_lossy(&content).into())).collect();
            RunRequest::Code { cwd, files, args: outline.input }
        }
    };
    let Value::Object(arguments) = json!(request) else { return Err(Kind::Unexpected.error("a run is no object")) };
    Ok(arguments)
}

/// Gives `None` at the run's timeout. Unless the supervisor has answered, the run may still be there, so its container ends.
async fn attend(
    instance: &Instance,
    Exec { client, run, streams, inline_bytes, control, .. }: Exec<'_>,
    request: JsonObject,
    transcript: &mut Transcript,
) -> Result<Option<Outcome>, Halt> {
    let process = instance.process();
    let control = CallControl { cancel: control.cancel.child_token(), ..control };
    let margin = if streams.is_some() { Duration::ZERO } else { CODE_MARGIN };
    let limit = run.timeout.map_or(Duration::MAX, |timeout| timeout.0.saturating_add(margin));
    let calling = async {
        let call = instance.call(client, "run", request, inline_bytes, &control);
        let Some(streams) = streams else { return call.await };
        streams.carry_during(process, transcript, call).await
    };
    let mut calling = std::pin::pin!(calling);
    let ended = tokio::select! {
        biased;
        ended = &mut calling => ended.map(Some),
        () = control.confirmer.sleep(limit) => {
            control.cancel.cancel();
            Ok(calling.await.ok())
        }
    };
    let Ok(Some(mut outcome)) = ended else {
        process.kill().await;
        return ended;
    };
    outcome.notices.extend(process.take_notices());
    Ok(Some(outcome))
}
