//! The jobs that run in this gateway. Each keeps its record up to date, and keeps its result when it ends.

use std::{collections::HashMap, convert::Infallible, io::Cursor, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::{
    ErrorData,
    model::{CallToolResponse, CallToolResult, InputRequests, InputRequiredResult, InputResponses},
};
use serde_json::json;
use tokio::{sync::oneshot, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Kind, Result},
    files::Presence,
    gateway::so_far::SoFar,
    runner::{ANSWER_TIMEOUT, Runner},
    session::failure,
    store::{JobRecord, JobStatus, JobSummary, new_id},
    task::off_thread,
    text,
};

const MAX_JOBS: usize = 32;
const RECORD_INTERVAL: Duration = Duration::from_millis(250);
const MAX_NAME_CHARS: usize = 80;

pub type Answer = Result<CallToolResponse, ErrorData>;
type Call = BoxFuture<'static, Answer>;
/// What a request is repeated with after a question: the question's state, and the client's responses.
type Repetition = (Option<String>, InputResponses);

/// A request that does not depend on its client waiting for it.
pub struct Work {
    pub start: Box<dyn Fn(Option<Repetition>) -> Call + Send + Sync>,
    pub cancel: CancellationToken,
    pub so_far: Arc<SoFar>,
}

/// Who has asked for what, for lists of jobs.
pub struct Subject {
    pub client: String,
    pub name: String,
    pub tool: String,
}

pub struct Jobs {
    pub runner: Runner,
    running: Mutex<HashMap<String, Controls>>,
}

struct Controls {
    cancel: CancellationToken,
    so_far: Arc<SoFar>,
    /// Present while the job waits for its client's answer.
    question: Option<(InputRequests, oneshot::Sender<InputResponses>)>,
}

pub struct Job {
    pub record: JobRecord,
    jobs: Arc<Jobs>,
    _presence: Presence,
}

impl Jobs {
    pub fn new(runner: Runner) -> Arc<Self> {
        Arc::new(Self { runner, running: Mutex::default() })
    }

    pub fn check_room(&self) -> Result<()> {
        if self.running.lock().len() < MAX_JOBS {
            return Ok(());
        }
        let error = Kind::Usage.error(format!("{MAX_JOBS} jobs are running, which is the limit"));
        Err(error.hint("wait for one with smith_read {id}, or stop one with smith_read {id, cancel: true}"))
    }

    pub fn begin(self: &Arc<Self>, subject: Subject, Work { cancel, so_far, .. }: &Work) -> Result<Job> {
        self.check_room()?;
        let [client, name, tool] =
            [subject.client, subject.name, subject.tool].map(|name| text::head(&name, MAX_NAME_CHARS).into());
        let summary = JobSummary {
            id: new_id()?,
            client,
            name,
            tool,
            pid: std::process::id(),
            status: JobStatus::Running,
            started: so_far.started(),
            ms: so_far.elapsed_ms(),
            progress: so_far.progress(),
        };
        let record = JobRecord { summary, printed: so_far.printed(), result: None };
        let presence = self.runner.cx.project.jobs().begin(&record)?;
        let controls = Controls { cancel: cancel.clone(), so_far: Arc::clone(so_far), question: None };
        self.running.lock().insert(record.summary.id.clone(), controls);
        so_far.mark_answered();
        Ok(Job { record, jobs: Arc::clone(self), _presence: presence })
    }

    /// One that has ended stays as it is.
    pub fn cancel(&self, JobSummary { id, status, pid, .. }: &JobSummary) -> Result<()> {
        match self.running.lock().get(id) {
            Some(controls) => controls.cancel.cancel(),
            None if *status == JobStatus::Running => {
                let error = Kind::Usage.error(format!("the job {id} runs in another gateway, process {pid}"));
                return Err(error.hint("only a client of that gateway can cancel it"));
            }
            None => {}
        }
        Ok(())
    }

