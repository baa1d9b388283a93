//! The names that a pattern can match today.

use std::collections::{BTreeMap, BTreeSet};

use crate::{builtin, context::Context, spec::Spec};

/// By tool, the names of its operations, prompts and resources. A wrapped server has none until it has been started.
pub type Known = BTreeMap<String, BTreeSet<String>>;

/// The project's tools, built or not, and the built-in ones. A damaged file gives no names, as it gives no tool.
pub fn read(cx: &Context, patterns: &[&String]) -> Known {
    let project = &cx.project;
    let listed = project.index().entries().unwrap_or_default().into_iter().map(|entry| entry.name);
    let names: BTreeSet<_> = listed.chain(project.specs().names()).chain(project.waiting().names()).collect();
    let mut known: Known = names.into_iter().map(|name| (name.clone(), parts(cx, &name))).collect();
    for name in builtin::names() {
        // The operations of a tool that the project does not use must not pass for those of one that it does.
        let is_named = patterns.iter().any(|pattern| pattern.split_once('/').is_some_and(|(first, _)| first == name));
        known.entry(name.into()).or_insert_with(|| {
            let source = is_named.then(|| builtin::source(name).ok()?).flatten();
            source.map(|source| operations(&source.spec)).unwrap_or_default()
        });
    }
    known
}

/// Those of the project's spec, of the revision that waits, and of the registered one.
fn parts(cx: &Context, name: &str) -> BTreeSet<String> {
    let own = cx.project.specs().get(name).ok().flatten();
    let sources = own.into_iter().chain(cx.submitted(name).map(|draft| draft.source));
    let mut parts: BTreeSet<_> = sources.flat_map(|source| operations(&source.spec)).collect();
    let Ok(Some(record)) = cx.project.records().get(name) else { return parts };
    let offer = record.offer().unwrap_or_default();
    let drifted = cx.project.drifts().get(name, record.revision_id()).map(|drift| drift.current).unwrap_or_default();
    let lists = [&record.verified.tools, &drifted, &offer.prompts, &offer.resources, &offer.resource_templates];
    parts.extend(lists.into_iter().flatten().filter_map(|item| item["name"].as_str()).map(String::from));
    parts
}

fn operations(spec: &Spec) -> BTreeSet<String> {
    spec.tools().iter().map(|tool| tool.name.to_owned()).collect()
}
