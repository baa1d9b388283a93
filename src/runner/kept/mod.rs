//! A result that would flood a model is kept, and answered with its head, its tail and an ID to read the rest by.

mod excerpt;
mod outline;
mod read;
mod schema;
mod search;
#[cfg(test)]
mod tests;

use std::io::{self, Read};

pub use excerpt::json_size;
use excerpt::{FRAME_BYTES, head_within, tail_within};
pub use outline::outline;
pub use read::{Excerpt, read};
use rmcp::model::{CallToolResult, ContentBlock};
pub use schema::allow_kept;
use serde_json::{Value, json};

use crate::{
    error::{OnPath, Result},
    json,
    notice::{self, Form},
    outcome::{MAX_OVERFLOW_BYTES, Outcome, Overflowed, Part, text_in},
    store::{KeptResult, Results},
    task::off_thread,
};

/// What `smith connect` sets `--max-result` to, and the size of `smith_read`'s pages without it: some 10,000 tokens.
pub const ADVISED_RESULT_BYTES: usize = 40_000;
/// Holds the note about the rest, and some of the result.
pub const MIN_ANSWER_BYTES: usize = 1000;
/// For the structured content of an answer, with its copy of smith's note.
const TYPED_FRAME_BYTES: usize = 300;

/// Gives the result of `outcome` with its notices, or a shorter answer in its place if that is too large.
/// Without `max_result`, that is one which has overflowed. `is_typed` says that its tool has an output schema.
pub async fn within_limit(
    results: Results,
    Outcome { mut result, notices, overflowed }: Outcome,
    about_revision: Form,
    max_result: Option<usize>,
    is_typed: bool,
) -> Result<CallToolResult> {
    notice::render(&mut result, &notices, about_revision);
    let max_bytes = match (max_result, &overflowed) {
        (None, Some(overflowed)) => overflowed.limit as usize,
        (Some(max_bytes), _) if overflowed.is_some() || is_over(&result, max_bytes) => max_bytes,
        _ => return Ok(result),
    };
    let is_typed = is_typed && result.is_error != Some(true);
    off_thread(move || shorten(&results, result, overflowed, max_bytes, is_typed)).await
}

/// Gives the ID under which the whole of `result` is kept, if it is only a shortened answer.
pub fn id_in(result: &CallToolResult) -> Option<&str> {
    result.meta.as_ref()?.get("smith/kept")?["id"].as_str()
}

/// Gives as much of the end of `text` as an answer of `max_bytes` has room for.
pub fn last_within(text: &str, max_bytes: usize) -> &str {
    &text[text.len() - tail_within(text.as_bytes(), max_bytes.saturating_sub(FRAME_BYTES)).len()..]
}

/// Whether a model would be given more than `max_bytes`. A client shows it either the content or the structured content.
fn is_over(result: &CallToolResult, max_bytes: usize) -> bool {
    let size = |block: &ContentBlock| block.as_text().map_or_else(|| json_size(block), |block| block.text.len());
    let content: usize = result.content.iter().map(size).sum();
    content.max(result.structured_content.as_ref().map_or(0, json_size)) > max_bytes
}

