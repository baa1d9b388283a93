//! Changes values in a YAML text, and leaves its comments and layout alone.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use saphyr_parser::{Event, Marker, Parser};
use serde_json::{Value, json};

use super::{Document, to_string};
use crate::{error::Result, json, text::regex};

/// A value's place in the text, in bytes.
pub(super) struct Place {
    pub range: Range<usize>,
    /// Set for a scalar, which may be a key.
    pub text: Option<String>,
    /// A map's are its keys and values in turn.
    pub children: Vec<Place>,
    pub is_map: bool,
}

/// `text` with the values of `wanted`, which has every key that `text` has.
/// If its layout defeats that, as aliases can, it is written anew below its comments.
pub fn updated(text: &str, wanted: &Value) -> String {
    let value_of = |text: &str| Document::parse("", text.as_bytes()).ok()?.decode::<Value>().ok();
    let edited = value_of(text).and_then(|old| {
        let mut changes = differences(&old, wanted, &[]).into_iter();
        changes.try_fold(text.to_owned(), |text, (path, value)| set(&text, &path, value))
    });
    edited
        .filter(|edited| value_of(edited).as_ref() == Some(wanted))
        .unwrap_or_else(|| comments(text).map(|comment| format!("{comment}\n")).chain([to_string(wanted)]).collect())
}

/// `text` with `item` at the end of its top-level list `key`.
pub fn appended(text: &str, key: &str, item: Value) -> Result<String> {
    let value_of = |text: &str| Document::parse("the spec", text.as_bytes())?.decode::<Value>();
    let mut wanted = value_of(text)?;
    wanted[key] = json::items(&wanted[key]).chain([&item]).cloned().collect();
    let edited = with_item(text, key, &item).filter(|edited| value_of(edited).is_ok_and(|value| value == wanted));
    Ok(edited.unwrap_or_else(|| updated(text, &wanted)))
}

fn with_item(text: &str, key: &str, item: &Value) -> Option<String> {
    let root = places(text)?;
    let (_, list) = root.entry(key)?;
    let (first, last) = list.children.first().zip(list.children.last())?;
    if text[list.range.start..].starts_with('[') {
        return Some(format!("{}, {item}{}", &text[..last.range.end], &text[last.range.end..]));
    }
    let dash = text[..first.range.start].rfind('-')?;
    let indent = &text[text[..dash].rfind('\n')? + 1..dash];
    // A block of text ends where the next line begins.
    let end = text[..last.range.end].trim_end().len();
    let end = text[end..].find('\n').map_or(text.len(), |at| end + at);
    let lines: String = to_string(&json!([item])).lines().map(|line| format!("\n{indent}{line}")).collect();
    Some([&text[..end], &lines, &text[end..]].concat())
}

fn differences<'a>(old: &Value, new: &'a Value, path: &[&'a str]) -> Vec<(Vec<&'a str>, &'a Value)> {
    let (Value::Object(old), Value::Object(new)) = (old, new) else {
        return Vec::from_iter((old != new).then(|| (path.to_vec(), new)));
    };
    let of_key = |(key, value): (&'a String, &'a Value)| {
        let path = [path, &[key.as_str()]].concat();
        old.get(key).map_or_else(|| vec![(path.clone(), value)], |old| differences(old, value, &path))
    };
    new.iter().flat_map(of_key).collect()
}

/// Sets the last key of `path`, in a map that exists.
fn set(text: &str, path: &[&str], value: &Value) -> Option<String> {
    let (root, (key, parents)) = (places(text)?, path.split_last()?);
    let map = parents.iter().try_fold(&root, |map, key| Some(map.entry(key)?.1))?;
    let (range, new) = match map.entry(key) {
        Some((key, old)) => {
            let kept = comments(&text[key.range.end..old.range.end]).filter(|_| old.text.is_none());
            let kept: String = kept.map(|comment| format!(" {comment}")).collect();
            (key.range.end..old.range.end.max(key.range.end + 1), format!(": {value}{kept}"))
        }
        None if text[map.range.start..].starts_with('{') => {
            let end = map.children.last().map_or(map.range.start + 1, |last| last.range.end);
            let comma = if map.children.is_empty() { "" } else { "," };
            (end..end, format!("{comma} {}: {value}", to_string(&json!(key)).trim_end()))
        }
        None => {
            let first_key = map.children.first()?.range.start;
            let indent = " ".repeat(first_key - text[..first_key].rfind('\n').map_or(0, |at| at + 1));
            let end = text[map.range.end..].find('\n').map_or(text.len(), |at| map.range.end + at);
            (end..end, to_string(&json!({ *key: value })).lines().map(|line| format!("\n{indent}{line}")).collect())
        }
    };
    Some([text.get(..range.start)?, &new, text.get(range.end..)?].concat())
}

