//! A job as a task of MCP's tasks extension.

use jiff::{SignedDuration, Timestamp};
use rmcp::{
    ErrorData,
    model::{CreateTaskResult, DetailedTask, InputResponses, JsonObject, Task, TaskPayload, TaskStatus},
};
use serde::Serialize;
use serde_json::json;

use super::{answer, running::Jobs};
use crate::{
    error::{Error, Result},
    store::{JOB_LIFETIME, JobRecord, JobStatus, JobSummary},
    task::off_thread,
};

const POLL_INTERVAL_MS: u64 = 1000;

pub fn created(record: &JobRecord) -> CreateTaskResult {
    let mut created = CreateTaskResult::new(task_of(record));
    created.meta.get_or_insert_default().insert("smith/job".into(), json!({ "id": record.summary.id }));
    created
}

pub async fn get(jobs: &Jobs, id: &str) -> Result<DetailedTask> {
    let record = require(jobs, id)?;
    let task = task_of(&record);
    let payload = match record.summary.status {
        JobStatus::Running => jobs
            .question(id)
            .map_or(TaskPayload::Working, |input_requests| TaskPayload::InputRequired { input_requests }),
        JobStatus::Cancelled => TaskPayload::Cancelled,
        JobStatus::Lost => failed(&answer::lost(&record)),
        // A tool's error is a result, so its task is complete.
        JobStatus::Succeeded | JobStatus::Failed => {
            let results = jobs.runner.cx.project.results();
            let result = off_thread(move || answer::finished(&results, &record)).await;
            result.map_or_else(|error| failed(&error), |result| TaskPayload::Completed { result: object(result) })
        }
    };
    Ok(DetailedTask::new(task, payload))
}

pub fn update(jobs: &Jobs, id: &str, responses: &InputResponses) -> Result<()> {
    require(jobs, id).map(|_| jobs.respond(id, responses))
}

pub fn cancel(jobs: &Jobs, id: &str) -> Result<()> {
    jobs.cancel(&require(jobs, id)?.summary)
}

fn require(jobs: &Jobs, id: &str) -> Result<JobRecord> {
    jobs.runner.cx.project.jobs().get(id)?.ok_or_else(|| answer::unknown(id))
}

fn task_of(JobRecord { summary, printed, .. }: &JobRecord) -> Task {
    let JobSummary { id, status, started, ms, progress, .. } = summary;
    let updated = started.parse::<Timestamp>().and_then(|at| at.checked_add(SignedDuration::from_millis(*ms as i64)));
    let updated = updated.map_or_else(|_| started.clone(), |updated| format!("{updated:.3}"));
    let mut task = Task::new(id, TaskStatus::Working, started, updated);
    let news = [progress.as_ref().map(ToString::to_string), printed.lines().last().map(Into::into)];
    let news = news.into_iter().flatten().collect::<Vec<_>>().join("; ");
    task.status_message = (*status == JobStatus::Running && !news.is_empty()).then_some(news);
    task.with_ttl_ms(ms + JOB_LIFETIME.as_millis() as u64).with_poll_interval_ms(POLL_INTERVAL_MS)
}

fn failed(error: &Error) -> TaskPayload {
    TaskPayload::Failed { error: object(ErrorData::internal_error(error.in_one_line(), Some(json!(error)))) }
}

fn object(value: impl Serialize) -> JsonObject {
    serde_json::from_value(json!(value)).unwrap_or_default()
}