    pub fn so_far(&self, id: &str) -> Option<Arc<SoFar>> {
        self.running.lock().get(id).map(|controls| Arc::clone(&controls.so_far))
    }

    /// Gives what the job waits to be told, if anything.
    pub fn question(&self, id: &str) -> Option<InputRequests> {
        self.running.lock().get(id)?.question.as_ref().map(|(requests, _)| requests.clone())
    }

    /// Responses to another question than the open one are passed over.
    pub fn respond(&self, id: &str, responses: &InputResponses) {
        let mut running = self.running.lock();
        let is_answered =
            |(requests, _): &mut (InputRequests, _)| requests.keys().all(|key| responses.contains_key(key));
        if let Some((_, sender)) = running.get_mut(id).and_then(|controls| controls.question.take_if(is_answered)) {
            let _ = sender.send(responses.clone());
        }
    }
}

impl Job {
    /// Takes over the `call` that `work` has started.
    pub async fn run(mut self, work: Work, call: Call) {
        let jobs = Arc::clone(&self.jobs);
        let id = self.record.summary.id.clone();
        let result = tokio::select! {
            result = result_of(&jobs, &id, &work, call) => result,
            never = self.keep_recorded(&work.so_far) => match never {},
        };
        self.record.summary.status = match result.is_error {
            None | Some(false) => JobStatus::Succeeded,
            _ if jobs.runner.is_shut_down() => JobStatus::Lost,
            _ if work.cancel.is_cancelled() => JobStatus::Cancelled,
            _ => JobStatus::Failed,
        };
        let results = jobs.runner.cx.project.results();
        let kept = off_thread(move || results.keep(None, Cursor::new(json!(result).to_string()))).await;
        self.record.result = kept.inspect_err(|error| log::debug!("{error}")).ok().map(|kept| kept.id);
        self.write(&work.so_far);
        jobs.running.lock().remove(&id);
    }

    async fn keep_recorded(&mut self, so_far: &SoFar) -> Infallible {
        loop {
            tokio::time::sleep(RECORD_INTERVAL).await;
            self.write(so_far);
        }
    }

    /// A failure must not end the job, and the next write may succeed.
    fn write(&mut self, so_far: &SoFar) {
        self.record.summary.ms = so_far.elapsed_ms();
        self.record.summary.progress = so_far.progress();
        self.record.printed = so_far.printed();
        let _ = self.jobs.runner.cx.project.jobs().put(&self.record);
    }
}

/// A client of the stateless era would repeat its request to answer a question. The job does that in its place.
async fn result_of(jobs: &Jobs, id: &str, work: &Work, mut call: Call) -> CallToolResult {
    for round in 1.. {
        let InputRequiredResult { input_requests, request_state, .. } = match call.await {
            Ok(CallToolResponse::Complete(result)) => return result,
            Ok(CallToolResponse::InputRequired(question)) => question,
            Ok(_) => break,
            Err(refusal) => return failure(Kind::Usage.error(refusal.message)),
        };
        // A task must never use a key twice, or a late response could answer a later question.
        let prefix = format!("{round}-");
        let requests = input_requests.into_iter().flatten().map(|(key, request)| (format!("{prefix}{key}"), request));
        let (sender, responses) = oneshot::channel();
        let asking = work.so_far.asking();
        jobs.running.lock().entry(id.into()).and_modify(|job| job.question = Some((requests.collect(), sender)));
        let Some(Ok(Ok(responses))) = work.cancel.run_until_cancelled(timeout(ANSWER_TIMEOUT, responses)).await else {
            break;
        };
        drop(asking);
        let responses = responses.into_iter().filter_map(|(key, one)| Some((key.strip_prefix(&prefix)?.into(), one)));
        call = (work.start)(Some((request_state, responses.collect())));
    }
    failure(
        Kind::Unexpected
            .error("the call asked a question, and got no answer")
            .hint("call again when the user is there"),
    )
}
