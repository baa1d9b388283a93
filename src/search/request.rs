//! From a request in words to a tool that exists.

use super::{Hit, search};
use crate::{
    error::{Kind, Result},
    progress::Progress,
    spec::{Source, StarterKind, starter},
    store::Project,
    text,
};

const NEAR_MISSES: usize = 3;

/// The spec of the one tool that clearly does what `request` asks, among those that `is_offered`.
pub fn source_for(
    project: &Project,
    request: &str,
    is_offered: impl Fn(&Hit) -> bool,
    progress: &Progress,
) -> Result<Source> {
    let mut hits = search(project, request)?;
    hits.retain(is_offered);
    if let Some(Hit { name, .. }) = hits.first().filter(|hit| hit.confident) {
        progress.note(&format!("{name} matches the request"));
        return project.specs().get_or_builtin(name)?.ok_or_else(|| project.unknown(name));
    }
    hits.truncate(NEAR_MISSES);
    let words: Vec<_> = request
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| (3..16).contains(&word.len()))
        .take(3)
        .collect();
    let name = if words.is_empty() { "my-tool".into() } else { words.join("-").to_lowercase() };
    let mistyped_name = if request.contains(' ') { None } else { project.suggest_name(request) };
    let hint = mistyped_name.unwrap_or(
        "if a near miss fits, create it by name; otherwise give the starter spec a handler and tests of its own".into(),
    );
    let error = Kind::NotFound.error(format!("no tool clearly matches {:?}", text::head(request, 200))).hint(hint);
    Err(error.with("near_misses", hits).with("starter", starter(StarterKind::Node, &name, Some(request))))
}
