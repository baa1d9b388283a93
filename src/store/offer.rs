//! What a wrapped server offers. It is recorded, so that it can be listed without starting the server.

use rmcp::model::Tool;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// Each list holds what the server gave for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Offer {
    /// The server's name for itself.
    pub program: Option<String>,
    pub capabilities: Map<String, Value>,
    pub instructions: Option<String>,
    /// Whether it may hold state that ends with its container.
    pub remembers: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    pub resources: Vec<Value>,
    pub resource_templates: Vec<Value>,
}

impl Offer {
    /// `None` if `changes`, which has some of its fields, does not fit.
    pub fn updated(&self, changes: Map<String, Value>) -> Option<Self> {
        let mut fields = json!(self);
        fields.as_object_mut()?.extend(changes);
        let mut offer: Self = serde_json::from_value(fields).ok()?;
        // As in a record, whose tools have been through the SDK's type.
        offer.tools = offer.tools.iter().filter_map(|tool| Some(json!(Tool::deserialize(tool).ok()?))).collect();
        Some(offer)
    }

    /// Whether it has anything to offer beside tools.
    pub fn has_more_than_tools(&self) -> bool {
        [&self.prompts, &self.resources, &self.resource_templates].iter().any(|list| !list.is_empty())
    }
}
