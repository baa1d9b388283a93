//! Rewrites the YAML that serde_yaml would refuse or misread into a form that it reads as smith always has.
//!
//! smith's files are YAML 1.2, and serde_yaml's scanner follows YAML 1.1. Most files mean the same in both, and are not rewritten.

use std::{collections::HashMap, fmt::Write, ops::Range};

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::fault::{Fault, MAX_ALIAS_BYTES, MAX_DEPTH};
use crate::text;

/// The least that a copied value is taken to cost in memory.
const VALUE_BYTES: usize = 32;
const NULL: &str = "~";

/// Each event with its line.
fn events(text: &str) -> impl Iterator<Item = Result<(Event<'_>, usize), Fault>> {
    Parser::new_from_str(text).map(|event| {
        event
            .map(|(event, span)| (event, span.start.line()))
            .map_err(|cause| Fault::syntax(cause.marker().line(), cause.info()))
    })
}

/// Whether serde_yaml might accept `text` and give it another meaning.
pub fn is_needed(text: &str) -> Result<bool, Fault> {
    // YAML 1.1 takes these for line breaks, and skips a byte order mark at the start of any line.
    let mut is_needed = text.contains(['\u{85}', '\u{2028}', '\u{2029}', '\u{feff}']);
    let mut depth = 0;
    for event in events(text) {
        let (event, _) = event?;
        depth += usize::from(matches!(event, Event::SequenceStart(..) | Event::MappingStart(..)));
        depth -= usize::from(matches!(event, Event::SequenceEnd | Event::MappingEnd));
        if depth > MAX_DEPTH + 1 {
            // The rewriting refuses it at once, and serde_yaml would first read all the rest.
            return Ok(true);
        }
        is_needed |= match event {
            // serde_yaml confuses anchors that share a name, and acts on tags.
            Event::Alias(_) | Event::Scalar(.., Some(_)) => true,
            Event::Scalar(_, _, anchor, _) | Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _)
                if anchor != 0 =>
            {
                true
            }
            // Inside brackets, YAML 1.1 takes these for the start of a key or a value.
            Event::Scalar(scalar, ScalarStyle::Plain, ..) => scalar.starts_with(['?', ':']),
            // They differ on whether a block that the file's end cuts short ends in a line break.
            Event::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded, ..) => !text.ends_with('\n'),
            _ => false,
        };
    }
    Ok(is_needed)
}

/// The same documents in brackets and double quotes, with aliases written out and every value still on its line.
pub fn as_flow(text: &str) -> Result<String, Fault> {
    let mut writer = Writer { line: 1, ..Writer::default() };
    events(text).try_for_each(|event| event.and_then(|(event, line)| writer.write(event, line)))?;
    Ok(if writer.text.is_empty() { NULL.into() } else { writer.text })
}

#[derive(Default)]
struct Writer {
    text: String,
    line: usize,
    /// The values that have begun and not yet ended, outermost first.
    open: Vec<Written>,
    anchors: HashMap<usize, Written>,
    copied_bytes: usize,
}

/// A value in the writer's text.
#[derive(Clone, Default)]
struct Written {
    anchor: usize,
    place: Range<usize>,
    is_map: bool,
    children: usize,
    descendants: usize,
    depth: usize,
}

impl Writer {
    fn write(&mut self, event: Event, line: usize) -> Result<(), Fault> {
        let anchored = |anchor| Written { anchor, ..Written::default() };
        match event {
            Event::DocumentStart(_) if !self.text.is_empty() => {
                self.text.push_str("\n---");
                self.line += 1;
            }
            Event::SequenceStart(anchor, _) => self.begin("[", anchored(anchor), line)?,
            Event::MappingStart(anchor, _) => self.begin("{", Written { is_map: true, ..anchored(anchor) }, line)?,
            Event::SequenceEnd => self.end("]"),
            Event::MappingEnd => self.end("}"),
            Event::Scalar(scalar, style, anchor, tag) => {
                let is_plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                let is_key = self.open.last().is_some_and(|parent| parent.is_map && parent.children % 2 == 0);
                let scalar = if is_plain && scalar.is_empty() && !is_key { NULL } else { &scalar };
                self.begin(&flow_scalar(scalar, is_plain), anchored(anchor), line)?;
                self.end("");
            }
            Event::Alias(anchor) => self.copy(anchor, line)?,
            _ => {}
        }
        Ok(())
    }

    fn begin(&mut self, opening: &str, value: Written, line: usize) -> Result<(), Fault> {
        if self.open.len() + value.depth > MAX_DEPTH {
            return Err(Fault::too_deep(line));
        }
        // With `?`, a key may be of any length.
        self.text.push_str(match self.open.last().map(|parent| (parent.is_map, parent.children)) {
            None | Some((false, 0)) => "",
            Some((false, _)) => ",",
            Some((true, 0)) => "?",
            Some((true, count)) if count % 2 == 0 => ", ?",
            Some((true, _)) => " :",
        });
        self.text.extend(std::iter::repeat_n('\n', line.saturating_sub(self.line)).chain([' ']));
        self.line = self.line.max(line);
        self.open.push(Written { place: self.text.len()..self.text.len(), ..value });
        self.text.push_str(opening);
        Ok(())
    }

    fn end(&mut self, closing: &str) {
        self.text.push_str(closing);
        let Some(mut value) = self.open.pop() else { return };
        value.place.end = self.text.len();
        if let Some(parent) = self.open.last_mut() {
            parent.children += 1;
            parent.descendants += value.descendants + 1;
            parent.depth = parent.depth.max(value.depth + 1);
        }
        if value.anchor != 0 {
            self.anchors.insert(value.anchor, value);
        }
    }

    fn copy(&mut self, anchor: usize, line: usize) -> Result<(), Fault> {
        let unfinished = || Fault::on_line(line, "an alias refers to the value that holds it", "write the value out");
        let original = self.anchors.get(&anchor).cloned().ok_or_else(unfinished)?;
        self.copied_bytes += original.place.len().max(original.descendants * VALUE_BYTES);
        if self.copied_bytes > MAX_ALIAS_BYTES {
            return Err(Fault::too_many_aliases(line));
        }
        let copy = self.text[original.place.clone()].replace('\n', "");
        self.begin(&copy, Written { anchor: 0, ..original }, line)?;
        self.end("");
        Ok(())
    }
}

fn flow_scalar(scalar: &str, is_plain: bool) -> String {
    // Only a number, a boolean or null needs to stay unquoted.
    if is_plain && text::consists_of(scalar, "+-.~") && !matches!(scalar, "" | "-") {
        return scalar.into();
    }
    let escaped = scalar.chars().fold(String::new(), |mut escaped, c| {
        let _ = match c {
            '"' | '\\' => write!(escaped, "\\{c}"),
            ..'\u{20}' | '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                write!(escaped, "\\u{:04x}", u32::from(c))
            }
            _ => write!(escaped, "{c}"),
        };
        escaped
    });
    format!("\"{escaped}\"")
}
