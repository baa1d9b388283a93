//! The ways in which a client's config names a variable.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::text::regex;

/// `${NAME}`, `${NAME:-default}`, `${env:NAME}` or `${input:id}`. A password may begin with `$` too, so `$NAME` counts
/// only as the last word, and only if it is spelled as the names of variables are.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let braced = r"\$\{(?:env:|input:)?([\w-]+)(?::-([^}]*))?\}";
    let bare = r"(?:^|\B)\$([A-Z][A-Z\d]*(?:_[A-Z][A-Z\d]*)*_[A-Z]+|HOME|KEY|PASSWORD|SECRET|TOKEN|USER)$";
    regex(&format!("{braced}|{bare}"))
});

pub struct Reference<'t> {
    pub range: Range<usize>,
    pub name: &'t str,
    pub default: Option<&'t str>,
}

pub fn find(text: &str) -> impl Iterator<Item = Reference<'_>> {
    REFERENCE.captures_iter(text).filter_map(|found| {
        Some(Reference {
            range: found.get(0)?.range(),
            name: found.get(1).or(found.get(3))?.as_str(),
            default: found.get(2).map(|default| default.as_str()),
        })
    })
}

/// Replaces each reference for which `value_of` gives a text.
pub fn fill(text: &str, mut value_of: impl FnMut(&Reference) -> Option<String>) -> String {
    let mut filled = String::new();
    let mut position = 0;
    for reference in find(text) {
        let Some(value) = value_of(&reference) else { continue };
        filled.extend([&text[position..reference.range.start], &value]);
        position = reference.range.end;
    }
    filled + &text[position..]
}
