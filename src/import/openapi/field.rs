//! Questions about a field of the spec that is being written, and changes to one.

use indexmap::IndexMap;
use serde_json::Value;

use crate::json::{as_text, items};

/// Adds to a field's description.
pub fn describe(field: &mut Value, addition: &str) {
    field["description"] = format!("{} {addition}", field["description"].as_str().unwrap_or_default()).trim().into();
}

/// Whether a field accepts values of a type.
pub fn may_be(field: &Value, kind: &str) -> bool {
    match &field["anyOf"] {
        Value::Array(choices) => choices.iter().any(|choice| may_be(choice, kind)),
        _ => field["type"] == kind || field["type"] == "json",
    }
}

/// Whether a field is an object that names all its properties.
pub fn is_closed_object(field: &Value) -> bool {
    field["properties"].is_array() && matches!(field["additionalProperties"], Value::Null | Value::Bool(false))
}

/// Those of an object, and of each object that it may be.
pub fn properties_of(field: &Value) -> Vec<&Value> {
    items(&field["properties"]).chain(items(&field["anyOf"]).flat_map(properties_of)).collect()
}

/// The properties that an object may have. Of two with one name, a file counts.
pub fn by_name(field: &Value) -> IndexMap<String, &Value> {
    let mut named = IndexMap::new();
    for own in properties_of(field) {
        let known = named.entry(as_text(&own["name"])).or_insert(own);
        if holds_files(own) && !holds_files(known) {
            *known = own;
        }
    }
    named
}

pub fn for_each_property(field: &mut Value, change: &mut impl FnMut(&mut Value)) {
    field.get_mut("properties").and_then(Value::as_array_mut).into_iter().flatten().for_each(&mut *change);
    for choice in field.get_mut("anyOf").and_then(Value::as_array_mut).into_iter().flatten() {
        for_each_property(choice, change);
    }
}

/// Whether a field is a file, or a list of files.
pub fn holds_files(field: &Value) -> bool {
    field["type"] == "binary" || field["items"]["type"] == "binary"
}

pub fn file_in(field: &Value) -> &Value {
    if field["type"] == "array" { &field["items"] } else { field }
}
