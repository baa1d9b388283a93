//! An OpenAPI schema to a spec's field: references inlined, `allOf` merged, and its size bounded.
//! What cannot be carried over is loosened, never tightened, since the API still checks for itself.

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    binary::{self, Place},
    constraints,
    document::Api,
    field::{describe, holds_files},
    summary,
};
use crate::{
    json::{as_text, fields, items, without_nulls},
    spec::Type,
    text, yaml,
};

/// Schemas that one operation may expand, which bounds a document whose references fan out.
const MAX_SCHEMAS: usize = 2000;
/// What those schemas may hold in all, each counted at every level that it is copied to.
const MAX_VALUES: usize = 1_000_000;
/// Keywords that restrict a value, and that a spec's field does not have.
const UNCHECKED: [&str; 14] = [
    "not",
    "if",
    "contains",
    "prefixItems",
    "patternProperties",
    "propertyNames",
    "minProperties",
    "maxProperties",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "unevaluatedProperties",
    "unevaluatedItems",
    "$dynamicRef",
];
/// A choice of objects, a property, and a choice of lists.
const DEPTH_OF_FILES: usize = 4;
/// What each part of a multipart body may still expand when other parts have used up [`MAX_SCHEMAS`].
const SCHEMAS_FOR_A_PART: usize = 8;

type Schema = Map<String, Value>;

pub struct Converter<'a> {
    api: &'a Api,
    budget: usize,
    values_left: usize,
    /// The references being expanded. Meeting one again is a cycle.
    open: Vec<String>,
    depth: usize,
    /// Below this depth an object or a list is accepted as it comes.
    pub max_depth: usize,
    place: Place,
    /// What has been loosened.
    pub notes: Vec<String>,
}

impl<'a> Converter<'a> {
    pub fn new(api: &'a Api, max_depth: usize) -> Self {
        Self {
            api,
            budget: MAX_SCHEMAS,
            values_left: MAX_VALUES,
            open: Vec::new(),
            depth: 0,
            max_depth,
            place: Place::Parameter,
            notes: Vec::new(),
        }
    }

    /// For a body. Its parts are followed far enough to find every file, however shallow other schemas are kept.
    pub fn body(&mut self, schema: &Value, place: Place) -> Value {
        let max_depth = self.max_depth;
        self.place = place;
        self.max_depth = if place == Place::Part { max_depth.max(DEPTH_OF_FILES) } else { max_depth };
        let field = self.field(schema);
        self.place = Place::Parameter;
        self.max_depth = max_depth;
        field
    }

    /// For a body of which only the top matters.
    pub fn outline(mut self, schema: &Value) -> Value {
        self.place = Place::Part;
        self.field(schema)
    }

    pub fn field(&mut self, schema: &Value) -> Value {
        let outer = self.open.len();
        let mut merged = Schema::new();
        let is_whole = self.merge(schema, &mut merged, outer);
        self.depth += 1;
        let field = self.convert(&merged.into(), is_whole && self.depth <= self.max_depth);
        self.depth -= 1;
        self.open.truncate(outer);
        without_nulls(field)
    }

