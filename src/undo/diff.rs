//! What changed in a file, as a unified diff.

use std::time::Duration;

use similar::TextDiff;

use super::{
    listing::Change,
    objects::Reader,
    state::{Content, State},
};

/// After this the diff is still right, and only longer than it need be.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn diff(change: &Change, name: &str, blobs: &mut Reader) -> String {
    let Change { before, after, .. } = change;
    let mut lines = format!("diff --git a/{name} b/{name}\n");
    lines += &match (before.as_ref().map(mode_of), after.as_ref().map(mode_of)) {
        (None, Some(new)) => format!("new file mode {new:06o}\n"),
        (Some(old), None) => format!("deleted file mode {old:06o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:06o}\nnew mode {new:06o}\n"),
        _ => String::new(),
    };
    if let Some(reason) = change.states().find_map(State::why_not_kept) {
        return lines + &format!("smith has no copy: {reason}\n");
    }
    let (Some(old), Some(new)) = (content_of(before.as_ref(), blobs), content_of(after.as_ref(), blobs)) else {
        return lines + "smith's copy is damaged\n";
    };
    if old == new {
        return lines;
    }
    let label =
        |side: &str, state: &Option<State>| state.as_ref().map_or("/dev/null".into(), |_| format!("{side}/{name}"));
    let labels = [label("a", before), label("b", after)];
    let Some((old, new)) = as_text(&old).zip(as_text(&new)) else {
        return lines + &format!("Binary files {} and {} differ\n", labels[0], labels[1]);
    };
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    lines + &diff.unified_diff().header(&labels[0], &labels[1]).to_string()
}

/// Gives the mode with the kind of file, as git writes it.
fn mode_of(state: &State) -> u32 {
    match state.content {
        Content::Link(_) => 0o120_000,
        Content::Folder => 0o040_000 | state.mode,
        _ => 0o100_000 | state.mode,
    }
}

fn content_of(state: Option<&State>, blobs: &mut Reader) -> Option<Vec<u8>> {
    match state.map(|state| &state.content) {
        Some(Content::File(id)) => blobs.get(id),
        Some(Content::Link(target)) => Some(target.to_vec()),
        _ => Some(Vec::new()),
    }
}

fn as_text(content: &[u8]) -> Option<&str> {
    str::from_utf8(content).ok().filter(|text| !text.contains('\0'))
}
