//! The ways in which Swagger 2.0 and OpenAPI 3 say that a value is a file's bytes.

use serde_json::Value;

use super::field::describe;
use crate::json::items;

pub const REMARK: &str = "(base64, or @PATH of a file in a mount)";
/// A `binary` field has the document's type for its bytes under this key, until it is declared.
pub const MEDIA_TYPE: &str = "contentMediaType";

/// Where a schema's value goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Parameter,
    /// Into JSON or a form.
    Text,
    /// Into a multipart body, or it is a whole body.
    Part,
}

/// How the bytes are to be written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Raw,
    Base64,
    Base64Url,
}

/// `None` unless the schema stands for bytes.
pub fn spelling(schema: &Value, place: Place) -> Option<Spelling> {
    let word = |key: &str| schema[key].as_str().unwrap_or_default().to_lowercase();
    let has_type = |kind: &str| schema["type"] == kind || items(&schema["type"]).any(|one| one == kind);
    // Inside JSON such a string is text, as an HTML page is.
    let is_media = place == Place::Part
        && (has_type("string") || schema["type"].is_null())
        && schema["properties"].is_null()
        && schema[MEDIA_TYPE].as_str().is_some_and(|named| !named.contains("json"));
    let is_text = has_type("string") || schema["type"].is_null() || has_type("array");
    match (word("contentEncoding").as_str(), word("format").as_str()) {
        _ if place == Place::Parameter || schema["enum"].is_array() => None,
        ("binary", _) | ("", "binary" | "file") => Some(Spelling::Raw),
        // Java's `byte` is a number with this format.
        ("base64url", _) | ("", "base64url") if is_text => Some(Spelling::Base64Url),
        ("base64", _) | ("", "byte" | "base64") if is_text => Some(Spelling::Base64),
        ("8bit" | "7bit", _) if place == Place::Part => Some(Spelling::Raw),
        ("", _) if has_type("file") || is_media => Some(Spelling::Raw),
        _ => None,
    }
}

/// Makes `field` take bytes. Its `format` tells the handler how to write them, unless that is the usual way in its place.
pub fn make_binary(field: &mut Value, spelling: Spelling, place: Place) {
    field["type"] = "binary".into();
    match spelling {
        Spelling::Raw if place == Place::Part => {}
        Spelling::Raw => field["format"] = "binary".into(),
        Spelling::Base64 => field["format"] = "base64".into(),
        Spelling::Base64Url => field["format"] = "base64url".into(),
    }
    describe(field, REMARK);
}

/// Takes [`MEDIA_TYPE`] out of a field and of those inside it, since a spec has no such key.
pub fn drop_media_types(field: &mut Value) {
    match field {
        Value::Array(fields) => fields.iter_mut().for_each(drop_media_types),
        Value::Object(keys) => {
            keys.shift_remove(MEDIA_TYPE);
            let holds_fields = |key: &str| matches!(key, "items" | "anyOf" | "properties" | "additionalProperties");
            keys.iter_mut().filter(|(key, _)| holds_fields(key)).for_each(|(_, inner)| drop_media_types(inner));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Spelling::*, *};

    /// The first rows are those of "Working with Binary Data" in OpenAPI 3.0.4 and 3.1.1.
    #[test]
    fn bytes_are_told_from_text_in_a_part_and_in_json() {
        for (schema, in_part, in_json) in [
            (json!({ "type": "string", "format": "binary" }), Some(Raw), Some(Raw)),
            (json!({ "type": "string", "format": "byte" }), Some(Base64), Some(Base64)),
            (json!({ "contentMediaType": "image/png" }), Some(Raw), None),
            (
                json!({ "type": "string", "contentMediaType": "image/png", "contentEncoding": "base64" }),
                Some(Base64),
                Some(Base64),
            ),
            (json!({ "type": "string", "contentEncoding": "base64url" }), Some(Base64Url), Some(Base64Url)),
            (json!({ "type": "file" }), Some(Raw), Some(Raw)),
            (json!({ "type": ["string", "null"], "contentEncoding": "BINARY" }), Some(Raw), Some(Raw)),
            (json!({ "type": "string", "contentMediaType": "application/json" }), None, None),
            (json!({ "type": "object", "contentMediaType": "application/xml" }), None, None),
            (json!({ "type": "integer", "format": "byte" }), None, None),
            (json!({ "type": "string", "contentEncoding": "base32" }), None, None),
        ] {
            let found = [Place::Part, Place::Text, Place::Parameter].map(|place| spelling(&schema, place));
            assert_eq!(found, [in_part, in_json, None], "{schema}");
        }
    }
}
