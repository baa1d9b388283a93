//! A tool's inputs, each with a value for its test.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{binary, field::describe, slug};
use crate::{json::fields, spec::Field, text};

/// Leaves room for a number, within the 64 characters that clients take.
const MAX_NAME_LENGTH: usize = 60;

#[derive(Default)]
pub struct Inputs {
    pub fields: Vec<Value>,
    examples: Map<String, Value>,
    /// How many of them the test gives. Later ones would choose another body than it expects.
    tested: Option<usize>,
}

pub struct Input {
    pub name: String,
    pub example: Value,
}

impl Input {
    pub fn placeholder(&self) -> String {
        format!("{{{{{}}}}}", self.name)
    }
}

impl Inputs {
    /// Declares an input under a free, valid name. `place` is where its value goes, such as `query`.
    pub fn declare(&mut self, wanted: &str, place: &str, field: &Value, required: bool) -> Result<Input, String> {
        let name = text::free_name(&plain_name(wanted), |name| self.examples.contains_key(name));

        let mut input = json!({ "name": name, "type": null, "required": required.then_some(true) });
        for (key, value) in fields(field).filter(|(key, _)| !matches!(key.as_str(), "name" | "required")) {
            input[key] = value.clone();
        }
        binary::drop_media_types(&mut input);
        if name != wanted {
            describe(&mut input, &format!("(`{wanted}` in the {place})"));
        }
        let example =
            example(&input).map_err(|cause| format!("the schema of `{wanted}` is not understood: {cause}"))?;
        self.fields.push(input);
        self.examples.insert(name.clone(), example.clone());
        Ok(Input { name, example })
    }

    /// Leaves the inputs that are declared from now on out of the test.
    pub fn end_tested(&mut self) {
        self.tested = Some(self.examples.len());
    }

    pub fn for_test(&self) -> Map<String, Value> {
        self.examples.clone().into_iter().take(self.tested.unwrap_or(usize::MAX)).collect()
    }
}

/// A comparison becomes a word, since it is often all that tells two filters apart.
fn plain_name(wanted: &str) -> String {
    let comparisons = [("<=", " lte "), (">=", " gte "), ("!=", " ne "), ("<", " lt "), (">", " gt "), ("!", " not ")];
    let worded = comparisons.iter().fold(wanted.to_owned(), |name, (sign, word)| name.replace(sign, word));
    let name = if text::consists_of(wanted, "_-") && wanted != "__proto__" { worded } else { slug(&worded, "_") };
    if name.is_empty() { "input".into() } else { name.chars().take(MAX_NAME_LENGTH).collect() }
}

/// An empty object would send nothing, so one that requires no property gets its first.
fn example(field: &Value) -> serde_json::Result<Value> {
    let plain = Field::deserialize(field)?.example();
    match (&field["properties"][0], &field["additionalProperties"]) {
        _ if plain != json!({}) || field["enum"].is_array() => Ok(plain),
        _ if field["anyOf"][0].is_object() => example(&field["anyOf"][0]),
        (first @ Value::Object(_), _) => Ok(json!({ first["name"].as_str().unwrap_or_default(): example(first)? })),
        (_, other @ Value::Object(_)) => Ok(json!({ "key": example(other)? })),
        (_, Value::Bool(false)) => Ok(plain),
        _ => Ok(json!({ "key": "example" })),
    }
}
