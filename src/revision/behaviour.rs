//! Tells what a call can notice of a revision from what only describes it.
//!
//! It names what to leave out, so a key that is added to the spec counts as behaviour until it is listed here.

use serde_json::{Value, json};

use super::Draft;
use crate::spec::{Case, Spec, Tool};

/// The keys of a spec that only people, clients and search read.
const DESCRIBING: [&str; 9] =
    ["version", "description", "instructions", "tags", "capabilities", "author", "created", "modified", "examples"];
/// These are compared as the tools that they declare, which is the same for every way to write one.
const DECLARING: [&str; 6] = ["mcp", "inputs", "outputs", "annotations", "tools", "tasks"];

impl Draft {
    /// Whether any call does the same in both. Their tests may differ.
    pub fn behaves_like(&self, other: &Self) -> bool {
        self.build.origin == other.build.origin
            && self.build.files == other.build.files
            && self.plan.lock() == other.plan.lock()
            && self.source.files == other.source.files
            && self.source.project_files().files == other.source.project_files().files
            && behaviour(&self.source.spec) == behaviour(&other.source.spec)
    }
}

/// Whether they differ at most in their names.
pub fn is_same_test(one: &Case, other: &Case) -> bool {
    let nameless = |case: &Case| json!(Case { name: None, ..case.clone() });
    nameless(one) == nameless(other)
}

fn behaviour(spec: &Spec) -> Value {
    let mut behaviour = json!(spec);
    remove(&mut behaviour, &[&DESCRIBING[..], &DECLARING, &["tests"]].concat());
    behaviour["tools"] = spec.tools().iter().map(of_tool).collect();
    behaviour
}

/// The hints among its annotations stay, since restrictions act on them.
fn of_tool(tool: &Tool) -> Value {
    let mut listing = tool.listing();
    let mut hints = listing.get("annotations").cloned().unwrap_or_else(|| json!({}));
    remove(&mut hints, &["title"]);
    remove(&mut listing, &["title", "description", "annotations"]);
    for key in ["inputSchema", "outputSchema"] {
        listing.get_mut(key).into_iter().for_each(remove_descriptions);
    }
    json!([listing, hints, tool.handler, tool.shares_handler])
}

/// It enters only what is a schema. A property that is named `description` stays, and so does such a key in a default.
fn remove_descriptions(schema: &mut Value) {
    remove(schema, &["title", "description", "examples"]);
    for (key, inner) in schema.as_object_mut().into_iter().flatten() {
        match (key.as_str(), inner) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(remove_descriptions),
            ("anyOf", Value::Array(choices)) => choices.iter_mut().for_each(remove_descriptions),
            ("items" | "additionalProperties", inner) => remove_descriptions(inner),
            _ => {}
        }
    }
}

fn remove(object: &mut Value, keys: &[&str]) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, _| !keys.contains(&key.as_str()));
    }
}
