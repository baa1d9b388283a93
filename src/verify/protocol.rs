//! What every server must do, whatever its spec says.

use std::time::Duration;

use rmcp::{ServiceError, model::JsonObject};
use serde_json::{Value, json};

use super::Subject;
use crate::{
    error::{Error, Kind, Result},
    json,
    outcome::text_of,
    protocol::ServerFailure,
    sandbox::Program,
    session::Session,
    store::{Offer, TestReport},
};

/// A server with no call in flight has nothing to wait for.
const EXIT_GRACE: Duration = Duration::from_secs(10);
const NO_SUCH_NAME: &str = "smith_no_such_name";

/// Gives a report that has no tests yet.
/// If a wrapped server does not start, the error's cause is a [`ServerFailure`].
pub async fn check(session: &Session, subject: &Subject<'_>) -> Result<TestReport> {
    let mut passed = vec!["handshake", "tools/list"];
    let listed = match tokio::time::timeout(subject.timeout(), session.tools()).await {
        Ok(Ok(listed)) => listed,
        Ok(Err(cause)) => return Err(not_listed(session, cause).await),
        Err(_) => return Err(failed(session, "tools/list", "there was no answer")),
    };
    let offer = offer(session).await;
    check_listing(session, &listed, offer.as_ref(), subject)?;

    let is_refused = |outcome: &Result<Value, _>, naming: &str| match outcome {
        Ok(result) => result["isError"] == true && text_of(result).contains(naming),
        Err(cause) => naming.is_empty() && matches!(cause, ServiceError::McpError(_)),
    };
    // A wrapped server judges its own arguments, and one that is lenient would act on these.
    let program = &subject.draft.profile.program;
    if let Some((tool, arguments, field)) = listed.iter().find_map(bad_call).filter(|_| !program.is_wrapped()) {
        let outcome = subject.call(session, tool, arguments, None).await;
        if !is_refused(&outcome, if *program == Program::HandWritten { "" } else { field }) {
            return Err(failed(session, "a bad argument", &format!("{tool} did not object to `{field}`"))
                .with("actual", outcome.ok()));
        }
        passed.push("a bad argument");
    }
    let outcome = subject.call(session, NO_SUCH_NAME, JsonObject::new(), None).await;
    if !is_refused(&outcome, "") {
        return Err(failed(session, "an unknown tool", "the server did not refuse it").with("actual", outcome.ok()));
    }
    passed.push("an unknown tool");

    if let Some(tunnel) = &session.tunnel {
        for (header, value, status) in [
            ("authorization", "Bearer wrong", 401),
            ("host", "elsewhere.invalid", 403),
            ("origin", "http://elsewhere.invalid", 403),
        ] {
            if tunnel.status_with(header, value).await.is_none_or(|given| given != status) {
                let problem = format!("a request with `{header}: {value}` did not get {status}");
                return Err(failed(session, "HTTP guards", &problem));
            }
        }
        passed.extend(["HTTP health", "HTTP guards"]);
    }
    let checks = passed.into_iter().map(Into::into).collect();
    Ok(TestReport {
        image_id: subject.image_id.into(),
        tools: listed,
        checks,
        tests: vec![],
        passed_earlier: vec![],
        skipped: vec![],
        offer,
    })
}

async fn offer(session: &Session) -> Option<Offer> {
    let wrapped = session.process.wrapped()?;
    // A server that is down by now has still offered its tools.
    let _ = session.follow_lists().await;
    Some(Offer { tools: Vec::new(), ..Offer::clone(&wrapped.offer()) })
}

async fn not_listed(session: &Session, cause: ServiceError) -> Error {
    let Some(failure) = ServerFailure::in_error(&cause) else {
        return failed(session, "tools/list", &session.explain(cause).await.message);
    };
    let unknown = "its stderr may say why; it has only what `permissions`, `env` and `docker.packages` give it";
    Kind::Test
        .error(&failure.cause)
        .hint(failure.remedy.as_deref().unwrap_or(unknown))
        .with("test", "handshake")
        .with("key", &failure.key)
        .caused_by(failure)
}

/// Ends the session, and returns the names of the checks that passed.
pub async fn check_ending(session: &Session) -> Result<[&'static str; 2]> {
    let [clean_stdout, clean_exit] = ["only JSON-RPC on stdout", "a clean exit"];
    let status = session.finish(EXIT_GRACE).await;
    if let Some(stray) = session.stray_output() {
        return Err(failed(session, clean_stdout, "it printed something else")
            .with("actual", stray)
            .hint("write logs to stderr"));
    }
    match status {
        Some(0) => Ok([clean_stdout, clean_exit]),
        Some(status) => Err(failed(session, clean_exit, &format!("it exited with status {status}"))),
        None => Err(failed(session, clean_exit, "it kept running after its input ended")),
    }
}

/// A rendered server must list exactly the spec, and a hand-written one the same names.
fn check_listing(session: &Session, listed: &[Value], offer: Option<&Offer>, subject: &Subject) -> Result<()> {
    let spec = &subject.draft.source.spec;
    if let Some(server) = spec.server() {
        let has_something = !listed.is_empty() || offer.is_some_and(Offer::has_more_than_tools);
        let is_narrowed = server.allow_tools.is_some() || !server.deny_tools.is_empty();
        let problem =
            if is_narrowed { "`allow_tools` and `deny_tools` leave it no tools" } else { "the server has no tools" };
        return has_something.then_some(()).ok_or_else(|| failed(session, "tools/list", problem));
    }
    let comparable = |mut tools: Vec<Value>| {
        tools.sort_by_key(|tool| tool["name"].to_string());
        json!(if subject.draft.profile.program.is_supervised() {
            tools
        } else {
            tools.into_iter().map(|tool| tool["name"].clone()).collect()
        })
    };
    let (expected, actual) = (comparable(spec.listings()), comparable(listed.to_vec()));
    if json::same(&expected, &actual) {
        return Ok(());
    }
    Err(failed(session, "tools/list", "it differs from the spec").with("expected", expected).with("actual", actual))
}

/// Arguments that a tool's own schema forbids, and the field that is to blame.
fn bad_call(tool: &Value) -> Option<(&str, JsonObject, &str)> {
    let (name, schema) = (tool["name"].as_str()?, &tool["inputSchema"]);
    let is_needed = |field: &&str| schema["properties"][field]["default"].is_null();
    match json::items(&schema["required"]).filter_map(Value::as_str).find(is_needed) {
        Some(field) => Some((name, JsonObject::new(), field)),
        None => (schema["additionalProperties"] == false)
            .then(|| (name, JsonObject::from_iter([(NO_SUCH_NAME.into(), true.into())]), NO_SUCH_NAME)),
    }
}

fn failed(session: &Session, check: &str, problem: &str) -> Error {
    let error = Kind::Test.error(format!("the protocol check `{check}` failed: {problem}"));
    error.hint("the server's stderr may say why").with("test", check).with("stderr", session.process.stderr())
}
