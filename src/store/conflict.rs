//! A catalog that git could not merge, as when two branches have each added a tool.

use serde_json::{Value, json};

use super::{Index, index::items};
use crate::{error::Result, files::Batch, yaml};

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Both,
    Ours,
    Base,
    Theirs,
}

impl Index<'_> {
    /// Makes the catalog list the tools of both sides, and tells whether it had a conflict.
    /// A tool that only one side lists was either added or removed, and `still_exists` says which.
    pub fn stage_merged(&self, batch: &mut Batch, still_exists: impl Fn(&str) -> bool) -> Result<bool> {
        let text = String::from_utf8_lossy(&self.text()?).into_owned();
        if yaml::conflict_line(&text).is_none() {
            return Ok(false);
        }
        let mut merged = side_of(&text, Side::Ours);
        let (_, ours) = self.parse(merged.as_bytes())?;
        let (their_document, theirs) = self.parse(side_of(&text, Side::Theirs).as_bytes())?;
        for entry in ours.iter().filter(|entry| theirs.iter().all(|their| their.name != entry.name)) {
            if !still_exists(&entry.name) {
                merged = Self::edited(self.parse(merged.as_bytes())?, &entry.name, None)?;
            }
        }
        for (entry, item) in theirs.iter().zip(items(&their_document)) {
            if ours.iter().all(|our| our.name != entry.name) && still_exists(&entry.name) {
                let with_all_keys: Value = serde::Deserialize::deserialize(item).unwrap_or_else(|_| json!(entry));
                merged = Self::edited(self.parse(merged.as_bytes())?, &entry.name, Some(with_all_keys))?;
            }
        }
        batch.write(&self.path(), merged).map(|()| true)
    }
}

/// The file as it is if every conflict is settled for `wanted`.
fn side_of(text: &str, wanted: Side) -> String {
    let (mut side, mut kept) = (Side::Both, String::new());
    for line in text.lines() {
        match (line.get(..7), side) {
            (Some("<<<<<<<"), _) => side = Side::Ours,
            (Some("|||||||"), Side::Ours) => side = Side::Base,
            (Some("======="), Side::Ours | Side::Base) => side = Side::Theirs,
            (Some(">>>>>>>"), _) => side = Side::Both,
            _ if side == Side::Both || side == wanted => kept.extend([line, "\n"]),
            _ => {}
        }
    }
    kept
}
