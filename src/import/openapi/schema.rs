//! An OpenAPI schema to a spec's field: references inlined, `allOf` merged, and its size bounded.
//! What cannot be carried over is loosened, never tightened, since the API still checks for itself.

use serde_json::{Map, Value, json};

use super::{Api, operation::as_text, pattern, summary};

/// Below this depth an object or a list is accepted as it comes.
const MAX_DEPTH: usize = 6;
/// Schemas that one operation may expand, which bounds a document whose references fan out.
const MAX_SCHEMAS: usize = 400;
/// The formats that both the supervisor and the example maker know.
const FORMATS: [&str; 5] = ["date", "date-time", "email", "uri", "uuid"];

type Schema = Map<String, Value>;

pub struct Converter<'a> {
    api: Api<'a>,
    budget: usize,
    /// The references being expanded. Meeting one again is a cycle.
    open: Vec<String>,
    depth: usize,
}

impl<'a> Converter<'a> {
    pub(super) fn new(api: Api<'a>) -> Self {
        Self { api, budget: MAX_SCHEMAS, open: Vec::new(), depth: 0 }
    }

    /// In Swagger 2.0 a parameter is its own schema. Null cannot be sent as one.
    pub fn parameter(&mut self, parameter: &Value) -> Value {
        let mut field = if parameter.get("content").is_some() {
            json!({})
        } else {
            self.field(parameter.get("schema").unwrap_or(parameter))
        };
        if field["type"].as_str().is_none_or(|kind| kind == "json") && field.get("anyOf").is_none() {
            field["type"] = "string".into();
        }
        field.as_object_mut().map(|field| field.shift_remove("nullable"));
        if let Some(description) = summary(&parameter["description"]) {
            field["description"] = description.into();
        }
        field
    }

    pub fn field(&mut self, schema: &Value) -> Value {
        let outer = self.open.len();
        let mut merged = Schema::new();
        let is_whole = self.merge(schema, &mut merged);
        self.depth += 1;
        let mut field = self.convert(&merged.into(), is_whole && self.depth <= MAX_DEPTH);
        self.depth -= 1;
        self.open.truncate(outer);
        field.as_object_mut().into_iter().for_each(|field| field.retain(|_, value| !value.is_null()));
        field
    }

