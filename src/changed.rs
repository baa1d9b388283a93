//! What a caller is told about the files that changed during its call. It is short, since a model reads it every time.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

/// Of each list.
pub const MAX_NAMED: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Changed {
    /// What `smith undo` takes.
    pub id: String,
    pub count: usize,
    /// The first few.
    pub files: Vec<String>,
    /// How many of them an undo cannot put back.
    pub not_kept_count: usize,
    /// The first few, each with the reason.
    pub not_kept: Vec<String>,
    /// Whether another call could write there at the same time.
    pub overlapped: bool,
}

impl fmt::Display for Changed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, count, files, not_kept_count, not_kept, overlapped } = self;
        let time = if *overlapped { "this call and another" } else { "this call" };
        write!(f, "{} changed during {time}: {}.", text::count(*count, "file"), first_of(files, *count))?;
        if not_kept_count < count {
            write!(f, " To undo: `smith undo {id}`.")?;
        }
        if *not_kept_count > 0 {
            write!(f, " Cannot be undone: {}.", first_of(not_kept, *not_kept_count))?;
        }
        Ok(())
    }
}

/// Gives `names` as the first few of `count`.
pub fn first_of(names: &[String], count: usize) -> String {
    let rest = std::iter::repeat_n("", count.saturating_sub(names.len()));
    text::some_of(names.iter().map(String::as_str).chain(rest), names.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_offers_an_undo_only_if_there_is_something_to_put_back() {
        let files = vec!["a".into(), "b".into()];
        let many = Changed { id: "1f".into(), count: 30, files, ..Changed::default() };
        assert_eq!(many.to_string(), "30 files changed during this call: a, b and 28 more. To undo: `smith undo 1f`.");
        let not_kept = vec!["a (too large)".into()];
        let lost = Changed { count: 1, files: vec!["a".into()], not_kept_count: 1, not_kept, overlapped: true, ..many };
        assert_eq!(
            lost.to_string(),
            "1 file changed during this call and another: a. Cannot be undone: a (too large)."
        );
    }
}
