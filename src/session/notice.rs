//! What smith itself adds to a tool's result.
//!
//! Some clients show the model only `structuredContent` when there is one, so a notice goes there too.

use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

/// The supervisor uses the same key.
const KEY: &str = "smith_notices";

const URI: &str = "smith:notice";
pub const STATE_LOST: &str = "The tool restarted, and the state from earlier calls is lost.";

pub(super) const REDACTED: &str = "A secret's value was in this result, and has been replaced with [redacted].";

/// These are always added as text: by the supervisor, or before the caller is known.
const ALWAYS_TEXT: [&str; 3] =
    [STATE_LOST, REDACTED, "The handler did not await some of its calls to other tools, so they were cancelled."];

/// How a notice appears among a result's content.
#[derive(Clone, Copy)]
pub enum Form {
    Text,
    /// An embedded resource, which leaves the result's text to the tool.
    Resource,
}

pub fn add(result: &mut CallToolResult, notice: &str, form: Form) {
    result.content.push(match form {
        Form::Text => ContentBlock::text(format!("[{notice}]")),
        Form::Resource => ContentBlock::resource(ResourceContents::text(notice, URI)),
    });
    if let Some(Value::Object(fields)) = &mut result.structured_content {
        let earlier = fields.get(KEY).and_then(Value::as_array).cloned().unwrap_or_default();
        fields.insert(KEY.into(), earlier.into_iter().chain([notice.into()]).collect());
    }
}

/// Adds `notices` as text, if the JSON-RPC `message` holds a tool's result. They are not asked for otherwise.
pub fn add_to_message(message: &mut Value, notices: impl FnOnce() -> Vec<String>) {
    let Some(given) = message.get_mut("result").filter(|result| result["content"].is_array()) else { return };
    let Ok(mut result) = CallToolResult::deserialize(&*given) else { return };
    notices().iter().for_each(|notice| add(&mut result, notice, Form::Text));
    *given = json!(result);
}

/// Undoes [`add`] for a notice in the form of text, and tells whether it was there.
pub(super) fn remove(result: &mut CallToolResult, notice: &str) -> bool {
    let text = format!("[{notice}]");
    let place = result.content.iter().rposition(|block| block.as_text().is_some_and(|block| block.text == text));
    let Some(place) = place else { return false };
    result.content.remove(place);
    if let Some(Value::Object(fields)) = &mut result.structured_content
        && let Some(Value::Array(notices)) = fields.get_mut(KEY)
    {
        notices.retain(|other| other != notice);
        if notices.is_empty() {
            fields.shift_remove(KEY);
        }
    }
    true
}

/// Leaves the tool's own result, for a program that takes it as data. Notices must have been added as resources.
pub fn take(result: &mut CallToolResult) -> Vec<String> {
    if let Some(Value::Object(fields)) = &mut result.structured_content {
        fields.shift_remove(KEY);
    }
    let notice_in = |block: &ContentBlock| match block.as_resource().map(|embedded| &embedded.resource) {
        Some(ResourceContents::TextResourceContents { uri, text, .. }) if uri == URI => Some(text.clone()),
        _ => {
            let text = block.as_text()?.text.strip_prefix('[')?.strip_suffix(']')?;
            ALWAYS_TEXT.contains(&text).then(|| text.into())
        }
    };
    let notices = result.content.iter().filter_map(notice_in).collect();
    result.content.retain(|block| notice_in(block).is_none());
    notices
}

/// Clients check a result against its tool's output schema, which may forbid keys that it does not name.
pub fn allow_in_output(tool: &mut Tool) {
    let is_closed = |schema: &&mut Arc<rmcp::model::JsonObject>| {
        schema.get("additionalProperties").is_some_and(|others| *others != true)
    };
    if let Some(schema) = tool.output_schema.as_mut().filter(is_closed)
        && let Value::Object(properties) = Arc::make_mut(schema).entry("properties").or_insert(json!({}))
    {
        properties.insert(KEY.into(), json!({ "type": "array", "items": { "type": "string" } }));
    }
}
