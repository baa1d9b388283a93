//! `smith_read`: waits for a job or stops it, or reads on in a large result.

use std::time::Duration;

use rmcp::model::{CallToolResponse, ContentBlock, InputRequiredResult, InputResponses};
use serde::Deserialize;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{ADVISED_PATIENCE, answer, running::Jobs};
use crate::{
    error::{Kind, Result},
    runner::kept::{self, ADVISED_RESULT_BYTES, Excerpt},
    store::{JobRecord, JobStatus},
    task::off_thread,
};

/// The job may run in another process, so its record is all that there is to watch.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadArguments {
    id: String,
    offset: Option<u64>,
    grep: Option<String>,
    cancel: Option<bool>,
}

pub struct Reader<'a> {
    pub cancel: &'a CancellationToken,
    /// Whether it repeats its request to answer a question.
    pub takes_questions: bool,
    pub responses: Option<&'a InputResponses>,
}

pub async fn read(jobs: &Jobs, arguments: ReadArguments, reader: Reader<'_>) -> Result<CallToolResponse> {
    let ReadArguments { id, offset, grep, cancel } = arguments;
    let excerpt = Excerpt { offset: offset.unwrap_or(0), grep: grep.filter(|pattern| !pattern.is_empty()) };
    let is_cancelling = cancel == Some(true);
    let Some(record) = jobs.runner.cx.project.jobs().get(&id)? else {
        return if is_cancelling { Err(answer::unknown(&id)) } else { read_kept(jobs, id, excerpt, &reader).await };
    };
    if is_cancelling {
        jobs.cancel(&record.summary)?;
    }
    reader.responses.inspect(|responses| jobs.respond(&id, responses));
    let question = || jobs.question(&id).filter(|_| reader.takes_questions && !is_cancelling);
    let record = wait(jobs, record, || reader.cancel.is_cancelled() || question().is_some()).await?;

    let status = record.summary.status;
    if status == JobStatus::Running {
        let unfinished = || answer::unfinished(&record, jobs.runner.policy.max_result).into();
        return Ok(question().map_or_else(unfinished, |requests| InputRequiredResult::new(Some(requests), None).into()));
    }
    let results = jobs.runner.cx.project.results();
    let mut result = off_thread(move || answer::finished(&results, &record)).await?;
    if status == JobStatus::Cancelled {
        // It is a success only for whoever has asked for that.
        result.is_error = Some(!is_cancelling);
        result.content.insert(0, ContentBlock::text(format!("The job {id} was cancelled.")));
    }
    if excerpt == Excerpt::default() || matches!(status, JobStatus::Lost | JobStatus::Cancelled) {
        return Ok(result.into());
    }
    let is_whole = || Kind::Usage.error("this job's result is not large").hint("read it without `offset` and `grep`");
    read_kept(jobs, kept::id_in(&result).ok_or_else(is_whole)?.into(), excerpt, &reader).await
}

/// Gives the record when the job has ended, the client's patience is over, or there is another `reason_to_answer`.
async fn wait(jobs: &Jobs, mut record: JobRecord, reason_to_answer: impl Fn() -> bool) -> Result<JobRecord> {
    let patience = jobs.runner.policy.answer_within.unwrap_or(ADVISED_PATIENCE);
    let began = Instant::now();
    while record.summary.status == JobStatus::Running && began.elapsed() < patience && !reason_to_answer() {
        sleep(POLL_INTERVAL.min(patience.saturating_sub(began.elapsed()))).await;
        let id = &record.summary.id;
        record = jobs.runner.cx.project.jobs().get(id)?.ok_or_else(|| answer::unknown(id))?;
    }
    Ok(record)
}

async fn read_kept(jobs: &Jobs, id: String, excerpt: Excerpt, reader: &Reader<'_>) -> Result<CallToolResponse> {
    let results = jobs.runner.cx.project.results();
    let max_bytes = jobs.runner.policy.max_result.unwrap_or(ADVISED_RESULT_BYTES);
    let cancel = reader.cancel.clone();
    off_thread(move || kept::read(&results, &id, excerpt, max_bytes, &cancel)).await.map(Into::into)
}
