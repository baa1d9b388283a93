//! Judges a result by a test's expectations.

use rmcp::ServiceError;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    json::{as_text, is_subset, items},
    outcome::{headers_of, text_of},
    spec::Case,
    text,
};

/// Enough of a result to see what is wrong with it, and little enough for an agent's context.
const MAX_EVIDENCE_CHARS: usize = 2000;

/// How a result differs from what a test expects.
#[derive(Serialize)]
pub struct Mismatch {
    pub problem: String,
    pub expected: Value,
    pub actual: Value,
}

impl Mismatch {
    pub fn new(problem: impl Into<String>, expected: impl Serialize, actual: impl Serialize) -> Self {
        Self { problem: problem.into(), expected: json!(expected), actual: abridged(json!(actual)) }
    }
}

pub fn judge(case: &Case, outcome: &Result<Value, ServiceError>) -> Option<Mismatch> {
    let refusal;
    let result = match outcome {
        Ok(result) => result,
        // Hand-written and existing servers may report a failure as a protocol error.
        Err(ServiceError::McpError(error)) => {
            refusal = json!({ "isError": true, "content": [{ "type": "text", "text": error.message }] });
            &refusal
        }
        Err(ServiceError::Timeout { .. }) => {
            return Some(Mismatch::new("the server did not answer", "a result", Value::Null));
        }
        Err(cause) => return Some(Mismatch::new("the server stopped", "a result", cause.to_string())),
    };
    let (is_error, text) = (result["isError"] == true, text_of(result));

    match case.expected_error() {
        Some(_) if !is_error => return Some(Mismatch::new("the call succeeded", "an error", text)),
        Some(wanted) if !text.contains(wanted) => {
            return Some(Mismatch::new("the error lacks the expected text", wanted, text));
        }
        _ if is_error && case.expects_success() => {
            let expected = case.expect.clone().unwrap_or("no error".into());
            return Some(Mismatch::new("the tool returned an error", expected, text));
        }
        _ => {}
    }
    let status = result["_meta"]["smith/exitCode"].as_u64().unwrap_or(is_error.into());
    if let Some(wanted) = case.expect_exit_code.filter(|&wanted| wanted != 0 && u64::from(wanted) != status) {
        return Some(Mismatch::new("the exit status differs", wanted, status));
    }
    if let Some(wanted) = &case.expect {
        let parsed = result.get("structuredContent").cloned().or_else(|| serde_json::from_str(&text).ok());
        // A value that is no object is wrapped as `{result: …}`, and a test may name it either way.
        let readings = [parsed.as_ref(), parsed.as_ref().and_then(|parsed| parsed.get("result")), Some(&json!(text))]
            .map(|reading| reading.cloned());
        if !readings.iter().flatten().any(|actual| is_subset(wanted, actual)) {
            return Some(Mismatch::new("the result differs", wanted, parsed.unwrap_or(text.into())));
        }
    }
    let contains = |wanted: &str| {
        text.contains(wanted)
            || headers_of(result).is_some_and(|headers| headers.contains(wanted))
            || result.get("structuredContent").is_some_and(|value| has_text(value, wanted))
    };
    if let Some(wanted) = case.expect_contains.iter().find(|wanted| !contains(wanted)) {
        return Some(Mismatch::new("the result lacks the expected text", wanted, &text));
    }
    let kinds: Vec<_> = items(&result["content"]).map(|block| json!({ "type": block["type"], "mime": block.get("mimeType").unwrap_or(&block["resource"]["mimeType"]) })).collect();
    let missing = case.expect_content.iter().find(|wanted| !kinds.iter().any(|kind| is_subset(&json!(wanted), kind)));
    missing.map(|wanted| Mismatch::new("the result lacks the expected content", wanted, kinds))
}

/// Whether any string inside `value` holds `wanted`, which JSON's escapes would hide.
fn has_text(value: &Value, wanted: &str) -> bool {
    match value {
        Value::String(text) => text.contains(wanted),
        Value::Array(list) => list.iter().any(|item| has_text(item, wanted)),
        Value::Object(fields) => fields.values().any(|field| has_text(field, wanted)),
        _ => false,
    }
}

pub fn abridged(value: Value) -> Value {
    let whole = as_text(&value);
    if whole.chars().count() <= MAX_EVIDENCE_CHARS {
        return value;
    }
    // A report ends with its summary.
    let (tail_start, _) = whole.char_indices().nth_back(MAX_EVIDENCE_CHARS / 2).unwrap_or_default();
    format!("{}\n{}", text::head(&whole, MAX_EVIDENCE_CHARS / 2), &whole[tail_start..]).into()
}
