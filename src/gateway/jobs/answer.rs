//! What a model is told of a job.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::json;

use crate::{
    error::{Error, Kind, OnPath, Result},
    runner::kept::{ADVISED_RESULT_BYTES, MIN_ANSWER_BYTES, last_within},
    store::{JobRecord, JobStatus, JobSummary, Results},
    text,
};

/// For the words around what a job has printed, and its progress.
const WORDS_BYTES: usize = 300;

/// It is marked as an error, since a program that knows nothing of jobs would take any success for the result.
pub fn unfinished(JobRecord { summary, printed, .. }: &JobRecord, max_result: Option<usize>) -> CallToolResult {
    let JobSummary { id, ms, progress, .. } = summary;
    let progress = progress.as_ref().map(|progress| format!(" ({progress})")).unwrap_or_default();
    let mut text = format!(
        r#"Not finished, and still running after {} s{progress}. Do not call it again: smith_read {{"id":"{id}"}} waits for the result, and with "cancel":true stops it."#,
        ms / 1000
    );
    let room = max_result.unwrap_or(ADVISED_RESULT_BYTES).saturating_sub(WORDS_BYTES + progress.len());
    let printed = last_within(printed.trim_end(), room);
    if !printed.is_empty() {
        text += &format!("\nIts last output:\n{printed}");
    }
    let mut result = CallToolResult::error(vec![ContentBlock::text(text)]);
    let meta = json!({ "id": id, "progress": summary.progress });
    result.meta.get_or_insert_default().insert("smith/job".into(), meta);
    result
}

/// Gives what the call of a job that has ended would have been answered with.
pub fn finished(results: &Results, record: &JobRecord) -> Result<CallToolResult> {
    let JobSummary { id, status, .. } = &record.summary;
    match status {
        JobStatus::Lost => return Err(lost(record)),
        JobStatus::Cancelled => return Err(cancelled(id)),
        _ => {}
    }
    let gone = || {
        let error =
            Kind::NotFound.error(format!("the job {id} has ended as {}, and its result is not kept", json!(status)));
        error.hint("newer results have taken its room, or the disk was full")
    };
    let mut kept = record.result.as_ref().and_then(|id| results.open(id).ok()).ok_or_else(gone)?;
    let path = kept.path.clone();
    kept.reader_at(0).and_then(|reader| Ok(serde_json::from_reader(reader)?)).on("read", &path)
}

/// For whoever has asked for that, it is a success.
pub fn has_cancelled(record: &JobRecord) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(cancelled(&record.summary.id).in_one_line())])
}

fn cancelled(id: &str) -> Error {
    let error = Kind::Unexpected.error(format!("the job {id} was cancelled"));
    error.hint("it may have had its effect, and `smith undo` takes back any files that it has changed")
}

pub fn lost(JobRecord { summary, printed, .. }: &JobRecord) -> Error {
    let JobSummary { id, ms, .. } = summary;
    let error =
        Kind::Unexpected.error(format!("the job {id} ended with its gateway after {} s, unfinished", ms / 1000));
    error
        .hint("it may have had its effect; check that before you call again")
        .with("output", last_within(printed.trim_end(), MIN_ANSWER_BYTES))
}

pub fn unknown(id: &str) -> Error {
    let error = Kind::NotFound.error(format!("there is no job `{}`", text::head(id, 80)));
    error.hint("a job is kept for a day after its end")
}