    /// Folds `schema`, what it refers to and its `allOf` into `merged`. False if a cycle or the budget cut that short.
    fn merge(&mut self, schema: &Value, merged: &mut Schema) -> bool {
        for (key, value) in schema.as_object().into_iter().flatten() {
            match (key.as_str(), merged.get_mut(key), value) {
                ("required", _, Value::Bool(_)) => {}
                ("required", Some(Value::Array(names)), Value::Array(more)) => names.extend(more.clone()),
                ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                    for (name, property) in more {
                        let both = own.get(name).map(|first| json!({ "allOf": [first, property] }));
                        own.insert(name.clone(), both.unwrap_or_else(|| property.clone()));
                    }
                }
                (_, None, _) => drop(merged.insert(key.clone(), value.clone())),
                _ => {}
            }
        }
        if self.budget == 0 {
            return false;
        }
        self.budget -= 1;
        let mut is_whole = true;
        if let Some(reference) = schema["$ref"].as_str() {
            let target = self.api.follow(schema).unwrap_or(&Value::Null);
            if self.open.iter().any(|open| open == reference) {
                merged.extend(
                    ["type", "nullable"].iter().filter_map(|&key| Some((key.into(), target.get(key)?.clone()))),
                );
                return false;
            }
            self.open.push(reference.into());
            is_whole = self.merge(target, merged);
        }
        schema["allOf"]
            .as_array()
            .into_iter()
            .flatten()
            .fold(is_whole, |is_whole, part| self.merge(part, merged) && is_whole)
    }

    fn convert(&mut self, schema: &Value, may_descend: bool) -> Value {
        let mut kinds: Vec<_> = schema["type"]
            .as_array()
            .map_or(vec![&schema["type"]], |kinds| kinds.iter().collect())
            .into_iter()
            .filter_map(Value::as_str)
            .collect();
        let nullable = schema["nullable"] == true || schema["x-nullable"] == true || kinds.contains(&"null");
        kinds.retain(|kind| ["string", "number", "integer", "boolean", "object", "array"].contains(kind));
        // A default is described and not set: the supervisor would send it, and a PATCH would then overwrite with it.
        let default = schema
            .get("default")
            .filter(|value| !value.is_null())
            .map(|value| format!("(default: {})", crate::text::head(&as_text(value), 60)));
        let description = summary(&schema["description"])
            .into_iter()
            .chain(default)
            .reduce(|text, default| format!("{text} {default}"));
        let mut field = json!({ "type": "json", "description": description, "nullable": nullable.then_some(true) });

        let by_type = (kinds.len() > 1).then(|| kinds.iter().map(|kind| json!({ "type": kind })).collect());
        if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()).cloned().or(by_type) {
            return if may_descend { self.choose(schema, choices, field) } else { field };
        }
        let choices: Vec<_> = schema["enum"]
            .as_array()
            .into_iter()
            .flatten()
            .chain(schema.get("const"))
            .filter(|value| !value.is_null())
            .collect();
        let implied = [("properties", "object"), ("items", "array")]
            .into_iter()
            .find(|(key, _)| schema.get(key).is_some())
            .map(|(_, kind)| kind);
        let kind = kinds
            .first()
            .copied()
            .or(implied)
            .or(choices.first().filter(|_| choices.iter().all(|value| value.is_string())).map(|_| "string"));
        field["type"] = kind.unwrap_or("json").into();

        let fits = |value: &&Value| match kind {
            Some("string") => value.is_string(),
            Some("integer") => value.is_i64(),
            Some("number") => value.is_number(),
            Some("boolean") => value.is_boolean(),
            _ => kind.is_none(),
        };
        match kind {
            _ if !choices.is_empty() && choices.iter().all(fits) => field["enum"] = json!(choices),
            Some("string") => constrain_string(schema, &mut field),
            Some("number" | "integer") => constrain_number(schema, &mut field),
            Some("array") if may_descend => {
                field["items"] =
                    self.field(if schema.get("prefixItems").is_some() { &Value::Null } else { &schema["items"] });
                ["minItems", "maxItems"]
                    .into_iter()
                    .for_each(|key| field[key] = json!(schema[key].as_u64().filter(|count| (1..=100).contains(count))));
            }
            Some("object") if may_descend => self.add_properties(schema, &mut field),
            _ => {}
        }
        field
    }

    /// Each choice takes on what stands beside the list. `oneOf` is loosened to `anyOf`.
    fn choose(&mut self, schema: &Value, mut choices: Vec<Value>, mut field: Value) -> Value {
        let mut shared = schema.as_object().cloned().unwrap_or_default();
        shared.retain(|key, _| {
            !matches!(key.as_str(), "oneOf" | "anyOf" | "allOf" | "$ref" | "description" | "default" | "nullable")
        });
        if choices.extract_if(.., |choice| choice["type"] == "null").count() > 0 {
            field["nullable"] = true.into();
        }
        let mut choices: Vec<_> =
            choices.iter().take(MAX_SCHEMAS).map(|choice| self.field(&json!({ "allOf": [choice, shared] }))).collect();
        match choices.len() {
            0 => {}
            1 => choices
                .remove(0)
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| *key != "description")
                .for_each(|(key, value)| field[key] = value.clone()),
            _ => field["anyOf"] = choices.into(),
        }
        field
    }

    fn add_properties(&mut self, schema: &Value, field: &mut Value) {
        let required: Vec<_> = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let mut declared = schema["properties"].as_object().cloned().unwrap_or_default();
        for &name in &required {
            declared.entry(name).or_insert(json!({}));
        }
        // The server fills in what is read-only, so a request does not have it.
        declared.retain(|name, property| {
            !name.is_empty()
                && property["readOnly"] != true
                && self.api.follow(property).is_none_or(|target| target["readOnly"] != true)
        });

        let properties = declared.iter().map(|(name, property)| {
            let mut named = Schema::from_iter([("name".into(), json!(name))]);
            named.extend(self.field(property).as_object().cloned().unwrap_or_default());
            named.extend(required.contains(&name.as_str()).then(|| ("required".into(), true.into())));
            Value::from(named)
        });
        let properties: Vec<_> = properties.collect();
        field["properties"] = json!((!properties.is_empty()).then_some(properties));
        field["additionalProperties"] = match &schema["additionalProperties"] {
            other @ Value::Object(_) => self.field(other),
            // Beside `allOf`, `false` would also forbid what the other parts add.
            Value::Bool(open) if *open || schema.get("allOf").is_none() => (*open).into(),
            _ => Value::Null,
        };
    }
}

/// A pattern is kept only with an example that fits it, which the generated test needs.
fn constrain_string(schema: &Value, field: &mut Value) {
    let (least, most) = (
        schema["minLength"].as_u64().filter(|least| (1..=1000).contains(least)),
        schema["maxLength"].as_u64().filter(|most| *most > 0),
    );
    let format = schema["format"].as_str().filter(|format| {
        FORMATS.contains(format) && most.is_none_or(|most| most >= 36) && least.is_none_or(|least| least <= 10)
    });
    (field["minLength"], field["maxLength"], field["format"]) = (json!(least), json!(most), json!(format));
    let Some(pattern) = schema["pattern"].as_str().filter(|_| format.is_none()) else { return };
    match pattern::example(pattern, least.unwrap_or(1) as usize..=most.unwrap_or(1000) as usize) {
        Some(example) => (field["pattern"], field["examples"]) = (pattern.into(), json!([example])),
        None => {
            field["description"] =
                format!("{} (pattern: {pattern})", field["description"].as_str().unwrap_or_default()).trim().into()
        }
    }
}

/// OpenAPI 3.0 says `exclusiveMinimum: true` beside `minimum`, where JSON Schema gives the number.
fn constrain_number(schema: &Value, field: &mut Value) {
    for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        field[if schema[exclusive] == true { exclusive } else { bound }] = json!(schema[bound].as_number());
        if schema[exclusive].is_number() {
            field[exclusive] = schema[exclusive].clone();
        }
    }
}
