//! Stored revisions from before a project's own installer read its lock. Each is built from the lock that smith made
//! for it, which lists all that it installs, so it keeps its ID and its pins.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::LockFile;
use crate::{
    error::Result,
    json::{as_text, fields},
    render::{BuildPlan, Overrides, render},
    spec::{Ecosystem, Source, Toolchain, beside},
};

/// One that took npm's lock as it was has no pins of its own, and npm installs the same today.
pub fn has_own_pins(source: &Source, lock: Option<&LockFile>) -> bool {
    let names_npms_lock = |path: &str| path.ends_with("package-lock.json") || path.ends_with("npm-shrinkwrap.json");
    let from = source.spec.docker.dependencies_from.as_ref();
    source.project_files().predate_installers
        && from.is_some_and(|from| lock.is_some() || !names_npms_lock(from.path()))
}

/// Makes `source` list what its `lock` pins, and gives its plan.
pub fn render_pinned(source: &mut Source, lock: Option<&LockFile>, overrides: &Overrides) -> Result<BuildPlan> {
    let content = lock.map_or("", |lock| &lock.content);
    let mut npm_keys = Map::new();
    let dependencies = match source.spec.ecosystem() {
        Ecosystem::Pypi => content.lines().map(String::from).collect(),
        Ecosystem::Npm => {
            let lock: Value = serde_json::from_str(content).unwrap_or_default();
            let root = &lock["packages"][""];
            let more =
                [("overrides", overrides_of(source)), ("optionalDependencies", root["optionalDependencies"].clone())];
            npm_keys
                .extend(more.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.into(), value)));
            let listed = fields(&root["dependencies"]).chain(fields(&root["optionalDependencies"]));
            listed.map(|(name, range)| format!("{name}@{}", as_text(range))).collect()
        }
    };
    Arc::make_mut(&mut source.spec).docker.dependencies = dependencies;
    source.project.iter_mut().for_each(|project| project.toolchain = Ok(Toolchain::default()));
    let mut plan = render(source, overrides, &npm_keys)?;
    if let Some((requirements, lock)) = plan.requirements.as_mut().zip(lock) {
        requirements.accept(&lock.made_for);
    }
    Ok(plan)
}

/// A lock shows the effect of overrides and not the overrides, and `npm ci` wants both to agree.
fn overrides_of(source: &Source) -> Value {
    let path = source.spec.docker.dependencies_from.as_ref().and_then(|from| beside(from.path(), "package.json"));
    let content = path.and_then(|path| source.project_files().files.get(&path));
    let manifest = content.and_then(|content| crate::yaml::decode_text(content).ok()).unwrap_or_default();
    serde_json::from_str::<Value>(&manifest).unwrap_or_default()["overrides"].clone()
}
