//! Copies a schema's bounds to a field, as far as the generated test can keep to them. What is left to the API is returned.

use serde_json::{Value, json};

use super::{field::describe, pattern};

/// The most characters or items that a test's example has.
const MAX_EXAMPLE_SIZE: u64 = 1000;
/// The formats that both the supervisor and the example maker know.
const FORMATS: [&str; 5] = ["date", "date-time", "email", "uri", "uuid"];

/// A pattern is kept only with an example that fits it, which the generated test needs.
pub fn of_string(schema: &Value, field: &mut Value) -> Option<&'static str> {
    let least = schema["minLength"].as_u64().filter(|least| (1..=MAX_EXAMPLE_SIZE).contains(least));
    let most = schema["maxLength"].as_u64().filter(|most| *most > 0);
    (field["minLength"], field["maxLength"]) = (json!(least), json!(most));
    let example_fits = most.is_none_or(|most| most >= 36) && least.is_none_or(|least| least <= 10);
    match schema["format"].as_str() {
        Some(format) if FORMATS.contains(&format) && example_fits => field["format"] = format.into(),
        Some(format) => describe(field, &format!("(format: {format})")),
        None => {}
    }
    let pattern = schema["pattern"].as_str()?;
    let length = least.unwrap_or(1) as usize..=most.unwrap_or(MAX_EXAMPLE_SIZE) as usize;
    let Some(example) = pattern::example(pattern, length).filter(|_| field["format"].is_null()) else {
        describe(field, &format!("(pattern: {pattern})"));
        return Some("a `pattern` that smith can make no example for");
    };
    (field["pattern"], field["examples"]) = (pattern.into(), json!([example]));
    None
}

/// OpenAPI 3.0 says `exclusiveMinimum: true` beside `minimum`, where JSON Schema gives the number.
pub fn of_number(schema: &Value, field: &mut Value) {
    for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        field[if schema[exclusive] == true { exclusive } else { bound }] = json!(schema[bound].as_number());
        if schema[exclusive].is_number() {
            field[exclusive] = schema[exclusive].clone();
        }
    }
    field["multipleOf"] = json!(schema["multipleOf"].as_number().filter(|step| step.as_f64() > Some(0.0)));
}

pub fn of_list(schema: &Value, field: &mut Value) -> Option<&'static str> {
    let least = schema["minItems"].as_u64().filter(|least| (1..=MAX_EXAMPLE_SIZE).contains(least));
    (field["minItems"], field["maxItems"]) = (json!(least), json!(schema["maxItems"].as_u64()));
    if schema["uniqueItems"] != true {
        return None;
    }
    // The test's example repeats one item.
    if least > Some(1) {
        return Some("`uniqueItems`");
    }
    field["uniqueItems"] = true.into();
    None
}
