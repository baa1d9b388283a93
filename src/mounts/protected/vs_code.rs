//! The settings of VS Code that may name a program. Nothing here does I/O.

use jsonc_parser::{
    ParseOptions,
    cst::{CstObjectProp, CstRootNode},
};

/// Any extension may add a setting that names a program, so only those that begin like this are known to name none.
const HARMLESS: [&str; 10] = [
    "breadcrumbs.",
    "cSpell.words",
    "diffEditor.",
    "editor.",
    "explorer.",
    "files.",
    "search.",
    "window.",
    "workbench.color",
    "workbench.editor.",
];
/// Parsers disagree on whether these end a comment.
const ODD_LINE_BREAKS: [char; 3] = ['\r', '\u{2028}', '\u{2029}'];

/// Gives `now` without the programs that `before` lacks. `None` if one has changed, or if either is no JSON object.
pub fn without_new_programs(before: &[u8], now: &[u8]) -> Option<Vec<u8>> {
    let before = parse(before)?;
    let now = parse(now)?;
    let earlier = before.object_value_or_create()?.properties();
    for setting in now.object_value()?.properties().into_iter().filter(|setting| !is_harmless(setting)) {
        match earlier.iter().rfind(|old| name_of(old) == name_of(&setting)) {
            None => setting.remove(),
            Some(old) if old.to_string() == setting.to_string() => {}
            Some(_) => return None,
        }
    }
    Some(now.to_string().into())
}

fn parse(bytes: &[u8]) -> Option<CstRootNode> {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.replace("\r\n", "").contains(ODD_LINE_BREAKS))?;
    let strict = ParseOptions {
        allow_loose_object_property_names: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &strict).ok()
}

fn is_harmless(setting: &CstObjectProp) -> bool {
    let name = name_of(setting);
    let is_for_language = name.starts_with('[') && name.ends_with(']');
    match setting.object_value().filter(|_| is_for_language) {
        Some(inner) => inner.properties().iter().all(is_harmless),
        None => HARMLESS.iter().any(|start| name.starts_with(start)),
    }
}

fn name_of(setting: &CstObjectProp) -> String {
    setting.name().and_then(|name| name.decoded_value().ok()).unwrap_or_default()
}
