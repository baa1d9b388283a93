//! Lets the answer for a kept result be a success. Clients refuse one that does not fit its tool's output schema.

use std::sync::Arc;

use rmcp::model::{JsonObject, Tool};
use serde_json::{Value, json};

/// The only field in the structured content of such an answer.
pub const KEPT: &str = "smith_kept";
/// These demand nothing of an object that has only [`KEPT`].
const LENIENT: [&str; 7] = ["type", "title", "description", "$schema", "$id", "$defs", "definitions"];
const OF_FIELDS: [&str; 2] = ["properties", "additionalProperties"];
/// These depend on [`OF_FIELDS`] in the same schema.
const OF_OTHER_FIELDS: [&str; 2] = ["patternProperties", "unevaluatedProperties"];

/// What the schema demands of a whole result moves under `else`, so that clients still check those.
pub fn allow_kept(tool: &mut Tool) {
    let Some(schema) = tool.output_schema.as_mut().map(Arc::make_mut) else { return };
    let keeps_fields = !OF_OTHER_FIELDS.iter().any(|keyword| schema.contains_key(*keyword));
    let stays = |keyword: &str| LENIENT.contains(&keyword) || (keeps_fields && OF_FIELDS.contains(&keyword));
    let (lenient, demands): (JsonObject, JsonObject) =
        std::mem::take(schema).into_iter().partition(|(keyword, _)| stays(keyword));
    *schema = lenient;
    if let Value::Object(properties) = schema.entry("properties").or_insert(json!({})) {
        let description = "Stands for a result that is too large. smith_read gives all of it.";
        properties.insert(KEPT.into(), json!({ "type": "object", "description": description }));
    }
    if !demands.is_empty() {
        schema.insert("if".into(), json!({ "required": [KEPT] }));
        schema.insert("else".into(), demands.into());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::allow_kept;

    fn allowing(schema: &Value) -> Value {
        let mut tool =
            serde_json::from_value(json!({ "name": "a", "inputSchema": {}, "outputSchema": schema })).unwrap();
        allow_kept(&mut tool);
        json!(tool.output_schema)
    }

    #[test]
    fn only_a_whole_result_must_have_the_required_fields() {
        let schema = allowing(
            &json!({ "properties": { "a": { "$ref": "#/$defs/A" } }, "$defs": { "A": {} }, "required": ["a"] }),
        );
        assert_eq!(schema["else"], json!({ "required": ["a"] }));
        assert!(
            schema["required"].is_null() && schema["$defs"]["A"].is_object() && schema["properties"]["a"].is_object()
        );
    }

    #[test]
    fn keywords_that_depend_on_each_other_stay_together() {
        let closed =
            json!({ "properties": { "a": {} }, "patternProperties": { "^b": {} }, "additionalProperties": false });
        assert_eq!(allowing(&closed)["else"], closed);
    }
}
