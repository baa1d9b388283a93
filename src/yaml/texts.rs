//! Changes keys and scalars where they stand, so that all else in a YAML text stays byte for byte.

use std::ops::Range;

use serde_json::json;

use super::{
    Document, Node, Shape,
    edit::{Place, places},
    to_string,
};

/// Ends the path of a key, after that of its map.
pub const KEY: &str = "\0";

/// Gives a text's replacement, from the keys and indices that lead to it.
type Change<'a> = &'a dyn Fn(&[&str], &str) -> String;

/// Gives the document's text with `change` applied. `None` if its layout defeats that, as an alias can.
/// `change` also gets a text as it is written, with its indentation and doubled quotes.
pub fn with_texts(document: &Document, change: Change) -> Option<String> {
    // The document's own tree may have been expanded since it was read.
    let as_written = Document::parse("", document.text.as_bytes()).ok()?.root;
    let wanted = texts(&as_written, &[], change);
    if wanted == texts(&as_written, &[], &unchanged) {
        return Some(document.text.clone());
    }
    let mut text = document.text.clone();
    for (range, new) in edits(&document.text, &places(&document.text)?, &[], change).into_iter().rev() {
        text.replace_range(range, &new);
    }
    let edited = Document::parse("", text.as_bytes()).ok()?;
    (texts(&edited.root, &[], &unchanged) == wanted).then_some(text)
}

fn unchanged(_: &[&str], text: &str) -> String {
    text.into()
}

/// Gives every key and scalar in order, as `change` makes it.
fn texts(node: &Node, path: &[&str], change: Change) -> Vec<String> {
    let below = |step: &str, child| texts(child, &[path, &[step]].concat(), change);
    match &node.shape {
        Shape::Scalar { text, .. } => vec![change(path, text)],
        Shape::List(items) => items.iter().enumerate().flat_map(|(at, item)| below(&at.to_string(), item)).collect(),
        Shape::Map(entries) => {
            let keys = entries.keys().map(|key| change(&[path, &[KEY]].concat(), key));
            keys.chain(entries.iter().flat_map(|(key, (_, value))| below(key, value))).collect()
        }
    }
}

/// Gives the replacements in the order of the text.
fn edits(source: &str, place: &Place, path: &[&str], change: Change) -> Vec<(Range<usize>, String)> {
    if let Some(old) = &place.text {
        let new = change(path, old);
        let written = source.get(place.range.clone()).filter(|_| new != *old);
        let respelled = written.map(|written| match written.chars().next() {
            Some('"') => json!(new).to_string(),
            Some('\'') => format!("'{}'", change(path, written[1..].strip_suffix('\'').unwrap_or_default())),
            // An anchor may stand before a word, and a word such as `null` needs quotes in order to stay text.
            _ if !new.contains(char::is_whitespace) => {
                let anchor = written.strip_suffix(old).unwrap_or_default();
                format!("{anchor}{}", to_string(&json!(new)).trim_end())
            }
            _ => change(path, written),
        });
        return Vec::from_iter(respelled.map(|respelled| (place.range.clone(), respelled)));
    }
    let step_to = |at: usize| match (place.is_map, at % 2) {
        (false, _) => at.to_string(),
        (true, 0) => KEY.into(),
        (true, _) => place.children[at - 1].text.clone().unwrap_or_default(),
    };
    let children = place.children.iter().enumerate();
    children.flat_map(|(at, child)| edits(source, child, &[path, &[&step_to(at)]].concat(), change)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(text: &str, new: &str) -> Option<String> {
        let change = |path: &[&str], text: &str| match path {
            ["a", ..] => text.replace("old", new),
            _ => text.into(),
        };
        with_texts(&Document::parse("", text.as_bytes()).unwrap(), &change)
    }

    #[test]
    fn each_style_of_text_keeps_its_layout() {
        let text = "# é old\na:\n  old: [old,  'it''s old', \"old\\n\"] # old\n  b: |\n    x old\n\n      old\n  c: >-\n    old\n    y\nb: old\n";
        let expected = "# é old\na:\n  new: [new,  'it''s new', \"new\\n\"] # old\n  b: |\n    x new\n\n      new\n  c: >-\n    new\n    y\nb: old\n";
        assert_eq!(changed(text, "new").unwrap(), expected);
    }

    #[test]
    fn a_text_stays_text() {
        assert_eq!(changed("a: old\n", "null").unwrap(), "a: 'null'\n");
    }

    #[test]
    fn an_alias_is_followed_only_if_all_its_uses_change() {
        assert_eq!(changed("a: [&x old, *x]\n", "new").unwrap(), "a: [&x new, *x]\n");
        assert_eq!(changed("a: &x old\nb: *x\n", "new"), None);
    }
}
