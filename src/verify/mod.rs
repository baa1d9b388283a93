//! Runs the protocol checks and the spec's tests against the real container.

mod calls;
mod expect;
mod fixtures;
mod mock;
mod protocol;
mod start;
mod subject;
mod tasks;
mod tcp;

use std::collections::BTreeMap;

use expect::Mismatch;
use fixtures::TestContainer;
use mock::with_mock_url;
use serde::Serialize;
use serde_json::{Value, json};
pub use subject::Subject;
pub use tasks::{Unresolved, missing_programs, unresolved_tasks};

use crate::{
    error::{Error, Kind, Result},
    progress::Progress,
    revision::Draft,
    session::Launcher,
    spec::{Source, example_arguments},
    store::{Record, TestReport},
    text,
    trust::Halt,
};

/// Proof that an image passed. Only [`verify`] makes one, and a new record is made from nothing else.
pub struct Verified(TestReport);

impl Verified {
    /// `bases` are the IDs that the base images had.
    pub fn into_record(self, draft: &Draft, bases: BTreeMap<String, String>) -> Record {
        let (spec, first) = (&draft.source.spec, self.0.tools.first().cloned().unwrap_or_default());
        let example = match spec.tests.iter().find(|case| case.expects_success()) {
            Some(case) => {
                let arguments = with_mock_url(&case.input, "https://example.com");
                json!({ "name": case.tool.as_deref().or(first["name"].as_str()), "arguments": arguments })
            }
            None => json!({ "name": first["name"], "arguments": example_arguments(&first["inputSchema"]) }),
        };
        let of_server = self.0.offer.as_ref().and_then(|offer| offer.instructions.clone());
        let instructions =
            spec.instructions.clone().into_iter().chain(of_server).reduce(|own, more| own + "\n\n" + &more);
        Record {
            version: spec.version.clone(),
            revision: Some(draft.revision.id.clone()),
            hash: draft.hash(),
            fingerprint: draft.written.fingerprint(),
            bases,
            profile: draft.profile.clone(),
            instructions,
            example,
            verified: self.0,
            published: draft.profile.pulled.clone(),
            architecture: None,
            protocol: crate::protocol::VERSION,
            is_pinned: false,
            has_companions: !draft.written.project_files().predate_installers,
        }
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

pub async fn verify(launcher: &Launcher<'_>, subject: &Subject<'_>, progress: &Progress) -> Result<Verified, Halt> {
    progress.step("Testing");
    let launcher = &launcher.telling(progress);
    let cases = &subject.draft.source.spec.tests;
    let of_tasks = tasks::check(launcher, subject).await?;
    let (mut container, mut so_far) = start::checked(launcher, subject).await?;
    so_far.checks.extend(of_tasks.map(String::from));

    let mut failures = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        if !subject.runs(index) {
            so_far.skipped.push(case.title(index));
            continue;
        }
        so_far.tests.push(case.title(index));
        progress.detail(&case.title(index));
        if !container.reuse_for(case, subject) {
            if !container.is_stopped {
                protocol::check_ending(&container.session).await?;
            }
            container = TestContainer::start(launcher, subject, case).await?;
        }
        let tool = case.tool.as_deref().or(so_far.tools.first().and_then(|tool| tool["name"].as_str()));
        let input = with_mock_url(&case.input, mock::URL);
        let tool = tool.unwrap_or_default();
        let outcome = if subject.draft.source.spec.is_live(case) {
            let listing = so_far.tools.iter().find(|listing| listing["name"] == tool);
            let confirmed = subject.admit_live(launcher, tool, listing, &input).await?;
            let call = subject.call(&container.session, tool, input, confirmed);
            subject.undoable(launcher, tool, progress, call).await?
        } else {
            container.call(subject, tool, input).await
        };
        if let Some(mut mismatch) = container.judge(expect::judge(case, &outcome)) {
            let redacted = container.session.process.redactor().redact(&mismatch.actual.to_string());
            mismatch.actual = serde_json::from_str(&redacted).unwrap_or_default();
            let line = subject.draft.source.document.line_of(&format!("tests.{index}"));
            let stderr = new_lines(&container.stderr().await, &mismatch.actual, &failures);
            failures.push(Failure { test: case.title(index), line, mismatch, stderr });
        }
    }

    let ending = protocol::check_ending(&container.session).await;
    if let Some(first) = failures.first() {
        return Err(report(first, &failures, so_far.tests.len(), subject).into());
    }
    so_far.checks.extend(ending?.map(String::from));
    Ok(Verified(so_far))
}

/// The results of making the last test's call `N` times, and what the tool wrote to stderr during the first.
/// Each has a container of its own, since a call may change its fixtures.
pub async fn try_last<const N: usize>(
    launcher: &Launcher<'_>,
    subject: &Subject<'_>,
) -> Result<([Value; N], String), Halt> {
    let spec = &subject.draft.source.spec;
    let (case, tools) = (spec.tests.last().cloned().unwrap_or_default(), spec.tools());
    let tool = case.tool.as_deref().or(tools.first().map(|tool| tool.name)).unwrap_or_default();
    let (mut results, mut stderr) = (std::array::from_fn(|_| Value::Null), None);
    for result in &mut results {
        let container = TestContainer::start(launcher, subject, &case).await?;
        *result = match subject.call(&container.session, tool, case.input.clone(), None).await {
            Ok(result) => result,
            Err(cause) => return Err(container.session.explain(cause).await.into()),
        };
        if stderr.is_none() {
            stderr = Some(container.stderr().await);
        }
        container.session.process.kill().await;
    }
    Ok((results, stderr.unwrap_or_default()))
}

/// The lines of `stderr` that neither `actual` nor an earlier failure gives. A trace repeats its error's message.
fn new_lines(stderr: &str, actual: &Value, earlier: &[Failure]) -> String {
    let actual = actual.as_str().unwrap_or_default();
    let is_new = |line: &&str| {
        !actual.lines().any(|said| said == *line || Some(said) == line.strip_prefix("Error: "))
            && !earlier.iter().any(|failure| failure.stderr.lines().any(|said| said == *line))
    };
    stderr.lines().filter(is_new).collect::<Vec<_>>().join("\n")
}

fn report(first: &Failure, failures: &[Failure], tests_run: usize, subject: &Subject) -> Error {
    let Source { document, spec, .. } = &subject.draft.source;
    let Failure { test, line, mismatch, stderr } = first;
    let others = match failures.len() - 1 {
        0 => String::new(),
        more => format!(" ({} also failed)", text::count(more, "other test")),
    };
    let is_sealed = !spec.permissions().network.is_empty() && spec.tests.iter().all(|case| !spec.is_live(case));
    let hint = if is_sealed && spec.tests.iter().all(|case| case.tcp.is_empty()) {
        "repair the handler or the test. A test has no network: point the handler at `{{mock}}` through `env`, give the test `tcp`, or set `live: true`"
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
        .with("tests", json!({ "passed": tests_run - failures.len(), "failed": failures.len() }))
        .with("failures", failures)
}
