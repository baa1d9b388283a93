//! Runs the protocol checks and the spec's tests against the real container.

mod expect;
mod fixtures;
mod mock;
mod protocol;

use std::time::Duration;

pub use expect::text_of;
use fixtures::Stage;
pub use mock::with_mock_url;
use rmcp::model::JsonObject;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    error::{Error, Kind, Result},
    progress::Progress,
    sandbox::{Access, Profile},
    session::{Launcher, Session, Watch},
    spec::{Case, Source},
    text,
};

/// Added to a tool's own timeout, which the supervisor should enforce first.
const MARGIN: Duration = Duration::from_secs(15);

/// Proof that an image passed. Only [`verify`] makes one, and the catalog takes nothing else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verified {
    image_id: String,
    tools: Vec<Value>,
    checks: Vec<String>,
    tests: Vec<String>,
}

impl Verified {
    pub fn image_id(&self) -> &str {
        &self.image_id
    }

    /// As `tools/list` gave them.
    pub fn tools(&self) -> &[Value] {
        &self.tools
    }

    /// The protocol checks that passed.
    pub fn checks(&self) -> &[String] {
        &self.checks
    }

    /// The names of the spec's tests, all of which passed.
    pub fn tests(&self) -> &[String] {
        &self.tests
    }
}

/// What is being tested. If any test is live, the caller has seen `access` granted.
pub struct Subject<'a> {
    pub image_id: &'a str,
    pub source: &'a Source,
    pub profile: &'a Profile,
    pub access: &'a Access,
}

/// How a result differs from what a test expects.
#[derive(Serialize)]
struct Mismatch {
    problem: String,
    expected: Value,
    actual: Value,
}

impl Mismatch {
    fn new(problem: impl Into<String>, expected: impl Serialize, actual: impl Serialize) -> Self {
        Self { problem: problem.into(), expected: json!(expected), actual: expect::abridged(json!(actual)) }
    }
}

#[derive(Serialize)]
struct Failure {
    test: String,
    line: usize,
    #[serde(flatten)]
    mismatch: Mismatch,
    stderr: String,
}

pub async fn verify(launcher: &Launcher<'_>, subject: &Subject<'_>, progress: &Progress) -> Result<Verified> {
    progress.step("Testing");
    let cases = &subject.source.spec.tests;
    let no_fixtures = Case::default();
    let mut stage = Stage::set(launcher, subject, cases.first().unwrap_or(&no_fixtures)).await?;
    let (tools, mut checks) = match protocol::check(&stage.session, subject).await {
        Ok(passed) => passed,
        Err(error) => {
            stage.session.process.kill().await;
            return Err(error);
        }
    };

    let mut failures = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        progress.detail(&case.title(index));
        if !stage.reuse_for(case, subject) {
            protocol::check_ending(&stage.session).await?;
            stage = Stage::set(launcher, subject, case).await?;
        }
        let tool = case.tool.as_deref().or(tools.first().and_then(|tool| tool["name"].as_str())).unwrap_or_default();
        let input = with_mock_url(&case.input, mock::URL);
        let outcome = call(&stage.session, tool, input, subject.profile).await;
        if let Some(mut mismatch) = stage.mock.judge(case, expect::judge(case, &outcome)) {
            mismatch.actual =
                serde_json::from_str(&text::redact(&mismatch.actual.to_string(), stage.session.process.secrets()))
                    .unwrap_or_default();
            let line = subject.source.document.line_of(&format!("tests.{index}"));
            failures.push(Failure { test: case.title(index), line, mismatch, stderr: stage.stderr().await });
        }
    }

    let ending = protocol::check_ending(&stage.session).await;
    if let Some(first) = failures.first() {
        return Err(report(first, &failures, subject));
    }
    checks.extend(ending?.map(String::from));
    let tests = cases.iter().enumerate().map(|(index, case)| case.title(index)).collect();
    Ok(Verified { image_id: subject.image_id.into(), tools, checks, tests })
}

/// The result as JSON, or why there is none.
async fn call(
    session: &Session,
    tool: &str,
    arguments: JsonObject,
    profile: &Profile,
) -> Result<Value, Option<rmcp::ServiceError>> {
    match tokio::time::timeout(profile.limits.timeout.0 + MARGIN, session.call(tool, arguments, &Watch::default()))
        .await
    {
        Ok(result) => result.map(|result| json!(result)).map_err(Some),
        Err(_) => Err(None),
    }
}

fn report(first: &Failure, failures: &[Failure], subject: &Subject) -> Error {
    let Source { document, spec, .. } = subject.source;
    let Failure { test, line, mismatch, stderr } = first;
    let others = match failures.len() - 1 {
        0 => String::new(),
        more => format!(" ({} also failed)", text::count(more, "other test")),
    };
    let is_sealed = !spec.permissions().network.is_empty() && spec.tests.iter().all(|case| !case.live);
    let hint = if is_sealed {
        "repair the handler or the test. A test has no network: point the handler at `{{mock}}` through `env`, or set `live: true`"
    } else {
        "repair the handler or the test, and run the command again"
    };
    Kind::Test
        .error(format!("{}:{line}: the test `{test}` failed: {}{others}", document.label, mismatch.problem))
        .hint(hint)
        .with("file", &document.label)
        .with("line", line)
        .with("test", test)
        .with("expected", &mismatch.expected)
        .with("actual", &mismatch.actual)
        .with("stderr", stderr)
        .with("tests", json!({ "passed": spec.tests.len() - failures.len(), "failed": failures.len() }))
        .with("failures", failures)
}
