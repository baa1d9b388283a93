//! A tool that is too large to describe whole is described by its small fields and a page of its operations' names.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::json_size;
use crate::{error::Result, store::Results};

/// For the JSON-RPC envelope, `tool_count`, `next_offset` and `next`.
const FRAME_BYTES: usize = 750;

/// `whole` is what `smith_find {name}` would answer. The first page keeps it for `smith_read`.
pub fn outline(results: &Results, whole: Value, offset: usize, max_bytes: usize) -> Result<Value> {
    let mut room = max_bytes.saturating_sub(FRAME_BYTES);
    let mut page = Map::from_iter([("name".into(), whole["name"].clone())]);
    let mut next = "smith_find {name, tool} gives an operation's inputs.".to_owned();
    if offset == 0 {
        let id = results.keep(None, format!("{whole:#}").as_bytes())?.id;
        next += &format!(r#" smith_read {{"id":"{id}"}} has all that is left out."#);
        page.extend(fields_within(&whole, room / 2));
    }

    room = room.saturating_sub(sent_size(&page));
    let (all, mut listed) = (whole["tools"].as_array().map_or(&[][..], Vec::as_slice), Vec::new());
    let has_room_for_schemas = sent_size(&all) <= room;
    for tool in all.iter().skip(offset) {
        let tool = if has_room_for_schemas { tool.clone() } else { json!({ "name": tool["name"] }) };
        room = match room.checked_sub(sent_size(&tool)) {
            None if !has_room_for_schemas && !listed.is_empty() => break,
            left => left.unwrap_or(0),
        };
        listed.push(tool);
    }
    let end = offset.saturating_add(listed.len());
    page.extend([("tools".into(), listed.into()), ("tool_count".into(), all.len().into())]);
    if end < all.len() {
        page.insert("next_offset".into(), end.into());
        next += &format!(" smith_find {{name, offset: {end}}} lists more.");
    }
    page.insert("next".into(), next.into());
    Ok(page.into())
}

/// Each that still fits in `room`. The status and the approval come early, and the spec and its files late.
fn fields_within(whole: &Value, mut room: usize) -> impl Iterator<Item = (String, Value)> {
    let fields = whole.as_object().into_iter().flatten().filter(|(key, _)| !matches!(key.as_str(), "name" | "tools"));
    let fitting = fields.filter(move |field| room.checked_sub(sent_size(field)).inspect(|left| room = *left).is_some());
    fitting.map(|(key, value)| (key.clone(), value.clone()))
}

/// An answer is sent twice, as structured content and as escaped text. This leaves room for a comma in each.
fn sent_size(value: &impl Serialize) -> usize {
    let text = json!(value).to_string();
    text.len() + json_size(&text)
}
