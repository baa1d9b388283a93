//! A JSON value as YAML.

use regex::Captures;
use serde_json::Value;

use crate::{
    json::{fields, items},
    text,
};

const MAX_LINE: usize = 100;

/// serde_yaml writes only numbers that fit 64 bits, so each is written as marked text, and the marks are then removed.
/// A mark also makes it quote the text that it would leave bare.
pub fn to_string(value: &Value) -> String {
    // A text cannot hold its own digest.
    let mark = format!("n{}", &text::digest([value.to_string()])[..16]);
    let written = serde_yaml::to_string(&marked(value, &mark)).unwrap_or_default();
    written.replace(&format!(": {mark}'"), "'").replace(&mark, "")
}

/// Writes each entry of a map on one line, and likewise each entry of a map or a list that would make a line long.
pub fn to_compact_string(value: &Value) -> String {
    fields(value).map(|(key, value)| compact(&format!("{}:", in_flow(&key.as_str().into())), value, 0)).collect()
}

fn compact(opening: &str, value: &Value, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let line = format!("{indent}{opening} {}\n", in_flow(value));
    let of_map = fields(value).map(|(key, value)| (format!("{}:", in_flow(&key.as_str().into())), value));
    let entries: Vec<_> = of_map.chain(items(value).map(|item| ("-".into(), item))).collect();
    let is_nested = entries.iter().any(|(_, entry)| entry.is_object() || items(entry).any(Value::is_object));
    if line.len() <= MAX_LINE || !is_nested || opening == "-" {
        return line;
    }
    let lines = entries.iter().map(|(opening, entry)| compact(opening, entry, depth + 1));
    format!("{indent}{opening}\n{}", lines.collect::<String>())
}

/// A text is left bare only if no reader could take it for anything else.
fn in_flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(in_flow)).join(", ")),
        Value::Object(fields) => {
            let pairs =
                fields.iter().map(|(key, value)| format!("{}: {}", in_flow(&key.as_str().into()), in_flow(value)));
            format!("{{ {} }}", pairs.collect::<Vec<_>>().join(", "))
        }
        Value::String(text) if text::consists_of(text, "._-/ ") && to_string(value).trim_end() == text => text.clone(),
        // JSON leaves these as they are, and YAML refuses them or takes them for line breaks.
        other => text::regex(r"[\x7f-\x9f\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]")
            .replace_all(&other.to_string(), |found: &Captures| {
                found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>()
            })
            .into(),
    }
}

fn marked(value: &Value, mark: &str) -> Value {
    match value {
        Value::Number(number) => format!("{mark}{number}").into(),
        Value::String(text) if is_typed_elsewhere(text) => format!("{text}: {mark}").into(),
        Value::Array(items) => items.iter().map(|item| marked(item, mark)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), marked(field, mark))).collect(),
        other => other.clone(),
    }
}

/// Whether other readers, such as js-yaml and PyYAML, would take the bare text for a date or a boolean.
fn is_typed_elsewhere(text: &str) -> bool {
    let is_date =
        matches!(text.as_bytes(), [b'0'..=b'9', _, _, _, b'-', b'0'..=b'9', ..]) && text::consists_of(text, "-:.+ ");
    is_date || ["yes", "no", "on", "off"].iter().any(|word| text.eq_ignore_ascii_case(word))
}
