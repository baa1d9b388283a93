//! What a run or a call has met with, in the form of a test's fixtures. It holds no credential.

mod calls;
mod expectation;
mod mock;
mod named_files;
mod past_run;
mod rules;
mod scrub;
#[cfg(test)]
mod tests;

use std::time::{Duration, SystemTime};

pub use expectation::expectation;
pub use named_files::named_files;
pub use past_run::{Ending, PastRun, Success};
pub use rules::rules_for;
pub use scrub::Scrubber;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    egress::{Exchange, MAX_TRAFFIC_BYTES},
    files::{self, Tree},
    outcome::{is_binary, mime_in, text_of},
    sandbox::{Access, Network},
    session::Tape,
};

/// A test expects only a little of a result, so no more of its text is kept.
pub const MAX_TEXT_BYTES: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// By their paths in the container, from the first mount if they lie in it.
    #[serde(with = "files::base64_tree")]
    pub files: Tree,
    pub mock: Map<String, Value>,
    pub calls: Map<String, Value>,
    /// An MCP result, with only the kinds of its binary parts.
    pub result: Value,
    /// Each says why no test can stand in for it.
    pub obstacles: Vec<String>,
    taken_at: SystemTime,
}

impl Recording {
    /// Takes what is on the `tape` of a container with `access`. `files` were read before it had begun.
    pub async fn take(tape: &Tape, access: &Access, mut files: Tree, result: &Value) -> Self {
        let mut obstacles = Vec::new();
        let exchanges = exchanges(tape, access).await.unwrap_or_else(|obstacle| {
            obstacles.push(obstacle);
            Vec::new()
        });
        let calls = tape.take_calls().unwrap_or_else(|| {
            obstacles.push(format!("its calls to other tools came to over {} MiB", MAX_TRAFFIC_BYTES >> 20));
            Vec::new()
        });
        let scrubber = Scrubber::new(tape.redactor.get().cloned().unwrap_or_default()).knowing_headers_of(&exchanges);
        files.retain(|_, content| !scrubber.finds_credential_in(&String::from_utf8_lossy(content)));
        let mock = mock::routes(&exchanges, &scrubber);
        let calls = calls::replies(calls, &scrubber).unwrap_or_else(|obstacle| {
            obstacles.push(obstacle);
            Map::new()
        });
        Self { files, mock, calls, result: summary(result, &scrubber), obstacles, taken_at: SystemTime::now() }
    }

    pub fn age(&self) -> Duration {
        self.taken_at.elapsed().unwrap_or_default()
    }

    pub fn has_failed(&self) -> bool {
        self.result["isError"] == true
    }
}

async fn exchanges(tape: &Tape, access: &Access) -> Result<Vec<Exchange>, String> {
    let transcripts = tape.traffic.take();
    if access.network == Network::Open {
        return Err("an open network does not pass through smith, which records only the hosts that are named".into());
    }
    let mut all = Vec::new();
    for transcript in transcripts.ok_or_else(|| format!("it sent and received over {} MiB", MAX_TRAFFIC_BYTES >> 20))? {
        let unreadable =
            "one of its connections did not hold whole exchanges of HTTP/1, or had TLS that smith cannot open";
        all.extend(Exchange::all_in(&transcript).await.ok_or(unreadable)?);
    }
    Ok(all)
}

fn summary(result: &Value, scrubber: &Scrubber) -> Value {
    let text = text_of(result);
    let is_whole = text.len() <= MAX_TEXT_BYTES;
    let text = scrubber.text(&text[..text.floor_char_boundary(MAX_TEXT_BYTES)]);
    let binary = crate::json::items(&result["content"]).filter(|block| is_binary(block));
    let kinds = binary.map(|block| json!({ "type": block["type"], "mimeType": mime_in(block) }));
    let content: Value = [json!({ "type": "text", "text": text })].into_iter().chain(kinds).collect();
    let structured = result.get("structuredContent").filter(|_| is_whole).map(|value| scrubber.json(value.clone()));
    crate::json::without_nulls(
        json!({ "content": content, "structuredContent": structured, "isError": result["isError"] }),
    )
}
