//! Takes secrets out of a container's messages, whatever kind of server wrote them.

use std::borrow::Cow;

use base64::prelude::*;
use serde_json::{Map, Value};

use crate::{notice, protocol::Report, redact::Redactor};

/// Gives the JSON-RPC `line` without secrets. A tool's result that had one says so.
pub fn of_line(line: Vec<u8>, redactor: &Redactor) -> Vec<u8> {
    if !redactor.finds_in_data(&line) {
        return line;
    }
    let Ok(mut message) = serde_json::from_slice::<Value>(&line) else { return redactor.redact_data(&line).into() };
    let mut redaction = Redaction { redactor, has_found: false };
    for part in ["result", "error", "params"] {
        message.get_mut(part).into_iter().for_each(|value| redaction.apply_to(value));
    }
    if redaction.has_found {
        notice::with_result_in(&mut message, |result| {
            Report { is_redacted: true, ..Report::take_from(result) }.put_into(result)
        });
    }
    message.to_string().into()
}

struct Redaction<'a> {
    redactor: &'a Redactor,
    has_found: bool,
}

impl Redaction<'_> {
    fn apply_to(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.in_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply_to(item)),
            Value::Object(fields) => *fields = self.in_fields(std::mem::take(fields)),
            _ => {}
        }
    }

    fn in_fields(&mut self, fields: Map<String, Value>) -> Map<String, Value> {
        let is_media = fields.get("type").is_some_and(|kind| kind == "image" || kind == "audio");
        let binary = if is_media { Some("data") } else { fields.contains_key("uri").then_some("blob") };
        let redact = |(key, mut value): (String, Value)| {
            // The mark would leave base64 that no client can decode.
            match value.as_str().filter(|_| binary == Some(&key)).map(|base64| BASE64_STANDARD.decode(base64)) {
                Some(Ok(bytes)) => value = BASE64_STANDARD.encode(self.in_bytes(&bytes)).into(),
                _ => self.apply_to(&mut value),
            }
            (self.in_text(&key), value)
        };
        fields.into_iter().map(redact).collect()
    }

    fn in_text(&mut self, text: &str) -> String {
        String::from_utf8_lossy(&self.in_bytes(text.as_bytes())).into()
    }

    fn in_bytes<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let clean = self.redactor.redact_data(bytes);
        self.has_found |= matches!(clean, Cow::Owned(_));
        clean
    }
}
