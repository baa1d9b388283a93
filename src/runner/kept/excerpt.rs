//! As much of a text as fits in a message, once JSON has escaped it.

use serde::Serialize;

/// For all that an answer has beside the tool's own words: the JSON-RPC envelope, `_meta` and smith's note.
pub const FRAME_BYTES: usize = 600;

pub fn json_size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// `bytes` must go on past `room` unless the text ends there, or a character could be cut without showing it.
pub fn head_within(bytes: &[u8], room: usize) -> &[u8] {
    longest_within(bytes.len(), room, |length| {
        let end = (length.saturating_sub(3)..=length).rfind(|&at| is_boundary(bytes, at));
        &bytes[..end.unwrap_or(length)]
    })
}

pub fn tail_within(bytes: &[u8], room: usize) -> &[u8] {
    longest_within(bytes.len(), room, |length| {
        let wanted = bytes.len() - length;
        &bytes[(wanted..=wanted + 3).find(|&at| is_boundary(bytes, at)).unwrap_or(wanted)..]
    })
}

fn longest_within<'a>(most: usize, room: usize, of_length: impl Fn(usize) -> &'a [u8]) -> &'a [u8] {
    let mut excerpt = of_length(most.min(room));
    loop {
        let size = json_size(&String::from_utf8_lossy(excerpt));
        if size <= room || excerpt.is_empty() {
            return excerpt;
        }
        excerpt = of_length(excerpt.len() * room / size);
    }
}

fn is_boundary(bytes: &[u8], at: usize) -> bool {
    bytes.get(at).is_none_or(|byte| byte & 0xc0 != 0x80)
}
