//! From a request in words to a tool that exists.

use super::Factory;
use crate::{
    catalog::Hit,
    error::{Kind, Result},
    progress::Progress,
    spec::{Source, StarterKind, starter},
    text,
};

const NEAR_MISSES: usize = 3;

impl Factory {
    /// The spec of the one tool that clearly does what `request` asks, among those that `is_offered`.
    pub fn source_for(&self, request: &str, is_offered: impl Fn(&Hit) -> bool, progress: &Progress) -> Result<Source> {
        let mut hits = self.project.search(request)?;
        hits.retain(is_offered);
        if let Some(Hit { name, .. }) = hits.first().filter(|hit| hit.confident) {
            progress.note(&format!("{name} matches the request"));
            return self.project.source_or_builtin(name)?.ok_or_else(|| self.project.unknown(name));
        }
        hits.truncate(NEAR_MISSES);
        let words: Vec<_> = request
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| (3..16).contains(&word.len()))
            .take(3)
            .collect();
        let name = if words.is_empty() { "my-tool".into() } else { words.join("-").to_lowercase() };
        let hint = match self
            .project
            .unknown(request)
            .hint
            .filter(|hint| hint.starts_with("did you mean") && !request.contains(' '))
        {
            Some(slip) => slip,
            None => {
                "if a near miss fits, create it by name; otherwise give the starter spec a handler and tests of its own"
                    .into()
            }
        };
        let error = Kind::NotFound.error(format!("no tool clearly matches {:?}", text::head(request, 200))).hint(hint);
        Err(error.with("near_misses", hits).with("starter", starter(StarterKind::Node, &name, Some(request))))
    }
}
