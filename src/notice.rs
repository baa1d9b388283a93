//! What smith itself has to say about a result. Notices travel beside it, and a face adds them last.
//!
//! Some clients show the model only `structuredContent` when there is one, so a notice goes there too.

use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ResourceContents, Tool};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{changed::Changed, error::Error, protocol::Report};

const KEY: &str = "smith_notices";
const URI: &str = "smith:notice";

/// An image that runs without smith gives the first three itself. `tests/fixtures/notices.json` keeps the two alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, derive_more::Display)]
pub enum Notice {
    #[display("A secret's value was in this result, and has been replaced with [redacted].")]
    Redacted,
    #[display("The tool restarted, and the state from earlier calls is lost.")]
    StateLost,
    #[display("The handler did not await some of its calls to other tools, so they were cancelled.")]
    CallsCancelled,
    /// A wrapped server that is not declared stateful was stopped, and may have held state.
    #[display(
        "The tool restarted, and the state from earlier calls is lost, unless its server keeps that in files. \
         With `stateful: true` in its spec it is not stopped when idle."
    )]
    MemoryLost,
    /// A wrapped server's tools differ from the approved ones.
    Drift(String),
    /// A file that the tool left in a mount was set aside.
    SetAside(String),
    /// smith has refused the tool a host or a request.
    #[display("smith: {_0}")]
    Refused(String),
    /// A tool that this one called had a notice.
    #[display("{_0}: {_1}")]
    OfCallee(String, Box<Notice>),
    /// It is about the revision that answered, and not about the answer.
    Revision(String),
    /// Files changed in a writable mount during the call.
    Changed(Box<Changed>),
    #[display("smith cannot report or undo the files that this call changes, since {_0}.")]
    NoUndo(String),
}

/// How a notice appears among a result's content.
#[derive(Clone, Copy)]
pub enum Form {
    Text,
    /// An embedded resource, which leaves the result's text to the tool.
    Resource,
}

impl Notice {
    pub fn all_in(report: &Report) -> Vec<Self> {
        let redacted = report.is_redacted.then_some(Self::Redacted);
        redacted.into_iter().chain(report.has_cancelled_calls.then_some(Self::CallsCancelled)).collect()
    }

    /// Whether it says nothing about the answer, so that a program which reads that must not find it there.
    pub fn is_aside(&self) -> bool {
        matches!(self, Self::Revision(_) | Self::Refused(_)) || self.is_about_files()
    }

    fn is_about_files(&self) -> bool {
        match self {
            Self::OfCallee(_, notice) => notice.is_about_files(),
            _ => matches!(self, Self::Changed(_) | Self::NoUndo(_)),
        }
    }
}

/// Adds `notices` to `result`. A program that reads the result's text needs those that are asides kept apart.
pub fn render(result: &mut CallToolResult, notices: &[Notice], about_revision: Form) {
    mark_changed(result, notices);
    let has_failed = result.is_error == Some(true);
    for notice in notices {
        let form = match notice {
            // A handler often quotes the reply that has refused it.
            Notice::Refused(reason) if has_failed && is_quoted(reason, result) => continue,
            Notice::Refused(_) if has_failed => Form::Text,
            _ if notice.is_aside() => about_revision,
            Notice::OfCallee(..) => Form::Resource,
            _ => Form::Text,
        };
        result.content.push(match form {
            Form::Text => ContentBlock::text(format!("[{notice}]")),
            Form::Resource => ContentBlock::resource(ResourceContents::text(notice.to_string(), URI)),
        });
        if let Some(Value::Object(fields)) = &mut result.structured_content {
            let earlier = fields.get(KEY).and_then(Value::as_array).cloned().unwrap_or_default();
            fields.insert(KEY.into(), earlier.into_iter().chain([notice.to_string().into()]).collect());
        }
    }
}

fn is_quoted(text: &str, result: &CallToolResult) -> bool {
    result.content.iter().filter_map(ContentBlock::as_text).any(|block| block.text.contains(text))
}

/// Gives the report of the changed files, if there is one.
pub fn changed_in(notices: &[Notice]) -> Option<&Changed> {
    notices.iter().find_map(|notice| if let Notice::Changed(changed) = notice { Some(&**changed) } else { None })
}

/// Puts that report into the `_meta` of `result`, for programs.
pub fn mark_changed(result: &mut CallToolResult, notices: &[Notice]) {
    if let Some(changed) = changed_in(notices) {
        result.meta.get_or_insert_default().insert("smith/changed".into(), json!(changed));
    }
}

/// An error has no notices, so they join its hint.
pub fn add_to_error(error: Error, notices: &[Notice]) -> Error {
    if notices.is_empty() {
        return error;
    }
    let hint = error.hint.iter().map(|hint| format!("{hint}.")).chain(notices.iter().map(ToString::to_string));
    let hint = hint.collect::<Vec<_>>().join(" ");
    // A face shows a server's own refusal without a hint, and knows one by its cause.
    error.log_causes();
    Error { cause: None, ..error }.hint(hint).with("changed", changed_in(notices))
}

/// Lets `change` at the tool's result in a JSON-RPC `message`, if that holds one.
pub fn with_result_in(message: &mut Value, change: impl FnOnce(&mut CallToolResult)) {
    let Some(given) = message.get_mut("result").filter(|result| result["content"].is_array()) else { return };
    let Ok(mut result) = CallToolResult::deserialize(&*given) else { return };
    change(&mut result);
    *given = json!(result);
}

/// Clients check a result against its tool's output schema, which may forbid keys that it does not name.
pub fn allow_in_output(tool: &mut Tool) {
    let is_closed =
        |schema: &&mut Arc<JsonObject>| schema.get("additionalProperties").is_some_and(|others| *others != true);
    if let Some(schema) = tool.output_schema.as_mut().filter(is_closed)
        && let Value::Object(properties) = Arc::make_mut(schema).entry("properties").or_insert(json!({}))
    {
        properties.insert(KEY.into(), json!({ "type": "array", "items": { "type": "string" } }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smith_says_what_a_lone_image_says() {
        let fixture: Value = serde_json::from_str(include_str!("../tests/fixtures/notices.json")).unwrap();
        assert_eq!(fixture["protocol"], crate::protocol::VERSION);
        let mut result = CallToolResult::deserialize(&fixture["result"]).unwrap();
        render(&mut result, &[Notice::Redacted, Notice::StateLost, Notice::CallsCancelled], Form::Resource);
        assert_eq!(json!(result), fixture["rendered"]);
    }

    #[test]
    fn a_notice_joins_the_structured_result_and_a_closed_schema_allows_it() {
        let mut result = CallToolResult::structured(json!({ "a": 1, "smith_notices": ["first"] }));
        render(&mut result, &[Notice::Revision("second".into())], Form::Text);
        assert_eq!(result.structured_content, Some(json!({ "a": 1, "smith_notices": ["first", "second"] })));

        let closed = json!({ "name": "a", "inputSchema": {}, "outputSchema": { "additionalProperties": false } });
        let mut tool: Tool = serde_json::from_value(closed).unwrap();
        allow_in_output(&mut tool);
        assert_eq!(json!(tool)["outputSchema"]["properties"]["smith_notices"]["type"], "array");
    }
}
