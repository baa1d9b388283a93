//! A search's answer for a model: enough to call the first hit, and little else.

use serde_json::{Map, Value, json};

use crate::{
    json::{as_text, items},
    runner::kept::json_size,
    search::{Found, Hit},
    text,
};

const MAX_HITS: usize = 8;
/// Tells a near miss from the tool that is wanted. `smith_find {name, tool}` has the rest.
const MAX_SUMMARY_CHARS: usize = 100;
const MAX_TYPE_CHARS: usize = 300;
const MAX_INPUTS_BYTES: usize = 300;

/// How much is told of an input.
#[derive(Clone, Copy, PartialEq)]
enum Telling {
    Details,
    Type,
    Nothing,
}

/// `first_inputs` is the input schema of the first hit, if that is known.
pub fn answer(mut found: Found, first_inputs: Option<Value>) -> Value {
    let first = found.tools.first();
    let next = match first {
        Some(Hit { confident: true, builtin: true, .. }) => "The first matches. smith_create {name} readies it",
        Some(Hit { confident: true, .. }) => "The first matches. Use smith_call",
        // Search knows only its description, and a model judges that better.
        Some(Hit { likely: true, .. }) => "The first is likely. If its description fits, use smith_call",
        _ => "None clearly matches. Use smith_exec, or write a spec with smith_find {}",
    };
    let is_likely = first.is_some_and(|hit| hit.likely);
    found.tools.truncate(MAX_HITS);
    for hit in found.tools.iter_mut().filter(|hit| !hit.likely) {
        hit.description = text::head(&hit.description, MAX_SUMMARY_CHARS).into();
    }
    let mut answer = json!(found);
    if let Some(schema) = first_inputs {
        let told = inputs(&schema, is_likely);
        let untold = fields(&schema).count() - told.len();
        answer["tools"][0]["inputs"] = told.into();
        if untold > 0 {
            answer["tools"][0]["more_optional_inputs"] = untold.into();
        }
    }
    answer["next"] = next.into();
    answer
}

/// Gives the inputs much as a spec's short form has them: `{"path": "string", "limit": "integer? = 10: Of rows"}`.
/// A near miss has no details. Where inputs are many, the optional ones are told more briefly.
fn inputs(schema: &Value, is_likely: bool) -> Map<String, Value> {
    let tell = |optional: Telling| -> Map<_, _> {
        let required = if is_likely { Telling::Details } else { Telling::Type };
        let telling = |kind: &str| if kind.ends_with('?') { optional } else { required };
        fields(schema)
            .filter_map(|(name, field, kind)| Some((name.clone(), line(field, &kind, telling(&kind))?)))
            .collect()
    };
    let (whole, brief) = if is_likely { (Telling::Details, Telling::Type) } else { (Telling::Type, Telling::Nothing) };
    Some(tell(whole)).filter(|whole| json_size(whole) <= MAX_INPUTS_BYTES).unwrap_or_else(|| tell(brief))
}

fn line(field: &Value, kind: &str, telling: Telling) -> Option<Value> {
    let mut line = text::head(kind, MAX_TYPE_CHARS).into_owned();
    if telling == Telling::Details {
        line.extend(field.get("default").map(|default| format!(" = {default}")));
        line.extend(field["description"].as_str().map(|text| format!(": {}", text::head(text, MAX_SUMMARY_CHARS))));
    }
    (telling != Telling::Nothing).then(|| line.into())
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
        assert_eq!(json!(super::inputs(&schema, true)), expected);
        assert_eq!(super::inputs(&schema, false)["path"], "string as uri");

        (0..30).for_each(|number| schema["properties"][format!("option{number}")] = json!({ "type": "string" }));
        let many = super::inputs(&schema, true);
        assert_eq!([&many["path"], &many["mode"]], ["string as uri: E.g. a", "(a|b)?"]);
        assert_eq!(Vec::from_iter(super::inputs(&schema, false).keys()), ["path", "rows"]);
    }
}