/// An answer whose JSON is within `max_bytes`. Half an object is none, so the result's structured content is left out.
/// `is_typed` says that clients need some. It then repeats the text, since some clients show the model nothing else.
fn shorten(
    results: &Results,
    mut result: CallToolResult,
    overflowed: Option<Overflowed>,
    max_bytes: usize,
    is_typed: bool,
) -> Result<CallToolResult> {
    let mut room = max_bytes.max(MIN_ANSWER_BYTES) - FRAME_BYTES;
    if is_typed {
        room = (room - TYPED_FRAME_BYTES) / 2;
    }
    let unrepeated = result.structured_content.take().filter(|value| !is_repeated(value, &result.content));

    // Small blocks beside the main one are notices, an HTTP reply's headers or a failed command's status.
    let (mut beside, mut parts, least_room) = (Vec::new(), Vec::new(), room / 2);
    for (index, block) in std::mem::take(&mut result.content).into_iter().enumerate() {
        let size = json_size(&block) + 1;
        if (index > 0 || overflowed.is_some()) && size <= room - least_room {
            room -= size;
            beside.push(block);
        } else {
            parts.push(as_part(&block));
        }
    }
    parts.extend(unrepeated.map(|value| Part::text(value.to_string())));
    let is_cut = overflowed.as_ref().is_some_and(|overflowed| overflowed.is_cut);
    parts.extend(overflowed.into_iter().flat_map(|overflowed| overflowed.parts));

    let mut kept = results.keep(None, as_one_text(results, parts)?)?;
    let text = summary(&mut kept, room, is_cut).on("read a file in", &results.folder)?;
    result.content = [ContentBlock::text(text)].into_iter().chain(beside).collect();
    if is_typed {
        let texts: Vec<_> =
            result.content.iter().filter_map(|block| text_in(&json!(block)).map(String::from)).collect();
        let stand_in = json!({ "id": kept.id, "bytes": kept.bytes, "text": texts.join("\n") });
        result.structured_content = Some(json!({ schema::KEPT: stand_in }));
    }
    let meta = result.meta.get_or_insert_default();
    meta.retain(|key, _| key == "smith/exitCode");
    meta.insert("smith/kept".into(), json!({ "id": kept.id, "bytes": kept.bytes }));
    Ok(result)
}

/// Whether one of the text blocks says the same. smith's notices are in the content too, in blocks of their own.
fn is_repeated(structured: &Value, content: &[ContentBlock]) -> bool {
    let mut own = structured.clone();
    own.as_object_mut().into_iter().for_each(|fields| fields.retain(|key, _| !key.starts_with("smith_")));
    let texts = content.iter().filter_map(ContentBlock::as_text);
    texts.filter_map(|block| serde_json::from_str(&block.text).ok()).any(|value| json::same(&value, &own))
}

fn as_part(block: &ContentBlock) -> Part {
    let block = json!(block);
    Part::binary_in(&block).unwrap_or_else(|| Part::text(text_in(&block).map_or_else(|| block.to_string(), Into::into)))
}

/// The parts in turn, with a line break between them. A binary one is kept apart, and a line here gives its ID.
fn as_one_text(results: &Results, parts: Vec<Part>) -> Result<impl Read> {
    let mut readers = Vec::new();
    for Part { mime, content } in parts {
        readers.extend((!readers.is_empty()).then(|| Part::text("\n".into()).content));
        readers.push(match mime {
            None => content,
            Some(mime) => {
                let KeptResult { id, bytes, .. } = results.keep(Some(mime.clone()), content)?;
                Part::text(format!(r#"[{mime}, {bytes} bytes: smith_read {{"id":"{id}"}} gives it]"#)).content
            }
        });
    }
    Ok(Concatenated(readers.into()))
}

struct Concatenated(std::collections::VecDeque<Box<dyn Read + Send>>);

impl Read for Concatenated {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(first) = self.0.front_mut() {
            match first.read(buffer)? {
                0 if !buffer.is_empty() => self.0.pop_front(),
                count => return Ok(count),
            };
        }
        Ok(0)
    }
}

fn summary(kept: &mut KeptResult, room: usize, is_cut: bool) -> io::Result<String> {
    let cut = format!("\n[The result went on, and only its first {} MiB were kept.]", MAX_OVERFLOW_BYTES >> 20);
    let (start, ending) = (kept.read_at(0, room + 1)?, if is_cut { &cut } else { "" });
    if head_within(&start, room).len() as u64 == kept.bytes {
        return Ok(format!("{}{ending}", String::from_utf8_lossy(&start)));
    }
    let head = head_within(&start, room / 2);
    let end = kept.read_at(kept.bytes.saturating_sub(room as u64).max(head.len() as u64), room)?;
    let tail = tail_within(&end, room / 2);
    let (id, offset, total) = (&kept.id, head.len(), kept.bytes);
    let missing = total - (offset + tail.len()) as u64;
    let note = format!(
        r#"[{missing} of {total} bytes are left out here. smith_read {{"id":"{id}","offset":{offset}}} reads on, and with "grep" it searches.]"#
    );
    Ok(format!("{}\n{note}\n{}{ending}", String::from_utf8_lossy(head), String::from_utf8_lossy(tail)))
}
