//! The tools of a spec, whether it declares one or several.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Field, Handler, Spec,
    field::{Inputs, named, object_schema},
};

/// One entry of `tools`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Tool")]
pub struct Declared {
    name: String,
    title: Option<String>,
    description: String,
    #[serde(default)]
    inputs: Vec<Field>,
    #[serde(default)]
    outputs: Vec<Field>,
    annotations: Option<Annotations>,
    /// Without one, the tool is the function of its name in the spec's module.
    pub(super) handler: Option<Handler>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Annotations {
    title: Option<String>,
    /// The tool changes nothing. `smith serve --read-only` serves only such tools.
    #[serde(alias = "read_only")]
    read_only_hint: Option<bool>,
    #[serde(alias = "destructive")]
    destructive_hint: Option<bool>,
    #[serde(alias = "idempotent")]
    idempotent_hint: Option<bool>,
    #[serde(alias = "open_world")]
    open_world_hint: Option<bool>,
}

pub struct Tool<'a> {
    pub name: &'a str,
    title: Option<&'a str>,
    pub description: &'a str,
    pub inputs: &'a [Field],
    pub outputs: &'a [Field],
    annotations: &'a Annotations,
    pub handler: Option<&'a Handler>,
    /// Whether other tools use the same handler, so that this one is a function of its name.
    pub shares_handler: bool,
    /// The prefix of its keys' paths in the document: empty, or such as `tools.2.`.
    pub at: String,
}

impl Spec {
    /// Gives its tools as `tools/list` shows them.
    pub fn listings(&self) -> Vec<Value> {
        self.tools().iter().map(Tool::listing).collect()
    }

    /// The declared tools. An existing server has none, since it lists its own.
    pub fn tools(&self) -> Vec<Tool<'_>> {
        if self.tools.is_empty() && self.server().is_none() {
            return vec![Tool {
                name: self.mcp.tool_name.as_ref().unwrap_or(&self.name),
                title: self.mcp.title.as_deref(),
                description: self.mcp.description.as_ref().unwrap_or(&self.description),
                inputs: &self.inputs,
                outputs: &self.outputs,
                annotations: &self.annotations,
                handler: self.handler.as_ref(),
                shares_handler: false,
                at: String::new(),
            }];
        }
        let tools = self.tools.iter().enumerate().map(|(index, tool)| Tool {
            name: &tool.name,
            title: tool.title.as_deref(),
            description: &tool.description,
            inputs: &tool.inputs,
            outputs: &tool.outputs,
            annotations: tool.annotations.as_ref().unwrap_or(&self.annotations),
            handler: tool.handler.as_ref().or(self.handler.as_ref()),
            shares_handler: tool.handler.is_none(),
            at: format!("tools.{index}."),
        });
        tools.collect()
    }

    /// What is left of `values` after every input and output, or `None` if they are too many.
    pub(super) fn values_left_by_fields(&self, values: usize) -> Option<usize> {
        let of_tools = self.tools.iter().flat_map(|tool| tool.inputs.iter().chain(&tool.outputs));
        self.inputs.iter().chain(&self.outputs).chain(of_tools).try_fold(values, |left, field| field.values_left(left))
    }
}

impl<'a> Tool<'a> {
    /// The tool as `tools/list` shows it.
    pub fn listing(&self) -> Value {
        let mut input_schema = object_schema(named(self.inputs), &[]);
        input_schema["additionalProperties"] = false.into();
        let has_annotations = *self.annotations != Annotations::default();
        without_nulls(Value::from_iter([
            ("name", self.name.into()),
            ("title", self.title.into()),
            ("description", self.description.trim().into()),
            ("inputSchema", input_schema),
            ("outputSchema", (!self.outputs.is_empty()).then(|| object_schema(named(self.outputs), &[])).into()),
            ("annotations", has_annotations.then(|| without_nulls(json!(self.annotations))).into()),
        ]))
    }

    pub(super) fn inputs_by_name(&self) -> Inputs<'a> {
        self.inputs.iter().map(|input| (input.name(), input)).collect()
    }
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
