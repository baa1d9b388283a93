//! Calls to other tools as the replies of a test's `calls`.

use serde_json::{Map, Value, json};

use super::scrub::Scrubber;
use crate::{
    json::without_nulls,
    outcome::{base64_in, mime_in, text_in},
    session::{AnsweredCall, Returned},
    spec::Fixture,
};

/// The first reply whose input fits is given, so the more exact ones come first. The error says why no test can have them.
pub fn replies(mut calls: Vec<AnsweredCall>, scrubber: &Scrubber) -> Result<Map<String, Value>, String> {
    calls.sort_by_key(|call| std::cmp::Reverse(call.arguments.len()));
    let mut replies = Map::new();
    for AnsweredCall { tool, arguments, answer } in calls {
        // An argument that has been redacted would fit no call.
        let mut input = arguments.clone();
        input.retain(|name, value| scrubber.json(json!({ name: value })) == json!({ name: value }));
        let reply = match answer {
            Ok(Returned { value: Some(Value::String(text)), .. }) => {
                json!({ "input": input, "text": scrubber.text(&text) })
            }
            Ok(Returned { value, parts }) => {
                let content: Result<Vec<_>, _> = parts.iter().map(|block| part(block, scrubber)).collect();
                let content = content.map_err(|found| format!("the result of {tool} has {found}"))?;
                let content = (!content.is_empty()).then_some(content);
                let fields = value.map(|fields| scrubber.json(fields));
                without_nulls(json!({ "input": input, "json": fields, "content": content }))
            }
            Err(error) => json!({ "input": input, "error": scrubber.text(&error) }),
        };
        let Value::Array(earlier) = replies.entry(tool.to_string()).or_insert(json!([])) else { continue };
        if earlier.iter().all(|other| other["input"] != reply["input"]) {
            earlier.push(reply);
        }
    }
    Ok(replies)
}

/// Bytes would not survive the removal of a credential, so those that hold one are refused.
fn part(block: &Value, scrubber: &Scrubber) -> Result<Value, &'static str> {
    let text = text_in(block).map(|text| scrubber.text(text));
    let base64 = base64_in(block);
    if text.is_none() && base64.is_none() {
        return Err("a link, which a test's `calls` cannot give");
    }
    let bytes = base64.and_then(Fixture::decode).unwrap_or_default();
    if scrubber.finds_credential_in(&String::from_utf8_lossy(&bytes)) {
        return Err("a file that holds a credential");
    }
    let uri = block["resource"]["uri"].as_str().map(|uri| scrubber.text(uri));
    let part = json!({ "type": block["type"], "uri": uri, "mime": mime_in(block), "text": text, "base64": base64 });
    Ok(without_nulls(part))
}
