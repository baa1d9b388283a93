//! Inputs and outputs, and the JSON Schema that lists them.

use std::{borrow::Cow, collections::HashSet};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value, json};

use crate::{
    json,
    yaml::{self, Fault, Or},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Field {
    pub name: Option<String>,
    /// Defaults to what `items` or `properties` imply, and otherwise to `string`.
    #[serde(rename = "type")]
    kind: Option<Type>,
    /// True or false. Beside `properties`, it may list the names of the required ones.
    required: Option<Value>,
    pub default: Option<Value>,
    /// Also accepts null.
    nullable: bool,
    /// A type's name, or a field.
    items: Option<Or<Type, Box<Field>>>,
    /// A list of named fields, or a map from name to field.
    properties: Option<Or<Vec<Field>, FieldsByName>>,
    /// False, or the JSON Schema of every other property.
    additional_properties: Option<Value>,
    any_of: Vec<Field>,
    #[serde(rename = "enum")]
    choices: Vec<Value>,
    // The rest are JSON Schema's keywords, and are listed as they are.
    title: Option<String>,
    description: Option<String>,
    examples: Option<Vec<Value>>,
    format: Option<String>,
    pattern: Option<String>,
    min_length: Option<u64>,
    max_length: Option<u64>,
    minimum: Option<Number>,
    maximum: Option<Number>,
    exclusive_minimum: Option<Number>,
    exclusive_maximum: Option<Number>,
    multiple_of: Option<Number>,
    min_items: Option<u64>,
    max_items: Option<u64>,
    unique_items: Option<bool>,
}

type FieldsByName = IndexMap<String, Or<Type, Field>>;

/// A tool's inputs.
pub(super) type Inputs<'a> = IndexMap<&'a str, &'a Field>;

/// What a field adds to the values that it is written with, since its schema can be much longer than it is.
const FIELD_VALUES: usize = 8;

/// A named field, with the step that leads to it in the document.
pub struct Named<'a> {
    step: String,
    name: &'a str,
    field: Cow<'a, Field>,
}

pub fn named(fields: &[Field]) -> impl Iterator<Item = Named<'_>> {
    let fields = fields.iter().enumerate();
    fields.map(|(index, field)| Named { step: index.to_string(), name: field.name(), field: Cow::Borrowed(field) })
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    String,
    Number,
    Integer,
    Boolean,
    Object,
    Array,
    /// Any JSON value.
    Json,
    /// The same as `string`.
    Text,
    /// Bytes, as base64.
    Binary,
}

impl Type {
    pub fn admits(self, value: &Value) -> bool {
        match self {
            Self::String | Self::Text | Self::Binary => value.is_string(),
            Self::Number => value.is_number(),
            Self::Integer => value.as_number().is_some_and(json::is_whole),
            Self::Boolean => value.is_boolean(),
            Self::Object => value.is_object(),
            Self::Array => value.is_array(),
            Self::Json => true,
        }
    }
}

impl From<Type> for Field {
    fn from(kind: Type) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }
}

impl Field {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    pub fn is_required(&self) -> bool {
        self.required == Some(Value::Bool(true))
    }

    pub fn kind(&self) -> Type {
        match self.kind {
            Some(kind) => kind,
            None if self.items.is_some() => Type::Array,
            None if self.properties.is_some() => Type::Object,
            None if !self.any_of.is_empty() => Type::Json,
            None => Type::String,
        }
    }

    pub fn example(&self) -> Value {
        super::example::example(&self.schema())
    }

