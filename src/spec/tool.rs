//! The tools of a spec, whether it declares one or several.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Field, Handler,
    field::{Inputs, named, object_schema},
    is_reading,
};
use crate::json::without_nulls;

/// One entry of `tools`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Tool")]
pub struct Declared {
    pub name: String,
    pub title: Option<String>,
    pub description: String,
    #[serde(default)]
    pub inputs: Vec<Field>,
    #[serde(default)]
    pub outputs: Vec<Field>,
    pub annotations: Option<Annotations>,
    /// Without one, the tool is the function of its name in the spec's module.
    pub handler: Option<Handler>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Annotations {
    title: Option<String>,
    /// The tool changes nothing. `smith serve --read-only` serves only such tools. For `http`, the method decides.
    #[serde(alias = "read_only")]
    read_only_hint: Option<bool>,
    #[serde(alias = "destructive")]
    destructive_hint: Option<bool>,
    #[serde(alias = "idempotent")]
    idempotent_hint: Option<bool>,
    #[serde(alias = "open_world")]
    open_world_hint: Option<bool>,
}

impl Annotations {
    /// A request's method says what it does. An author can declare that it does more, and not that it does less.
    fn of_method(&self, method: &str) -> Self {
        let is_declared_write = self.read_only_hint == Some(false) || self.destructive_hint == Some(true);
        let only_reads = is_reading(method) && !is_declared_write;
        Self {
            read_only_hint: only_reads.then_some(true).or(self.read_only_hint.and(Some(false))),
            destructive_hint: (method == "DELETE").then_some(true).or(self.destructive_hint),
            ..self.clone()
        }
    }
}

pub struct Tool<'a> {
    pub name: &'a str,
    pub(super) title: Option<&'a str>,
    pub description: &'a str,
    pub inputs: &'a [Field],
    pub outputs: &'a [Field],
    pub(super) annotations: &'a Annotations,
    pub handler: Option<&'a Handler>,
    /// Whether other tools use the same handler, so that this one is a function of its name.
    pub shares_handler: bool,
    /// The prefix of its keys' paths in the document: empty, or such as `tools.2.`.
    pub at: String,
}

impl<'a> Tool<'a> {
    /// The tool as `tools/list` shows it.
    pub fn listing(&self) -> Value {
        let mut input_schema = object_schema(named(self.inputs), &Value::Null);
        input_schema["additionalProperties"] = false.into();
        let annotations = match self.handler {
            Some(Handler::Http(http)) => self.annotations.of_method(&http.request().method),
            _ => self.annotations.clone(),
        };
        let has_annotations = annotations != Annotations::default();
        without_nulls(Value::from_iter([
            ("name", self.name.into()),
            ("title", self.title.into()),
            ("description", self.description.trim().into()),
            ("inputSchema", input_schema),
            (
                "outputSchema",
                (!self.outputs.is_empty()).then(|| object_schema(named(self.outputs), &Value::Null)).into(),
            ),
            ("annotations", has_annotations.then(|| without_nulls(json!(annotations))).into()),
        ]))
    }

    pub(super) fn inputs_by_name(&self) -> Inputs<'a> {
        self.inputs.iter().map(|input| (input.name(), input)).collect()
    }
}
