//! `smith_read`: a page of a kept result, or the lines of it that match.

use std::io::{self, BufRead};

use base64::prelude::*;
use regex::bytes::Regex;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde::Deserialize;
use serde_json::json;

use super::excerpt::{FRAME_BYTES, head_within, json_size, tail_within};
use crate::{
    error::{Kind, OnPath, Result},
    store::{KeptResult, Results},
};

/// What model APIs take of one image.
const MAX_MEDIA_BYTES: u64 = 5 << 20;
/// A longer line, such as a whole JSON document, is shown only around each match.
const MAX_LINE_BYTES: usize = 320;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadArguments {
    id: String,
    offset: Option<u64>,
    grep: Option<String>,
}

struct Page {
    content: ContentBlock,
    /// Where the next one starts, or the result's size after the last.
    end: u64,
}

pub fn read(
    results: &Results,
    ReadArguments { id, offset, grep }: ReadArguments,
    max_bytes: usize,
) -> Result<CallToolResult> {
    let (mut kept, offset, room) = (results.open(&id)?, offset.unwrap_or(0), max_bytes - FRAME_BYTES);
    let total = kept.bytes;
    if offset > total {
        let error = Kind::Usage.error(format!("the offset {offset} is past the result's end"));
        return Err(error.hint(format!("it has {total} bytes")));
    }
    let pattern = grep.filter(|pattern| !pattern.is_empty()).map(|pattern| Regex::new(&pattern)).transpose();
    let pattern = pattern.map_err(|cause| {
        let reason = cause.to_string();
        let error = Kind::Usage.error(format!("`grep` is not a regular expression: {}", crate::text::tail(&reason, 1)));
        error.hint("put a backslash before a bracket that stands for itself")
    })?;
    let page = match (pattern, kept.mime.clone()) {
        (Some(pattern), _) => matches(&mut kept, offset, &pattern, room),
        (None, Some(mime)) => binary_page(&mut kept, offset, mime, room),
        (None, None) => text_page(&mut kept, offset, room),
    };
    let Page { content, end } = page.on("read a file in", &results.folder)?;
    let next = (end < total).then_some(end);
    let onward = next.map_or("That is the end.".into(), |next| format!(r#"Go on with "offset":{next}."#));
    let place = ContentBlock::text(format!("[Bytes {offset} to {end} of {total}. {onward}]"));
    let mut result = CallToolResult::success(vec![content, place]);
    result.meta.get_or_insert_default().insert("smith/kept".into(), json!({ "id": id, "bytes": total, "next": next }));
    Ok(result)
}

fn text_page(kept: &mut KeptResult, offset: u64, room: usize) -> io::Result<Page> {
    let bytes = kept.read_at(offset, room + 1)?;
    let page = head_within(&bytes, room);
    Ok(Page { content: ContentBlock::text(String::from_utf8_lossy(page)), end: offset + page.len() as u64 })
}

/// An image or a sound comes whole: a part is of no use, and a model's cost for it does not depend on its bytes.
fn binary_page(kept: &mut KeptResult, offset: u64, mime: String, room: usize) -> io::Result<Page> {
    let is_whole = |kind| mime.starts_with(kind) && offset == 0 && kept.bytes <= MAX_MEDIA_BYTES;
    let (is_image, is_audio) = (is_whole("image/"), is_whole("audio/"));
    let most = if is_image || is_audio { kept.bytes as usize } else { room.saturating_sub(mime.len()).max(4) / 4 * 3 };
    let bytes = kept.read_at(offset, most)?;
    let data = BASE64_STANDARD.encode(&bytes);
    let content = if is_image {
        ContentBlock::image(data, mime)
    } else if is_audio {
        ContentBlock::audio(data, mime)
    } else {
        ContentBlock::resource(ResourceContents::blob(data, format!("smith:kept/{}", kept.id)).with_mime_type(mime))
    };
    Ok(Page { content, end: offset + bytes.len() as u64 })
}

/// Each line that matches, after its offset.
fn matches(kept: &mut KeptResult, mut offset: u64, pattern: &Regex, mut room: usize) -> io::Result<Page> {
    let (reader, mut line, mut found) = (kept.reader_at(offset)?, Vec::new(), String::new());
    while reader.read_until(b'\n', &mut line)? > 0 {
        let text = line.strip_suffix(b"\n").unwrap_or(&line);
        for (at, excerpt) in excerpts(text.strip_suffix(b"\r").unwrap_or(text), pattern) {
            let entry = format!("{}: {}\n", offset + at as u64, String::from_utf8_lossy(excerpt));
            let Some(rest) = room.checked_sub(json_size(&entry)) else {
                return Ok(Page { content: ContentBlock::text(found), end: offset + at as u64 });
            };
            room = rest;
            found += &entry;
        }
        offset += line.len() as u64;
        line.clear();
    }
    Ok(Page {
        content: ContentBlock::text(if found.is_empty() { "No line matches.".into() } else { found }),
        end: offset,
    })
}

/// The stretches of `line` that show its matches, each with where it starts.
fn excerpts<'a>(line: &'a [u8], pattern: &'a Regex) -> impl Iterator<Item = (usize, &'a [u8])> {
    let (is_short, mut shown_to) = (head_within(line, MAX_LINE_BYTES).len() == line.len(), None);
    pattern.find_iter(line).filter_map(move |found| {
        let earliest = shown_to.unwrap_or(0);
        if found.start() < earliest || (is_short && shown_to.is_some()) {
            return None;
        }
        let before = tail_within(&line[earliest..found.start()], MAX_LINE_BYTES / 4);
        let start = if is_short { 0 } else { found.start() - before.len() };
        let excerpt = head_within(&line[start..], MAX_LINE_BYTES);
        shown_to = Some(start + excerpt.len());
        Some((start, excerpt))
    })
}