    fn item(&self) -> Option<Cow<'_, Self>> {
        self.items.as_ref().map(|items| match items {
            Or::Short(kind) => Cow::Owned((*kind).into()),
            Or::Long(field) => Cow::Borrowed(&**field),
        })
    }

    fn children(&self) -> Box<dyn Iterator<Item = Named<'_>> + '_> {
        match &self.properties {
            None => Box::new(std::iter::empty()),
            Some(Or::Short(list)) => Box::new(named(list)),
            Some(Or::Long(map)) => Box::new(map.iter().map(|(name, field)| {
                let field = match field {
                    Or::Short(kind) => Cow::Owned((*kind).into()),
                    Or::Long(field) => Cow::Borrowed(field),
                };
                Named { step: name.clone(), name, field }
            })),
        }
    }

    /// What is left of `values` after this field and those inside it, or `None` if they are too many.
    pub(super) fn values_left(&self, values: usize) -> Option<usize> {
        let mut left = values.checked_sub(FIELD_VALUES)?;
        if let Some(other) = &self.additional_properties {
            // It is copied to be read as a field.
            left = left.checked_sub(yaml::values_in(other))?;
            left = Self::deserialize(other).map_or(Some(left), |field| field.values_left(left))?;
        }
        let inner = self.children().map(|child| child.field).chain(self.item());
        inner.chain(self.any_of.iter().map(Cow::Borrowed)).try_fold(left, |left, field| field.values_left(left))
    }

    fn schema(&self) -> Value {
        let mut schema = match self.kind() {
            Type::Json if self.any_of.is_empty() => any_json(),
            Type::Json => json!({}),
            Type::Text => json!({ "type": "string" }),
            Type::Binary => json!({ "type": "string", "contentEncoding": "base64" }),
            Type::Array => {
                let items = self.item().map_or_else(any_json, |item| item.schema());
                Value::from_iter([("type", "array".into()), ("items", items)])
            }
            Type::Object if self.properties.is_some() => {
                object_schema(self.children(), self.required.as_ref().unwrap_or_default())
            }
            kind => json!({ "type": kind }),
        };
        let null = self.nullable.then_some(Value::Null);
        if !self.any_of.is_empty() {
            let or_null = self.nullable.then(|| json!({ "type": "null" }));
            schema["anyOf"] = self.any_of.iter().map(Self::schema).chain(or_null).collect();
        }
        if !self.choices.is_empty() {
            schema["enum"] = self.choices.iter().cloned().chain(null).collect();
        }
        if self.nullable && schema.get("type").is_some() {
            schema["type"] = json!([schema["type"], "null"]);
        }
        if let Some(other) = &self.additional_properties {
            schema["additionalProperties"] =
                Self::deserialize(other).map_or_else(|_| other.clone(), |field| field.schema());
        }
        let keywords = [
            ("default", json!(self.default)),
            ("title", json!(self.title)),
            ("description", json!(self.description)),
            ("examples", json!(self.examples)),
            ("format", json!(self.format)),
            ("pattern", json!(self.pattern)),
            ("minLength", json!(self.min_length)),
            ("maxLength", json!(self.max_length)),
            ("minimum", json!(self.minimum)),
            ("maximum", json!(self.maximum)),
            ("exclusiveMinimum", json!(self.exclusive_minimum)),
            ("exclusiveMaximum", json!(self.exclusive_maximum)),
            ("multipleOf", json!(self.multiple_of)),
            ("minItems", json!(self.min_items)),
            ("maxItems", json!(self.max_items)),
            ("uniqueItems", json!(self.unique_items)),
        ];
        for (key, value) in keywords.into_iter().filter(|(_, value)| !value.is_null()) {
            schema[key] = value;
        }
        schema
    }

    fn validate(&self, at: &str) -> Result<(), Fault> {
        let kind = self.kind();
        for (key, values) in [("default", self.default.as_slice()), ("enum", &self.choices)] {
            if let Some(value) = values.iter().find(|value| !kind.admits(value)) {
                let message = format!("{value} is not of the type {}", json!(kind));
                let hint = "change the value or the type; text that looks like a number needs quotes";
                return Err(Fault::at(format!("{at}.{key}"), message, hint));
            }
        }
        let is_allowed = |value| self.choices.is_empty() || self.choices.iter().any(|choice| json::same(choice, value));
        if !self.default.iter().all(is_allowed) {
            let hint = "add it there, or choose another";
            return Err(Fault::at(format!("{at}.default"), "the default is not in `enum`", hint));
        }
        for (key, given, needs) in
            [("items", self.items.is_some(), Type::Array), ("properties", self.properties.is_some(), Type::Object)]
        {
            if given && kind != needs {
                let message = format!("`{key}` needs the type {}", json!(needs));
                return Err(Fault::at(format!("{at}.{key}"), message, "change the type, or remove it"));
            }
        }
        let names: HashSet<_> = self.children().map(|child| child.name).collect();
        let is_child = |name: &Value| name.as_str().is_some_and(|name| names.contains(name));
        let lists_children = |value: &Value| value.as_array().is_some_and(|names| names.iter().all(is_child));
        if !self.required.iter().all(|value| value.is_boolean() || lists_children(value)) {
            let hint = "write `required: true`, or list names from `properties`";
            return Err(Fault::at(format!("{at}.required"), "expected true or false", hint));
        }
        if let Some(other) = self.additional_properties.as_ref().filter(|other| !other.is_boolean()) {
            let at = format!("{at}.additionalProperties");
            Self::deserialize(other)
                .map_err(|cause| Fault::at(&at, cause.to_string(), "write false, or a field"))?
                .validate(&at)?;
        }
        self.item().map_or(Ok(()), |item| item.validate(&format!("{at}.items")))?;
        for (index, choice) in self.any_of.iter().enumerate() {
            choice.validate(&format!("{at}.anyOf.{index}"))?;
        }
        validate_named(&format!("{at}.properties"), self.children())
    }
}

/// Spelled out, because some clients refuse a property that has no type.
fn any_json() -> Value {
    let simple = ["string", "number", "boolean", "object", "null"].map(|kind| json!({ "type": kind }));
    json!({ "anyOf": simple.into_iter().chain([json!({ "type": "array", "items": {} })]).collect::<Value>() })
}

pub fn object_schema<'a>(fields: impl Iterator<Item = Named<'a>>, also_required: &Value) -> Value {
    let also_required: HashSet<_> = json::items(also_required).filter_map(Value::as_str).collect();
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for Named { name, field, .. } in fields {
        properties.insert(name.into(), field.schema());
        required.extend((field.is_required() || also_required.contains(name)).then_some(name));
    }
    // Not with `json!`, which would copy the whole subtree at every level.
    let mut schema = Value::from_iter([("type", Value::from("object")), ("properties", properties.into())]);
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

pub fn validate_named<'a>(at: &str, fields: impl Iterator<Item = Named<'a>>) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    for Named { step, name, field } in fields {
        let at = format!("{at}.{step}");
        if name.is_empty() {
            return Err(Fault::at(at, "the key `name` is missing", "add `name:` with a value"));
        }
        if !seen.insert(name) {
            return Err(Fault::at(at, format!("`{name}` is declared twice"), "remove or rename one"));
        }
        field.validate(&at)?;
    }
    Ok(())
}
