//! A page of a kept result, or the lines of it that match.

use std::{
    io::{self, BufRead},
    time::{Duration, Instant},
};

use base64::prelude::*;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{
    excerpt::{FRAME_BYTES, head_within, json_size, tail_within},
    search::Search,
};
use crate::{
    error::{Kind, OnPath, Result},
    outcome::Part,
    store::{KeptResult, Results},
};

/// What model APIs take of one image.
const MAX_MEDIA_BYTES: u64 = 5 << 20;
/// A longer line, such as a whole JSON document, is shown only around each match.
const MAX_LINE_BYTES: usize = 320;
const SEARCH_TIME: Duration = Duration::from_secs(10);

/// Which part of a result is wanted.
#[derive(Default, PartialEq)]
pub struct Excerpt {
    pub offset: u64,
    pub grep: Option<String>,
}

struct Page {
    content: ContentBlock,
    /// Where the next one starts, or the result's size after the last.
    end: u64,
}

pub fn read(
    results: &Results,
    id: &str,
    Excerpt { offset, grep }: Excerpt,
    max_bytes: usize,
    cancel: &CancellationToken,
) -> Result<CallToolResult> {
    let mut kept = results.open(id)?;
    let room = max_bytes - FRAME_BYTES;
    let total = kept.bytes;
    if offset > total {
        let error = Kind::Usage.error(format!("the offset {offset} is past the result's end"));
        return Err(error.hint(format!("it has {total} bytes")));
    }
    let Page { content, end } = match (grep, kept.mime.clone()) {
        (Some(pattern), _) => {
            matches(&mut kept, offset, &Search::new(&pattern, Instant::now() + SEARCH_TIME, cancel)?, room)
        }
        (None, Some(mime)) => binary_page(&mut kept, offset, mime, room).on("read", &kept.path),
        (None, None) => text_page(&mut kept, offset, room).on("read", &kept.path),
    }?;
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
    let is_media = mime.starts_with("image/") || mime.starts_with("audio/");
    if is_media && offset == 0 && kept.bytes <= MAX_MEDIA_BYTES {
        let content = Box::new(io::Cursor::new(kept.read_at(0, kept.bytes as usize)?));
        return Ok(Page { content: Part { mime: Some(mime), content }.into_block()?, end: kept.bytes });
    }
    let bytes = kept.read_at(offset, room.saturating_sub(mime.len()).max(4) / 4 * 3)?;
    let blob = ResourceContents::blob(BASE64_STANDARD.encode(&bytes), format!("smith:kept/{}", kept.id));
    Ok(Page { content: ContentBlock::resource(blob.with_mime_type(mime)), end: offset + bytes.len() as u64 })
}

/// Each line that matches, after its offset.
fn matches(kept: &mut KeptResult, mut offset: u64, search: &Search, mut room: usize) -> Result<Page> {
    let mut found = String::new();
    let path = kept.path.clone();
    let total = kept.bytes;
    for line in kept.reader_at(offset).on("read", &path)?.split(b'\n') {
        let line = line.on("read", &path)?;
        let text = line.strip_suffix(b"\r").unwrap_or(&line);
        let mut shown_to = 0;
        while let Some(at) = search.find(text, shown_to)? {
            let is_short = head_within(text, MAX_LINE_BYTES).len() == text.len();
            let start = if is_short { 0 } else { at - tail_within(&text[shown_to..at], MAX_LINE_BYTES / 4).len() };
            let excerpt = head_within(&text[start..], MAX_LINE_BYTES);
            let entry = format!("{}: {}\n", offset + start as u64, String::from_utf8_lossy(excerpt));
            let Some(rest) = room.checked_sub(json_size(&entry)) else {
                return Ok(Page { content: ContentBlock::text(found), end: offset + start as u64 });
            };
            room = rest;
            found += &entry;
            shown_to = start + excerpt.len();
            if shown_to == text.len() {
                break;
            }
        }
        offset += line.len() as u64 + 1;
    }
    Ok(Page {
        content: ContentBlock::text(if found.is_empty() { "No line matches.".into() } else { found }),
        end: total,
    })
}
