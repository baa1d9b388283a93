//! Inputs and outputs, and the JSON Schema that lists them.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value, json};

use crate::{
    json,
    yaml::{Fault, Or},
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

/// The keys of [`Field`] that [`Field::schema`] translates instead of copying.
const TRANSLATED: [&str; 9] =
    ["name", "type", "required", "nullable", "items", "properties", "additionalProperties", "anyOf", "enum"];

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
    fn admits(self, value: &Value) -> bool {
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

    fn item(&self) -> Option<Self> {
        self.items.clone().map(|items| match items {
            Or::Short(kind) => kind.into(),
            Or::Long(field) => *field,
        })
    }

    /// The properties as named fields, each with the step that leads to it in the document.
    fn children(&self) -> Vec<(String, Self)> {
        match self.properties.clone() {
            None => Vec::new(),
            Some(Or::Short(list)) => {
                list.into_iter().enumerate().map(|(index, field)| (index.to_string(), field)).collect()
            }
            Some(Or::Long(map)) => Vec::from_iter(map.into_iter().map(|(name, field)| match field {
                Or::Short(kind) => (name.clone(), Self { name: Some(name), ..kind.into() }),
                Or::Long(field) => (name.clone(), Self { name: Some(name), ..field }),
            })),
        }
    }

    fn schema(&self) -> Value {
        let mut schema = match self.kind() {
            Type::Json if self.any_of.is_empty() => any_json(),
            Type::Json => json!({}),
            Type::Text => json!({ "type": "string" }),
            Type::Binary => json!({ "type": "string", "contentEncoding": "base64" }),
            Type::Array => json!({ "type": "array", "items": self.item().map_or_else(any_json, |item| item.schema()) }),
            Type::Object if self.properties.is_some() => {
                let children: Vec<_> = self.children().into_iter().map(|(_, child)| child).collect();
                object_schema(&children, self.required.as_ref().and_then(Value::as_array).map_or(&[], Vec::as_slice))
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
        let Value::Object(keywords) = json!(self) else { return schema };
        for (key, value) in
            keywords.into_iter().filter(|(key, value)| !value.is_null() && !TRANSLATED.contains(&key.as_str()))
        {
            schema[key] = value;
        }
        schema
    }

    fn validate(&self, at: &str) -> Result<(), Fault> {
        let kind = self.kind();
        let values =
            self.default.iter().map(|value| ("default", value)).chain(self.choices.iter().map(|value| ("enum", value)));
        for (key, value) in values {
            if !kind.admits(value) {
                let message = format!("{value} is not of the type {}", json!(kind));
                return Err(Fault::at(
                    format!("{at}.{key}"),
                    message,
                    "change the value or the type; text that looks like a number needs quotes",
                ));
            }
        }
        if self.default.as_ref().is_some_and(|value| {
            !self.choices.is_empty() && !self.choices.iter().any(|choice| json::same(choice, value))
        }) {
            return Err(Fault::at(
                format!("{at}.default"),
                "the default is not in `enum`",
                "add it there, or choose another",
            ));
        }
        for (key, given, needs) in
            [("items", self.items.is_some(), Type::Array), ("properties", self.properties.is_some(), Type::Object)]
        {
            if given && kind != needs {
                return Err(Fault::at(
                    format!("{at}.{key}"),
                    format!("`{key}` needs the type {}", json!(needs)),
                    "change the type, or remove it",
                ));
            }
        }
        let children = self.children();
        let is_child = |name: &Value| children.iter().any(|(_, child)| name == child.name());
        if !self
            .required
            .as_ref()
            .is_none_or(|value| value.is_boolean() || value.as_array().is_some_and(|names| names.iter().all(is_child)))
        {
            return Err(Fault::at(
                format!("{at}.required"),
                "expected true or false",
                "write `required: true`, or list names from `properties`",
            ));
        }
        if let Some(other) = self.additional_properties.as_ref().filter(|other| !other.is_boolean()) {
            let at = format!("{at}.additionalProperties");
            Self::deserialize(other)
                .map_err(|cause| Fault::at(&at, cause.to_string(), "write false, or a field"))?
                .validate(&at)?;
        }
        self.item().map_or(Ok(()), |item| item.validate(&format!("{at}.items")))?;
        self.any_of
            .iter()
            .enumerate()
            .try_for_each(|(index, choice)| choice.validate(&format!("{at}.anyOf.{index}")))?;
        validate_named(children.iter().map(|(step, child)| (format!("{at}.properties.{step}"), child)))
    }
}

/// Spelled out, because some clients refuse a property that has no type.
fn any_json() -> Value {
    let simple = ["string", "number", "boolean", "object", "null"].map(|kind| json!({ "type": kind }));
    json!({ "anyOf": simple.into_iter().chain([json!({ "type": "array", "items": {} })]).collect::<Value>() })
}

pub fn object_schema(fields: &[Field], also_required: &[Value]) -> Value {
    let properties: Map<_, _> = fields.iter().map(|field| (field.name().to_owned(), field.schema())).collect();
    let required =
        fields.iter().filter(|field| field.is_required() || also_required.iter().any(|name| name == field.name()));
    let required: Vec<_> = required.map(Field::name).collect();
    let mut schema = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema
}

pub fn validate_named<'a>(fields: impl Iterator<Item = (String, &'a Field)>) -> Result<(), Fault> {
    let mut seen = std::collections::HashSet::new();
    for (at, field) in fields {
        if field.name().is_empty() {
            return Err(Fault::at(at, "the key `name` is missing", "add `name:` with a value"));
        }
        if !seen.insert(field.name()) {
            return Err(Fault::at(at, format!("`{}` is declared twice", field.name()), "remove or rename one"));
        }
        field.validate(&at)?;
    }
    Ok(())
}
