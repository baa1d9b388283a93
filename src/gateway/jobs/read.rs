//! `smith_read`: waits for a job or stops it, or reads on in a large result.

use std::time::Duration;

use rmcp::{
    RoleServer,
    model::{CallToolResponse, InputRequiredResult, InputResponses},
    service::RequestContext,
};
use serde::Deserialize;
use tokio::time::{Instant, sleep};

use super::{ADVISED_PATIENCE, answer, running::Jobs};
use crate::{
    error::{Kind, Result},
    gateway::elicit::repeats_its_call,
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

/// One request of `smith_read`.
pub struct Reading<'a> {
    pub jobs: &'a Jobs,
    pub client: &'a RequestContext<RoleServer>,
    /// Present if it is repeated with the answer to the job's question.
    pub responses: Option<&'a InputResponses>,
}

impl Reading<'_> {
    pub async fn answer(&self, ReadArguments { id, offset, grep, cancel }: ReadArguments) -> Result<CallToolResponse> {
        let grep = grep.filter(|pattern| !pattern.is_empty());
        let excerpt = (offset.is_some() || grep.is_some()).then(|| Excerpt { offset: offset.unwrap_or(0), grep });
        match (self.jobs.runner.cx.project.jobs().get(&id)?, cancel == Some(true)) {
            (Some(record), true) => self.cancel(record).await,
            (Some(record), false) => self.follow(record, excerpt).await,
            (None, true) => Err(answer::unknown(&id)),
            (None, false) => self.read_kept(id, excerpt.unwrap_or_default()).await,
        }
    }

    async fn cancel(&self, record: JobRecord) -> Result<CallToolResponse> {
        self.jobs.cancel(&record.summary)?;
        let record = self.wait(record, || false).await?;
        match record.summary.status {
            JobStatus::Cancelled => Ok(answer::has_cancelled(&record).into()),
            _ => self.outcome(record, None).await,
        }
    }

    async fn follow(&self, record: JobRecord, excerpt: Option<Excerpt>) -> Result<CallToolResponse> {
        let id = record.summary.id.clone();
        self.responses.inspect(|responses| self.jobs.respond(&id, responses));
        let so_far = self.jobs.so_far(&id);
        let _reading = so_far.as_ref().map(|so_far| so_far.read_by(&self.client.id));
        let question = || self.jobs.question(&id).filter(|_| repeats_its_call(self.client));
        let record = self.wait(record, || question().is_some()).await?;
        match question() {
            Some(requests) => Ok(InputRequiredResult::new(Some(requests), None).into()),
            None => self.outcome(record, excerpt).await,
        }
    }

    /// Gives the record when the job has ended or `has_a_question`, or when the client's patience is over.
    async fn wait(&self, mut record: JobRecord, has_a_question: impl Fn() -> bool) -> Result<JobRecord> {
        let patience = self.jobs.runner.policy.answer_within.unwrap_or(ADVISED_PATIENCE);
        let began = Instant::now();
        let is_waiting = || began.elapsed() < patience && !self.client.ct.is_cancelled() && !has_a_question();
        while record.summary.status == JobStatus::Running && is_waiting() {
            sleep(POLL_INTERVAL.min(patience.saturating_sub(began.elapsed()))).await;
            let id = &record.summary.id;
            record = self.jobs.runner.cx.project.jobs().get(id)?.ok_or_else(|| answer::unknown(id))?;
        }
        Ok(record)
    }

    async fn outcome(&self, record: JobRecord, excerpt: Option<Excerpt>) -> Result<CallToolResponse> {
        let runner = &self.jobs.runner;
        if record.summary.status == JobStatus::Running {
            return Ok(answer::unfinished(&record, runner.policy.max_result).into());
        }
        let results = runner.cx.project.results();
        let result = off_thread(move || answer::finished(&results, &record)).await?;
        match (excerpt, kept::id_in(&result)) {
            (Some(excerpt), Some(id)) => self.read_kept(id.into(), excerpt).await,
            (Some(excerpt), None) if excerpt != Excerpt::default() => {
                Err(Kind::Usage.error("this job's result is not large").hint("read it without `offset` and `grep`"))
            }
            _ => Ok(result.into()),
        }
    }

    async fn read_kept(&self, id: String, excerpt: Excerpt) -> Result<CallToolResponse> {
        let results = self.jobs.runner.cx.project.results();
        let max_bytes = self.jobs.runner.policy.max_result.unwrap_or(ADVISED_RESULT_BYTES);
        let cancel = self.client.ct.clone();
        off_thread(move || kept::read(&results, &id, excerpt, max_bytes, &cancel)).await.map(Into::into)
    }
}
