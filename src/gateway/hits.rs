//! A search's answer for a model: enough to call the first hit, and little else.

use serde_json::{Value, json};

use crate::{
    json::{as_text, items},
    search::{Found, Hit},
    text,
};

const MAX_HITS: usize = 8;
/// Tells a near miss from the tool that is wanted. `smith_find {name, tool}` has the rest.
const MAX_SUMMARY_CHARS: usize = 100;
const MAX_TYPE_CHARS: usize = 300;
const MAX_DETAILED_BYTES: usize = 400;

/// `first_inputs` is the input schema of the first hit, if that is known.
pub fn answer(mut found: Found, first_inputs: Option<Value>) -> Value {
    let first = found.tools.first();
    let next = match first {
        Some(Hit { confident: true, builtin: true, .. }) => "The first matches. smith_create {name} readies it",
        Some(Hit { confident: true, .. }) => "The first matches. Use smith_call",
        _ => "None clearly matches. Use smith_exec, or write a spec with smith_find {}",
    };
    let is_sure = first.is_some_and(|hit| hit.confident);
    found.tools.truncate(MAX_HITS);
    for hit in found.tools.iter_mut().filter(|hit| !hit.confident) {
        hit.description = text::head(&hit.description, MAX_SUMMARY_CHARS).into();
    }
    let mut answer = json!(found);
    if let Some(schema) = first_inputs {
        answer["tools"][0]["inputs"] = brief_inputs(&schema, is_sure);
    }
    answer["next"] = next.into();
    answer
}

/// Where there are many, the optional ones have only their types. So have all of a hit that may be the wrong one.
fn brief_inputs(schema: &Value, is_sure: bool) -> Value {
    let whole = inputs(schema, |_| is_sure);
    if whole.to_string().len() <= MAX_DETAILED_BYTES {
        whole
    } else {
        inputs(schema, |kind| is_sure && !kind.ends_with('?'))
    }
}

/// Gives the inputs much as a spec's short form has them: `{"path": "string", "limit": "integer? = 10: Of rows"}`.
fn inputs(schema: &Value, wants_details: impl Fn(&str) -> bool) -> Value {
    let told = fields(schema).map(|(name, field, kind)| {
        let mut line = text::head(&kind, MAX_TYPE_CHARS).into_owned();
        if wants_details(&kind) {
            line.extend(field.get("default").map(|default| format!(" = {default}")));
            line.extend(
                field["description"]
                    .as_str()
                    .map(|description| format!(": {}", text::head(description, MAX_SUMMARY_CHARS))),
            );
        }
        (name, line)
    });
    Value::from_iter(told)
}

/// Gives each field of an object with its type, which ends with `?` if the field is optional.
fn fields(schema: &Value) -> impl Iterator<Item = (&String, &Value, String)> {
    schema["properties"].as_object().into_iter().flatten().map(|(name, field)| {
        let is_required = items(&schema["required"]).any(|required| required == name);
        (name, field, type_of(field) + if is_required { "" } else { "?" })
    })
}

fn type_of(field: &Value) -> String {
    let either = |choices| items(choices).map(as_text).collect::<Vec<_>>().join("|");
    match &field["type"] {
        _ if field["enum"].is_array() => format!("({})", either(&field["enum"])),
        _ if field["contentEncoding"] == "base64" => "base64".into(),
        _ if field["properties"].is_object() => {
            format!(
                "{{{}}}",
                fields(field).map(|(name, _, kind)| format!("{name}: {kind}")).collect::<Vec<_>>().join(", ")
            )
        }
        Value::String(kind) if kind == "array" => format!("[{}]", type_of(&field["items"])),
        Value::String(kind) => field["format"].as_str().map_or(kind.clone(), |format| format!("{kind} as {format}")),
        Value::Array(_) => either(&field["type"]),
        _ => "json".into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn each_input_is_told_in_a_line() {
        let mut schema = json!({
            "required": ["path", "rows"],
            "properties": {
                "path": { "type": "string", "format": "uri", "description": "E.g. a" },
                "mode": { "type": "string", "enum": ["a", "b"], "default": "a" },
                "rows": { "type": "array", "items": { "properties": { "id": { "type": ["integer", "null"] } } } },
                "other": { "anyOf": [] },
            },
        });
        let expected = json!({ "path": "string as uri: E.g. a", "mode": r#"(a|b)? = "a""#, "rows": "[{id: integer|null?}]", "other": "json?" });
        assert_eq!(super::brief_inputs(&schema, true), expected);
        assert_eq!(super::brief_inputs(&schema, false)["path"], "string as uri");

        (0..30).for_each(|number| schema["properties"][format!("option{number}")] = json!({ "type": "string" }));
        let many = super::brief_inputs(&schema, true);
        assert_eq!([&many["path"], &many["mode"]], ["string as uri: E.g. a", "(a|b)?"]);
    }
}
