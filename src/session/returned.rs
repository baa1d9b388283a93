//! What `ctx.call` makes of another tool's result.

use rmcp::model::CallToolResult;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    json::items,
    outcome::{is_binary, is_headers, text_of},
};

#[derive(Clone, Default, Serialize)]
pub struct Returned {
    /// The structured result. If there is neither that nor any part, it is the text.
    pub value: Option<Value>,
    /// All blocks of the result in their order, if one of them is an image, audio or a file.
    pub parts: Vec<Value>,
}

impl Returned {
    /// The error is the message that `ctx.call` throws.
    pub(super) fn of(result: CallToolResult) -> Result<Self, String> {
        let content = json!({ "content": result.content });
        if result.is_error == Some(true) {
            return Err(text_of(&content));
        }
        if !items(&content["content"]).any(is_binary) {
            let value = result.structured_content.unwrap_or_else(|| text_of(&content).into());
            return Ok(Self { value: Some(value), parts: Vec::new() });
        }
        let mut parts: Vec<_> = items(&content["content"]).filter(|block| !is_headers(block)).cloned().collect();
        let value = match result.structured_content {
            // A tool with `outputs` has an empty object beside its parts, which says nothing.
            Some(Value::Object(fields)) => (!fields.is_empty()).then(|| fields.into()),
            Some(other) => {
                parts.push(json!({ "type": "text", "text": other.to_string() }));
                None
            }
            None => None,
        };
        Ok(Self { value, parts })
    }
}
