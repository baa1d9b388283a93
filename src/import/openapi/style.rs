//! How a parameter or a form's field is written, as an entry of the handler's `encoding`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::field::may_be;
use crate::json::{as_text, items, without_nulls};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// `place` is a parameter's `in`, and `stated` has its `style` and `explode`. Null where the handler needs no telling.
pub fn encoding(place: &str, stated: &Value, field: &Value) -> Result<Value, String> {
    let known: &[_] = match place {
        "path" => &["simple", "label", "matrix"],
        "header" => &["simple"],
        "cookie" => &["form", "cookie"],
        _ => &["form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"],
    };
    let style = stated["style"].as_str().unwrap_or(known[0]);
    let is_composite = may_be(field, "array") || may_be(field, "object");
    if is_composite && !known.contains(&style) {
        return Err(format!("OpenAPI has no style `{style}` for the {place}"));
    }
    let explode = stated["explode"].as_bool().filter(|&explode| is_composite && explode != (style == "form"));
    let is_usual = match style {
        "label" | "matrix" if place == "path" => false,
        "form" | "simple" if place != "path" => !may_be(field, "object") && explode.is_none(),
        _ => !is_composite,
    };
    let spans_segments = stated["x-multi-segment"] == true || stated["x-ms-skip-url-encoding"] == true;
    let encoding = without_nulls(json!({
        "style": (!is_usual).then_some(style),
        "explode": explode,
        "allowReserved": (stated["allowReserved"] == true || spans_segments).then_some(true),
    }));
    Ok(if encoding == json!({}) { Value::Null } else { encoding })
}

/// A Swagger 2.0 parameter, with its `collectionFormat` in OpenAPI 3's words.
pub fn from_swagger(parameter: &Value) -> Value {
    let mut stated = Value::from(parameter.as_object().cloned().unwrap_or_default());
    stated["explode"] = (parameter["collectionFormat"] == "multi").into();
    stated["style"] = match parameter["collectionFormat"].as_str() {
        Some("ssv") => "spaceDelimited".into(),
        Some("pipes") => "pipeDelimited".into(),
        Some("tsv") => "tabDelimited".into(),
        _ => Value::Null,
    };
    stated
}

/// Whether OpenAPI 3 has a style for a Swagger 2.0 list.
pub fn can_join(place: &str, parameter: &Value) -> bool {
    parameter["items"]["type"] != "array" && (place == "query" || from_swagger(parameter)["style"].is_null())
}

/// What a test can expect for a value in any style: its text if it is a scalar, or a list of one.
pub fn sole_text(example: &Value, encoding: &Value) -> Option<String> {
    match example {
        _ if encoding["contentType"].is_string() => None,
        Value::Array(items) if items.len() == 1 && encoding["style"] != "deepObject" && !items[0].is_array() => {
            sole_text(&items[0], encoding)
        }
        Value::Array(_) | Value::Object(_) => None,
        scalar => Some(as_text(scalar)),
    }
}

/// The path that a test expects for an input's example.
pub fn in_path(name: &str, example: &Value, encoding: &Value) -> String {
    let explode = encoding["explode"] == true;
    let (prefix, label) = match encoding["style"].as_str() {
        Some("matrix") => (";", if explode && example.is_object() { String::new() } else { format!("{name}=") }),
        Some("label") => (".", String::new()),
        _ => ("", String::new()),
    };
    let pair = |(key, value): (&String, &Value)| format!("{key}{}{}", if explode { '=' } else { ',' }, as_text(value));
    let parts = match example {
        _ if encoding["contentType"].is_string() => vec![example.to_string()],
        Value::Object(fields) => fields.iter().map(pair).collect(),
        Value::Array(_) => items(example).map(as_text).collect(),
        scalar => vec![as_text(scalar)],
    };
    let separator = if explode && !prefix.is_empty() { format!("{prefix}{label}") } else { ",".into() };
    let text = format!("{prefix}{label}{}", parts.join(&separator));
    let escaped = |segment| utf8_percent_encode(segment, ESCAPED).to_string();
    if encoding["allowReserved"] == true {
        text.split('/').map(escaped).collect::<Vec<_>>().join("/")
    } else {
        escaped(&text)
    }
}
