//! What a test can expect of a call that has been made several times. Everything here is pure.

use serde_json::{Map, Value, json};

use super::scrub::REDACTED;
use crate::{
    json,
    outcome::{mime_in, text_in, text_of},
};

/// A test that a person reads expects no more than this.
const MAX_EXPECTED_BYTES: usize = 1000;
const MAX_LINES: usize = 5;
const MAX_LINE_BYTES: usize = 200;

/// Gives the `expect…` keys that hold for all `results`, and none if they have nothing in common.
/// It leaves out what holds one of the `passing` texts, which are the same now and will not stay so.
pub fn expectation(results: &[Value], passing: &[String]) -> Map<String, Value> {
    if results.iter().any(|result| result["isError"] == true) {
        return Map::new();
    }
    let is_lasting = |text: &str| !text.contains(REDACTED) && !passing.iter().any(|passing| text.contains(passing));
    let texts: Vec<_> = results.iter().map(text_of).collect();
    let parse = |(result, text): (&Value, &String)| {
        result.get("structuredContent").cloned().or_else(|| serde_json::from_str(text).ok())
    };
    let parsed: Option<Vec<_>> = results.iter().zip(&texts).map(parse).collect();
    let values = parsed.unwrap_or_else(|| texts.iter().map(|text| json!(text)).collect());

    let whole = common(&values.iter().collect::<Vec<_>>(), &is_lasting, MAX_EXPECTED_BYTES);
    let whole = whole.filter(|value| !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty()));
    let lines = || Some(common_lines(&texts, is_lasting)).filter(|lines| !lines.is_empty());
    let of_text = whole.map(|value| ("expect", value)).or_else(|| Some(("expect_contains", json!(lines()?))));
    let of_binary = common_kind(results).map(|kind| ("expect_content", kind));
    of_text.into_iter().chain(of_binary).map(|(key, value)| (key.into(), value)).collect()
}

/// Gives what is a subset of all `values` and fits in `room` bytes, unless that says nothing.
fn common(values: &[&Value], is_lasting: &impl Fn(&str) -> bool, mut room: usize) -> Option<Value> {
    let first = *values.first()?;
    let mut part = |index: &dyn Fn(&Value) -> Option<&Value>, name_bytes: usize| {
        let parts: Option<Vec<_>> = values.iter().map(|value| index(value)).collect();
        let part = common(&parts?, is_lasting, room.checked_sub(name_bytes)?)?;
        room = room.saturating_sub(name_bytes + part.to_string().len());
        Some(part)
    };
    match first {
        Value::Object(fields) if !fields.is_empty() => {
            let names = fields.keys().filter(|name| is_lasting(name));
            let kept: Map<_, _> =
                names.filter_map(|name| Some((name.clone(), part(&|value| value.get(name), name.len())?))).collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        // Lists match item for item, so each item must have a part in common.
        Value::Array(items) if !items.is_empty() => {
            let is_as_long = values.iter().all(|value| value.as_array().map(Vec::len) == Some(items.len()));
            (0..items.len()).map(|index| part(&|value| value.get(index).filter(|_| is_as_long), 1)).collect()
        }
        _ => {
            let text = json::as_text(first);
            (values.iter().all(|value| json::same(value, first)) && text.len() <= room && is_lasting(&text))
                .then(|| first.clone())
        }
    }
}

/// A report often ends with its summary, so both ends count. A line with no letter or digit says nothing.
fn common_lines(texts: &[String], is_lasting: impl Fn(&str) -> bool) -> Vec<&str> {
    let mut sets = texts.iter().map(|text| text.lines().map(str::trim).collect::<indexmap::IndexSet<_>>());
    let first = sets.next().unwrap_or_default();
    let others: Vec<_> = sets.collect();
    let is_wanted = |line: &&str| {
        line.len() <= MAX_LINE_BYTES
            && line.contains(char::is_alphanumeric)
            && is_lasting(line)
            && others.iter().all(|lines| lines.contains(line))
    };
    let mut lines: Vec<_> = first.into_iter().filter(is_wanted).collect();
    if lines.len() > MAX_LINES {
        lines.drain(MAX_LINES - 2..lines.len() - 2);
    }
    lines
}

fn common_kind(results: &[Value]) -> Option<Value> {
    let kind_of = |result: &Value| {
        let block =
            json::items(&result["content"]).find(|block| mime_in(block).is_some() && text_in(block).is_none())?;
        Some(json!({ "type": block["type"], "mime": mime_in(block) }))
    };
    kind_of(results.first()?).filter(|kind| results.iter().all(|result| kind_of(result).as_ref() == Some(kind)))
}
