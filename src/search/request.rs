//! From a request in words to a tool that exists.

use std::collections::HashSet;

use super::{Found, Hit};
use crate::{
    error::{Kind, Result},
    progress::Progress,
    spec::{Source, starter},
    store::Project,
    text,
};

const NEAR_MISSES: usize = 3;

/// The spec of the one tool that a search for `request` has clearly found.
pub fn source_for(project: &Project, request: &str, found: Found, progress: &Progress) -> Result<Source> {
    let Found { tools: mut hits, note, .. } = found;
    note.iter().for_each(|note| progress.note(note));
    if let Some(Hit { name, .. }) = hits.first().filter(|hit| hit.confident) {
        progress.note(&format!("{name} matches the request"));
        return project.specs().get_or_builtin(name)?.ok_or_else(|| project.unknown(name));
    }
    let mut names = HashSet::new();
    hits.retain(|hit| names.insert(hit.name.clone()));
    hits.truncate(NEAR_MISSES);
    let words = request.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| (3..16).contains(&word.len())).take(3).collect();
    let name = if words.is_empty() { "my-tool".into() } else { words.join("-").to_lowercase() };
    let mistyped_name = if request.contains(' ') { None } else { project.suggest_name(request) };
    let hint = mistyped_name.unwrap_or(
        "if a near miss fits, create it by name; otherwise give the starter spec a handler and tests of its own".into(),
    );
    let error = Kind::NotFound.error(format!("no tool clearly matches {:?}", text::head(request, 200))).hint(hint);
    let starter = starter("node", &name, Some(request));
    Err(error.with("near_misses", hits).with("starter", starter).with("note", note))
}