    /// Folds `schema`, what it refers to and its `allOf` into `merged`. False if a cycle or the budget cut that short.
    /// The first `outer` open references belong to the schemas around this one.
    fn merge(&mut self, schema: &Value, merged: &mut Schema, outer: usize) -> bool {
        if !self.spend(schema) {
            return false;
        }
        for (key, value) in fields(schema).filter(|(_, value)| !value.is_null()) {
            let is_collection = matches!(key.as_str(), "properties" | "required" | "enum" | "oneOf" | "anyOf");
            let is_elsewhere = is_collection && value.get("$ref").is_some();
            let value = if is_elsewhere { self.or_anything(self.api.follow(value)) } else { value };
            if is_elsewhere && !self.spend(value) {
                return false;
            }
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
                ("oneOf" | "anyOf" | "enum" | "items" | "pattern", Some(first), other) if first != other => {
                    self.loosen(&format!("a second `{key}` in `allOf`"));
                }
                _ => {}
            }
        }
        if self.budget == 0 {
            return false;
        }
        self.budget -= 1;
        let is_whole = schema["$ref"].as_str().is_none_or(|reference| self.merge_target(reference, merged, outer));
        items(&schema["allOf"]).fold(is_whole, |is_whole, part| self.merge(part, merged, outer) && is_whole)
    }

    /// Whether `schema` may still be copied.
    fn spend(&mut self, schema: &Value) -> bool {
        if self.values_left > 0 {
            self.values_left = self.values_left.saturating_sub(yaml::values_in(schema));
        }
        if self.values_left == 0 {
            self.loosen("what lies past a million values of schemas");
        }
        self.values_left > 0
    }

    fn merge_target(&mut self, reference: &str, merged: &mut Schema, outer: usize) -> bool {
        let target = self.or_anything(self.api.target(reference));
        match self.open.iter().position(|open| open == reference) {
            // Two parts of one `allOf` share it, and it is folded in already.
            Some(position) if position >= outer => true,
            Some(_) => {
                merged.extend(
                    ["type", "nullable"].iter().filter_map(|&key| Some((key.into(), target.get(key)?.clone()))),
                );
                false
            }
            None => {
                self.open.push(reference.into());
                self.merge(target, merged, outer)
            }
        }
    }

    fn or_anything<'v>(&mut self, followed: Result<&'v Value, String>) -> &'v Value {
        followed.unwrap_or_else(|reason| {
            self.notes.push(format!("{reason}, so any value is accepted in its place"));
            &Value::Null
        })
    }

    fn loosen(&mut self, construct: &str) {
        self.notes.push(format!("{construct} is checked only by the API"));
    }

    fn convert(&mut self, schema: &Value, may_descend: bool) -> Value {
        let mut kinds: Vec<_> = items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str).collect();
        let nullable = schema["nullable"] == true
            || schema["x-nullable"] == true
            || kinds.contains(&"null")
            || items(&schema["enum"]).any(Value::is_null);
        UNCHECKED.iter().filter(|key| schema.get(key).is_some()).for_each(|key| self.loosen(&format!("`{key}`")));
        let has_parts = ["properties", "items", "oneOf", "anyOf"].iter().any(|key| schema.get(key).is_some());
        if !may_descend && (has_parts || schema.get("$ref").is_some()) {
            self.loosen(&format!("what lies past a cycle, a depth of {} or {MAX_SCHEMAS} schemas", self.max_depth));
        }
        kinds.retain(|kind| ["string", "number", "integer", "boolean", "object", "array"].contains(kind));
        let description = summary(&schema["description"]);
        let mut field = json!({ "type": "json", "description": description, "nullable": nullable.then_some(true) });
        // A default is described and not set: the supervisor would send it, and a PATCH would then overwrite with it.
        if !schema["default"].is_null() {
            describe(&mut field, &format!("(default: {})", text::head(&as_text(&schema["default"]), 60)));
        }
        if let Some(spelling) = binary::spelling(schema, self.place) {
            // Some documents say of a list what they mean of its items.
            let is_list = kinds.contains(&"array");
            if is_list {
                field["type"] = "array".into();
            }
            let file = if is_list { &mut field["items"] } else { &mut field };
            binary::make_binary(file, spelling, self.place);
            file[binary::MEDIA_TYPE] = schema[binary::MEDIA_TYPE].clone();
            return field;
        }

        let by_type = (kinds.len() > 1).then(|| kinds.iter().map(|kind| json!({ "type": kind })).collect());
        if let Some(choices) = schema["oneOf"].as_array().or(schema["anyOf"].as_array()).cloned().or(by_type) {
            return if may_descend { self.choose(schema, choices, field) } else { field };
        }
        let choices: Vec<_> = items(&schema["enum"])
            .chain(schema.get("const"))
            .filter(|value| !value.is_null())
            // YAML documents often leave the quotes off text that looks like a number.
            .map(|value| if kinds.first() == Some(&"string") { as_text(value).into() } else { value.clone() })
            .collect();
        let kind = match kinds.first() {
            Some(stated) => stated,
            None if schema.get("properties").or(schema.get("additionalProperties")).is_some() => "object",
            None if schema.get("items").is_some() => "array",
            None if !choices.is_empty() && choices.iter().all(Value::is_string) => "string",
            None => "json",
        };
        field["type"] = kind.into();

        let all_fit =
            Type::deserialize(&field["type"]).is_ok_and(|kind| choices.iter().all(|value| kind.admits(value)));
        if !all_fit {
            self.loosen("an `enum` whose values are not of its type");
        }
        match kind {
            _ if !choices.is_empty() && all_fit => field["enum"] = json!(choices),
            "string" => constraints::of_string(schema, &mut field).into_iter().for_each(|rest| self.loosen(rest)),
            "number" | "integer" => constraints::of_number(schema, &mut field),
            "array" if may_descend => {
                field["items"] =
                    self.field(if schema.get("prefixItems").is_some() { &Value::Null } else { &schema["items"] });
                constraints::of_list(schema, &mut field).into_iter().for_each(|rest| self.loosen(rest));
            }
            "object" if may_descend => self.add_properties(schema, &mut field),
            _ => {}
        }
        field
    }

    /// Each choice takes on what stands beside the list. `oneOf` is loosened to `anyOf`.
    fn choose(&mut self, schema: &Value, mut choices: Vec<Value>, mut field: Value) -> Value {
        let mut shared = schema.as_object().cloned().unwrap_or_default();
        let own_keys = ["oneOf", "anyOf", "allOf", "$ref", "description", "default", "nullable", "discriminator"];
        shared.retain(|key, _| !own_keys.contains(&key.as_str()));
        if schema["oneOf"].get(1).is_some() {
            self.loosen("that a value fits no more than one choice of `oneOf`");
        }
        if schema.get("oneOf").is_some() && schema.get("anyOf").is_some() {
            self.loosen("an `anyOf` beside a `oneOf`");
        }
        if choices.extract_if(.., |choice| choice["type"] == "null").count() > 0 {
            field["nullable"] = true.into();
        }
        let mut both = json!({ "allOf": [null, shared] });
        let with_shared = |choice| {
            self.keep_budget_for_part();
            both["allOf"][0] = choice;
            self.field(&both)
        };
        let mut choices: Vec<_> = choices.into_iter().take(MAX_SCHEMAS).map(with_shared).collect();
        // Base64 cannot be told from other text, so a part that may be a file is always one.
        let files: Vec<_> = choices.iter().filter(|choice| holds_files(choice)).collect();
        if let Some(&file) =
            files.iter().max_by_key(|file| file["type"] == "array").filter(|_| self.place == Place::Part)
        {
            if choices.iter().any(|choice| !holds_files(choice)) {
                self.notes.push("a part that may be a file or something else takes only a file".into());
            }
            let mut file = file.clone();
            if files.iter().any(|other| other[binary::MEDIA_TYPE] != file[binary::MEDIA_TYPE]) {
                binary::drop_media_types(&mut file);
            }
            choices = vec![file];
        }
        if choices.len() > 1 {
            field["anyOf"] = choices.into();
        } else {
            let of_only_choice = choices.iter().flat_map(fields).filter(|(key, _)| *key != "description");
            of_only_choice.for_each(|(key, value)| field[key] = value.clone());
        }
        if field["type"] == "binary" {
            describe(&mut field, binary::REMARK);
        }
        field
    }

    /// A file behind a reference must be found even after a large part.
    fn keep_budget_for_part(&mut self) {
        if self.place == Place::Part && self.depth <= 2 {
            self.budget = self.budget.max(SCHEMAS_FOR_A_PART);
        }
    }

    fn add_properties(&mut self, schema: &Value, field: &mut Value) {
        let required: IndexSet<_> = items(&schema["required"]).filter_map(Value::as_str).collect();
        let mut declared = schema["properties"].as_object().cloned().unwrap_or_default();
        for &name in &required {
            declared.entry(name).or_insert(json!({}));
        }
        // The server fills in what is read-only, so a request does not have it.
        declared.retain(|name, property| {
            let mut parts = items(&property["allOf"]).chain([&*property]).flat_map(|part| self.api.resolve(part));
            !name.is_empty() && parts.all(|part| part["readOnly"] != true)
        });

        let properties = declared.iter().map(|(name, property)| {
            self.keep_budget_for_part();
            let mut named = Schema::from_iter([("name".into(), json!(name))]);
            named.extend(self.field(property).as_object().cloned().unwrap_or_default());
            named.extend(required.contains(name.as_str()).then(|| ("required".into(), true.into())));
            Value::from(named)
        });
        let properties: Vec<_> = properties.collect();
        field["properties"] = json!((!properties.is_empty()).then_some(properties));
        if schema.get("discriminator").is_some() && self.depth == 1 {
            self.loosen("what a `discriminator`'s subtype adds");
        }
        field["additionalProperties"] = match &schema["additionalProperties"] {
            _ if schema["maxProperties"] == 0 => false.into(),
            // These allow properties that the schema does not name.
            _ if schema.get("patternProperties").is_some() || schema.get("discriminator").is_some() => true.into(),
            other @ Value::Object(_) => self.field(other),
            // Beside `allOf`, `false` would also forbid what the other parts add.
            Value::Bool(open) if *open || schema.get("allOf").is_none() => (*open).into(),
            _ => Value::Null,
        };
    }
}
