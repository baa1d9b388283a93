//! A JSON value as YAML.

use serde_json::Value;

use crate::text;

/// serde_yaml writes only numbers that fit 64 bits, so each is written as marked text, and the marks are then removed.
/// A mark also makes it quote the text that it would leave bare.
pub fn to_string(value: &Value) -> String {
    // A text cannot hold its own digest.
    let mark = format!("n{}", &text::digest([value.to_string()])[..16]);
    let written = serde_yaml::to_string(&marked(value, &mark)).unwrap_or_default();
    written.replace(&format!(": {mark}'"), "'").replace(&mark, "")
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
