//! Plausible values for a JSON Schema.

use base64::prelude::*;
use serde_json::{Map, Number, Value, json};

use crate::{
    json::{is_whole, items},
    yaml,
};

/// For one list. Lists inside lists would otherwise multiply.
const MAX_VALUES: usize = 10_000;

/// Plausible values for the required properties of an object's schema.
pub fn example_arguments(schema: &Value) -> Map<String, Value> {
    let required = items(&schema["required"]).filter_map(Value::as_str);
    required.map(|name| (name.to_owned(), example(&schema["properties"][name]))).collect()
}

pub(super) fn example(schema: &Value) -> Value {
    let stated = [&schema["examples"][0], &schema["default"], &schema["enum"][0]];
    if let Some(value) = stated.into_iter().find(|value| !value.is_null()) {
        return value.clone();
    }
    let size = |key: &str, usual: u64| schema[key].as_u64().map_or(usual, |least| least.clamp(usual, 1000)) as usize;
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some(kind @ ("integer" | "number")) => number(schema, kind == "integer"),
        Some("boolean") => true.into(),
        Some("object") => example_arguments(schema).into(),
        Some("array") => {
            let item = example(&schema["items"]);
            let most = MAX_VALUES / yaml::values_in(&item);
            vec![item; size("minItems", (schema["maxItems"] != 0).into()).min(most.max(1))].into()
        }
        None if schema["anyOf"][0].is_object() => example(&schema["anyOf"][0]),
        _ if schema["contentEncoding"] == "base64" => BASE64_STANDARD.encode("example").into(),
        _ => match schema["format"].as_str() {
            Some("date") => "2026-01-31".into(),
            Some("date-time") => "2026-01-31T12:00:00Z".into(),
            Some("email") => "someone@example.com".into(),
            Some("uri" | "url") => "https://example.com/".into(),
            Some("uuid") => "00000000-0000-4000-8000-000000000000".into(),
            _ => {
                let most = schema["maxLength"].as_u64().unwrap_or(u64::MAX) as usize;
                "example".chars().cycle().take(size("minLength", 7).min(most)).collect::<String>().into()
            }
        },
    }
}

/// One if that fits, and otherwise a number at or near a bound.
fn number(schema: &Value, is_integer: bool) -> Value {
    let bound = |key: &str| schema[key].as_f64();
    let (above, below) = (bound("exclusiveMinimum"), bound("exclusiveMaximum"));
    let (low, high) = (bound("minimum").or(above), bound("maximum").or(below));
    let fits = |number: f64| {
        let is_inside = low.is_none_or(|low| number >= low) && high.is_none_or(|high| number <= high);
        is_inside && Some(number) != above && Some(number) != below && (!is_integer || number.fract() == 0.0)
    };
    let unit = bound("multipleOf").unwrap_or(1.0);
    let step =
        (1..=1000).map(|times| unit * f64::from(times)).find(|step| !is_integer || step.fract() == 0.0).unwrap_or(unit);
    let around = |bound: f64| [0.0, 1.0, -1.0].map(|more| ((bound / step).round() + more) * step);
    let near = low.into_iter().chain(high).flat_map(around);
    let between = low.zip(high).map(|(low, high)| low.midpoint(high));
    // Rounded, since 3 × 0.1 as a float is no multiple of 0.1.
    let mut candidates = [step].into_iter().chain(near).map(|number| (number * 1e9).round() / 1e9).chain(between);
    // A float cannot come near a bound with more digits than it has, so that bound is taken as it is written.
    let stated = ["minimum", "maximum"].map(|key| schema[key].as_number());
    let written = stated.into_iter().flatten().find(|bound| !is_integer || is_whole(bound));
    match candidates.find(|&number| number.abs() < 1e15 && fits(number)) {
        Some(number) if number.fract() == 0.0 => json!(number as i64),
        Some(number) => json!(number),
        None => written
            .cloned()
            .or_else(|| Number::from_f64(between.or(above.or(below).map(|bound| bound * 2.0))?))
            .map_or(1.into(), Value::Number),
    }
}