impl Place {
    fn entry(&self, key: &str) -> Option<(&Self, &Self)> {
        let pair = self.children.chunks_exact(2).find(|pair| self.is_map && pair[0].text.as_deref() == Some(key))?;
        Some((&pair[0], &pair[1]))
    }
}

pub(super) fn places(text: &str) -> Option<Place> {
    let line_starts: Vec<_> = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let offset = |marker: Marker| {
        let start = line_starts.get(marker.line().saturating_sub(1)).copied().unwrap_or(text.len());
        text[start..].char_indices().nth(marker.col()).map_or(text.len(), |(at, _)| start + at)
    };
    let mut open: Vec<Place> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.ok()?;
        let range = offset(span.start)..offset(span.end);
        let is_map = matches!(event, Event::MappingStart(..));
        let place = |text| Place { range: range.clone(), text, children: Vec::new(), is_map };
        let finished = match &event {
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                open.push(place(None));
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                let mut closed = open.pop()?;
                // The end of a block is reported where the next thing begins, after any comments.
                let has_brackets = text[closed.range.start..].starts_with(['{', '[']);
                closed.range.end = if has_brackets { range.start + 1 } else { closed.children.last()?.range.end };
                closed
            }
            Event::Scalar(scalar, ..) => {
                let end = quoted_length(&text[range.clone()]).map_or(range.end, |length| range.start + length);
                Place { range: range.start..end, ..place(Some(scalar.to_string())) }
            }
            Event::Alias(_) => place(None),
            _ => continue,
        };
        match open.last_mut() {
            Some(parent) => parent.children.push(finished),
            None => return Some(finished),
        }
    }
    None
}

/// The parser counts the spaces and the comment after a closing quote as part of the scalar.
fn quoted_length(source: &str) -> Option<usize> {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(r#"^(?s:"([^"\\]|\\.)*"|'([^']|'')*')"#));
    QUOTED.find(source).map(|found| found.len())
}

fn comments(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| if line.starts_with('#') { Some(line) } else { Some(&line[line.find(" #")? + 1..]) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{appended, updated};

    #[test]
    fn an_item_is_appended_in_the_style_of_its_list() {
        let add = |text| appended(text, "tests", json!({ "a": { "b": "x" } })).unwrap();
        assert_eq!(add("tests: [{ c: 1 }] # why\n"), "tests: [{ c: 1 }, {\"a\":{\"b\":\"x\"}}] # why\n");
        assert_eq!(
            add("tests:\n  - c: 1 # why\n\n# next\nd: 2\n"),
            "tests:\n  - c: 1 # why\n  - a:\n      b: x\n\n# next\nd: 2\n"
        );
        assert_eq!(add("tests:\n- c: |\n    text\nd: 2\n"), "tests:\n- c: |\n    text\n- a:\n    b: x\nd: 2\n");
        assert_eq!(add("d: 2 # why\n"), "d: 2 # why\ntests:\n- a:\n    b: x\n");
    }

    #[test]
    fn only_the_changed_values_are_rewritten() {
        let text = "# é top\na: { b: 'old', c: 1 } # beside\nd:\n  e: \"x\"   # why\n  f:\n  list:\n  - one # first\n  - two\n\n# last\ng: {}\n";
        let wanted = json!({
            "a": { "b": "2026-07-28", "c": 1, "new": true },
            "d": { "e": null, "f": 2, "list": ["one"], "more": { "day": "2026-07-28" } },
            "g": { "h": 1 },
            "end": "no",
        });
        let expected = "# é top\na: { b: \"2026-07-28\", c: 1, new: true } # beside\nd:\n  e: null   # why\n  f: 2\n  list: [\"one\"] # first\n  more:\n    day: '2026-07-28'\n\n# last\ng: { h: 1}\nend: 'no'\n";
        assert_eq!(updated(text, &wanted), expected);
    }

    #[test]
    fn comments_outlast_a_layout_that_cannot_be_edited() {
        let wanted = json!({ "a": { "x": 1 }, "b": { "x": 2 } });
        assert_eq!(updated("a: &same { x: 1 } # shared\nb: *same\n", &wanted), "# shared\na:\n  x: 1\nb:\n  x: 2\n");
    }
}
