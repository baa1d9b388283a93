//! A request that outlasts its client's patience is answered with an ID, and goes on as a job.
//!
//! ```text
//! tools/call ─in time─▶ result
//!      └─late─▶ job ─▶ its record and its result, on disk ◀─ smith_read {id}, tasks/get
//! ```

mod answer;
pub mod read;
mod running;
pub mod tasks;

use std::{sync::Arc, time::Duration};

use rmcp::{RoleServer, model::CallToolResponse, service::RequestContext};
pub use running::{Answer, Jobs, Subject, Work};

use crate::{error::Kind, session::failure};

/// What `smith connect` sets `--answer-within` to. Most clients give up after a minute.
pub const ADVISED_PATIENCE: Duration = Duration::from_secs(50);

/// Gives the answer of `work` if that comes within `patience`, and otherwise one that names its job.
/// Even with no patience, a request that is refused on sight gets its refusal.
pub async fn answer_within(
    jobs: &Arc<Jobs>,
    patience: Duration,
    work: Work,
    subject: impl FnOnce() -> Subject,
    client: &RequestContext<RoleServer>,
) -> Answer {
    if patience.is_zero()
        && let Err(error) = jobs.check_room()
    {
        return Ok(failure(error).into());
    }
    let mut call = (work.start)(None);
    tokio::select! {
        biased;
        answer = &mut call => return answer,
        () = client.ct.cancelled() => {
            work.cancel.cancel();
            return call.await;
        }
        () = async { if !patience.is_zero() { tokio::time::sleep(patience).await } } => {}
    }

    let job = match jobs.begin(subject(), &work) {
        Ok(job) => job,
        Err(error) => {
            work.cancel.cancel();
            let _ = call.await;
            let stopped = format!("the call took too long, and was stopped since {}", error.in_one_line());
            return Ok(failure(Kind::Usage.error(stopped).hint("it may have had its effect")).into());
        }
    };
    let answer = if client.client_capabilities().is_some_and(|offered| offered.supports_tasks()) {
        CallToolResponse::Task(tasks::created(&job.record))
    } else {
        answer::unfinished(&job.record, jobs.runner.policy.max_result).into()
    };
    tokio::spawn(job.run(work, call));
    Ok(answer)
}
