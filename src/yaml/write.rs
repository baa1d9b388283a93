//! A JSON value as YAML.

use serde_json::Value;

use crate::text;

/// serde_yaml writes only numbers that fit 64 bits, so each is written as marked text, and the marks are then removed.
pub fn to_string(value: &Value) -> String {
    // A text cannot hold its own digest.
    let mark = format!("n{}", &text::digest([value.to_string()])[..16]);
    serde_yaml::to_string(&marked(value, &mark)).unwrap_or_default().replace(&mark, "")
}

fn marked(value: &Value, mark: &str) -> Value {
    match value {
        Value::Number(number) => format!("{mark}{number}").into(),
        Value::Array(items) => items.iter().map(|item| marked(item, mark)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), marked(field, mark))).collect(),
        other => other.clone(),
    }
}
