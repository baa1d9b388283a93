//! The page at `/`, and the routes behind it. None of them grants anything, since MCP clients hold the page's token too.

mod catalog;
pub mod files;

use hyper::{HeaderMap, Method, StatusCode, http::request::Parts};
use rmcp::model::CallToolResult;
use serde::Serialize;
use serde_json::json;

use crate::{
    error::{Kind, Result},
    notice::{self, Form},
    outcome::Outcome,
    runner::{Call, Runner, arguments::CallArguments},
    session::{CallControl, failure},
    task::off_thread,
    web::{Reply, reply},
};

/// A random number for each browser tab, so that each is told when a tool has lost its state.
const TAB_HEADER: &str = "smith-tab";

/// Answers a request whose path has these `steps` after `/api`, if that is one of the page's.
pub async fn answer(runner: Runner, head: &Parts, steps: &[&str], body: &[u8]) -> Option<Reply> {
    // A large catalog takes a while to read, and calls must go on meanwhile.
    Some(match (&head.method, steps) {
        (&Method::GET, ["state"]) => as_json(off_thread(move || catalog::state(&runner)).await),
        (&Method::GET, ["in-flight"]) => as_json(off_thread(move || Ok(catalog::in_flight(&runner))).await),
        (&Method::GET, &["review", name, revision]) => {
            let [name, revision] = [name, revision].map(String::from);
            as_json(off_thread(move || catalog::review(&runner, &name, &revision)).await)
        }
        (&Method::POST, ["call"]) => call(runner, &head.headers, body).await,
        _ => return None,
    })
}

/// Takes what `smith_call` takes. Closing the connection cancels the call.
async fn call(runner: Runner, headers: &HeaderMap, body: &[u8]) -> Reply {
    let arguments = match serde_json::from_slice(body) {
        Ok(arguments) => arguments,
        Err(cause) => return reply(StatusCode::BAD_REQUEST, "text/plain", cause.to_string()),
    };
    let tab = headers.get(TAB_HEADER).and_then(|tab| tab.to_str().ok()?.parse::<u32>().ok());
    // MCP's sessions are numbered up from 0, so the tabs count down from the other end.
    let session = tab.map(|tab| u64::MAX - u64::from(tab));
    let control = CallControl { session, ..CallControl::default() };
    let _cancel_if_dropped = control.cancel.clone().drop_guard();
    let calling = tokio::spawn(async move { result_of(&runner, arguments, control).await.unwrap_or_else(failure) });
    as_json(Ok(calling.await.ok()))
}

async fn result_of(runner: &Runner, mut named: CallArguments, control: CallControl) -> Result<CallToolResult> {
    let arguments = named.take_arguments()?;
    let operation = named.operation();
    let call = Call { client: "page", name: &named.name, operation, arguments, inline_bytes: None, control };
    let Outcome { mut result, notices, .. } = runner.call(call).await?;
    notice::render(&mut result, &notices, Form::Text);
    Ok(result)
}

fn as_json(outcome: Result<impl Serialize>) -> Reply {
    let (status, body) = match outcome {
        Ok(value) => (StatusCode::OK, json!(value)),
        Err(error) if error.kind == Kind::NotFound => (StatusCode::NOT_FOUND, error.to_json()),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_json()),
    };
    reply(status, "application/json", body.to_string())
}
