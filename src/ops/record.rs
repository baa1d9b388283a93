//! `smith call --record`: adds a call to its tool's tests.

use std::sync::Arc;

use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::replay::{NewTest, Replayed};
use crate::{
    context::Context,
    error::{Kind, Result},
    factory::{self, Job, Reason},
    files::Tree,
    recording::{Recording, Scrubber, named_files},
    revision::{Draft, Submission},
    session::Tape,
    spec::{Folder, Source},
    yaml,
};

/// A call that is about to be made.
pub struct RecordedCall {
    tape: Arc<Tape>,
    draft: Draft,
    operation: String,
    arguments: JsonObject,
    files: Tree,
}

impl RecordedCall {
    /// Reads the files that it names, before it can change them. The tool's container must be on `tape`.
    pub fn begin(cx: &Context, tape: Arc<Tape>, name: &str, operation: &str, arguments: &JsonObject) -> Result<Self> {
        let draft = cx.draft(&cx.project.specs().require(name)?.into())?;
        let Source { spec, files, .. } = &draft.source;
        let mounts = &draft.revision.access.mounts;
        let tool = spec.tools().into_iter().find(|tool| tool.name == operation);
        let mut handler = Vec::new();
        strings_in(&json!([arguments, tool.and_then(|tool| tool.handler)]), &mut handler);
        let modules =
            handler.iter().filter_map(|path| files.get(path)).map(|code| String::from_utf8_lossy(code).into());
        let texts = [modules.collect(), handler].concat();
        let folder = mounts.first().map_or("/tmp", |mount| &mount.target);
        let mut files = named_files(&texts, folder, mounts, &cx.host, &cx.project)?;
        files.retain(|path, _| !draft.source.project_files().in_image.contains(path));
        Ok(Self { tape, operation: operation.into(), arguments: arguments.clone(), files, draft })
    }

    /// Adds the test, and registers the tool with it. A failure leaves the spec as it was.
    pub async fn add_test(self, job: &Job<'_>, result: &Value) -> Result<()> {
        let Self { tape, draft, operation, arguments, files } = self;
        let cx = job.cx;
        let refusal = |reason: &str| {
            let error = Kind::Test.error(format!("the call was made, and not added to the tests: {reason}"));
            error.hint(format!("write the test by hand, in {}", draft.written.document.label))
        };
        let recording = Recording::take(&tape, &draft.revision.access, files, result).await;
        if recording.has_failed() {
            return Err(refusal("it failed"));
        }

        let spec = &draft.source.spec;
        let input = Scrubber::new(tape.redactor.get().cloned().unwrap_or_default()).arguments(arguments);
        let name = format!("recorded call {}", spec.tests.len() + 1);
        let opening = json!({ "name": name, "tool": (spec.tools().len() != 1).then_some(operation), "input": input });
        let test = NewTest::new(opening, &recording, &cx.project.root);
        let Source { document, files, project, .. } = &draft.written;
        let source_with = |case| {
            let text = yaml::appended(&document.text, "tests", case)?;
            let files = Folder::Memory(files.clone().into_iter().chain(test.files.clone()).collect());
            Ok(Source { project: project.clone(), ..Source::parse(&document.label, text.as_bytes(), &files)? })
        };
        let submission: Submission = match test.replay(job, &recording, source_with).await? {
            Replayed::Expects(expected) => source_with(test.expecting(expected))?.into(),
            Replayed::Unfit(reason) => return Err(refusal(&reason)),
        };

        // The new revision differs only in a sealed test that smith has written, so the grant of this one holds for it.
        let newer = cx.draft(&submission)?.revision;
        let grants = cx.grants().of_tool(draft.name())?;
        let needs_grant = !cx.grants().decide(&newer, None)?.is_authorized();
        let consent =
            grants.iter().filter(|_| needs_grant).find_map(|grant| grant.carried_over(&draft.revision, &newer));
        // As an edit it runs no live test, which would send again.
        factory::create(&job.because(Reason::Edit), &submission, consent).await?;
        job.progress.note(&format!("added the test `{name}` to {}", document.label));
        Ok(())
    }
}

fn strings_in(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => found.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| strings_in(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| strings_in(field, found)),
        _ => {}
    }
}
