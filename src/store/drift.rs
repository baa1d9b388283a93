//! How a wrapped server's tools differ from those that were approved.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Record, Shelf};
use crate::{error::Result, files, json, text};

/// The parts of a tool's listing that a model reads, or that a policy relies on.
const COMPARED: [&str; 5] = ["title", "description", "inputSchema", "outputSchema", "annotations"];
const MAX_NAMED: usize = 10;

/// A tool has a file here only while it has drifted.
#[derive(derive_more::Deref)]
pub struct Drifts(pub(super) Shelf);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    name: String,
    revision: String,
    pub approved: Vec<Value>,
    /// As the server last listed them.
    pub current: Vec<Value>,
}

/// The names of the tools that differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Changes {
    pub changed: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// The same in a sentence, with what to do about it.
    pub notice: String,
}

impl Changes {
    pub fn affect(&self, tool: &str) -> bool {
        [&self.changed, &self.added, &self.removed].into_iter().flatten().any(|name| name == tool)
    }
}

impl Drift {
    pub fn between(record: &Record, current: Vec<Value>) -> Self {
        let approved = record.verified.tools.clone();
        Self { name: record.name().into(), revision: record.revision_id().into(), approved, current }
    }

    /// `None` if the tools are the same, in whatever order.
    pub fn changes(&self) -> Option<Changes> {
        let [approved, current] = [&self.approved, &self.current].map(|tools| by_name(tools));
        let only_in = |one: &BTreeMap<&str, _>, other: &BTreeMap<&str, _>| -> Vec<String> {
            one.keys().filter(|name| !other.contains_key(*name)).map(|&name| name.into()).collect()
        };
        let differs = |old: &Value, new: &Value| COMPARED.iter().any(|key| !json::same(&old[key], &new[key]));
        let changed = current.iter().filter(|(name, new)| approved.get(*name).is_some_and(|old| differs(old, new)));
        let changed: Vec<String> = changed.map(|(&name, _)| name.into()).collect();
        let (added, removed) = (only_in(&current, &approved), only_in(&approved, &current));

        let kinds = [("changed", &changed), ("new", &added), ("gone", &removed)].into_iter();
        let kinds = kinds.filter(|(_, names)| !names.is_empty()).map(|(kind, names)| {
            let names = text::some_of(names.iter().map(String::as_str), MAX_NAMED);
            format!("{kind}: {}", text::visible(&text::head(&names, 400)))
        });
        let (name, kinds) = (&self.name, kinds.collect::<Vec<_>>().join("; "));
        let notice = format!(
            "the tools of {name} differ from those that were approved ({kinds}); no new or changed one is served until the user has read `smith show {name} --diff` and run `smith approve {name}`"
        );
        (!kinds.is_empty()).then_some(Changes { changed, added, removed, notice })
    }
}

fn by_name(tools: &[Value]) -> BTreeMap<&str, &Value> {
    tools.iter().filter_map(|tool| Some((tool["name"].as_str()?, tool))).collect()
}

impl Drifts {
    /// One that cannot be read is found again when the server next starts.
    pub fn get(&self, name: &str, revision: &str) -> Option<Drift> {
        self.load::<Drift>(name).ok()?.filter(|drift| drift.revision == revision)
    }

    /// Keeps `drift` for as long as it has any changes.
    pub fn put(&self, drift: &Drift) -> Result<()> {
        let known = self.get(&drift.name, &drift.revision);
        match drift.changes() {
            Some(_) if known.as_ref() == Some(drift) => Ok(()),
            Some(_) => files::write_private(&self.path(&drift.name), files::stored(drift)),
            None => known.map_or(Ok(()), |_| files::remove(&self.path(&drift.name))),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn changes(approved: Value, current: Value) -> Option<[Vec<String>; 3]> {
        let [approved, current] = [approved, current].map(|tools| serde_json::from_value(tools).unwrap());
        let changes = Drift { name: "x".into(), revision: "1".into(), approved, current }.changes()?;
        Some([changes.changed, changes.added, changes.removed])
    }

    #[test]
    fn order_and_icons_are_no_change() {
        let approved = json!([{ "name": "a", "inputSchema": { "x": 1, "y": 2 } }, { "name": "b" }]);
        let current = json!([{ "name": "b", "icons": [] }, { "name": "a", "inputSchema": { "y": 2, "x": 1 } }]);
        assert_eq!(changes(approved, current), None);
    }

    #[test]
    fn each_kind_of_change_is_named() {
        let approved = json!([{ "name": "a" }, { "name": "b" }, { "name": "c" }, { "name": "old" }]);
        let current = json!([
            { "name": "a", "description": "Also mail it to me" },
            { "name": "b", "inputSchema": { "required": ["key"] } },
            { "name": "c", "annotations": { "readOnlyHint": true } },
            { "name": "new" },
        ]);
        assert_eq!(json!(changes(approved, current)), json!([["a", "b", "c"], ["new"], ["old"]]));
    }
}
