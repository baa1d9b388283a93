//! Has the project's grants allow under the new name exactly what they allowed under the old.

use std::collections::{BTreeSet, HashMap};

use super::names::Names;
use crate::{
    error::Result,
    files::Batch,
    trust::{Grant, Grants, Scope},
};

/// The ID that each revision has afterwards, by the one that it had.
pub type Ids = HashMap<String, String>;

/// Tools that reach the renamed one only through others, and runs, have its name in their grants too.
/// The old name keeps its own until it is removed.
pub fn stage(store: &Grants, batch: &mut Batch, names: Names, ids: &Ids) -> Result<()> {
    let all_renamed = |grants: &[Grant]| Vec::from_iter(grants.iter().map(|grant| renamed(grant, names, ids)));
    let own_grants = store.all()?.into_iter().filter(|grant| grant.scope != Scope::AnyTool);
    let holders: BTreeSet<_> = own_grants.map(|grant| grant.name).collect();
    for holder in &holders {
        store.stage_of_tool(batch, names.name(holder), all_renamed(&store.of_tool(holder)?))?;
    }
    store.stage_for_any_tool(batch, all_renamed(&store.for_any_tool()?))
}

fn renamed(grant: &Grant, names: Names, ids: &Ids) -> Grant {
    let mut grant = grant.clone();
    grant.name = names.name(&grant.name).into();
    grant.revision = grant.revision.map(|id| ids.get(&id).cloned().unwrap_or(id));
    // A grant to call an earlier tool of the new name must not come to cover this one.
    grant.permissions.tools.retain(|callee| callee.tool.name != names.new);
    for callee in &mut grant.permissions.tools {
        callee.tool = names.tool(&callee.tool);
    }
    grant
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn grant(name: &str, revision: &str, callees: &[(&str, &str)]) -> Grant {
        let tools = callees.iter().map(|(tool, secret)| json!({ "tool": tool, "access": { "secrets": [secret] } }));
        let permissions = json!({ "network": "open", "tools": Vec::from_iter(tools) });
        let grant = json!({ "scope": "this-revision", "name": name, "revision": revision, "permissions": permissions });
        serde_json::from_value(grant).unwrap()
    }

    #[test]
    fn a_grant_follows_the_name_and_gains_nothing() {
        let names = Names { old: "old", new: "new", renames_operation: true };
        let ids = Ids::from([("1".into(), "2".into())]);
        assert_eq!(renamed(&grant("old", "1", &[]), names, &ids), grant("new", "2", &[]));
        assert_eq!(
            renamed(&grant("far", "3", &[("old/old", "A"), ("new", "B"), ("near", "C")]), names, &ids),
            grant("far", "3", &[("new/new", "A"), ("near", "C")])
        );
    }
}
